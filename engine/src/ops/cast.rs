//! Conversions between dtypes.

use super::args::NUMERIC;
use crate::{DType, Result, Tensor, dtype::Kind, error::ensure, graph::Func, layout::Shape, tensor::check_shape};

/// What a cast to a float makes of a value beyond its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// The greatest finite value, as CUDA's 8-bit casts have it. Infinities saturate too.
    Saturate,
    /// Infinity, or NaN where there is none, as ml_dtypes has it. A format with neither saturates.
    NonFinite,
}

impl Tensor {
    /// Converts the elements to another numeric dtype.
    ///
    /// Floats round once, to the nearest even value. They overflow to infinity where the format has
    /// one, and otherwise saturate. A float becomes an integer by truncation, saturating at the ends
    /// and with NaN giving 0. Integers wrap. Anything but zero is true. A complex number becomes a
    /// real one by losing its imaginary part.
    pub fn to_dtype(&self, dtype: DType) -> Result<Tensor> {
        const OP: &str = "to_dtype";
        let from = self.dtype();
        if dtype == from {
            return Ok(self.clone());
        }
        ensure!(
            from.is_numeric() && dtype.is_numeric(),
            DType,
            OP,
            "cannot convert {from} to {dtype}: both must be numeric; bitcast reinterprets raw bits"
        );
        match (from.kind(), dtype.kind()) {
            (Kind::Complex(_), Kind::Complex(part)) => self.cells().to_dtype(part)?.joined_as(dtype),
            (Kind::Complex(_), Kind::Bool) => self.cells().any(-1),
            (Kind::Complex(_), _) => self.real()?.to_dtype(dtype),
            (_, Kind::Complex(part)) => self.to_dtype(part)?.complex(0),
            (Kind::Float(_), Kind::Signed | Kind::Unsigned) if dtype != dtype.compute() => {
                self.to_dtype(dtype.compute())?.saturate(dtype)
            }
            _ => Tensor::map(OP, Func::Cast, [self.clone()], dtype),
        }
    }

    /// Converts an integer to a narrower one without wrapping.
    pub(super) fn saturate(&self, dtype: DType) -> Result<Tensor> {
        let ([least, greatest], [own_least, _]) =
            dtype.integer_range().zip(self.dtype().integer_range()).unwrap_or_default();
        self.clamp(least.max(own_least), greatest)?.to_dtype(dtype)
    }

    /// `to_dtype` to a float or complex dtype, with a choice of what overflow gives.
    pub fn to_dtype_with(&self, dtype: DType, overflow: Overflow) -> Result<Tensor> {
        const OP: &str = "to_dtype_with";
        self.ensure_dtype(OP, NUMERIC)?;
        ensure!(
            dtype.part().is_float(),
            DType,
            OP,
            "only a cast to a float can overflow, and {dtype} is none; use to_dtype"
        );
        if self.dtype().is_complex() || dtype.is_complex() {
            let part = |part: Tensor| part.to_dtype_with(dtype.part(), overflow);
            return if dtype.is_complex() {
                part(self.real()?)?.complex(part(self.imag()?)?)
            } else {
                part(self.real()?)
            };
        }
        let (info, converted) = (dtype.float_info().expect("the dtype is a float"), self.to_dtype(dtype)?);
        match overflow {
            Overflow::Saturate if info.has_infinity => converted.clamp(-info.max, info.max),
            Overflow::NonFinite if info.has_nan && !info.has_infinity => {
                let (threshold, is_inclusive) = info.overflow_threshold();
                // Integers near these thresholds are exact in float32.
                let size = self.to_dtype(if self.dtype() == DType::F64 { DType::F64 } else { DType::F32 })?.abs()?;
                let overflows = if is_inclusive { size.gt(threshold) } else { size.ge(threshold) }?;
                overflows.where_cond(
                    self.to_dtype(DType::F32)?.full_like(f32::NAN)?.copysign(converted.widen()?)?.to_dtype(dtype)?,
                    converted,
                )
            }
            _ => Ok(converted),
        }
    }

    /// Takes the bits of the elements as elements of `dtype`. Where the two differ in size, the last
    /// axis grows or shrinks to match, with the first element in the low bits. Any byte but 0 is true.
    pub fn bitcast(&self, dtype: DType) -> Result<Tensor> {
        const OP: &str = "bitcast";
        let (from, mut shape) = (self.dtype(), self.layout.shape.clone());
        if dtype == from {
            return Ok(self.clone());
        }
        ensure!(
            from.bits() > 0 && dtype.bits() > 0,
            DType,
            OP,
            "cannot take {from} as {dtype}: both need a fixed size"
        );
        let row_bits = shape.last().map_or(1, |&last| last as u64) * from.bits() as u64;
        let fits =
            if shape.is_empty() { from.bits() == dtype.bits() } else { row_bits.is_multiple_of(dtype.bits() as u64) };
        ensure!(fits, Shape, OP, "the last axis of {from} {shape:?} is not a whole number of {dtype}");
        shape
            .last_mut()
            .into_iter()
            .for_each(|last| *last = usize::try_from(row_bits / dtype.bits() as u64).unwrap_or(usize::MAX));
        check_shape(OP, &shape)?;

        let (cell, count) = dtype.cells();
        let cells = dtype.count_cells(OP, shape.iter().product())?;
        let codes = self.cells().codes()?.regroup(cells, cell.bits())?;
        codes.reshaped(&shape.iter().copied().chain([count]).collect::<Shape>())?.decoded(cell)?.joined_as(dtype)
    }

    /// The bits of each element, as an unsigned integer of the same size.
    pub(super) fn codes(&self) -> Result<Tensor> {
        let unsigned = DType::unsigned(self.dtype().bits()).expect("there is an integer of each size");
        if self.dtype().is_float() {
            Tensor::map("bitcast", Func::Bitcast, [self.clone()], unsigned)
        } else {
            self.to_dtype(unsigned)
        }
    }

    /// The inverse of [`codes`](Self::codes).
    pub(super) fn decoded(&self, dtype: DType) -> Result<Tensor> {
        match dtype.valid_bits() {
            _ if !dtype.is_float() => self.to_dtype(dtype),
            Some(mask) => Tensor::map("bitcast", Func::Bitcast, [self.bitwise_and(mask)?], dtype),
            None => Tensor::map("bitcast", Func::Bitcast, [self.clone()], dtype),
        }
    }

    /// Cuts or joins unsigned integers into `count` of `bits` each.
    fn regroup(&self, count: usize, bits: usize) -> Result<Tensor> {
        let (own, unsigned) = (self.dtype().bits(), DType::unsigned(bits).expect("there is an integer of each size"));
        let ratio = own.max(bits) / own.min(bits);
        let wide = if own > bits { self.dtype() } else { unsigned }.compute();
        let shifts = || self.device().iota(ratio)?.mul(own.min(bits))?.to_dtype(wide);
        match own.cmp(&bits) {
            std::cmp::Ordering::Equal => Ok(self.clone()),
            std::cmp::Ordering::Greater => {
                self.reshaped(&[self.len(), 1])?.to_dtype(wide)?.right_shift(shifts()?)?.to_dtype(unsigned)
            }
            std::cmp::Ordering::Less => {
                self.reshaped(&[count, ratio])?.to_dtype(wide)?.left_shift(shifts()?)?.sum(-1)?.to_dtype(unsigned)
            }
        }
    }
}
