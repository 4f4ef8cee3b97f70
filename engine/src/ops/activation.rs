//! Activation functions. Their slopes need only the input or the output, so a backward pass has
//! nothing else stored.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::args::{FLOAT, NUMBER, Operand};
use crate::{Result, Tensor};

const SQRT_2_OVER_PI: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;

impl Tensor {
    /// `max(x, 0)`.
    pub fn relu(&self) -> Result<Tensor> {
        self.compound("relu", NUMBER, |x| x.maximum(0)?.with_gradient(&[x], |b| b.output.le(0)?.where_cond(0, b.grad)))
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
        self.float_op("elu", |x| {
            x.gt(0)?.where_cond(x, x.expm1()?.mul(alpha)?)?.with_slope(x, move |x, _| {
                let is_positive = x.gt(0)?;
                is_positive.where_cond(1, is_positive.where_cond(0, x)?.exp()?.mul(alpha)?)
            })
        })
    }

    /// `1 / (1 + exp(-x))`.
    pub fn sigmoid(&self) -> Result<Tensor> {
        self.float_op("sigmoid", |x| {
            // Below zero it is exp(x) / (1 + exp(x)), so that nothing overflows on the way to a subnormal.
            let is_negative = x.lt(0)?;
            let small = is_negative.where_cond(x, x.neg()?)?.exp()?;
            is_negative.where_cond(&small, 1)?.div(small.add(1)?)?.with_slope(x, |_, y| y.mul(y.rsub(1)?))
        })
    }

    /// `x * sigmoid(x)`.
    pub fn silu(&self) -> Result<Tensor> {
        self.float_op("silu", |x| x.div(x.neg()?.exp()?.add(1)?)?.with_slope(x, |x, _| gated_slope(x, x)))
    }

    /// Another name for `silu`.
    pub fn swish(&self) -> Result<Tensor> {
        self.silu().map_err(|error| error.within("swish"))
    }

    /// `x` times the standard normal distribution function of `x`.
    pub fn gelu(&self) -> Result<Tensor> {
        self.float_op("gelu", |x| {
            let doubled = |x: &Tensor| x.mul(FRAC_1_SQRT_2)?.erf()?.add(1);
            x.mul(0.5)?.mul(doubled(x)?)?.with_slope(x, move |x, _| {
                x.square()?.mul(-0.5)?.exp()?.mul(x)?.mul(SQRT_2_OVER_PI)?.add(doubled(x)?)?.mul(0.5)
            })
        })
    }

    /// The approximation of `gelu` by `tanh`.
    pub fn gelu_tanh(&self) -> Result<Tensor> {
        self.float_op("gelu_tanh", |x| {
            const CUBIC: f64 = 0.044715;
            let inner = |x: &Tensor, cubic: f64| x.square()?.mul(cubic)?.add(1)?.mul(x)?.mul(SQRT_2_OVER_PI);
            // (1 + tanh t) / 2 is the sigmoid of 2t, which does not cancel below zero.
            x.div(inner(x, CUBIC)?.mul(-2)?.exp()?.add(1)?)?
                .with_slope(x, move |x, _| gated_slope(&inner(x, CUBIC)?.mul(2)?, &inner(x, 3.0 * CUBIC)?.mul(2)?))
        })
    }

    /// `ln(1 + exp(x))`, without overflow.
    pub fn softplus(&self) -> Result<Tensor> {
        self.float_op("softplus", |x| x.relu()?.add(x.abs()?.neg()?.exp()?.log1p()?)?.with_slope(x, |x, _| x.sigmoid()))
    }

    /// `x * tanh(softplus(x))`, a smooth ReLU.
    pub fn mish(&self) -> Result<Tensor> {
        self.float_op("mish", |x| {
            // The tanh is m / (m + 1) with m = e + e² / 2, which takes one math function and not three.
            let e = x.exp()?;
            x.div(e.square()?.mul(0.5)?.add(&e)?.recip()?.add(1)?)?.with_slope(x, |x, _| {
                let gate = x.softplus()?.tanh()?;
                gate.square()?.rsub(1)?.mul(x.sigmoid()?)?.mul(x)?.add(gate)
            })
        })
    }
}

/// The derivative of `x * sigmoid(t)`, where `growth` is `x` times the derivative of `t`.
fn gated_slope(t: &Tensor, growth: &Tensor) -> Result<Tensor> {
    let gate = t.sigmoid()?;
    gate.rsub(1)?.mul(growth)?.add(1)?.mul(gate)
}
