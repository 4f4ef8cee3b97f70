//! Element types. A dtype is a storage format plus the type that it is computed in.

use std::{fmt, str::FromStr};

use half::{bf16, f16};
use num_complex::Complex;
use wefter_shaders::{
    FloatFormat,
    Specials::{Ieee, NanAtNegativeZero, NanAtTop, NoSpecials, PowersOfTwo},
};

use crate::error::{Error, error};

/// The family of a dtype, which decides the ops that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float(FloatFormat),
    /// A pair of this dtype.
    Complex(DType),
    Raw,
    /// Of any length, and kept on the host.
    Text,
}

const fn float(exponent: u32, mantissa: u32, bias: u32, specials: wefter_shaders::Specials) -> Kind {
    Kind::Float(FloatFormat { exponent, mantissa, bias, specials })
}

macro_rules! dtypes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $kind:expr, $bits:literal, $compute:ident;)*) => {
        /// The type of a tensor's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $($(#[$doc])* $variant,)*
            /// This many bytes with no meaning, which can be moved, compared and bitcast. It is
            /// named by its bits: `r24`.
            Raw(u16),
        }

        impl DType {
            /// Every dtype but the raw ones.
            pub const ALL: &[DType] = &[$(DType::$variant),*];

            /// The name that the dtype prints as and parses from; `r*` for a raw one.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* Self::Raw(_) => "r*" }
            }

            /// The bits that one element takes in memory; 0 where that varies.
            pub const fn bits(self) -> usize {
                match self { $(Self::$variant => $bits,)* Self::Raw(bytes) => 8 * bytes as usize }
            }

            pub(crate) const fn kind(self) -> Kind {
                use Kind::{Bool, Complex, Signed, Text, Unsigned};
                match self { $(Self::$variant => $kind,)* Self::Raw(_) => Kind::Raw }
            }

            /// The dtype that arithmetic on this one is carried out in. It holds every value exactly.
            pub const fn compute(self) -> DType {
                match self { $(Self::$variant => Self::$compute,)* Self::Raw(_) => self }
            }
        }
    };
}

dtypes! {
    /// True or false, one byte each.
    Bool = "bool", Bool, 8, Bool;
    /// Signed integers, four to a byte.
    I2 = "int2", Signed, 2, I32;
    /// Signed integers, two to a byte.
    I4 = "int4", Signed, 4, I32;
    /// Signed 8-bit integers.
    I8 = "int8", Signed, 8, I32;
    /// Signed 16-bit integers.
    I16 = "int16", Signed, 16, I32;
    /// Signed 32-bit integers.
    I32 = "int32", Signed, 32, I32;
    /// Signed 64-bit integers.
    I64 = "int64", Signed, 64, I64;
    /// Unsigned integers, four to a byte.
    U2 = "uint2", Unsigned, 2, U32;
    /// Unsigned integers, two to a byte.
    U4 = "uint4", Unsigned, 4, U32;
    /// Unsigned 8-bit integers.
    U8 = "uint8", Unsigned, 8, U32;
    /// Unsigned 16-bit integers.
    U16 = "uint16", Unsigned, 16, U32;
    /// Unsigned 32-bit integers.
    U32 = "uint32", Unsigned, 32, U32;
    /// Unsigned 64-bit integers.
    U64 = "uint64", Unsigned, 64, U64;
    /// The 4-bit float of the OCP microscaling formats, two to a byte.
    Float4E2M1Fn = "float4_e2m1fn", float(2, 1, 1, NoSpecials), 4, F32;
    /// A 6-bit microscaling float, in the low bits of a byte.
    Float6E2M3Fn = "float6_e2m3fn", float(2, 3, 1, NoSpecials), 8, F32;
    /// The 6-bit microscaling float with more range.
    Float6E3M2Fn = "float6_e3m2fn", float(3, 2, 3, NoSpecials), 8, F32;
    /// An 8-bit float with infinities, up to 15.5.
    Float8E3M4 = "float8_e3m4", float(3, 4, 3, Ieee), 8, F32;
    /// Zarr's E4M3, with infinities, up to 240. CUDA's is `float8_e4m3fn`.
    Float8E4M3 = "float8_e4m3", float(4, 3, 7, Ieee), 8, F32;
    /// The E4M3 of CUDA, PyTorch and safetensors, up to 448.
    Float8E4M3Fn = "float8_e4m3fn", float(4, 3, 7, NanAtTop), 8, F32;
    /// E4M3 with one zero and one NaN, up to 240.
    Float8E4M3Fnuz = "float8_e4m3fnuz", float(4, 3, 8, NanAtNegativeZero), 8, F32;
    /// The same with a bias of 11, up to 30.
    Float8E4M3B11Fnuz = "float8_e4m3b11fnuz", float(4, 3, 11, NanAtNegativeZero), 8, F32;
    /// The upper half of a float16.
    Float8E5M2 = "float8_e5m2", float(5, 2, 15, Ieee), 8, F32;
    /// E5M2 with one zero and one NaN.
    Float8E5M2Fnuz = "float8_e5m2fnuz", float(5, 2, 16, NanAtNegativeZero), 8, F32;
    /// Powers of two, for block scales. It has no sign and no zero.
    Float8E8M0Fnu = "float8_e8m0fnu", float(8, 0, 127, PowersOfTwo), 8, F32;
    /// IEEE 754 half precision.
    F16 = "float16", float(5, 10, 15, Ieee), 16, F32;
    /// The upper half of a float32: the same range with 8 bits of precision.
    BF16 = "bfloat16", float(8, 7, 127, Ieee), 16, F32;
    /// IEEE 754 single precision.
    F32 = "float32", float(8, 23, 127, Ieee), 32, F32;
    /// IEEE 754 double precision.
    F64 = "float64", float(11, 52, 1023, Ieee), 64, F64;
    /// A real and an imaginary float16.
    ComplexF16 = "complex_float16", Complex(DType::F16), 32, Complex64;
    /// A real and an imaginary bfloat16.
    ComplexBF16 = "complex_bfloat16", Complex(DType::BF16), 32, Complex64;
    /// A real and an imaginary float32. It also parses from `complex_float32`.
    Complex64 = "complex64", Complex(DType::F32), 64, Complex64;
    /// A real and an imaginary float64. It also parses from `complex_float64`.
    Complex128 = "complex128", Complex(DType::F64), 128, Complex128;
    /// UTF-8 text, which can be moved and compared.
    String = "string", Text, 0, String;
    /// Byte strings, which can be moved and compared.
    Bytes = "bytes", Text, 0, Bytes;
}

impl DType {
    /// Whether this is a real floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Float(_))
    }

    /// Whether this is an integer type, signed or not.
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// Whether this is a complex type.
    pub const fn is_complex(self) -> bool {
        matches!(self.kind(), Kind::Complex(_))
    }

    /// Whether the elements are numbers or bools, and not raw bytes or text.
    pub const fn is_numeric(self) -> bool {
        !matches!(self.kind(), Kind::Raw | Kind::Text)
    }

    /// The type of a complex number's two parts; any other dtype itself.
    pub const fn part(self) -> DType {
        if let Kind::Complex(part) = self.kind() { part } else { self }
    }

    /// The bytes that `len` elements of a fixed size take, packed.
    pub const fn bytes(self, len: usize) -> u64 {
        (len as u64 * self.bits() as u64).div_ceil(8)
    }

    /// The limits of a float type, or of a complex type's parts.
    pub fn float_info(self) -> Option<FloatInfo> {
        let Kind::Float(FloatFormat { exponent, mantissa, bias, specials }) = self.part().kind() else { return None };
        let power = |exponent: i32| libm::scalbn(1.0, exponent);
        let (epsilon, top) = (power(-(mantissa as i32)), (1 << exponent) - 1 - bias as i32);
        let min_normal = power(i32::from(specials != PowersOfTwo) - bias as i32);
        let max = match specials {
            Ieee | PowersOfTwo => (2.0 - epsilon) * power(top - 1),
            NanAtTop => (2.0 - 2.0 * epsilon) * power(top),
            NanAtNegativeZero | NoSpecials => (2.0 - epsilon) * power(top),
        };
        Some(FloatInfo {
            epsilon,
            max,
            min_normal,
            min_positive: min_normal * epsilon,
            has_infinity: specials == Ieee,
            has_nan: specials != NoSpecials,
        })
    }

    /// The least and greatest value of an integer type.
    pub fn integer_range(self) -> Option<[i128; 2]> {
        let count = self.is_integer().then(|| 1i128 << self.bits())?;
        Some(if self.kind() == Kind::Signed { [-count / 2, count / 2 - 1] } else { [0, count - 1] })
    }

    /// The mask of a stored byte's meaningful bits, for the floats that do not fill theirs.
    pub(crate) const fn valid_bits(self) -> Option<u8> {
        if matches!(self, Self::Float6E2M3Fn | Self::Float6E3M2Fn) { Some(0x3f) } else { None }
    }

    /// The unsigned integer type of this many bits.
    pub(crate) fn unsigned(bits: usize) -> Option<DType> {
        Self::ALL.iter().copied().find(|dtype| dtype.kind() == Kind::Unsigned && dtype.bits() == bits)
    }
}

/// The limits of a floating-point type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FloatInfo {
    /// The distance from 1 to the next value.
    pub epsilon: f64,
    /// The greatest finite value.
    pub max: f64,
    /// The least positive value with full precision.
    pub min_normal: f64,
    /// The least positive value.
    pub min_positive: f64,
    /// Whether it has infinities.
    pub has_infinity: bool,
    /// Whether it has a NaN.
    pub has_nan: bool,
}

impl FloatInfo {
    /// The distance from `value` to the next value away from zero, as if the range had no end.
    pub fn spacing(&self, value: f64) -> f64 {
        libm::scalbn(self.epsilon, libm::ilogb(value.abs().max(self.min_normal)))
    }

    /// The greatest magnitude that rounds to a finite value, and whether that itself does: a tie
    /// goes to the even neighbour, and between powers of two upward.
    pub(crate) fn overflow_threshold(&self) -> (f64, bool) {
        let spacing = self.spacing(self.max);
        (self.max + spacing / 2.0, (self.max / spacing) % 2.0 == 0.0)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Raw(_) => f.pad(&format!("r{}", self.bits())),
            _ => f.pad(self.name()),
        }
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let raw = || {
            let bits = name.strip_prefix('r')?.parse::<u32>().ok().filter(|bits| *bits > 0 && bits % 8 == 0)?;
            u16::try_from(bits / 8).ok().map(Self::Raw)
        };
        let found = match name {
            "complex_float32" => Some(Self::Complex64),
            "complex_float64" => Some(Self::Complex128),
            _ => Self::ALL.iter().copied().find(|dtype| dtype.name() == name).or_else(raw),
        };
        found.ok_or_else(|| {
            error!(DType, "dtype", "there is no dtype {name:?}; choose from {}, or r8, r16 and so on", names(|_| true))
        })
    }
}

/// The names of the dtypes that pass `test`, as a list for a message.
pub(crate) fn names(test: impl Fn(DType) -> bool) -> String {
    let names: Vec<_> = DType::ALL.iter().filter(|&&dtype| test(dtype)).map(|dtype| dtype.name()).collect();
    names.join(", ")
}

/// A Rust type that holds one element of a dtype.
pub trait Element: bytemuck::NoUninit + Send + Sync {
    /// The dtype of a tensor of these.
    const DTYPE: DType;

    /// The elements that `bytes` hold, which need no alignment.
    fn from_bytes(bytes: &[u8]) -> Vec<Self>;
}

macro_rules! elements {
    ($($type:ty = $dtype:ident),*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            fn from_bytes(bytes: &[u8]) -> Vec<Self> {
                bytemuck::pod_collect_to_vec(bytes)
            }
        }
    )*};
}

elements!(i8 = I8, i16 = I16, i32 = I32, i64 = I64, u8 = U8, u16 = U16, u32 = U32, u64 = U64);
elements!(f16 = F16, bf16 = BF16, f32 = F32, f64 = F64);
elements!(Complex<f16> = ComplexF16, Complex<bf16> = ComplexBF16, Complex<f32> = Complex64, Complex<f64> = Complex128);

impl Element for bool {
    const DTYPE: DType = DType::Bool;

    fn from_bytes(bytes: &[u8]) -> Vec<Self> {
        bytes.iter().map(|&byte| byte != 0).collect()
    }
}
