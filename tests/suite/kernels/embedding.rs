//! The engine on another program's wgpu device and buffers, beside `ndarray`, and beside itself.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use ndarray::{Array2, ArrayD, Ix1, array, s};
use wefter::{
    DType::F32,
    ErrorKind, Result,
    prelude::*,
    wgpu::{self, BufferUsages},
};

use super::{
    renderer::{Renderer, SIDE},
    scene,
};
use crate::support::{CORE, NATIVE, assert_fails};

fn embedded() -> anyhow::Result<(Renderer, Device)> {
    let renderer = Renderer::new()?;
    let device = Device::from_wgpu(&renderer.adapter, &renderer.device, &renderer.queue)?;
    Ok((renderer, device))
}

#[test]
fn a_renderer_draws_what_the_engine_computed_without_a_copy() -> anyhow::Result<()> {
    let (renderer, device) = embedded()?;
    let radii = [0.21f32, 0.37, 0.52, 0.66, 0.93];
    let wrapped = device.wrap_wgpu_buffer(&renderer.storage(&radii), &[5], F32)?;
    for time in [0.3, 1.0] {
        let mut points = scene::positions(&wrapped, time.into())?;
        let pixels = renderer.draw(&points.wgpu_buffer()?, 5)?;
        let pixel = |(radius, arm): (f32, f32)| {
            let (y, x) = (time / radius + arm * std::f32::consts::TAU / 3.0).sin_cos();
            let [column, row] = [x, -y].map(|side| ((1.0 + radius * side) / 2.0 * SIDE as f32) as usize);
            row * SIDE as usize + column
        };
        let mut expected: Vec<usize> = radii.into_iter().zip([0.0, 1.0, 2.0, 0.0, 1.0]).map(pixel).collect();
        expected.sort_unstable();
        assert_eq!((0..pixels.len()).filter(|&at| pixels[at] > 0).collect::<Vec<_>>(), expected);
    }
    let stats = device.stats();
    assert_eq!([stats.uploads, stats.readbacks, stats.copies], [0; 3]);
    Ok(())
}

#[test]
fn a_wrapped_buffer_is_the_same_storage_and_stays_its_owners() -> anyhow::Result<()> {
    let (renderer, device) = embedded()?;
    // Large enough for a map to work in place, if it might.
    const LEN: usize = 1 << 18;
    let buffer = renderer.storage(&vec![1.0; LEN]);
    let wrap = || device.wrap_wgpu_buffer(&buffer, &[LEN], F32);
    let first = |x: Tensor| x.slice(0, ..1)?.item::<f32>();
    assert!(wrap()?.wgpu_buffer()? == buffer);

    let (mapped, updated) = (wrap()?.add(1)?, wrap()?.assign(&[Span::from(..1)], 5)?);
    device.eval([&mapped, &updated])?;
    assert_eq!(first(wrap()?)?, 1.0);
    let (before, live) = (wrap()?.neg()?.eval()?, wrap()?);
    device.submit();
    renderer.queue.write_buffer(&buffer, 0, &7f32.to_le_bytes());
    assert_eq!([first(mapped)?, first(updated)?, first(before)?, first(live)?], [2.0, 5.0, -1.0, 7.0]);

    // It is neither lent to another tensor nor destroyed with the pool.
    device.tensor(vec![9f32; LEN])?.to_bytes()?;
    device.trim();
    assert_eq!((first(wrap()?)?, device.stats().bytes_live), (7.0, 0));
    Ok(())
}

#[test]
fn a_buffer_that_cannot_serve_is_refused_and_the_owners_handler_stays() -> anyhow::Result<()> {
    let (renderer, errors) = (Renderer::new()?, Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&errors);
    renderer.device.on_uncaptured_error(Arc::new(move |_| _ = counted.fetch_add(1, Relaxed)));
    let device = Device::from_wgpu(&renderer.adapter, &renderer.device, &renderer.queue)?;
    let wrap = |buffer: &wgpu::Buffer| device.wrap_wgpu_buffer(buffer, &[3], F32);

    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
    assert_fails(wrap(&renderer.buffer(12, usage)), ErrorKind::Shape, "at least 16 bytes");
    assert_fails(wrap(&renderer.buffer(16, BufferUsages::VERTEX)), ErrorKind::Argument, "STORAGE and COPY_SRC");
    let buffer = renderer.buffer(16, usage);
    assert_fails(Device::cpu().wrap_wgpu_buffer(&buffer, &[3], F32), ErrorKind::Argument, "open a GPU device");
    assert_fails(CORE.wrap_wgpu_buffer(&buffer, &[3], F32), ErrorKind::Gpu, "wrap_wgpu_buffer");
    let late = wrap(&buffer)?;
    buffer.destroy();
    assert_fails(wrap(&buffer), ErrorKind::Gpu, "destroyed");
    assert_fails(late.neg()?.to_bytes(), ErrorKind::Gpu, "destroyed");
    assert_eq!(device.tensor([2f32])?.neg()?.item::<f32>()?, -2.0);

    assert_eq!(errors.load(Relaxed), 0);
    renderer.buffer(16, BufferUsages::empty());
    assert_eq!(errors.load(Relaxed), 1);

    let low = wgpu::DeviceDescriptor { required_limits: wgpu::Limits::downlevel_defaults(), ..Default::default() };
    let (low, queue) = pollster::block_on(renderer.adapter.request_device(&low))?;
    assert_fails(
        Device::from_wgpu(&renderer.adapter, &low, &queue),
        ErrorKind::Limit,
        "request wgpu::Limits::defaults()",
    );
    Ok(())
}

#[test]
fn several_devices_work_at_once_and_keep_their_tensors_apart() -> anyhow::Result<()> {
    let (renderer, first) = embedded()?;
    let second = Device::from_wgpu(&renderer.adapter, &renderer.device, &renderer.queue)?;
    let devices = [first, second, CORE.clone(), NATIVE.clone(), Device::cpu()];
    let count_from = |device: &Device, start: i32| (0..200).try_fold(device.tensor([start])?, |x, _| x.add(1)?.eval());
    let totals: Vec<Tensor> = std::thread::scope(|scope| {
        let threads: Vec<_> =
            devices.iter().zip(0..).map(|(device, n)| scope.spawn(move || count_from(device, n))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Result<_>>()
    })?;
    assert_fails(totals[0].add(&totals[1]), ErrorKind::Argument, "move one with to_device");
    let moved = totals.iter().map(|total| total.to_device(&devices[1])?.item()).collect::<Result<Vec<i32>>>()?;
    assert_eq!(moved, [200, 201, 202, 203, 204]);
    Ok(())
}

#[test]
fn arrays_of_any_strides_convert_both_ways() -> Result<()> {
    let array = array![[1i16, 2, 3], [4, 5, 6]];
    let view = array.slice(s![.., ..;-2]).reversed_axes();
    let x = CORE.from_ndarray(&view)?;
    assert_eq!((x.shape(), x.to_vec::<i16>()?), (&[2, 2][..], vec![3, 6, 1, 4]));
    let transposed: Array2<i16> = Device::cpu().from_ndarray(&array)?.t()?.to_ndarray()?;
    assert_eq!(transposed, array.t());
    for shape in [&[][..], &[2, 0, 3]] {
        let array = ArrayD::from_elem(shape, true);
        assert_eq!(CORE.from_ndarray(&array)?.to_ndarray::<bool, ndarray::IxDyn>()?, array);
    }
    assert_fails(x.to_ndarray::<i16, Ix1>(), ErrorKind::Shape, "a tensor of [2, 2] is not an array of 1 axes");
    assert_fails(x.flatten()?.to_ndarray::<f32, Ix1>(), ErrorKind::DType, "convert it with to_dtype");
    Ok(())
}
