//! Roots, exponentials, logarithms and trigonometry on floats.

use super::args::FLOAT;
use crate::{Result, Tensor, graph::Func};

impl Tensor {
    /// `1 / self`.
    pub fn recip(&self) -> Result<Tensor> {
        self.flipped("recip", FLOAT, Func::Div, 1.into())
    }

    /// The square root.
    pub fn sqrt(&self) -> Result<Tensor> {
        self.unary("sqrt", FLOAT, Func::Sqrt)
    }

    /// `1 / sqrt(self)`.
    pub fn rsqrt(&self) -> Result<Tensor> {
        self.float_op("rsqrt", |x| x.sqrt()?.recip())
    }

    /// e to the power `self`.
    pub fn exp(&self) -> Result<Tensor> {
        self.unary("exp", FLOAT, Func::Exp)
    }

    /// `exp(self) - 1`, accurate near zero.
    pub fn expm1(&self) -> Result<Tensor> {
        self.unary("expm1", FLOAT, Func::Expm1)
    }

    /// The natural logarithm.
    pub fn ln(&self) -> Result<Tensor> {
        self.unary("ln", FLOAT, Func::Ln)
    }

    /// `ln(1 + self)`, accurate near zero.
    pub fn log1p(&self) -> Result<Tensor> {
        self.unary("log1p", FLOAT, Func::Log1p)
    }

    /// The sine of an angle in radians.
    pub fn sin(&self) -> Result<Tensor> {
        self.unary("sin", FLOAT, Func::Sin)
    }

    /// The cosine of an angle in radians.
    pub fn cos(&self) -> Result<Tensor> {
        self.unary("cos", FLOAT, Func::Cos)
    }

    /// The hyperbolic tangent.
    pub fn tanh(&self) -> Result<Tensor> {
        self.unary("tanh", FLOAT, Func::Tanh)
    }

    /// The error function.
    pub fn erf(&self) -> Result<Tensor> {
        self.unary("erf", FLOAT, Func::Erf)
    }
}
