//! Compute types, and the codecs that store them.

use std::fmt;

use crate::emit;

/// A type that values are computed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// `bool`.
    Bool,
    /// `i32`.
    I32,
    /// `u32`.
    U32,
    /// A signed integer in two words, low first.
    I64,
    /// An unsigned integer in two words, low first.
    U64,
    /// `f16`, which is only ever moved to matrix units.
    F16,
    /// `f32`.
    F32,
    /// The bits of an IEEE 754 double in two words, low first.
    F64,
}

impl Type {
    /// The prefix of the type's library functions, which is also how it prints.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::F16 => "f16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    /// Whether it takes two words, and so has no vectors or operators in WGSL.
    pub const fn is_wide(self) -> bool {
        matches!(self, Self::I64 | Self::U64 | Self::F64)
    }

    /// The WGSL type of one value.
    pub(crate) const fn one(self) -> &'static str {
        if self.is_wide() { "vec2u" } else { self.name() }
    }

    /// The WGSL type of four values.
    pub(crate) fn quad(self) -> String {
        if self.is_wide() { "array<vec2u, 4>".to_owned() } else { format!("vec4<{self}>") }
    }

    /// Builds a quad from the expression for each lane.
    pub(crate) fn quad_of(self, lane: impl Fn(u32) -> String) -> String {
        format!("{}({})", self.quad(), [0, 1, 2, 3].map(lane).join(", "))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How elements lie in a buffer. `{name}_decode` and `{name}_encode` convert between a *code*, the
/// stored bits of one element, and the compute type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Codec {
    /// The prefix of the two functions.
    pub name: &'static str,
    /// The width of a code. Codes are packed from the low bits of each word.
    pub bits: u32,
    /// What a code decodes to.
    pub compute: Type,
    /// Where the two functions come from.
    pub format: Format,
}

/// What the bits of a code mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Whatever the library's functions for this codec say.
    Library,
    /// The low bits of the compute type, which is an integer.
    Integer,
    /// A small float.
    Float(FloatFormat),
}

/// A binary floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatFormat {
    /// The bits of the exponent.
    pub exponent: u32,
    /// The bits of the fraction.
    pub mantissa: u32,
    /// The stored exponent of 1.
    pub bias: u32,
    /// Which codes are not numbers.
    pub specials: Specials,
}

/// Where a float format keeps its infinities and NaNs. `minifloat.wgsl` has the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Specials {
    /// At the greatest exponent, as in IEEE 754.
    Ieee = 0,
    /// No infinity; NaN has every bit of its magnitude set.
    NanAtTop = 1,
    /// No infinity; NaN takes the place of negative zero.
    NanAtNegativeZero = 2,
    /// Every code is a number.
    NoSpecials = 3,
    /// As `NanAtTop`, with no sign and no zero: each code is a power of two.
    PowersOfTwo = 4,
}

impl Codec {
    /// The codec that stores a compute type as it is.
    pub const fn plain(compute: Type) -> Self {
        let bits = match compute {
            Type::Bool => 8,
            Type::F16 => 16,
            Type::I32 | Type::U32 | Type::F32 => 32,
            Type::I64 | Type::U64 | Type::F64 => 64,
        };
        Self { name: compute.name(), bits, compute, format: Format::Library }
    }

    /// The type of a code.
    pub const fn code(self) -> Type {
        if self.compute.is_wide() { Type::U64 } else { Type::U32 }
    }

    /// Writes the two functions, unless the library has them.
    pub(crate) fn write(self, text: &mut String) {
        let Self { name, bits, compute, .. } = self;
        let (decoded, encoded) = match self.format {
            Format::Library => return,
            Format::Integer => (
                format!("extractBits(bitcast<{compute}>(code), 0u, {bits}u)"),
                format!("bitcast<u32>(value) & {:#x}u", (1u32 << bits) - 1),
            ),
            Format::Float(FloatFormat { exponent, mantissa, bias, specials }) => {
                let format = format!("Minifloat({exponent}u, {mantissa}u, {bias}u, {}u)", specials as u32);
                (format!("minifloat_decode(code, {format})"), format!("minifloat_encode(value, {format})"))
            }
        };
        emit!(text, "fn {name}_decode(code: u32) -> {compute} {{\n    return {decoded};\n}}\n");
        emit!(text, "fn {name}_encode(value: {compute}) -> u32 {{\n    return {encoded};\n}}\n");
    }
}
