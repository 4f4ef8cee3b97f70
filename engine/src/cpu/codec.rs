//! Converts between storage formats and their compute types.
//!
//! In host memory an element of under eight bits has a byte to itself. It is packed only on its way
//! in and out.

use std::sync::OnceLock;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use half::{bf16, f16, slice::HalfFloatSliceExt};

use super::minifloat;
use crate::{DType, Scalar, dtype::Kind};

/// The bytes of one element in host memory.
pub(crate) fn width(dtype: DType) -> usize {
    dtype.bits().div_ceil(8)
}

pub(super) fn convert<T: Pod, R: Pod>(from: &[u8], to: &mut [u8], function: impl Fn(T) -> R) {
    cast_slice_mut(to).iter_mut().zip(cast_slice(from)).for_each(|(to, &from)| *to = function(from));
}

/// Widens stored elements to their compute type.
pub(super) fn decode(dtype: DType, stored: &[u8], computed: &mut [u8]) {
    let unused = 32usize.saturating_sub(dtype.bits());
    match (dtype, dtype.kind()) {
        _ if dtype == dtype.compute() => computed.copy_from_slice(stored),
        (DType::F16, _) => cast_slice::<_, f16>(stored).convert_to_f32_slice(cast_slice_mut(computed)),
        (DType::BF16, _) => convert(stored, computed, |code: u16| u32::from(code) << 16),
        (DType::I16, _) => convert::<i16, _>(stored, computed, i32::from),
        (DType::U16, _) => convert::<u16, _>(stored, computed, u32::from),
        (_, Kind::Float(format)) => {
            static TABLES: [OnceLock<Box<[f32; 256]>>; DType::ALL.len()] = [const { OnceLock::new() }; _];
            let position = DType::ALL.iter().position(|&other| other == dtype).expect("every float is listed");
            let values = || Box::new(std::array::from_fn(|code| minifloat::decode(format, code as u8)));
            let table = TABLES[position].get_or_init(values);
            convert(stored, computed, |code: u8| table[usize::from(code)]);
        }
        (_, Kind::Signed) => convert(stored, computed, |code: u8| i32::from(code) << unused >> unused),
        _ => convert::<u8, _>(stored, computed, u32::from),
    }
}

/// Rounds or wraps elements of the compute type to the storage format.
pub(super) fn encode(dtype: DType, computed: &[u8], stored: &mut [u8]) {
    match (dtype, dtype.kind()) {
        _ if dtype == dtype.compute() => stored.copy_from_slice(computed),
        (DType::F16, _) => cast_slice_mut::<_, f16>(stored).convert_from_f32_slice(cast_slice(computed)),
        (DType::BF16, _) => cast_slice_mut::<_, bf16>(stored).convert_from_f32_slice(cast_slice(computed)),
        (DType::I16 | DType::U16, _) => convert(computed, stored, |value: u32| value as u16),
        (_, Kind::Float(format)) => convert(computed, stored, |value| minifloat::encode(format, value)),
        _ => convert(computed, stored, |value: u32| value as u8 & u8::MAX >> (8 - dtype.bits())),
    }
}

/// Gives each packed element of under eight bits a byte of `spread`.
pub(super) fn unpack(dtype: DType, packed: &[u8], spread: &mut [u8]) {
    let bits = dtype.bits();
    (0..)
        .zip(spread)
        .for_each(|(index, code)| *code = packed[index * bits / 8] >> (index * bits % 8) & ((1 << bits) - 1));
}

pub(super) fn pack(dtype: DType, spread: &[u8]) -> Vec<u8> {
    let bits = dtype.bits();
    spread.chunks(8 / bits).map(|codes| codes.iter().rev().fold(0, |byte, code| byte << bits | code)).collect()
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

/// The same for the float64 beside an integer.
pub(super) fn integer_to_odd(value: i128) -> f64 {
    let size = value.unsigned_abs();
    let unit = 1 << (128 - f64::MANTISSA_DIGITS).saturating_sub(size.leading_zeros());
    let odd = size & !(unit - 1) | if size.is_multiple_of(unit) { 0 } else { unit };
    (odd as f64).copysign(value as f64)
}

/// The value of the float `dtype` that is nearest to a real scalar.
pub(crate) fn round(value: Scalar, dtype: DType) -> f64 {
    let wide = match value {
        Scalar::Int(value) if dtype != DType::F64 => integer_to_odd(value),
        _ => value.to_f64(),
    };
    match dtype {
        DType::F64 => wide,
        DType::F32 => f64::from(wide as f32),
        _ => {
            let (mut single, mut code) = ([round_to_odd(wide)], [0u16]);
            let code = &mut cast_slice_mut(&mut code)[..width(dtype)];
            encode(dtype, cast_slice(&single), code);
            decode(dtype, code, cast_slice_mut(&mut single));
            single[0].into()
        }
    }
}

/// The `len` numbers that are packed in `bytes`, which need no alignment.
pub(crate) fn scalars(dtype: DType, len: usize, bytes: &[u8]) -> Vec<Scalar> {
    if let Kind::Complex(part) = dtype.kind() {
        return scalars(part, 2 * len, bytes)
            .chunks(2)
            .map(|pair| Scalar::Complex(pair[0].to_f64(), pair[1].to_f64()))
            .collect();
    }
    let (mut stored, mut computed) = (Vec::new(), Vec::new());
    let stored = super::source::room(&mut stored, len * width(dtype));
    if dtype.bits() < 8 {
        unpack(dtype, bytes, stored)
    } else {
        stored.copy_from_slice(bytes)
    }
    let computed = super::source::room(&mut computed, len * width(dtype.compute()));
    decode(dtype, stored, computed);

    fn all<T: Pod + Into<Scalar>>(bytes: &[u8]) -> Vec<Scalar> {
        cast_slice::<_, T>(bytes).iter().map(|&value| value.into()).collect()
    }
    match dtype {
        DType::Bool => computed.iter().map(|&byte| Scalar::Bool(byte != 0)).collect(),
        _ => super::number::by_number!(dtype.compute(), all(computed)),
    }
}
