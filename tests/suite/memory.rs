//! Tensors are values, whatever the engine does with their buffers.

use wefter::{Result, prelude::*};

use crate::support::{count, on_both, open_gpu};

fn copies<T>(device: &Device, work: impl FnOnce() -> Result<T>) -> u64 {
    count(device, |stats| stats.copies, work)
}

#[test]
fn an_unshared_tensor_is_updated_in_place() {
    on_both(|device| {
        let mut cache = device.tensor([[0; 2]; 4])?;
        for row in 0..4 {
            cache = cache.slice_update(0, device.tensor(row)?, &device.tensor([[row, -row]])?)?;
            assert_eq!(copies(device, || cache.eval()), 0);
        }
        assert_eq!(cache.to_vec::<i32>()?, [0, 0, 1, -1, 2, -2, 3, -3]);
        Ok(())
    });
}

#[test]
fn an_update_leaves_other_holders_their_value() {
    on_both(|device| {
        let x = device.tensor([1, 2, 3])?;
        let updated = x.clone().assign(&[(..1).into()], 9)?;
        assert_eq!(copies(device, || updated.eval()), 1);
        assert_eq!((x.to_vec::<i32>()?, updated.to_vec::<i32>()?), (vec![1, 2, 3], vec![9, 2, 3]));

        // The holder is a value that gets fused away, and is recomputed after the update.
        let doubled = x.mul(2)?;
        let updated = x.assign(&[(..1).into()], doubled.sum(0)?)?;
        assert_eq!((updated.to_vec::<i32>()?, doubled.to_vec::<i32>()?), (vec![12, 2, 3], vec![2, 4, 6]));
        Ok(())
    });
}

#[test]
fn an_update_waits_for_the_readers_of_its_target() {
    on_both(|device| {
        let x = device.tensor([1, 2, 3])?;
        let total = x.sum(0)?;
        let updated = x.assign(&[(1..).into()], 0)?;
        assert_eq!(copies(device, || device.eval([&updated, &total])), 0);
        assert_eq!((updated.to_vec::<i32>()?, total.item::<i32>()?), (vec![1, 0, 0], 6));
        Ok(())
    });
}

#[test]
fn an_update_may_read_the_part_that_it_overwrites() {
    on_both(|device| {
        let x = device.arange(0, 6, 1, DType::F16)?.eval()?;
        let shifted = x.slice(0, ..5)?;
        let x = x.slice_update(0, 1, &shifted)?;
        drop(shifted);
        assert_eq!(copies(device, || x.eval()), 0);
        assert_eq!(x.to_dtype(DType::I32)?.to_vec::<i32>()?, [0, 0, 1, 2, 3, 4]);
        Ok(())
    });
}

#[test]
fn a_large_map_reuses_an_input_that_nothing_else_holds() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let x = device.from_slice(&vec![1f32; 1 << 19], &[1 << 19])?;
    let y = x.add(1)?.eval()?;
    let z = y.mul(3)?;
    drop(y);
    assert_eq!(count(&device, |stats| stats.buffers, || z.eval()), 0);
    assert_eq!((x.max(0)?.item::<f32>()?, z.min(0)?.item::<f32>()?), (1.0, 6.0));
    Ok(())
}

#[test]
fn an_upload_does_not_overtake_work_that_is_waiting() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let results: Vec<Tensor> = (0..20).map(|value| device.tensor([value])?.mul(2)?.eval()).collect::<Result<_>>()?;
    for (value, result) in (0..).zip(results) {
        assert_eq!(result.item::<i32>()?, 2 * value);
    }
    Ok(())
}

#[test]
fn memory_goes_back_to_the_pool_and_then_to_the_system() {
    on_both(|device| {
        let x = device.iota(100_000)?.eval()?;
        assert_eq!(x.select(0, -1)?.item::<i32>()?, 99_999);
        assert!(device.stats().bytes_live >= 400_000);
        drop(x);
        assert!(device.stats().bytes_live == 0 && device.stats().bytes_pooled >= 400_000);
        device.trim();
        assert_eq!(device.stats().bytes_pooled, 0);
        assert_eq!(device.iota(3)?.to_vec::<i32>()?, [0, 1, 2]);
        Ok(())
    });
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    on_both(|device| {
        let chain = |x: Tensor| (0..30_000).try_fold(x, |x, _| x.add(1));
        assert_eq!(chain(device.tensor([0])?)?.item::<i32>()?, 30_000);
        // While recording, nothing can be evaluated on the way.
        let recorded = compile(|x| chain(x[0].clone()).map(|_| vec![x[0].clone()]));
        assert_eq!(recorded.call([device.tensor([5])?])?[0].item::<i32>()?, 5);
        Ok(())
    });
}

#[test]
fn an_abandoned_read_does_no_harm() {
    on_both(|device| {
        let x = device.tensor([1, 2])?;
        drop(x.read_bytes());
        assert_eq!(x.neg()?.to_vec::<i32>()?, [-1, -2]);
        device.synchronize()
    });
}

#[test]
fn threads_share_a_device() {
    on_both(|device| {
        let shared = device.iota(1000)?.mul(2)?;
        let work = |thread: i32| {
            (0..50).all(|round| {
                shared.add(thread * round).and_then(|x| x.max(0)?.item::<i32>()) == Ok(1998 + thread * round)
            })
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..4).map(|thread| scope.spawn(move || work(thread))).collect();
            assert!(threads.into_iter().all(|thread| thread.join().unwrap()));
        });
        Ok(())
    });
}

#[test]
fn a_tensor_moves_between_devices() -> Result<()> {
    let (cpu, gpu) = (Device::cpu(), open_gpu(Tier::Core, false));
    let moved = cpu.tensor([[true, false, true]])?.t()?.to_device(&gpu)?;
    assert_eq!((moved.device(), moved.shape()), (&gpu, &[3, 1][..]));
    assert_eq!(moved.logical_not()?.to_device(&cpu)?.to_vec::<bool>()?, [false, true, false]);
    Ok(())
}

#[test]
fn the_cpu_device_can_be_used_from_rayon() {
    use rayon::prelude::*;
    let x = Device::cpu().iota(1 << 18).unwrap().eval().unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    let least = |round: i32| x.add(round).and_then(|y| y.min(0)?.item::<i32>()) == Ok(round);
    assert!(pool.install(|| (0..1500).into_par_iter().all(least)));
}

#[test]
fn a_loop_that_reads_nothing_lets_go_of_its_inputs() -> Result<()> {
    let (device, ones) = (Device::cpu(), vec![1u8; 4 << 20]);
    let mut total = device.zeros(&[ones.len()], DType::U8)?;
    for _ in 0..100 {
        total = total.add(device.from_slice(&ones, &[ones.len()])?)?;
        assert!(device.stats().bytes_live < 300 << 20);
    }
    assert_eq!(total.select(0, -1)?.item::<u8>()?, 100);
    Ok(())
}

/// Each of these would be more than the core tier can bind, if all of it were stored.
#[test]
fn what_need_not_be_stored_is_not() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    assert_eq!(device.iota(1 << 26)?.slice(0, 4..6)?.to_vec::<i32>()?, [4, 5]);

    let long = (0..4093).try_fold(device.from_slice(&[1; 6000], &[6000])?, |x, _| x.add(0))?;
    let outer = long.unsqueeze(1)?.mul(&long)?.add(0)?.add(0)?;
    assert_eq!(outer.slice(0, ..2)?.sum(..)?.item::<i32>()?, 12_000);

    let bytes = device.from_slice(&vec![1u8; 40 << 20], &[40 << 20])?;
    assert_eq!(bytes.index_add(0, &device.tensor([3, 3])?, 2)?.eval()?.slice(0, ..4)?.to_vec::<u8>()?, [1, 1, 1, 5]);
    Ok(())
}
