//! The scalar functions, each as a loop over a block of one compute type. Bools are bytes.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::codec;
use crate::{DType, Result, error::index_error, graph::Func};

/// Arithmetic as the engine defines it on one compute type.
pub(super) trait Number: Pod + PartialOrd + Send + Sync {
    const ZERO: Self;
    const ONE: Self;
    const LEAST: Self;
    const GREATEST: Self;

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn pow(self, exponent: Self) -> Self;
    fn neg(self) -> Self;
    fn abs(self) -> Self;
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
}

impl Number for f32 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
    const LEAST: Self = Self::NEG_INFINITY;
    const GREATEST: Self = Self::INFINITY;

    fn add(self, other: Self) -> Self {
        self + other
    }
    fn sub(self, other: Self) -> Self {
        self - other
    }
    fn mul(self, other: Self) -> Self {
        self * other
    }
    fn div(self, other: Self) -> Self {
        self / other
    }
    fn pow(self, exponent: Self) -> Self {
        libm::powf(self, exponent)
    }
    fn neg(self) -> Self {
        -self
    }
    fn abs(self) -> Self {
        Self::abs(self)
    }
    fn max(self, other: Self) -> Self {
        if self.is_nan() | (self.total_cmp(&other).is_gt() & !other.is_nan()) { self } else { other }
    }
    fn min(self, other: Self) -> Self {
        if self.is_nan() | (self.total_cmp(&other).is_lt() & !other.is_nan()) { self } else { other }
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;

            fn add(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            fn sub(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            fn mul(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
            fn div(self, other: Self) -> Self {
                if other == 0 { 0 } else { self.wrapping_div(other) }
            }
            fn pow(self, exponent: Self) -> Self {
                match u32::try_from(i64::from(exponent)) {
                    Ok(exponent) => self.wrapping_pow(exponent),
                    Err(_) => Number::div(1, self).wrapping_pow(2 - (exponent as u32 & 1)),
                }
            }
            fn neg(self) -> Self {
                self.wrapping_neg()
            }
            fn abs(self) -> Self {
                if self < Self::ZERO { self.wrapping_neg() } else { self }
            }
            fn max(self, other: Self) -> Self {
                Ord::max(self, other)
            }
            fn min(self, other: Self) -> Self {
                Ord::min(self, other)
            }
        }
    )*};
}
integers!(i32, u32);

/// Calls `$function::<T>` with the Rust type of a numeric compute type.
macro_rules! by_number {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype {
            $crate::DType::F32 => $function::<f32>($($argument),*),
            $crate::DType::I32 => $function::<i32>($($argument),*),
            $crate::DType::U32 => $function::<u32>($($argument),*),
            other => unreachable!("{other} is not a numeric compute type"),
        }
    };
}
pub(super) use by_number;

/// Applies `func` to `inputs` of the compute type `operands`, for a node of `dtype`.
pub(super) fn apply(func: Func, operands: DType, dtype: DType, inputs: &[&[u8]], out: &mut [u8]) {
    match (func, operands) {
        (Func::Cast, _) => cast(operands, dtype, inputs, out),
        (_, DType::Bool) => logic(func, inputs, out),
        (Func::Floor | Func::Ceil | Func::Round | Func::Trunc, _) => rounding(func, inputs, out),
        (
            Func::Sqrt
            | Func::Exp
            | Func::Expm1
            | Func::Ln
            | Func::Log1p
            | Func::Sin
            | Func::Cos
            | Func::Tanh
            | Func::Erf,
            _,
        ) => {
            math(func, inputs, out);
        }
        _ => by_number!(operands, arithmetic(func, inputs, out)),
    }
}

fn unary<T: Pod, R: Pod>(inputs: &[&[u8]], out: &mut [u8], function: impl Fn(T) -> R) {
    cast_slice_mut(out).iter_mut().zip(cast_slice(inputs[0])).for_each(|(out, &x)| *out = function(x));
}

fn binary<T: Pod, R: Pod>(inputs: &[&[u8]], out: &mut [u8], function: impl Fn(T, T) -> R) {
    let pairs = cast_slice(inputs[0]).iter().zip(cast_slice(inputs[1]));
    cast_slice_mut(out).iter_mut().zip(pairs).for_each(|(out, (&a, &b))| *out = function(a, b));
}

/// The functions that every compute type has.
fn common<T: Pod + PartialOrd>(func: Func, inputs: &[&[u8]], out: &mut [u8]) {
    match func {
        Func::Eq => binary(inputs, out, |a: T, b| u8::from(a == b)),
        Func::Ne => binary(inputs, out, |a: T, b| u8::from(a != b)),
        Func::Lt => binary(inputs, out, |a: T, b| u8::from(a < b)),
        Func::Le => binary(inputs, out, |a: T, b| u8::from(a <= b)),
        Func::Select => {
            let choices = inputs[0].iter().zip(cast_slice::<_, T>(inputs[1]).iter().zip(cast_slice(inputs[2])));
            let outputs = cast_slice_mut(out).iter_mut().zip(choices);
            outputs.for_each(|(out, (&condition, (&a, &b)))| *out = if condition != 0 { a } else { b });
        }
        _ => unreachable!("{func:?} is not defined on this type"),
    }
}

fn logic(func: Func, inputs: &[&[u8]], out: &mut [u8]) {
    match func {
        Func::And => binary(inputs, out, |a: u8, b| a & b),
        Func::Or => binary(inputs, out, |a: u8, b| a | b),
        Func::Xor => binary(inputs, out, |a: u8, b| a ^ b),
        Func::Not => unary(inputs, out, |x: u8| x ^ 1),
        _ => common::<u8>(func, inputs, out),
    }
}

fn arithmetic<T: Number>(func: Func, inputs: &[&[u8]], out: &mut [u8]) {
    match func {
        Func::Add => binary(inputs, out, T::add),
        Func::Sub => binary(inputs, out, T::sub),
        Func::Mul => binary(inputs, out, T::mul),
        Func::Div => binary(inputs, out, T::div),
        Func::Pow => binary(inputs, out, T::pow),
        Func::Max => binary(inputs, out, T::max),
        Func::Min => binary(inputs, out, T::min),
        Func::Neg => unary(inputs, out, T::neg),
        Func::Abs => unary(inputs, out, T::abs),
        _ => common::<T>(func, inputs, out),
    }
}

fn rounding(func: Func, inputs: &[&[u8]], out: &mut [u8]) {
    match func {
        Func::Floor => unary(inputs, out, f32::floor),
        Func::Ceil => unary(inputs, out, f32::ceil),
        Func::Round => unary(inputs, out, f32::round_ties_even),
        _ => unary(inputs, out, f32::trunc),
    }
}

fn math(func: Func, inputs: &[&[u8]], out: &mut [u8]) {
    match func {
        Func::Sqrt => unary(inputs, out, f32::sqrt),
        Func::Exp => unary(inputs, out, libm::expf),
        Func::Expm1 => unary(inputs, out, libm::expm1f),
        Func::Ln => unary(inputs, out, libm::logf),
        Func::Log1p => unary(inputs, out, libm::log1pf),
        Func::Sin => unary(inputs, out, libm::sinf),
        Func::Cos => unary(inputs, out, libm::cosf),
        Func::Tanh => unary(inputs, out, libm::tanhf),
        _ => unary(inputs, out, libm::erff),
    }
}

/// Converts from the compute type `from` to the compute type of `to`.
fn cast(from: DType, to: DType, inputs: &[&[u8]], out: &mut [u8]) {
    macro_rules! convert {
        ($type:ty) => {
            match to {
                DType::Bool => unary(inputs, out, |x: $type| u8::from(x != 0 as $type)),
                DType::I32 => unary(inputs, out, |x: $type| x as i32),
                DType::U32 => unary(inputs, out, |x: $type| x as u32),
                DType::F32 => unary(inputs, out, |x: $type| x as f32),
                DType::F16 | DType::BF16 => unary(inputs, out, |x: $type| codec::round_to_odd(x.into())),
            }
        };
    }
    match from {
        _ if from == to.compute() => out.copy_from_slice(inputs[0]),
        DType::Bool => convert!(u8),
        DType::I32 => convert!(i32),
        DType::U32 => convert!(u32),
        _ => convert!(f32),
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
