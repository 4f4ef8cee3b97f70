//! Inputs on which WGSL's built-ins, or the obvious formula, give a wrong answer.

use wefter::{Result, prelude::*};
use wefter_tests::samples::Format;

use crate::support::CORE;

fn on_each(test: impl Fn(Format, &dyn Fn(&[f64]) -> Result<Tensor>) -> Result<()>) {
    for device in [&*CORE, &Device::cpu()] {
        for format in [Format::F32, Format::F64] {
            println!("{} on {device}", format.dtype);
            let upload = |values: &[f64]| Device::cpu().tensor(values)?.to_dtype(format.dtype)?.to_device(device);
            test(format, &upload).unwrap();
        }
    }
}

fn values(tensor: Tensor) -> Result<Vec<f64>> {
    Ok(tensor.to_scalars()?.into_iter().map(|value| value.to_f64()).collect())
}

#[test]
fn large_arguments_saturate() {
    on_each(|_, tensor| {
        assert_eq!(values(tensor(&[100.0, -100.0])?.tanh()?)?, [1.0, -1.0]);
        assert_eq!(values(tensor(&[1000.0, -1000.0])?.softplus()?)?, [1000.0, 0.0]);
        Ok(())
    });
}

#[test]
fn small_whole_powers_are_exact() {
    on_each(|_, tensor| {
        let powers = tensor(&[-2.0, -2.0, -2.0, 2.0, 10.0])?.pow(tensor(&[3.0, 4.0, -3.0, 100.0, 3.0])?)?;
        assert_eq!(values(powers)?, [-8.0, 16.0, -0.125, (1u128 << 100) as f64, 1000.0]);
        Ok(())
    });
}

#[test]
fn huge_powers_of_numbers_near_one_are_accurate() {
    on_each(|format, tensor| {
        for base in [format.round(0.9999998848), 1.0 - 4.5 * format.epsilon] {
            let exponent = format.round(0.97 * format.max.ln() / base.ln());
            let (actual, expected) = (values(tensor(&[base])?.pow(tensor(&[exponent])?)?)?[0], base.powf(exponent));
            assert!((actual - expected).abs() <= 4.0 * format.ulp(expected), "{actual:e} is not {expected:e}");
        }
        Ok(())
    });
}

#[test]
fn exact_powers_have_whole_logarithms() {
    on_each(|_, tensor| {
        let exponents: Vec<f64> = (-126..128).map(f64::from).collect();
        let powers: Vec<f64> = (-126..128).map(|n| libm::ldexp(1.0, n)).collect();
        assert_eq!(values(tensor(&powers)?.log2()?)?, exponents);
        assert_eq!(values(tensor(&exponents)?.exp2()?)?, powers);
        let tens: Vec<f64> = (0..=10).map(|n| 10u64.pow(n) as f64).collect();
        assert_eq!(values(tensor(&tens)?.log10()?)?, (0..=10).map(f64::from).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn huge_angles_are_reduced_exactly() {
    on_each(|format, tensor| {
        // The second is the value of the format that lies nearest to a multiple of pi / 2.
        let nearest =
            if format == Format::F32 { libm::ldexp(16367173.0, 72) } else { libm::ldexp(6381956970095103.0, 797) };
        let angles = [format.round(1e30), nearest];
        let results = [values(tensor(&angles)?.sin()?)?, values(tensor(&angles)?.cos()?)?].concat();
        for (actual, expected) in results.into_iter().zip([angles.map(libm::sin), angles.map(libm::cos)].concat()) {
            assert!((actual - expected).abs() <= 2.0 * format.ulp(expected), "{actual:e} is not {expected:e}");
        }
        Ok(())
    });
}

#[test]
fn a_large_mean_does_not_swamp_the_variance() {
    on_each(|format, tensor| {
        for len in [10, 1000, 100_000] {
            let mut rng = fastrand::Rng::with_seed(len);
            let offsets: Vec<f64> = (0..len).map(|_| f64::from(rng.i32(-16..=16)) / 16.0).collect();
            let mean_of = |power: i32| offsets.iter().map(|offset| offset.powi(power)).sum::<f64>() / len as f64;
            let expected = mean_of(2) - mean_of(1).powi(2);
            let near_a_million: Vec<f64> = offsets.iter().map(|offset| 1e6 + offset).collect();
            let actual = values(tensor(&near_a_million)?.var(0, 0)?)?[0];
            let error = (actual - expected).abs() / format.ulp(expected);
            println!("{len} values: {error:.2} ulp");
            assert!(error <= 16.0, "the variance of {len} values is {actual}, not {expected}");
        }
        Ok(())
    });
}
