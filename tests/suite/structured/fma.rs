//! `fma` against the host's, where a second rounding would show.

use wefter::{
    Result,
    cases::{Tolerance, compare},
    prelude::*,
};
use wefter_tests::samples::Format;

use crate::support::CORE;

/// Factors from the whole range, with terms that cancel their product, nearly do, or only break its ties.
fn triples(format: Format) -> Vec<[f64; 3]> {
    let mut rng = fastrand::Rng::with_seed(3);
    let specials =
        format.special_pairs().flat_map(|[a, b]| [-0.0, 1.5, f64::NEG_INFINITY, f64::NAN].map(|c| [a, b, c]));
    let random = format.random_pairs().take(4000).flat_map(|[a, b]| {
        let (product, nudge) = (a * b, 1.0 + format.epsilon * f64::from(rng.i32(-3..4)));
        let scale = 2f64.powi(if rng.bool() { rng.i32(-4..5) } else { rng.i32(-130..130) }) * (rng.f64() - 0.5);
        // An odd significand times 1.5 ends in exactly half a unit.
        let tie = [a, 1.5, a * format.epsilon.powi(3) * scale];
        [[a, b, -product * nudge], [a, b, product * scale], tie].map(|triple| triple.map(|x| format.round(x)))
    });
    specials.chain(random).collect()
}

#[test]
fn the_product_is_never_rounded() -> Result<()> {
    for format in [Format::F32, Format::F64] {
        let fused = |&[a, b, c]: &[f64; 3]| {
            if format == Format::F64 { a.mul_add(b, c) } else { (a as f32).mul_add(b as f32, c as f32).into() }
        };
        let mut triples = triples(format);
        // Float32 subnormals may be flushed.
        let is_kept = |x: &f64| format == Format::F64 || !(*x as f32).is_subnormal();
        triples.retain(|triple| triple.iter().chain([&fused(triple)]).all(is_kept));
        let host = |values: Vec<f64>| Device::cpu().tensor(values)?.to_dtype(format.dtype);
        let expected = host(triples.iter().map(fused).collect())?;
        for device in [&Device::cpu(), &CORE] {
            let column = |place: usize| host(triples.iter().map(|triple| triple[place]).collect())?.to_device(device);
            let actual = column(0)?.fma(column(1)?, column(2)?)?;
            assert_eq!(pollster::block_on(compare(&actual, &expected, Tolerance::Exact)), Ok(()), "on {device}");
        }
    }
    Ok(())
}
