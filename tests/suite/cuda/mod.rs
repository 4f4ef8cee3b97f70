//! The CUDA path, from the planner down to the calls of cudarc, on a stand-in for NVIDIA's libraries.
#![cfg(target_os = "linux")]

mod fake;

use wefter::{
    DType::{BF16, F16, F32, Float8E4M3Fn as E4M3, Float8E5M2 as E5M2},
    ErrorKind, Result, ScaledMatmul, Stats,
    cases::{self, Data, Fill},
    prelude::*,
};

use self::fake::{Installed::*, isolated};
use crate::support::{assert_fails, check_all, count, open_gpu};

macro_rules! tests {
    ($(fn $name:ident($fake:ident: $installed:ident) $body:block)*) => {$(
        #[test]
        fn $name() {
            isolated(stringify!($name), $installed, |$fake| $body);
        }
    )*};
}

const SERVED: fn(Stats) -> u64 = |stats| stats.accelerated_products;

/// A stored matrix of small whole numbers, which depend only on its shape.
fn matrix(device: &Device, [rows, columns]: [usize; 2], dtype: DType) -> Result<Tensor> {
    let period = Data::new(&Device::cpu(), &format!("{rows}x{columns}")).tensor(&[509], dtype, Fill::Whole(-3, 4))?;
    let bytes = period.to_bytes()?.repeat((rows * columns).div_ceil(509));
    device.from_bytes(&bytes[..dtype.bytes(rows * columns) as usize], &[rows, columns], dtype)
}

/// `x @ weight.t()` in float32.
fn product(x: &Tensor, weight: &Tensor) -> Result<Tensor> {
    x.to_dtype(F32)?.matmul(&weight.to_dtype(F32)?.t()?)
}

/// Runs `program` on `device` and on the CPU, which have to agree. Gives the products that CUDA served.
#[track_caller]
fn served(device: &Device, program: impl Fn(&Device) -> Result<Tensor>) -> u64 {
    let expected = program(&Device::cpu()).and_then(|y| y.to_scalars()).unwrap();
    let before = SERVED(device.stats());
    let actual = program(device).and_then(|y| y.to_scalars()).unwrap();
    cases::compare_values(&actual, &expected, F32, cases::Tolerance::Equal).unwrap();
    SERVED(device.stats()) - before
}

fn small_product(dtype: DType) -> impl Fn(&Device) -> Result<Tensor> {
    move |device| product(&matrix(device, [32, 48], dtype)?, &matrix(device, [16, 48], dtype)?)
}

#[track_caller]
fn assert_falls_back(device: &Device, reason: &str) {
    assert_eq!(served(device, small_product(E4M3)), 0);
    let error = device.accelerator().expect_err(reason);
    assert!(error.message().contains(reason), "{error}");
}

fn is_rowwise(name: &str) -> bool {
    name.contains("[Each(F32), Each(F32)]")
}

fn check_forms(device: &Device, filter: impl Fn(&str) -> bool) {
    for case in cases::accelerated().into_iter().filter(|case| filter(case.name())) {
        let (name, before) = (case.name().to_owned(), SERVED(device.stats()));
        check_all(device, [case]);
        assert!(SERVED(device.stats()) > before, "{name} was left to WGSL: {:?}", device.accelerator());
    }
}

tests! {
    fn every_form_is_served_and_agrees(fake: Both) {
        let device = fake.open(Routing::Always);
        assert_eq!(device.accelerator()?, "cuBLASLt 12.9.1 on compute capability 9.0");
        // Work that runs late shows a missing wait for CUDA, and work that runs early one for Vulkan.
        for eager in [0, 1] {
            fake.set("eager", eager);
            check_forms(&device, |_| true);
        }
        // With scales for rows and columns and a bias, only the five copies are left to WGSL.
        let rowwise = cases::accelerated().into_iter().filter(|case| is_rowwise(case.name()));
        let before = device.stats().dispatches;
        check_all(&device, rowwise);
        assert_eq!(device.stats().dispatches - before, 5);
        let poisoned = fake.open_with(DeviceOptions { routing: Routing::Always, poison: true, ..Default::default() });
        check_forms(&poisoned, |name| name.contains("linear"));
        Ok(())
    }

    fn what_a_card_or_library_lacks_is_left_to_wgsl(fake: Both) {
        for (setting, value) in [("capability", 89), ("version", 120_400), ("lacks_bias", 1)] {
            fake.set(setting, value);
            check_forms(&fake.open(Routing::Always), is_rowwise);
            fake.reset(setting);
        }
        let device = fake.open(Routing::Always);
        assert_eq!([E5M2, F32].map(|dtype| served(&device, small_product(dtype))), [0, 0]);
        let by_block = |device: &Device| {
            let (x, scales) = (matrix(device, [32, 64], E4M3)?, matrix(device, [32, 2], F32)?);
            let options = ScaledMatmul { block: vec![1, 32], rhs_block: vec![32, 1], ..Default::default() };
            x.scaled_matmul(&x.t()?, &scales, &scales.t()?, options)
        };
        assert_eq!(served(&device, by_block), 0);
        fake.set("capability", 80);
        let device = fake.open(Routing::Always);
        assert_eq!([E4M3, BF16].map(|dtype| served(&device, small_product(dtype))), [0, 1]);
        Ok(())
    }

    fn a_factor_of_zero_keeps_nans(fake: Both) {
        let device = fake.open(Routing::Always);
        let scaled = |factor: f32| {
            move |device: &Device| {
                let x = device.full(&[32, 48], f32::NAN, F16)?.eval()?;
                product(&x, &matrix(device, [16, 48], F16)?)?.mul(factor)
            }
        };
        assert_eq!([2.0, 0.0].map(|factor| served(&device, scaled(factor))), [1, 0]);
        Ok(())
    }

    fn ten_products_on_resident_operands_take_one_turn(fake: Both) {
        fake.set("idle", 1);
        let device = fake.open(Routing::Auto);
        let (x, weight) = (matrix(&device, [8192, 8192], E4M3)?, matrix(&device, [8192, 8192], E4M3)?);
        let (scale, bias) = (device.tensor(0.5f32)?, matrix(&device, [1, 8192], BF16)?);
        let options = ScaledMatmul { bias: Some(bias), dtype: Some(BF16), ..Default::default() };
        let ten = || {
            for _ in 0..10 {
                x.scaled_matmul(&weight.t()?, &scale, &scale, options.clone())?.eval()?;
            }
            device.synchronize().map(|()| device.stats())
        };
        let (first, second) = (ten()?, ten()?);
        // The scale and the bias are staged once, and the matrices never.
        assert_eq!((first.accelerated_products, first.dispatches), (10, 2));
        assert_eq!((second.accelerated_products, second.dispatches, second.buffers), (20, 2, first.buffers));
        assert_eq!(second.handovers - first.handovers, 1);
        Ok(())
    }

    fn routing_follows_the_estimated_cost(fake: Both) {
        fake.set("idle", 1);
        // On a 4096th of an H100, products that lavapipe can run are long enough to be worth a hand-over.
        fake.set("kilohertz", 1_980_000 / 4096);
        let device = fake.open_with(DeviceOptions { tier: Some(Tier::Core), ..Default::default() });
        let routed = |device: &Device, [m, k, n]: [usize; 3], dtype: DType| {
            let (x, weight) = (matrix(device, [m, k], dtype)?, matrix(device, [n, k], dtype)?);
            Ok::<_, wefter::Error>(count(device, SERVED, || product(&x, &weight)?.eval()))
        };
        assert_eq!(routed(&device, [256, 256, 256], BF16)?, 1);
        // Too little to pay for a round trip, and too few rows to fill a tile.
        assert_eq!(routed(&device, [128, 32, 128], BF16)?, 0);
        assert_eq!(routed(&device, [1, 2048, 2048], BF16)?, 0);

        // Neighbours share a round trip, unless a WGSL kernel comes between them.
        let stored = matrix(&device, [1024, 1024], BF16)?;
        let window = |top: usize| stored.slice(0, top..top + 128)?.slice(1, ..32);
        let several = |finish: fn(Tensor) -> Result<Tensor>| {
            let results: Result<Vec<_>> = (0..12).map(|top| finish(product(&window(top)?, &window(500)?)?)).collect();
            device.eval(&results?)
        };
        assert_eq!(count(&device, SERVED, || several(Ok)), 12);
        assert_eq!(count(&device, SERVED, || several(|y| y.relu())), 0);

        fake.reset("kilohertz");
        assert_eq!(routed(&fake.open(Routing::Auto), [256, 256, 256], BF16)?, 0);
        assert_falls_back(&fake.open(Routing::Never), "set to never");
        Ok(())
    }

    fn a_copy_lasts_as_long_as_what_it_copies(fake: Both) {
        let device = fake.open(Routing::Always);
        let (x, weight) = (matrix(&device, [32, 48], F16)?, matrix(&device, [16, 48], F16)?);
        let copies = || count(&device, |stats| stats.dispatches, || product(&x, &weight)?.to_bytes());
        assert_eq!([copies(), copies()], [2, 0]);
        device.trim();
        assert_eq!(copies(), 2);

        // The next tensors get the same buffers, and must not find the old copies.
        drop((x, weight));
        assert_eq!(device.stats().bytes_live, 0);
        for sign in [1, -1, 1] {
            let signed = |device: &Device, shape| matrix(device, shape, F16)?.mul(sign)?.eval();
            served(&device, |device| product(&signed(device, [32, 48])?, &matrix(device, [16, 48], F16)?));
        }

        let rows = matrix(&device, [64, 48], F16)?;
        let live_after = |top: usize| {
            product(&rows.slice(0, top..top + 16)?, &rows.slice(0, ..16)?)?.to_bytes()?;
            Ok(device.stats().bytes_live)
        };
        let live = (0..20).map(live_after).collect::<Result<Vec<_>>>()?;
        assert_eq!(live[19], live[9]);
        Ok(())
    }

    fn a_compiled_function_replays_its_products(fake: Both) {
        let device = fake.open(Routing::Always);
        let step = compile(|x| Ok(vec![x[0].matmul(&x[1])?.sin()?.round()?]));
        let program = |device: &Device| {
            let weight = matrix(device, [32, 32], F16)?;
            (0..3).try_fold(matrix(device, [16, 32], F16)?, |x, _| Ok(step.call([x, weight.clone()])?.remove(0)))
        };
        assert_eq!(served(&device, program), 3);
        Ok(())
    }

    fn without_a_usable_card_wgsl_runs(fake: Both) {
        for (setting, value, reason) in [
            ("cuInit", "100", "cuInit failed with CUDA_ERROR_NO_DEVICE"),
            ("capability", "75", "compute capability 7.5"),
            ("version", "111103", "cuBLASLt 11.11.3 is too old"),
            ("cuDevicePrimaryCtxRetain", "999", "cuDevicePrimaryCtxRetain failed"),
            ("cuStreamCreate", "999", "cuStreamCreate failed"),
            ("cuMemAlloc_v2", "2", "cuMemAlloc failed"),
            ("cublasLtCreate", "1", "CUBLAS_STATUS_NOT_INITIALIZED"),
            ("cuImportExternalMemory", "999", "cuImportExternalMemory failed"),
            ("cuExternalMemoryGetMappedBuffer", "999", "cuExternalMemoryGetMappedBuffer failed"),
            ("cuMemsetD8Async", "999", "cuMemsetD8Async failed"),
            ("cublasLtMatmul", "13", "cublasLtMatmul failed with CUBLAS_STATUS_EXECUTION_FAILED"),
            ("uuid", "00112233445566778899aabbccddeeff", "none of CUDA's 2 devices"),
        ] {
            fake.set(setting, value);
            assert_falls_back(&fake.open(Routing::Always), reason);
            fake.reset(setting);
        }
        Ok(())
    }

    fn without_the_library_wgsl_runs(fake: OnlyTheDriver) {
        let device = fake.open(Routing::Always);
        if device.accelerator().is_err_and(|error| error.message().contains("cuDevicePrimaryCtxRetain")) {
            eprintln!("this machine has a cuBLASLt of its own");
        } else {
            assert_falls_back(&device, "libcublasLt was not found");
        }
        Ok(())
    }

    fn without_a_symbol_wgsl_runs(fake: ADriverThatLacksASymbol) {
        assert_falls_back(&fake.open(Routing::Always), "libcuda has no cuDestroyExternalMemory");
        Ok(())
    }

    fn a_lack_of_memory_passes(fake: Both) {
        let device = fake.open(Routing::Always);
        fake.set("cuImportExternalMemory", 2);
        let large = |device: &Device| product(&matrix(device, [16, 1024], F16)?, &matrix(device, [1024, 1024], F16)?);
        assert_eq!(served(&device, large), 0);
        fake.reset("cuImportExternalMemory");
        device.trim();
        assert_eq!(served(&device, large), 1);
        Ok(())
    }

    fn work_that_fails_on_the_card_fails_its_reads(fake: Both) {
        let device = fake.open(Routing::Always);
        assert_eq!(served(&device, small_product(E4M3)), 1);
        let lost = small_product(E4M3)(&device)?.eval()?;
        fake.set("cuStreamSynchronize", 719);
        assert_fails(lost.add(1)?.to_bytes(), ErrorKind::Gpu, "CUDA_ERROR_LAUNCH_FAILED");
        assert_fails(lost.to_bytes(), ErrorKind::Gpu, "CUDA_ERROR_LAUNCH_FAILED");
        assert_falls_back(&device, "CUDA_ERROR_LAUNCH_FAILED");
        Ok(())
    }
}

#[test]
fn a_device_without_cuda_says_why() {
    assert_fails(Device::cpu().accelerator(), ErrorKind::NoAdapter, "the CPU device");
    let device = open_gpu(Tier::Core, false);
    if device.adapter().is_some_and(|adapter| adapter.is_software) {
        assert_falls_back(&device, "");
    }
}
