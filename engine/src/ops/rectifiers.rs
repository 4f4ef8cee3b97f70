//! Variants of the activation functions: bounded, piecewise or with more parameters.
//!
//! Each selects its pieces, so that at a corner its gradient is that of the side which PyTorch takes.

use crate::{Result, Tensor, error::ensure};

impl Tensor {
    /// `min(max(x, 0), 6)`.
    pub fn relu6(&self) -> Result<Tensor> {
        self.float_op("relu6", |x| x.le(0)?.where_cond(0, x.ge(6)?.where_cond(6, x)?))
    }

    /// `relu6(x + 3) / 6`.
    pub fn hardsigmoid(&self) -> Result<Tensor> {
        self.float_op("hardsigmoid", |x| x.add(3)?.relu6()?.div(6))
    }

    /// `x * hardsigmoid(x)`.
    pub fn hardswish(&self) -> Result<Tensor> {
        self.float_op("hardswish", |x| x.mul(x.hardsigmoid()?))
    }

    /// `ln(x / (1 - x))`, which undoes `sigmoid`. With an `eps`, `x` is first clamped to `eps..=1 - eps`.
    pub fn logit(&self, eps: Option<f64>) -> Result<Tensor> {
        ensure!(eps.is_none_or(|eps| (0.0..=0.5).contains(&eps)), Argument, "logit", "eps must lie between 0 and 0.5");
        self.float_op("logit", |x| {
            let x = eps.map_or(Ok(x.clone()), |eps| x.clamp(eps, 1.0 - eps))?;
            // Around the zero at a half, the odds less 1 keep the digits that the odds lose.
            let (small, large) = (x.div(x.rsub(1)?)?.ln()?, x.mul(2)?.sub(1)?.div(x.rsub(1)?)?.log1p()?);
            x.lt(0.25)?.where_cond(small, large)?.with_slope(&x, |x, _| x.mul(x.rsub(1)?)?.recip())
        })
    }

    /// `x` where its size exceeds `threshold`, and 0 elsewhere.
    pub fn hardshrink(&self, threshold: f64) -> Result<Tensor> {
        self.float_op("hardshrink", |x| x.abs()?.le(threshold)?.where_cond(0, x))
    }

    /// `x` where it is positive, and `alpha * (exp(x / alpha) - 1)` elsewhere.
    pub fn celu(&self, alpha: f64) -> Result<Tensor> {
        ensure!(alpha != 0.0, Argument, "celu", "alpha cannot be 0");
        self.float_op("celu", |x| {
            // An exponential that overflowed would spoil the gradient even where it is not selected.
            let is_positive = x.gt(0)?;
            is_positive.where_cond(x, is_positive.where_cond(0, x)?.div(alpha)?.expm1()?.mul(alpha)?)
        })
    }

    /// `x * sigmoid(1.702 * x)`, the approximation of `gelu` that CLIP uses.
    pub fn quick_gelu(&self) -> Result<Tensor> {
        self.float_op("quick_gelu", |x| x.mul(x.mul(1.702)?.sigmoid()?))
    }

    /// `softplus(beta * x) / beta`, and `x` itself where `beta * x` exceeds `threshold`.
    pub fn softplus_with(&self, beta: f64, threshold: f64) -> Result<Tensor> {
        ensure!(beta != 0.0, Argument, "softplus_with", "beta cannot be 0");
        self.float_op("softplus_with", |x| {
            let scaled = x.mul(beta)?;
            scaled.gt(threshold)?.where_cond(x, scaled.softplus()?.div(beta)?)
        })
    }
}
