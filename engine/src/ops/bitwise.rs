//! Ops on the bits of integers.

use super::args::{BITS, INTEGER, Operand};
use crate::{Result, Tensor, graph::Func};

impl Tensor {
    /// `self & rhs`.
    pub fn bitwise_and(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("bitwise_and", BITS, Func::And, rhs.into())
    }

    /// `self | rhs`.
    pub fn bitwise_or(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("bitwise_or", BITS, Func::Or, rhs.into())
    }

    /// `self ^ rhs`.
    pub fn bitwise_xor(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("bitwise_xor", BITS, Func::Xor, rhs.into())
    }

    /// Flips every bit.
    pub fn bitwise_not(&self) -> Result<Tensor> {
        self.unary("bitwise_not", BITS, Func::Not)
    }

    /// `self << count`. A count that is negative, or the width or more, gives 0.
    pub fn left_shift(&self, count: impl Into<Operand>) -> Result<Tensor> {
        self.binary("left_shift", INTEGER, Func::Shl, count.into())
    }

    /// `self >> count`, filling with the sign. A count that is negative, or the width or more,
    /// leaves only that.
    pub fn right_shift(&self, count: impl Into<Operand>) -> Result<Tensor> {
        self.binary("right_shift", INTEGER, Func::Shr, count.into())
    }
}
