//! What other frameworks need graph ops for, and a program that uses Wefter does in plain Rust.

use wefter::{Result, prelude::*};

#[test]
fn scalars_are_rust_numbers() -> Result<()> {
    let device = Device::cpu();
    let (a, b) = (device.tensor([-3, -4])?.sum(..)?.item::<i32>()?, device.zeros(&[2], DType::F32)?.len() as i32);
    let whole = [a + b, a - b, a * b, a.div_euclid(b), a.rem_euclid(b), a.pow(2), -a, a];
    assert_eq!(device.tensor(whole)?.add(a)?.to_vec::<i32>()?, [-12, -16, -21, -11, -6, 42, 0, -14]);
    let real = [f64::from(a) / f64::from(b), f64::from(b).ln()];
    assert_eq!(device.tensor(real)?.mul(b)?.to_vec::<f64>()?, [-7.0, 2.0 * std::f64::consts::LN_2]);
    let truth = a != 0;
    let tests = device.tensor([a == b, a >= b, a > b, a <= b, a < b, truth, !truth])?;
    assert_eq!(tests.where_cond(a, b)?.to_vec::<i32>()?, [2, 2, 2, -7, -7, -7, 2]);
    Ok(())
}

#[test]
fn functions_modules_and_sequences_are_rusts() -> Result<()> {
    mod layer {
        use wefter::{Result, Tensor};

        pub fn sum_and_difference([a, b]: [&Tensor; 2]) -> Result<(Tensor, Tensor)> {
            Ok((a.add(b)?, a.sub(b)?))
        }
    }
    let step = compile(|list| Ok(<[Tensor; 2]>::from(layer::sum_and_difference([&list[0], &list[1]])?).into()));
    let list = step.call(Device::cpu().tensor([5, 3])?.unbind(0)?)?;
    let (sum, difference) = <[Tensor; 2]>::try_from(list).expect("there are two results").into();
    assert_eq!((sum.item::<i32>()?, difference.item::<i32>()?), (8, 2));
    Ok(())
}

#[test]
fn dropping_the_last_handle_frees_a_tensor() -> Result<()> {
    let device = Device::cpu();
    let x = device.tensor(vec![1f32; 1024])?;
    let view = x.slice(0, 1..)?;
    drop(x);
    assert_eq!(device.stats().bytes_live, 4096);
    drop(view);
    assert_eq!(device.stats().bytes_live, 0);
    Ok(())
}

#[test]
fn resizing_is_a_pad_that_keeps_the_start() -> Result<()> {
    let resized = |x: &Tensor, len: isize| x.pad(&[[0, len - x.len() as isize]], 0)?.to_vec::<i32>();
    let x = Device::cpu().tensor([1, 2, 3])?;
    assert_eq!((resized(&x, 5)?, resized(&x, 2)?), (vec![1, 2, 3, 0, 0], vec![1, 2]));
    Ok(())
}

#[test]
fn shapes_need_no_casts_and_overflow_no_flag() -> Result<()> {
    let device = Device::cpu();
    let is_finite = compile(|x| Ok(vec![x[0].mul(&x[0])?.is_finite()?.all(..)?]));
    let check = |x: Tensor| is_finite.call([x])?[0].item::<bool>();
    assert!(!check(device.tensor([1f32, 1e30])?)?);
    assert!(check(device.tensor([1f32, 2.0])?)? && check(device.tensor([[3f32], [4.0]])?)?);
    Ok(())
}
