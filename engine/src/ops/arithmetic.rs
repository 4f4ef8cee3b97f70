//! Arithmetic on floats and integers. Operands broadcast; integers wrap.

use super::args::{NUMBER, Operand};
use crate::{Result, Tensor, dtype::Kind, graph::Func};

impl Tensor {
    /// `self + rhs`.
    pub fn add(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("add", NUMBER, Func::Add, rhs.into())
    }

    /// `self - rhs`.
    pub fn sub(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("sub", NUMBER, Func::Sub, rhs.into())
    }

    /// `lhs - self`, for a scalar on the left.
    pub fn rsub(&self, lhs: impl Into<Operand>) -> Result<Tensor> {
        self.flipped("sub", NUMBER, Func::Sub, lhs.into())
    }

    /// `self * rhs`.
    pub fn mul(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("mul", NUMBER, Func::Mul, rhs.into())
    }

    /// `self / rhs`. Integer division truncates, and by zero gives 0.
    pub fn div(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.binary("div", NUMBER, Func::Div, rhs.into())
    }

    /// `lhs / self`, for a scalar on the left.
    pub fn rdiv(&self, lhs: impl Into<Operand>) -> Result<Tensor> {
        self.flipped("div", NUMBER, Func::Div, lhs.into())
    }

    /// `self` to the power `exponent`. An integer to a negative power truncates, as division does.
    pub fn pow(&self, exponent: impl Into<Operand>) -> Result<Tensor> {
        self.binary("pow", NUMBER, Func::Pow, exponent.into())
    }

    /// The greater of each pair; NaN if either is.
    pub fn maximum(&self, other: impl Into<Operand>) -> Result<Tensor> {
        self.binary("maximum", NUMBER, Func::Max, other.into())
    }

    /// The lesser of each pair; NaN if either is.
    pub fn minimum(&self, other: impl Into<Operand>) -> Result<Tensor> {
        self.binary("minimum", NUMBER, Func::Min, other.into())
    }

    /// Limits the elements to the range from `low` to `high`. NaN stays NaN.
    pub fn clamp(&self, low: impl Into<Operand>, high: impl Into<Operand>) -> Result<Tensor> {
        self.binary("clamp", NUMBER, Func::Max, low.into())?.binary("clamp", NUMBER, Func::Min, high.into())
    }

    /// `-self`.
    pub fn neg(&self) -> Result<Tensor> {
        self.unary("neg", NUMBER, Func::Neg)
    }

    /// The absolute value.
    pub fn abs(&self) -> Result<Tensor> {
        self.unary("abs", NUMBER, Func::Abs)
    }

    /// -1, 0 or 1 by the sign; NaN for NaN.
    pub fn sign(&self) -> Result<Tensor> {
        self.compound("sign", NUMBER, |x| match x.dtype().kind() {
            Kind::Unsigned => x.minimum(1),
            _ => x.gt(0)?.where_cond(1, x.lt(0)?.where_cond(-1, x)?),
        })
    }

    /// `self * self`.
    pub fn square(&self) -> Result<Tensor> {
        self.binary("square", NUMBER, Func::Mul, self.into())
    }

    /// Rounds down.
    pub fn floor(&self) -> Result<Tensor> {
        self.round_with("floor", Func::Floor)
    }

    /// Rounds up.
    pub fn ceil(&self) -> Result<Tensor> {
        self.round_with("ceil", Func::Ceil)
    }

    /// Rounds to the nearest whole number, and halves to the even one.
    pub fn round(&self) -> Result<Tensor> {
        self.round_with("round", Func::Round)
    }

    /// Rounds toward zero.
    pub fn trunc(&self) -> Result<Tensor> {
        self.round_with("trunc", Func::Trunc)
    }

    fn round_with(&self, op: &'static str, func: Func) -> Result<Tensor> {
        if self.dtype().is_integer() { Ok(self.clone()) } else { self.unary(op, NUMBER, func) }
    }
}
