//! The scalar functions, each as a loop over a block of one compute type. Bools are bytes.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use libm::Libm;

use super::{
    codec::{self, convert},
    number::Number,
    random,
};
use crate::{DType, Result, error::index_error, graph::Func};

fn binary<T: Pod, U: Pod, R: Pod>(inputs: &[&[u8]], out: &mut [u8], function: impl Fn(T, U) -> R) {
    let pairs = cast_slice(inputs[0]).iter().zip(cast_slice(inputs[1]));
    cast_slice_mut(out).iter_mut().zip(pairs).for_each(|(out, (&a, &b))| *out = function(a, b));
}

fn ternary<T: Pod>(inputs: &[&[u8]], out: &mut [u8], function: fn(T, T, T) -> T) {
    let [a, b, c] = [0, 1, 2].map(|input| cast_slice::<_, T>(inputs[input]));
    cast_slice_mut(out).iter_mut().enumerate().for_each(|(at, out)| *out = function(a[at], b[at], c[at]));
}

/// Applies `func` to `inputs` of the compute type `operands`, for a node of `dtype`.
pub(super) fn apply(func: Func, operands: DType, dtype: DType, inputs: &[&[u8]], out: &mut [u8]) {
    macro_rules! float {
        ($type:ty) => {{
            // These take long enough that one loop, through a pointer, serves them all.
            let function: fn($type) -> $type = match func {
                Func::Sqrt => return convert(inputs[0], out, <$type>::sqrt),
                Func::Atan2 => return binary(inputs, out, Libm::<$type>::atan2),
                Func::Fma => return ternary(inputs, out, Libm::<$type>::fma),
                Func::Floor => <$type>::floor,
                Func::Ceil => <$type>::ceil,
                Func::Round => <$type>::round_ties_even,
                Func::Trunc => <$type>::trunc,
                Func::Exp => Libm::<$type>::exp,
                Func::Exp2 => Libm::<$type>::exp2,
                Func::Expm1 => Libm::<$type>::expm1,
                Func::Ln => Libm::<$type>::log,
                Func::Log2 => Libm::<$type>::log2,
                Func::Log10 => Libm::<$type>::log10,
                Func::Log1p => Libm::<$type>::log1p,
                Func::Sin => Libm::<$type>::sin,
                Func::Cos => Libm::<$type>::cos,
                Func::Tan => Libm::<$type>::tan,
                Func::Tanh => Libm::<$type>::tanh,
                Func::Erf => Libm::<$type>::erf,
                _ => return arithmetic::<$type>(func, inputs, out),
            };
            convert(inputs[0], out, function)
        }};
    }
    macro_rules! integer {
        ($type:ty) => {{
            let count = |count: $type| u32::try_from(i128::from(count)).unwrap_or(u32::MAX);
            let size = |x: $type| i128::from(x).unsigned_abs() as u64;
            match func {
                Func::Shl => binary(inputs, out, |a: $type, b| a.unbounded_shl(count(b))),
                Func::Shr => binary(inputs, out, |a: $type, b| a.unbounded_shr(count(b))),
                Func::Gcd => binary(inputs, out, |a: $type, b| gcd(size(a), size(b)) as $type),
                Func::Not => convert(inputs[0], out, |byte: u8| !byte),
                _ => arithmetic::<$type>(func, inputs, out),
            }
        }};
    }
    match (func, operands) {
        (Func::Cast, _) => cast(operands, dtype, inputs[0], out),
        (Func::Threefry, _) => binary(inputs, out, random::threefry),
        (Func::Normal, _) => convert(inputs[0], out, random::normal),
        (Func::Shuffle, _) => {
            let len = cast_slice(inputs[2])[0];
            binary(inputs, out, |key, position| random::shuffle(key, position, len));
        }
        (Func::Dequantize, DType::I32) => dequantize(inputs, out, |code: i32| code as f32),
        (Func::Dequantize, DType::U32) => dequantize(inputs, out, |code: u32| code as f32),
        (Func::Dequantize, _) => dequantize(inputs, out, |code: f32| code),
        (Func::And, _) => binary(inputs, out, |a: u8, b: u8| a & b),
        (Func::Or, _) => binary(inputs, out, |a: u8, b: u8| a | b),
        (Func::Xor, _) => binary(inputs, out, |a: u8, b: u8| a ^ b),
        (Func::Not, DType::Bool) => convert(inputs[0], out, |x: u8| x ^ 1),
        (_, DType::Bool) => compare::<u8>(func, inputs, out),
        (_, DType::I32) => integer!(i32),
        (_, DType::U32) => integer!(u32),
        (_, DType::I64) => integer!(i64),
        (_, DType::U64) => integer!(u64),
        (_, DType::F32) => float!(f32),
        _ => float!(f64),
    }
}

fn arithmetic<T: Number>(func: Func, inputs: &[&[u8]], out: &mut [u8]) {
    match func {
        Func::Add => binary(inputs, out, T::add),
        Func::Sub => binary(inputs, out, T::sub),
        Func::Mul => binary(inputs, out, T::mul),
        Func::Div => binary(inputs, out, T::div),
        Func::Rem => binary(inputs, out, T::rem),
        Func::Pow => binary(inputs, out, T::pow),
        Func::Max => binary(inputs, out, T::max),
        Func::Min => binary(inputs, out, T::min),
        Func::Neg => convert(inputs[0], out, T::neg),
        Func::Abs => convert(inputs[0], out, T::abs),
        _ => compare::<T>(func, inputs, out),
    }
}

fn compare<T: Pod + PartialOrd>(func: Func, inputs: &[&[u8]], out: &mut [u8]) {
    match func {
        Func::Eq => binary(inputs, out, |a: T, b: T| u8::from(a == b)),
        Func::Ne => binary(inputs, out, |a: T, b: T| u8::from(a != b)),
        Func::Lt => binary(inputs, out, |a: T, b: T| u8::from(a < b)),
        Func::Le => binary(inputs, out, |a: T, b: T| u8::from(a <= b)),
        _ => unreachable!("{func:?} is not defined on this type"),
    }
}

fn dequantize<T: Pod>(inputs: &[&[u8]], out: &mut [u8], value: impl Fn(T) -> f32) {
    let Some(zeros) = inputs.get(2) else { return binary(inputs, out, |code, scale: f32| value(code) * scale) };
    binary(&[inputs[0], zeros], out, |code, zero| value(code) - value(zero));
    cast_slice_mut::<_, f32>(out)
        .iter_mut()
        .zip(cast_slice::<_, f32>(inputs[1]))
        .for_each(|(out, scale)| *out *= scale);
}

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// [`Func::Select`], on stored elements of the width of `T`.
pub(super) fn select<T: Pod>(inputs: &[&[u8]], out: &mut [u8]) {
    let choices = inputs[0].iter().zip(cast_slice::<_, T>(inputs[1]).iter().zip(cast_slice(inputs[2])));
    cast_slice_mut(out)
        .iter_mut()
        .zip(choices)
        .for_each(|(out, (&condition, (&a, &b)))| *out = if condition != 0 { a } else { b });
}

/// Converts from the compute type `from` to the compute type of `to`.
fn cast(from: DType, to: DType, input: &[u8], out: &mut [u8]) {
    macro_rules! from {
        ($type:ty, $to_odd:expr) => {
            match to.compute() {
                DType::Bool => convert(input, out, |x: $type| u8::from(x != 0 as $type)),
                DType::I32 => convert(input, out, |x: $type| x as i32),
                DType::U32 => convert(input, out, |x: $type| x as u32),
                DType::I64 => convert(input, out, |x: $type| x as i64),
                DType::U64 => convert(input, out, |x: $type| x as u64),
                DType::F64 => convert(input, out, |x: $type| x as f64),
                _ if to == DType::F32 => convert(input, out, |x: $type| x as f32),
                _ => convert(input, out, |x: $type| codec::round_to_odd($to_odd(x.into()))),
            }
        };
    }
    match from {
        _ if from == to.compute() => out.copy_from_slice(input),
        DType::Bool => from!(u8, codec::integer_to_odd),
        DType::I32 => from!(i32, codec::integer_to_odd),
        DType::U32 => from!(u32, codec::integer_to_odd),
        DType::I64 => from!(i64, codec::integer_to_odd),
        DType::U64 => from!(u64, codec::integer_to_odd),
        DType::F32 => from!(f32, std::convert::identity),
        _ => from!(f64, std::convert::identity),
    }
}

/// [`Func::Index`]. The whole block is written even if an index is out of range.
pub(super) fn index(operands: DType, inputs: &[&[u8]], out: &mut [u8]) -> Result<()> {
    let [size, last] = [1, 2].map(|input| i64::from(cast_slice::<_, i32>(inputs[input])[0]));
    let mut outcome = Ok(());
    for (out, &bits) in cast_slice_mut::<_, i32>(out).iter_mut().zip(cast_slice::<_, u32>(inputs[0])) {
        let index = if operands == DType::I32 { i64::from(bits.cast_signed()) } else { i64::from(bits) };
        let wrapped = if index < 0 { index + size } else { index };
        if outcome.is_ok() && !(0..=last).contains(&wrapped) {
            outcome = Err(index_error(index, -size, last));
        }
        *out = wrapped.clamp(0, last) as i32;
    }
    outcome
}
