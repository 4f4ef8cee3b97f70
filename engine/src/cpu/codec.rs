//! Converts between storage formats and their compute types.

use bytemuck::{cast_slice, cast_slice_mut};
use half::{bf16, f16, slice::HalfFloatSliceExt};

use crate::{DType, Element, Scalar};

/// The bytes of one element in host memory.
pub(crate) fn width(dtype: DType) -> usize {
    dtype.bits() / 8
}

/// Widens stored elements to their compute type.
pub(super) fn decode(dtype: DType, stored: &[u8], computed: &mut [u8]) {
    match dtype {
        DType::F16 => cast_slice::<_, f16>(stored).convert_to_f32_slice(cast_slice_mut(computed)),
        DType::BF16 => {
            let pairs = cast_slice_mut::<_, u32>(computed).iter_mut().zip(cast_slice::<_, u16>(stored));
            pairs.for_each(|(bits, &code)| *bits = u32::from(code) << 16);
        }
        DType::Bool | DType::I32 | DType::U32 | DType::F32 => computed.copy_from_slice(stored),
    }
}

/// Rounds elements of the compute type to the storage format.
pub(super) fn encode(dtype: DType, computed: &[u8], stored: &mut [u8]) {
    match dtype {
        DType::F16 => cast_slice_mut::<_, f16>(stored).convert_from_f32_slice(cast_slice(computed)),
        DType::BF16 => cast_slice_mut::<_, bf16>(stored).convert_from_f32_slice(cast_slice(computed)),
        DType::Bool | DType::I32 | DType::U32 | DType::F32 => stored.copy_from_slice(computed),
    }
}

/// The float32 beside `value` whose last bit is set if anything was lost. Rounding that to a
/// narrower format gives what rounding `value` itself would.
pub(super) fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

/// The value of the float `dtype` that is nearest to `value`.
pub(crate) fn round(value: f64, dtype: DType) -> f32 {
    match dtype {
        DType::F16 => f16::from_f32(round_to_odd(value)).to_f32(),
        DType::BF16 => bf16::from_f32(round_to_odd(value)).to_f32(),
        _ => value as f32,
    }
}

/// The elements in `bytes`, which need no alignment.
pub(crate) fn scalars(dtype: DType, bytes: &[u8]) -> Vec<Scalar> {
    fn all<T: Element>(bytes: &[u8], scalar: impl Fn(T) -> Scalar) -> Vec<Scalar> {
        T::from_bytes(bytes).into_iter().map(scalar).collect()
    }
    match dtype {
        DType::Bool => all(bytes, Scalar::Bool),
        DType::I32 => all::<i32>(bytes, Scalar::from),
        DType::U32 => all::<u32>(bytes, Scalar::from),
        DType::F16 => all(bytes, |value: f16| value.to_f32().into()),
        DType::BF16 => all(bytes, |value: bf16| value.to_f32().into()),
        DType::F32 => all::<f32>(bytes, Scalar::from),
    }
}
