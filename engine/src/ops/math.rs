//! Roots, exponentials and logarithms.

use super::args::{FLOAT, INEXACT};
use crate::{Result, Tensor, graph::Func};

impl Tensor {
    /// `1 / self`.
    pub fn recip(&self) -> Result<Tensor> {
        self.flipped("recip", INEXACT, Func::Div, 1.into())
    }

    /// The square root.
    pub fn sqrt(&self) -> Result<Tensor> {
        self.unary("sqrt", INEXACT, Func::Sqrt)
    }

    /// `1 / sqrt(self)`.
    pub fn rsqrt(&self) -> Result<Tensor> {
        self.float_op("rsqrt", |x| x.sqrt()?.recip()?.with_slope(x, |_, y| y.square()?.mul(y)?.mul(-0.5)))
    }

    /// e to the power `self`.
    pub fn exp(&self) -> Result<Tensor> {
        self.unary("exp", INEXACT, Func::Exp)
    }

    /// 2 to the power `self`.
    pub fn exp2(&self) -> Result<Tensor> {
        self.unary("exp2", FLOAT, Func::Exp2)
    }

    /// 10 to the power `self`.
    pub fn exp10(&self) -> Result<Tensor> {
        self.float_op("exp10", |x| x.full_like(10)?.pow(x))
    }

    /// `exp(self) - 1`, accurate near zero.
    pub fn expm1(&self) -> Result<Tensor> {
        self.unary("expm1", FLOAT, Func::Expm1)
    }

    /// The natural logarithm.
    pub fn ln(&self) -> Result<Tensor> {
        self.unary("ln", INEXACT, Func::Ln)
    }

    /// The logarithm to base 2.
    pub fn log2(&self) -> Result<Tensor> {
        self.unary("log2", FLOAT, Func::Log2)
    }

    /// The logarithm to base 10.
    pub fn log10(&self) -> Result<Tensor> {
        self.unary("log10", FLOAT, Func::Log10)
    }

    /// `ln(1 + self)`, accurate near zero.
    pub fn log1p(&self) -> Result<Tensor> {
        self.unary("log1p", FLOAT, Func::Log1p)
    }

    /// The error function.
    pub fn erf(&self) -> Result<Tensor> {
        self.unary("erf", FLOAT, Func::Erf)
    }
}
