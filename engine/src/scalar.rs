//! Plain numbers, and how they take on a tensor's dtype.

use std::fmt;

use crate::{DType, Result, cpu::codec, dtype::Kind, error::error};

/// A number that has no dtype yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i128),
    /// Any other number.
    Float(f64),
}

/// The bits of one value of a compute type.
pub(crate) type Bits = u32;

impl Scalar {
    /// The nearest `f64`; true is 1.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => f64::from(value),
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The value, if it is a whole number.
    pub(crate) fn to_integer(self) -> Option<i128> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            Self::Float(value) => (value.fract() == 0.0).then_some(value as i128),
        }
    }

    /// The value as `dtype` holds it, in that dtype's compute type. Floats round; a value that
    /// would overflow, wrap or lose a fraction is an error.
    pub(crate) fn bits(self, op: &'static str, dtype: DType) -> Result<Bits> {
        let whole = self.to_integer();
        let bits = match dtype.kind() {
            Kind::Bool => whole.filter(|value| matches!(value, 0 | 1)).map(|value| value as u32),
            Kind::Signed => whole.and_then(|value| i32::try_from(value).ok()).map(i32::cast_unsigned),
            Kind::Unsigned => whole.and_then(|value| u32::try_from(value).ok()),
            Kind::Float => {
                let rounded = codec::round(self.to_f64(), dtype);
                (rounded.is_finite() == self.to_f64().is_finite()).then_some(rounded.to_bits())
            }
        };
        bits.ok_or_else(|| error!(DType, op, "{dtype} cannot hold the scalar {self}; choose a dtype that can"))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// Calls `$then!` with the Rust types that convert to a [`Scalar`].
macro_rules! scalar_types {
    ($then:ident) => {
        $then!(bool => Bool, i32 => Int, u32 => Int, i64 => Int, u64 => Int, isize => Int, usize => Int, f32 => Float, f64 => Float);
    };
}
pub(crate) use scalar_types;

macro_rules! into_scalar {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value as _)
            }
        }
    )*};
}
scalar_types!(into_scalar);
