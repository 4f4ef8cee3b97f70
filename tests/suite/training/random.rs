//! The generator against its published answers, and each distribution against its law.

use std::{collections::BTreeMap, f64::consts::FRAC_PI_2};

use wefter::{DType::*, ErrorKind, Result, prelude::*};

use crate::support::{CORE, NATIVE, assert_fails, count, on_both, open_gpu};

/// Pearson's statistic for outcomes that should be equally likely, in standard deviations from its mean.
fn surprise<T: Ord>(outcomes: impl Iterator<Item = T>, kinds: usize) -> f64 {
    let mut counts = BTreeMap::new();
    outcomes.for_each(|outcome| *counts.entry(outcome).or_insert(0.0) += 1.0);
    assert_eq!(counts.len(), kinds);
    let (expected, freedom) = (counts.values().sum::<f64>() / kinds as f64, kinds as f64 - 1.0);
    let statistic: f64 = counts.values().map(|count| (count - expected).powi(2) / expected).sum();
    (statistic - freedom).abs() / (2.0 * freedom).sqrt()
}

/// The known answers of Random123, the library of Threefry's authors, for 2x32 and 20 rounds.
#[test]
fn the_generator_is_threefry() {
    on_both(|device| {
        for [key, counter, answer] in [
            [0, 0, 0x6b20_0159_99ba_4efe],
            [u64::MAX, u64::MAX, 0x1cb9_96fc_bb00_2be7],
            [0x1319_8a2e_0370_7344, 0x243f_6a88_85a3_08d3, 0xc492_3a9c_483d_f7a0],
        ] {
            assert_eq!(device.random_key(key)?.fold_in(counter)?.item::<u64>()?, answer);
        }
        Ok(())
    });
}

#[test]
fn every_device_draws_the_same_bits() -> Result<()> {
    let draw = |device: &Device| {
        let (key, shape) = (device.random_key(7)?, [20_001]);
        let floats =
            [key.uniform(&shape, -0.3, 1.7, F32)?, key.normal(&shape, 0.1, 0.02, F32)?, key.normal(&shape, 0, 1, F64)?];
        let others = [key.randint(&shape, -5, 1_000_000_007, I32)?, key.randperm(shape[0])?];
        floats.iter().chain(&others).map(Tensor::to_bytes).collect::<Result<Vec<_>>>()
    };
    let expected = draw(&Device::cpu())?;
    assert!(draw(&CORE)? == expected && draw(&NATIVE)? == expected);
    Ok(())
}

#[test]
fn normal_deviates_are_box_and_mullers() -> Result<()> {
    let (key, len) = (Device::cpu().random_key(1)?, 200_000);
    let (bits, deviates) =
        (key.fold_in(key.device().iota(len)?)?.to_vec::<u64>()?, key.normal(&[len], 0, 1, F64)?.to_vec::<f64>()?);
    for (bits, deviate) in bits.into_iter().zip(&deviates) {
        let fraction = |word: u32| f64::from(word | 1) / 2f64.powi(32);
        let radius = (-2.0 * fraction((bits >> 32) as u32).ln()).sqrt();
        let exact = (radius * (FRAC_PI_2 * fraction((bits as u32) << 1)).sin()).copysign(f64::from(bits as i32));
        assert!((deviate - exact).abs() < 1e-7 + 2e-8 / radius, "{deviate} for {exact}");
    }
    let percentile = |z: &f64| (50.0 * libm::erfc(z / 2f64.sqrt())) as u32;
    assert!(surprise(deviates.iter().map(percentile), 100) < 4.0);
    Ok(())
}

#[test]
fn ranges_are_even_and_leave_out_their_end() -> Result<()> {
    let (key, shape) = (Device::cpu().random_key(2)?, [50_000]);
    assert!(
        surprise(key.uniform(&shape, -20.0, 30.0, F32)?.floor()?.to_dtype(I32)?.to_vec::<i32>()?.into_iter(), 50) < 4.0
    );
    // From 1 to 2 this dtype has eight values, and some draws round up to 2.
    assert!(surprise(key.uniform(&shape, 1.0, 2.0, Float8E4M3Fn)?.to_bytes()?.into_iter(), 8) < 4.0);
    assert!(surprise(key.randint(&shape, -128, 128, I8)?.to_bytes()?.into_iter(), 256) < 4.0);
    let wide = key.randint(&shape, i64::MIN, 1i128 << 63, I64)?.to_vec::<i64>()?;
    assert!(surprise(wide.into_iter().map(|value| value >> 60), 16) < 4.0);
    let kept = key.device().ones(&shape, F32)?.dropout(&key, 0.75)?;
    assert!((kept.mean(..)?.item::<f32>()? - 1.0).abs() < 0.03 && kept.max(..)?.item::<f32>()? == 4.0);
    assert!(!kept.dropout(&key, 1.0)?.any(..)?.to_vec::<bool>()?[0]);
    Ok(())
}

#[test]
fn every_order_is_as_likely() -> Result<()> {
    let key = Device::cpu().random_key(3)?;
    for len in [0, 1, 62, 63, 64, 1000] {
        let mut order = key.randperm(len)?.to_vec::<i32>()?;
        order.sort_unstable();
        assert!(order.into_iter().eq(0..len as i32));
    }
    let orders = |len| {
        key.split_key(3000).unwrap().into_iter().map(move |key| key.randperm(len).unwrap().to_vec::<i32>().unwrap())
    };
    assert!(surprise(orders(4), 24) < 4.0);
    assert!(surprise(orders(62).map(|order| (order[0] % 2, order[1] / 31, order[60] < order[61])), 8) < 4.0);
    Ok(())
}

#[test]
fn drawing_fuses_and_compiles_with_the_key_as_an_argument() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let noisy = |x: &[Tensor]| {
        Ok(vec![x[0].add(x[1].fold_in(0)?.normal(&[999], 0, 1, F32)?)?.dropout(&x[1].fold_in(1)?, 0.5)?])
    };
    let (x, compiled) = (device.tensor([1f32; 999])?, compile(noisy));
    let mut results = Vec::new();
    for seed in 0..2 {
        let arguments = [x.clone(), device.random_key(seed)?.eval()?];
        assert_eq!(count(&device, |stats| stats.dispatches, || compiled.call(arguments.clone())), 1);
        results.push(compiled.call(arguments.clone())?[0].to_bytes()?);
        assert_eq!(results[seed], noisy(&arguments)?[0].to_bytes()?);
    }
    assert_ne!(results[0], results[1]);
    Ok(())
}

#[test]
fn bad_arguments_are_refused() -> Result<()> {
    let device = Device::cpu();
    let (key, x) = (device.random_key(0)?, device.ones(&[2], F32)?);
    assert_fails(device.random_key(-1), ErrorKind::DType, "random_key");
    assert_fails(x.dropout(&x, 0.5), ErrorKind::DType, "dropout: a key is uint64, not float32");
    assert_fails(x.to_dtype(U64)?.randperm(3), ErrorKind::Shape, "a key is one element");
    assert_fails(x.dropout(&key, 1.5), ErrorKind::Argument, "the rate 1.5");
    assert_fails(key.uniform(&[2], 1.0, 0.0, F32), ErrorKind::Argument, "from 1 to 0");
    assert_fails(key.normal(&[3], &x, 1, F32), ErrorKind::Shape, "the mean has the shape [2]");
    assert_fails(key.normal(&[3], 0, -1, F32), ErrorKind::Argument, "standard deviation -1");
    assert_fails(key.randint(&[2], 0, 257, U8), ErrorKind::Argument, "0 to 257 must be a range of uint8");
    Ok(())
}
