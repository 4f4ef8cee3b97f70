//! What scales a whole set of gradients before a step: clipping, and loss scaling. Nothing is read to the host.

use super::args::{BOOL, FLOAT, INTEGER};
use crate::{
    DType, Result, Tensor,
    error::{ensure, error},
};

/// How a loss scale adapts, which keeps float16 gradients from vanishing.
#[derive(Clone, Copy, Debug)]
pub struct LossScaling {
    /// The first scale; 65536 by default.
    pub initial: f64,
    /// Multiplies the scale after `interval` steps without an overflow; 2 by default.
    pub growth: f64,
    /// Multiplies the scale after an overflow; 0.5 by default.
    pub backoff: f64,
    /// 2000 by default.
    pub interval: usize,
}

impl Default for LossScaling {
    fn default() -> Self {
        Self { initial: 65536.0, growth: 2.0, backoff: 0.5, interval: 2000 }
    }
}

/// Combines one number from each tensor.
fn across(
    op: &'static str,
    tensors: &[&Tensor],
    each: &dyn Fn(&Tensor) -> Result<Tensor>,
    combine: fn(Tensor, Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    let (first, rest) = tensors.split_first().ok_or_else(|| error!(Argument, op, "there are no tensors"))?;
    let steps = || rest.iter().try_fold(each(first)?, |total, tensor| combine(total, each(tensor)?));
    steps().map_err(|error| error.within(op))
}

impl Tensor {
    /// Whether no element of any of the tensors is infinite or NaN, as one bool.
    pub fn all_finite(tensors: &[&Tensor]) -> Result<Tensor> {
        across("all_finite", tensors, &|tensor| tensor.is_finite()?.all(..), |a, b| a.logical_and(b))
    }

    /// The `l2_norm` of all the tensors' elements together, in float32, or in float64 if any tensor is.
    pub fn global_norm(tensors: &[&Tensor]) -> Result<Tensor> {
        const OP: &str = "global_norm";
        let dtype = if tensors.iter().any(|tensor| tensor.dtype() == DType::F64) { DType::F64 } else { DType::F32 };
        let squares =
            |tensor: &Tensor| tensor.ensure_dtype(OP, FLOAT).and_then(|()| tensor.to_dtype(dtype)?.square()?.sum(..));
        across(OP, tensors, &squares, |a, b| a.add(b))?.sqrt()
    }

    /// The factor that takes `loss_scale` out of the gradients, and then brings their `global_norm` down to `max_norm`.
    pub fn gradient_factor(
        gradients: &[&Tensor],
        max_norm: Option<f64>,
        loss_scale: Option<&Tensor>,
    ) -> Result<Tensor> {
        const OP: &str = "gradient_factor";
        let steps = || {
            let norm = Tensor::global_norm(gradients)?;
            let factor = loss_scale.map_or_else(|| norm.ones_like(), |scale| scale.to_dtype(norm.dtype())?.recip())?;
            let Some(limit) = max_norm else { return Ok(factor) };
            ensure!(limit > 0.0, Argument, OP, "the greatest norm must be above 0, not {limit}");
            // The squares of scaled gradients could overflow.
            let unscaled = |gradient: &&Tensor| gradient.to_dtype(factor.dtype())?.mul(&factor);
            let unscaled: Vec<Tensor> = gradients.iter().map(unscaled).collect::<Result<_>>()?;
            Tensor::global_norm(&unscaled.iter().collect::<Vec<_>>())?.add(1e-6)?.rdiv(limit)?.minimum(1)?.mul(factor)
        };
        steps().map_err(|error| error.within(OP))
    }

    /// The loss scale for the next step, and the count of steps since it last changed, given that
    /// count so far and whether this step's gradients were `all_finite`.
    pub fn next_loss_scale(
        &self,
        streak: &Tensor,
        is_finite: &Tensor,
        options: LossScaling,
    ) -> Result<(Tensor, Tensor)> {
        const OP: &str = "next_loss_scale";
        let LossScaling { initial, growth, backoff, interval } = options;
        ensure!(
            initial > 0.0 && growth >= 1.0 && backoff > 0.0 && backoff <= 1.0,
            Argument,
            OP,
            "loss scaling needs an initial scale above 0, a growth of at least 1, and a backoff above 0 and up to 1"
        );
        self.ensure_dtype(OP, |dtype| FLOAT(dtype) && dtype == dtype.compute())?;
        streak.ensure_dtype(OP, INTEGER)?;
        is_finite.ensure_dtype(OP, BOOL)?;
        let steps = || {
            let (streak, grown) = (is_finite.where_cond(streak.add(1)?, 0)?, self.mul(growth)?);
            let is_due = streak.ge(interval)?;
            let kept = is_due.logical_and(grown.is_finite()?)?.where_cond(grown, self)?;
            let scale = is_finite.where_cond(kept, self.mul(backoff)?.maximum(f32::MIN_POSITIVE)?)?;
            Ok((scale, is_due.where_cond(0, streak)?))
        };
        steps().map_err(|error: crate::Error| error.within(OP))
    }
}
