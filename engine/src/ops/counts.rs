//! Counts of the bits of integers, as int32. A negative number has the bits of its two's complement.

use super::args::INTEGER;
use crate::{DType::I32, Result, Tensor};

impl Tensor {
    /// How many bits are set, as int32. NumPy's counts those of the absolute value; this counts them as stored.
    pub fn bitwise_count(&self) -> Result<Tensor> {
        self.count_ones("bitwise_count", |bits, _| Ok(bits))
    }

    /// How many zeros lie above the highest bit that is set, as int32. Zero gives the dtype's width.
    pub fn count_leading_zeros(&self) -> Result<Tensor> {
        self.count_ones("count_leading_zeros", |bits, width| {
            let smear = |bits: Tensor, step| bits.bitwise_or(bits.right_shift(1 << step)?);
            (0..width.ilog2()).try_fold(bits, smear)?.bitwise_not()
        })
    }

    /// How many zeros lie below the lowest bit that is set, as int32. Zero gives the dtype's width.
    pub fn count_trailing_zeros(&self) -> Result<Tensor> {
        self.count_ones("count_trailing_zeros", |bits, _| bits.sub(1)?.bitwise_and(bits.bitwise_not()?))
    }

    /// Counts the ones within the dtype's width of what `mark` makes of the bits and that width.
    fn count_ones(&self, op: &'static str, mark: fn(Tensor, usize) -> Result<Tensor>) -> Result<Tensor> {
        self.ensure_dtype(op, INTEGER)?;
        let width = self.dtype().bits();
        // Each step adds up neighbouring fields, which start as single bits.
        let add_pairs = |fields: Tensor, step: u32| {
            let (size, all) = (1u32 << step, u64::MAX >> (64 - width));
            let lower = all / ((1 << size) + 1);
            fields.bitwise_and(lower)?.add(fields.right_shift(size)?.bitwise_and(lower)?)
        };
        (0..width.ilog2()).try_fold(mark(self.codes()?.widen()?, width)?, add_pairs)?.to_dtype(I32)
    }
}
