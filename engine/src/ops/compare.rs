//! Comparisons and logic. Each gives a bool tensor. Only `ne` is true of NaN. To the logical
//! ops, any number but zero is true.

use super::args::{ANY, BOOL, NUMERIC, ORDERED, Operand};
use crate::{DType, Result, Tensor, graph::Func};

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
        self.binary("lt", ORDERED, Func::Lt, rhs.into())
    }

    /// `self <= rhs`.
    pub fn le(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("le", ORDERED, Func::Le, rhs.into())
    }

    /// `self > rhs`.
    pub fn gt(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.flipped("gt", ORDERED, Func::Lt, rhs.into())
    }

    /// `self >= rhs`.
    pub fn ge(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.flipped("ge", ORDERED, Func::Le, rhs.into())
    }

    /// Whether both are true.
    pub fn logical_and(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.logical("logical_and", Func::And, rhs.into())
    }

    /// Whether either is true.
    pub fn logical_or(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.logical("logical_or", Func::Or, rhs.into())
    }

    /// Whether exactly one is true.
    pub fn logical_xor(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.logical("logical_xor", Func::Xor, rhs.into())
    }

    /// Whether each element is false.
    pub fn logical_not(&self) -> Result<Tensor> {
        self.ensure_dtype("logical_not", NUMERIC)?;
        self.to_dtype(DType::Bool)?.bitwise_not()
    }

    fn logical(&self, op: &'static str, func: Func, rhs: Operand) -> Result<Tensor> {
        self.ensure_dtype(op, NUMERIC)?;
        self.to_dtype(DType::Bool)?.binary(op, BOOL, func, self.alike(op, rhs)?.to_dtype(DType::Bool)?.into())
    }
}
