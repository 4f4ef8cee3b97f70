//! Arithmetic as the engine defines it on each compute type.

use bytemuck::Pod;

use crate::graph::Reducer;

pub(super) trait Number: Pod + PartialOrd + Send + Sync {
    const ZERO: Self;
    const ONE: Self;
    const LEAST: Self;
    const GREATEST: Self;

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn rem(self, other: Self) -> Self;
    fn pow(self, exponent: Self) -> Self;
    fn neg(self) -> Self;
    fn abs(self) -> Self;
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;

    fn combine(self, reducer: Reducer, other: Self) -> Self {
        match reducer {
            Reducer::Sum => self.add(other),
            Reducer::Prod => self.mul(other),
            Reducer::Max => self.max(other),
            Reducer::Min => self.min(other),
        }
    }
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Number for $type {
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
            fn rem(self, other: Self) -> Self {
                // Processors differ in the sign of the NaN that they make, which a dtype without NaN would show.
                Some(self % other).filter(|rest| !rest.is_nan()).unwrap_or(Self::NAN)
            }
            fn pow(self, exponent: Self) -> Self {
                super::pow::pow(self.into(), exponent.into()) as Self
            }
            fn neg(self) -> Self {
                -self
            }
            fn abs(self) -> Self {
                Self::abs(self)
            }
            // Of two equal values only zeros differ, in the sign bit. Written so, it vectorises.
            fn max(self, other: Self) -> Self {
                let greater = if (self > other) | self.is_nan() { self } else { other };
                if self == other { Self::from_bits(self.to_bits() & other.to_bits()) } else { greater }
            }
            fn min(self, other: Self) -> Self {
                let lesser = if (self < other) | self.is_nan() { self } else { other };
                if self == other { Self::from_bits(self.to_bits() | other.to_bits()) } else { lesser }
            }
        }
    )*};
}
floats!(f32, f64);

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
            fn rem(self, other: Self) -> Self {
                self.checked_rem(other).unwrap_or(0)
            }
            fn pow(self, exponent: Self) -> Self {
                let base = if exponent < Self::ZERO { Number::div(1, self) } else { self };
                let exponent = i128::from(exponent).unsigned_abs() as u64;
                let step = |result: Self, bit: u32| result.mul(result).mul(if exponent >> bit & 1 == 1 { base } else { 1 });
                (0..u64::BITS - exponent.leading_zeros()).rev().fold(1, step)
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
integers!(i32, u32, i64, u64);

/// Calls `$function::<T>` with the Rust type of a numeric compute type.
macro_rules! by_number {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype {
            $crate::DType::I32 => $function::<i32>($($argument),*),
            $crate::DType::U32 => $function::<u32>($($argument),*),
            $crate::DType::I64 => $function::<i64>($($argument),*),
            $crate::DType::U64 => $function::<u64>($($argument),*),
            $crate::DType::F32 => $function::<f32>($($argument),*),
            $crate::DType::F64 => $function::<f64>($($argument),*),
            other => unreachable!("{other} is not a numeric compute type"),
        }
    };
}
pub(super) use by_number;
