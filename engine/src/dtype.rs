//! Element types. A dtype is a storage format plus the type that it is computed in.

use std::{fmt, str::FromStr};

use half::{bf16, f16};

use crate::error::{Error, error};

/// The family of a dtype, which decides the ops that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

macro_rules! dtypes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $kind:ident, $bits:literal, $compute:ident;)*) => {
        /// The type of a tensor's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $($(#[$doc])* $variant,)*
        }

        impl DType {
            /// Every dtype.
            pub const ALL: &[DType] = &[$(DType::$variant),*];

            /// The name that the dtype prints as and parses from.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// The bits that one element takes in memory.
            pub const fn bits(self) -> usize {
                match self { $(Self::$variant => $bits),* }
            }

            pub(crate) const fn kind(self) -> Kind {
                match self { $(Self::$variant => Kind::$kind),* }
            }

            /// The dtype that arithmetic on this one is carried out in. It holds every value exactly.
            pub(crate) const fn compute(self) -> DType {
                match self { $(Self::$variant => Self::$compute),* }
            }
        }
    };
}

dtypes! {
    /// True or false, one byte each.
    Bool = "bool", Bool, 8, Bool;
    /// Signed 32-bit integers.
    I32 = "int32", Signed, 32, I32;
    /// Unsigned 32-bit integers.
    U32 = "uint32", Unsigned, 32, U32;
    /// IEEE 754 half precision.
    F16 = "float16", Float, 16, F32;
    /// The upper half of a float32: the same range with 8 bits of precision.
    BF16 = "bfloat16", Float, 16, F32;
    /// IEEE 754 single precision.
    F32 = "float32", Float, 32, F32;
}

impl DType {
    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Float)
    }

    /// Whether this is an integer type, signed or not.
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// The bytes that `len` elements take in memory.
    pub const fn bytes(self, len: usize) -> u64 {
        (len as u64 * self.bits() as u64).div_ceil(8)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL
            .iter()
            .copied()
            .find(|dtype| dtype.name() == name)
            .ok_or_else(|| error!(DType, "dtype", "there is no dtype {name:?}; choose from {}", names(|_| true)))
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

elements!(i32 = I32, u32 = U32, f16 = F16, bf16 = BF16, f32 = F32);

impl Element for bool {
    const DTYPE: DType = DType::Bool;

    fn from_bytes(bytes: &[u8]) -> Vec<Self> {
        bytes.iter().map(|&byte| byte != 0).collect()
    }
}
