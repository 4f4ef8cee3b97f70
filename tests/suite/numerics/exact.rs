//! What has one right answer, bit for bit against the host: float64 arithmetic, remainders, 64-bit
//! integers and their conversions.

use std::{fmt::Debug, iter::repeat_with, sync::LazyLock};

use fastrand::Rng;
use wefter::{Element, Result, prelude::*};
use wefter_tests::samples::Format;

use crate::support::{CORE, NATIVE, assert_all_pass};

const SAMPLES: usize = 1 << 16;

static CPU: LazyLock<Device> = LazyLock::new(Device::cpu);

/// A word of long runs of zeros and ones, which is what makes carries, ties and exact results.
fn runs(rng: &mut Rng) -> u64 {
    let word = rng.u64(..) << rng.u32(..64) >> rng.u32(..64) << rng.u32(..64).saturating_sub(rng.u32(..128));
    let word = if rng.bool() { word } else { word ^ (u64::MAX >> rng.u32(..64)) };
    (if rng.bool() { word } else { !word }).wrapping_add(rng.u64(..2))
}

fn word(rng: &mut Rng) -> u64 {
    if rng.u8(..4) == 0 { rng.u64(..) } else { runs(rng) }
}

/// Often near a power of two where some format or some method ends.
fn double(rng: &mut Rng) -> f64 {
    let edges = [-1023, -970, -511, -149, -126, 0, 0, 0, 31, 52, 63, 127, 511, 1023];
    let exponent = match rng.u8(..4) {
        0 => rng.i64(-1023..1024),
        1 => rng.i64(-64..64),
        _ => edges[rng.usize(..edges.len())] + rng.i64(-12..12) / rng.i64(1..6),
    };
    f64::from_bits(u64::from(rng.bool()) << 63 | ((exponent + 1023).clamp(0, 2046) as u64) << 52 | word(rng) >> 12)
}

/// A quarter of the pairs nearly cancel.
fn doubles() -> Vec<[f64; 2]> {
    let mut rng = Rng::with_seed(1);
    let pair = || {
        let x = double(&mut rng);
        let near = -f64::from_bits(x.to_bits() ^ (word(&mut rng) >> rng.u32(11..64)));
        [x, if rng.u8(..4) == 0 { near } else { double(&mut rng) }]
    };
    Format::F64.special_pairs().chain(repeat_with(pair).take(SAMPLES)).collect()
}

fn singles() -> Vec<[f32; 2]> {
    let specials = Format::F32.special_pairs().chain(Format::F32.random_pairs().take(SAMPLES));
    specials.chain(doubles()).map(|pair| pair.map(|x| x as f32)).collect()
}

/// A quarter of the second operands are small, to serve as shifts and exponents.
fn words() -> Vec<[u64; 2]> {
    let mut rng = Rng::with_seed(2);
    let edges = [0, 1, 2, 63, 64, 1 << 31, 1 << 32, 1 << 62, 1 << 63].map(|x: u64| [x, !x, x.wrapping_neg()]);
    let edges = edges.as_flattened();
    let pair = || [word(&mut rng), if rng.u8(..4) == 0 { rng.i64(-4..70) as u64 } else { word(&mut rng) }];
    let specials = edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b]));
    specials.chain(repeat_with(pair).take(SAMPLES)).collect()
}

fn check<T: Element + Debug, R: Element + Debug + PartialEq>(
    device: &Device,
    name: &str,
    operands: &[[T; 2]],
    op: fn(&Tensor, &Tensor) -> Result<Tensor>,
    expected: fn(T, T) -> R,
) -> Result<(), String> {
    let upload = |side: usize| device.tensor(operands.iter().map(|pair| pair[side]).collect::<Vec<_>>()).unwrap();
    let results = op(&upload(0), &upload(1)).and_then(|result| result.to_vec::<R>()).unwrap();
    // Printing tells the zeros apart, and not the NaNs. It is slow, so it comes second.
    let differs = |a: R, b: R| bytemuck::bytes_of(&a) != bytemuck::bytes_of(&b) && format!("{a:?}") != format!("{b:?}");
    match operands.iter().zip(results).find(|&(&[a, b], actual)| differs(actual, expected(a, b))) {
        Some((&[a, b], actual)) => {
            Err(format!("{} {name} on {device}: {a:?}, {b:?} gave {actual:?}, not {:?}", T::DTYPE, expected(a, b)))
        }
        None => Ok(()),
    }
}

/// Checks rows of the form `op => host expression`, on each device.
macro_rules! check {
    ($devices:expr, $operands:expr, |$a:ident, $b:ident| $($op:expr => $expected:expr,)*) => {{
        let operands = $operands;
        #[allow(unused_variables, clippy::unnecessary_cast)]
        let on = |device: &Device| [$(check(device, stringify!($op), &operands, |$a, $b| $op, |$a, $b| $expected)),*];
        assert_all_pass($devices.into_iter().flat_map(|device| on(device)));
    }};
}

#[test]
fn float64_arithmetic_is_correctly_rounded() {
    check!([&CORE, &NATIVE, &CPU], doubles(), |a, b|
        a.add(b) => a + b,
        a.sub(b) => a - b,
        a.mul(b) => a * b,
        a.div(b) => a / b,
        a.sqrt() => a.sqrt(),
        a.fmod(b) => a % b,
        // Fused into one kernel, each step still rounds, and in the order written.
        a.mul(b)?.add(a) => a * b + a,
        a.add(b)?.sub(a)?.sub(b) => a + b - a - b,
        a.square()?.sqrt() => (a * a).sqrt(),
    );
}

#[test]
fn float64_rounds_and_compares() {
    let either = |a: f64, b: f64| a.is_nan() || b.is_nan();
    let ordered: Vec<[f64; 2]> = doubles().into_iter().filter(|&[a, b]| !either(a, b)).collect();
    check!([&CORE, &CPU], ordered, |a, b|
        a.maximum(b) => std::cmp::max_by(a, b, f64::total_cmp),
        a.minimum(b) => std::cmp::min_by(a, b, f64::total_cmp),
    );
    check!([&CORE, &CPU], doubles(), |a, b|
        a.maximum(b)?.is_nan() => a.is_nan() || b.is_nan(),
        a.minimum(b)?.is_nan() => a.is_nan() || b.is_nan(),
        a.floor() => a.floor(),
        a.ceil() => a.ceil(),
        a.round() => a.round_ties_even(),
        a.trunc() => a.trunc(),
        a.abs()?.neg() => -a.abs(),
        a.eq(b) => a == b,
        a.lt(b) => a < b,
        a.le(b) => a <= b,
    );
}

#[test]
fn float32_remainders_are_exact() {
    check!([&CORE, &CPU], singles(), |a, b| a.fmod(b) => a % b,);
}

fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Modulo 2^64. A negative power is a truncated reciprocal.
fn power(base: i128, exponent: i128) -> u64 {
    match exponent {
        ..0 if base.abs() != 1 => 0,
        0 => 1,
        _ => power(base, exponent / 2).wrapping_pow(2).wrapping_mul(if exponent % 2 == 0 { 1 } else { base as u64 }),
    }
}

#[test]
fn long_integers_are_exact() {
    macro_rules! check_integers {
        ($type:ty) => {
            check!([&CORE, &CPU], words().iter().map(|pair| pair.map(|x| x as $type)).collect::<Vec<_>>(), |a, b|
                a.add(b) => a.wrapping_add(b),
                a.sub(b) => a.wrapping_sub(b),
                a.mul(b) => a.wrapping_mul(b),
                a.div(b) => i128::from(a).checked_div(b.into()).unwrap_or(0) as $type,
                a.fmod(b) => a.checked_rem(b).unwrap_or(0),
                a.pow(b) => power(a.into(), b.into()) as $type,
                a.gcd(b) => gcd(i128::from(a).unsigned_abs(), i128::from(b).unsigned_abs()) as $type,
                a.abs()?.neg() => -i128::from(a).abs() as $type,
                a.maximum(b) => a.max(b),
                a.minimum(b) => a.min(b),
                a.eq(b) => a == b,
                a.lt(b) => a < b,
                a.le(b) => a <= b,
                a.bitwise_and(b)?.bitwise_not()?.bitwise_xor(a.bitwise_or(b)?) => !(a & b) ^ (a | b),
                a.left_shift(b) => a.unbounded_shl(b.try_into().unwrap_or(64)),
                a.right_shift(b) => a.unbounded_shr(b.try_into().unwrap_or(64)),
            )
        };
    }
    check_integers!(i64);
    check_integers!(u64);
}

/// To the nearest bfloat16, ties to even, in one rounding.
fn to_bfloat16(x: f64) -> f32 {
    let unit = Format::F32.ulp(x) * 65536.0;
    if x.is_finite() { ((x / unit).round_ties_even() * unit) as f32 } else { x as f32 }
}

fn integer_to_bfloat16(x: i128) -> f32 {
    let unit = 1 << (x.abs().max(128).ilog2() - 7);
    let (kept, dropped) = (x.div_euclid(unit), x.rem_euclid(unit));
    ((kept + i128::from(2 * dropped + (kept & 1) > unit)) * unit) as f32
}

#[test]
fn conversions_of_64_bit_types_are_exact() {
    macro_rules! check_casts {
        ($operands:expr => $($type:ty),*) => {
            check!([&CORE, &CPU], $operands, |a, b| $(a.to_dtype(<$type>::DTYPE) => a as $type,)*)
        };
    }
    let signed: Vec<_> = words().iter().map(|pair| pair.map(u64::cast_signed)).collect();
    check_casts!(doubles() => i32, u32, i64, u64, f32);
    check_casts!(singles() => i64, u64, f64);
    check_casts!(words() => i32, u32, i64, f32, f64);
    check_casts!(signed.clone() => i32, u32, u64, f32, f64);
    check_casts!(signed.iter().map(|pair| pair.map(|x| x as i32)).collect::<Vec<_>>() => i64, u64, f64);
    check_casts!(signed.iter().map(|pair| pair.map(|x| x as u32)).collect::<Vec<_>>() => i64, u64, f64);
    check!([&CORE, &CPU], doubles(), |a, b|
        a.to_dtype(DType::BF16)?.to_dtype(DType::F32) => to_bfloat16(a),
        a.to_dtype(DType::Bool)?.to_dtype(DType::F64) => f64::from(a != 0.0),
    );
    check!([&CORE, &CPU], signed, |a, b|
        a.to_dtype(DType::BF16)?.to_dtype(DType::F32) => integer_to_bfloat16(a.into()),
        a.to_dtype(DType::Bool)?.to_dtype(DType::I64) => i64::from(a != 0),
    );
    check!([&CORE, &CPU], words(), |a, b|
        a.to_dtype(DType::BF16)?.to_dtype(DType::F32) => integer_to_bfloat16(a.into()),
    );
}
