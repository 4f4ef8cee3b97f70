//! Trigonometric and hyperbolic functions of floats. Angles are in radians.

use std::f64::consts::LN_2;

use super::args::{FLOAT, Operand};
use crate::{Result, Tensor, graph::Func};

/// Past this, 1 is nothing beside a square, in float64 too.
const HUGE: f64 = (1 << 28) as f64;

impl Tensor {
    /// The sine.
    pub fn sin(&self) -> Result<Tensor> {
        self.unary("sin", FLOAT, Func::Sin)
    }

    /// The cosine.
    pub fn cos(&self) -> Result<Tensor> {
        self.unary("cos", FLOAT, Func::Cos)
    }

    /// The tangent.
    pub fn tan(&self) -> Result<Tensor> {
        self.unary("tan", FLOAT, Func::Tan)
    }

    /// The inverse sine.
    pub fn asin(&self) -> Result<Tensor> {
        self.float_op("asin", |x| x.atan2(other_leg(x)?)?.with_slope(x, |x, _| other_leg(x)?.recip()))
    }

    /// The inverse cosine.
    pub fn acos(&self) -> Result<Tensor> {
        self.float_op("acos", |x| other_leg(x)?.atan2(x)?.with_slope(x, |x, _| other_leg(x)?.rdiv(-1)))
    }

    /// The inverse tangent.
    pub fn atan(&self) -> Result<Tensor> {
        self.binary("atan", FLOAT, Func::Atan2, 1.into())
    }

    /// The angle of the point `(x, self)`, between -π and π.
    pub fn atan2(&self, x: impl Into<Operand>) -> Result<Tensor> {
        self.binary("atan2", FLOAT, Func::Atan2, x.into())
    }

    /// The hyperbolic sine.
    pub fn sinh(&self) -> Result<Tensor> {
        self.float_op("sinh", |x| {
            let grown = x.abs()?.expm1()?;
            with_large_tail(x, grown.add(grown.div(grown.add(1)?)?)?.mul(0.5)?)?
                .copysign(x)?
                .with_slope(x, |x, _| x.cosh())
        })
    }

    /// The hyperbolic cosine.
    pub fn cosh(&self) -> Result<Tensor> {
        self.float_op("cosh", |x| {
            let grown = x.abs()?.exp()?;
            with_large_tail(x, grown.add(grown.recip()?)?.mul(0.5)?)?.with_slope(x, |x, _| x.sinh())
        })
    }

    /// The hyperbolic tangent.
    pub fn tanh(&self) -> Result<Tensor> {
        self.unary("tanh", FLOAT, Func::Tanh)
    }

    /// The inverse hyperbolic sine.
    pub fn asinh(&self) -> Result<Tensor> {
        self.float_op("asinh", |x| {
            let (size, square) = (x.abs()?, x.square()?);
            log1p_or_doubled(&size, size.add(square.div(square.add(1)?.sqrt()?.add(1)?)?)?)?
                .copysign(x)?
                .with_slope(x, |x, _| x.square()?.add(1)?.rsqrt())
        })
    }

    /// The inverse hyperbolic cosine.
    pub fn acosh(&self) -> Result<Tensor> {
        self.float_op("acosh", |x| {
            let above = x.sub(1)?;
            log1p_or_doubled(x, above.add(above.sqrt()?.mul(x.add(1)?.sqrt()?)?)?)?
                .with_slope(x, |x, _| x.abs()?.sub(1)?.mul(x.abs()?.add(1)?)?.rsqrt())
        })
    }

    /// The inverse hyperbolic tangent.
    pub fn atanh(&self) -> Result<Tensor> {
        self.float_op("atanh", |x| {
            let size = x.abs()?;
            let y = size.mul(2)?.div(size.rsub(1)?)?.log1p()?.mul(0.5)?.copysign(x)?;
            y.with_slope(x, |x, _| x.rsub(1)?.mul(x.add(1)?)?.recip())
        })
    }
}

/// `sqrt(1 - x²)`, factored so that it does not cancel.
fn other_leg(x: &Tensor) -> Result<Tensor> {
    x.rsub(1)?.mul(x.add(1)?)?.sqrt()
}

/// Replaces `value` with `exp(|x|) / 2` where `exp(|x|)` is infinite, which that may not be.
fn with_large_tail(x: &Tensor, value: Tensor) -> Result<Tensor> {
    let limit = x.dtype().float_info().expect("the op takes floats").max.ln().floor();
    let root = x.abs()?.mul(0.5)?.exp()?;
    x.abs()?.gt(limit)?.where_cond(root.mul(0.5)?.mul(&root)?, value)
}

/// `log1p(argument)`; for a huge `x`, where the argument is `2x` or has overflowed, `ln(2x)`.
fn log1p_or_doubled(x: &Tensor, argument: Tensor) -> Result<Tensor> {
    let is_huge = x.gt(HUGE)?;
    let logarithm = is_huge.where_cond(x.sub(1)?, argument)?.log1p()?;
    is_huge.where_cond(logarithm.add(LN_2)?, &logarithm)
}
