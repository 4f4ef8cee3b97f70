//! Activation functions.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::args::{FLOAT, NUMBER, Operand};
use crate::{Result, Tensor};

impl Tensor {
    /// `max(x, 0)`.
    pub fn relu(&self) -> Result<Tensor> {
        self.compound("relu", NUMBER, |x| x.maximum(0))
    }

    /// `x` where it is positive, and `slope * x` elsewhere.
    pub fn leaky_relu(&self, slope: f64) -> Result<Tensor> {
        self.float_op("leaky_relu", |x| x.prelu(slope))
    }

    /// `leaky_relu` with a slope that may be a tensor, and broadcasts.
    pub fn prelu(&self, slope: impl Into<Operand>) -> Result<Tensor> {
        self.compound_with("prelu", FLOAT, slope.into(), |x, slope| x.gt(0)?.where_cond(x, x.mul(slope)?))
    }

    /// `x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere.
    pub fn elu(&self, alpha: f64) -> Result<Tensor> {
        self.float_op("elu", |x| x.gt(0)?.where_cond(x, x.expm1()?.mul(alpha)?))
    }

    /// `1 / (1 + exp(-x))`.
    pub fn sigmoid(&self) -> Result<Tensor> {
        self.float_op("sigmoid", |x| {
            // Below zero it is exp(x) / (1 + exp(x)), so that nothing overflows on the way to a subnormal.
            let is_negative = x.lt(0)?;
            let small = is_negative.where_cond(x, x.neg()?)?.exp()?;
            is_negative.where_cond(&small, 1)?.div(small.add(1)?)
        })
    }

    /// `x * sigmoid(x)`.
    pub fn silu(&self) -> Result<Tensor> {
        self.float_op("silu", |x| x.div(x.neg()?.exp()?.add(1)?))
    }

    /// Another name for `silu`.
    pub fn swish(&self) -> Result<Tensor> {
        self.silu().map_err(|error| error.within("swish"))
    }

    /// `x` times the standard normal distribution function of `x`.
    pub fn gelu(&self) -> Result<Tensor> {
        self.float_op("gelu", |x| x.mul(0.5)?.mul(x.mul(FRAC_1_SQRT_2)?.erf()?.add(1)?))
    }

    /// The approximation of `gelu` by `tanh`.
    pub fn gelu_tanh(&self) -> Result<Tensor> {
        self.float_op("gelu_tanh", |x| {
            let inner = x.square()?.mul(0.044715)?.add(1)?.mul(x)?.mul(FRAC_2_SQRT_PI * FRAC_1_SQRT_2)?;
            // (1 + tanh t) / 2 is the sigmoid of 2t, which does not cancel below zero.
            x.div(inner.mul(-2)?.exp()?.add(1)?)
        })
    }

    /// `ln(1 + exp(x))`, without overflow.
    pub fn softplus(&self) -> Result<Tensor> {
        self.float_op("softplus", |x| x.relu()?.add(x.abs()?.neg()?.exp()?.log1p()?))
    }

    /// `x * tanh(softplus(x))`, a smooth ReLU.
    pub fn mish(&self) -> Result<Tensor> {
        self.float_op("mish", |x| {
            // The tanh is m / (m + 1) with m = e + e² / 2, which takes one math function and not three.
            let e = x.exp()?;
            x.div(e.square()?.mul(0.5)?.add(&e)?.recip()?.add(1)?)
        })
    }
}
