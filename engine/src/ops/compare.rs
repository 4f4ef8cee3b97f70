//! Comparisons and logic. Each gives a bool tensor. Only `ne` is true of NaN.

use super::args::{ANY, BOOL, Operand};
use crate::{Result, Tensor, graph::Func};

impl Tensor {
    /// `self == rhs`.
    pub fn eq(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("eq", ANY, Func::Eq, rhs.into())
    }

    /// `self != rhs`.
    pub fn ne(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("ne", ANY, Func::Ne, rhs.into())
    }

    /// `self < rhs`.
    pub fn lt(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("lt", ANY, Func::Lt, rhs.into())
    }

    /// `self <= rhs`.
    pub fn le(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("le", ANY, Func::Le, rhs.into())
    }

    /// `self > rhs`.
    pub fn gt(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.flipped("gt", ANY, Func::Lt, rhs.into())
    }

    /// `self >= rhs`.
    pub fn ge(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.flipped("ge", ANY, Func::Le, rhs.into())
    }

    /// Whether each element is NaN.
    pub fn is_nan(&self) -> Result<Tensor> {
        self.ne(self)
    }

    /// Whether both are true.
    pub fn logical_and(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("logical_and", BOOL, Func::And, rhs.into())
    }

    /// Whether either is true.
    pub fn logical_or(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("logical_or", BOOL, Func::Or, rhs.into())
    }

    /// Whether exactly one is true.
    pub fn logical_xor(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("logical_xor", BOOL, Func::Xor, rhs.into())
    }

    /// Whether each element is false.
    pub fn logical_not(&self) -> Result<Tensor> {
        self.unary("logical_not", BOOL, Func::Not)
    }
}
