//! Plain numbers, and how they take on a tensor's dtype.

use std::fmt;

use num_complex::Complex;

use crate::{DType, cpu::codec};

/// A number that has no dtype yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i128),
    /// Any other real number.
    Float(f64),
    /// A real and an imaginary part.
    Complex(f64, f64),
}

/// The bits of one value of a compute type.
pub(crate) type Bits = u64;

impl Scalar {
    /// The `f64` nearest to the real part; true is 1.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => f64::from(value),
            Self::Int(value) => value as f64,
            Self::Float(value) | Self::Complex(value, _) => value,
        }
    }

    /// The real and the imaginary part.
    pub fn parts(self) -> [Scalar; 2] {
        match self {
            Self::Complex(real, imaginary) => [real, imaginary].map(Self::Float),
            real => [real, Self::Float(0.0)],
        }
    }

    /// The value, if it is a whole number.
    pub(crate) fn to_integer(self) -> Option<i128> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            Self::Float(value) | Self::Complex(value, 0.0) => (value.fract() == 0.0).then_some(value as i128),
            Self::Complex(..) => None,
        }
    }

    /// The value as a real `dtype` holds it, in that dtype's compute type. Floats round; a value
    /// that would overflow, wrap, or lose a fraction or an imaginary part gives `None`.
    pub(crate) fn bits(self, dtype: DType) -> Option<Bits> {
        let Some(info) = dtype.float_info() else {
            let [least, greatest] = dtype.integer_range().unwrap_or([0, 1]);
            return self.to_integer().filter(|value| (least..=greatest).contains(value)).map(|value| value as u64);
        };
        let (value, rounded) = (self.to_f64(), codec::round(self, dtype));
        let (threshold, is_inclusive) = info.overflow_threshold();
        let fits = match value.abs() {
            size if size.is_nan() => info.has_nan,
            f64::INFINITY => info.has_infinity,
            size => rounded.is_finite() && (size < threshold || is_inclusive && size == threshold),
        };
        let bits = if dtype == DType::F64 { rounded.to_bits() } else { (rounded as f32).to_bits().into() };
        (fits && self.parts()[1] == Self::Float(0.0)).then_some(bits)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Complex(real, imaginary) => write!(f, "{real:?}{imaginary:+?}i"),
        }
    }
}

macro_rules! into_scalar {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value as _)
            }
        }
    )*};
}
into_scalar!(Bool: bool);
into_scalar!(Int: i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize);
into_scalar!(Float: f32, f64);

impl<T: Into<f64>> From<Complex<T>> for Scalar {
    fn from(value: Complex<T>) -> Self {
        Self::Complex(value.re.into(), value.im.into())
    }
}
