//! Where dtypes meet the shaders' types and codecs.

use wefter_shaders::{Codec, Format, Type};

use crate::{DType, dtype::Kind};

/// The shader type that a dtype is computed in.
pub(super) fn compute_type(dtype: DType) -> Type {
    match dtype.compute() {
        DType::Bool => Type::Bool,
        DType::I32 => Type::I32,
        DType::U32 => Type::U32,
        DType::I64 => Type::I64,
        DType::U64 => Type::U64,
        DType::F32 => Type::F32,
        DType::F64 => Type::F64,
        other => unreachable!("{other} reaches a backend only as its cells"),
    }
}

/// How a dtype lies in GPU memory.
pub(crate) fn codec(dtype: DType) -> Codec {
    let plain = Codec::plain(compute_type(dtype));
    let (name, format) = match (dtype, dtype.kind()) {
        _ if dtype == dtype.compute() => return plain,
        (DType::BF16, _) => ("bf16", Format::Library),
        (_, Kind::Float(format)) => (dtype.name(), Format::Float(format)),
        _ => (dtype.name(), Format::Integer),
    };
    Codec { name, bits: dtype.bits() as u32, format, ..plain }
}

/// The quicker way to read float16 that is only ever multiplied.
pub(super) const F16_OPERAND: Codec =
    Codec { name: "f16_operand", bits: 16, compute: Type::F32, format: Format::Library };

/// The library function of `from`'s compute type that converts it for a cast to `to`.
pub(super) fn conversion(from: DType, to: DType) -> &'static str {
    match compute_type(to) {
        Type::F32 if to != DType::F32 && from != DType::Bool => "to_narrow_float",
        Type::F32 => "to_f32",
        Type::F16 => "to_f16",
        Type::F64 => "to_f64",
        Type::I32 => "to_i32",
        Type::U32 => "to_u32",
        Type::I64 => "to_i64",
        Type::U64 => "to_u64",
        Type::Bool => "to_bool",
    }
}
