//! The norms of a tensor of `[batch, channels, ...]`. Weights and statistics have one value for each
//! channel, in the tensor's dtype or in float32.

use super::{
    args::{FLOAT, keep},
    random::ensure_share,
};
use crate::{Result, Tensor, error::ensure, layout::Shape};

/// The options of the norms over channels.
#[derive(Clone, Debug)]
pub struct Norm {
    /// Multiplies each channel afterwards.
    pub weight: Option<Tensor>,
    /// Is added to each channel last.
    pub bias: Option<Tensor>,
    /// Is added to the variance; 1e-5 by default.
    pub eps: f64,
}

impl Default for Norm {
    fn default() -> Self {
        Self { weight: None, bias: None, eps: 1e-5 }
    }
}

impl Tensor {
    /// Batch norm for inference: takes the given `mean` off each channel, and scales its `variance` to 1.
    pub fn batch_norm(&self, mean: &Tensor, variance: &Tensor, options: Norm) -> Result<Tensor> {
        const OP: &str = "batch_norm";
        self.float_op(OP, |x| {
            let centred = x.sub(self.per_channel(OP, "the mean", mean)?)?;
            let scale = self.per_channel(OP, "the variance", variance)?.add(options.eps)?.rsqrt()?;
            self.biased(OP, centred.mul(self.weighed(OP, scale, &options)?)?, &options)
        })
    }

    /// Batch norm by the batch's own statistics. Gives the result, and the running `mean` and
    /// `variance` moved toward the batch's by the share `momentum`.
    pub fn batch_norm_training(
        &self,
        mean: &Tensor,
        variance: &Tensor,
        momentum: f64,
        options: Norm,
    ) -> Result<(Tensor, Tensor, Tensor)> {
        const OP: &str = "batch_norm_training";
        self.ensure_dtype(OP, FLOAT)?;
        ensure_share(OP, "momentum", momentum)?;
        let (count, shape) = (self.len() / self.channels(OP)?.max(1), self.shape());
        ensure!(count > 1, Shape, OP, "each channel of {shape:?} needs more than one value; use a larger batch");
        let steps = || {
            let (x, others) = (self.widen()?, (0..shape.len() as isize).filter(|&axis| axis != 1).collect::<Vec<_>>());
            let own_mean = x.mean(keep(&others[..]))?;
            // The drift is 0, and carries the mean's gradient. So the backward pass needs only two sums
            // over the batch: those for the scale and for the shift.
            let (centred, drift) = (x.sub(own_mean.detached())?, own_mean.sub(own_mean.detached())?);
            let own_variance = centred.square()?.mean(keep(&others[..]))?.sub(drift.square()?)?;
            let scale = self.weighed(OP, own_variance.add(options.eps)?.rsqrt()?, &options)?;
            let normed = centred.mul(&scale)?.add(self.biased(OP, drift.mul(scale)?.neg()?, &options)?)?;
            let moved = |what: &str, running: &Tensor, own: Tensor| {
                let kept = self.per_channel(OP, what, running)?.mul(1.0 - momentum)?;
                kept.detached().add(own.detached().mul(momentum)?)?.flatten()?.to_dtype(running.dtype())
            };
            let unbiased = own_variance.mul(count as f64 / (count - 1) as f64)?;
            let (mean, variance) = (moved("the mean", mean, own_mean)?, moved("the variance", variance, unbiased)?);
            Ok((normed.to_dtype(self.dtype())?, mean, variance))
        };
        steps().map_err(|error: crate::Error| error.within(OP))
    }

    /// Cuts each sample's channels into `groups`, and gives each mean 0 and variance 1. A group for each
    /// channel makes it instance norm.
    pub fn group_norm(&self, groups: usize, options: Norm) -> Result<Tensor> {
        const OP: &str = "group_norm";
        let (channels, shape) = (self.channels(OP)?, self.shape());
        let divides = (1..=channels.max(1)).contains(&groups) && channels % groups == 0;
        ensure!(divides, Shape, OP, "the {channels} channels of {shape:?} do not divide into {groups} groups");
        self.float_op(OP, |x| {
            let rows = x.reshaped(&[shape[0] * groups, shape[1..].iter().product::<usize>() / groups])?;
            let normed = rows.layer_norm(None, None, options.eps)?.reshaped(shape)?;
            self.biased(OP, self.weighed(OP, normed, &options)?, &options)
        })
    }

    fn channels(&self, op: &'static str) -> Result<usize> {
        ensure!(self.rank() >= 2, Shape, op, "the shape {:?} must be [batch, channels, ...]", self.shape());
        Ok(self.shape()[1])
    }

    /// One value for each channel, in the compute type and with this tensor's rank.
    fn per_channel(&self, op: &'static str, what: &str, values: &Tensor) -> Result<Tensor> {
        let (channels, mut column) = (self.channels(op)?, Shape::from_elem(1, self.rank()));
        column[1] = channels;
        self.shaped_companion(op, what, values, &[channels])?.reshaped(&column)
    }

    fn weighed(&self, op: &'static str, values: Tensor, options: &Norm) -> Result<Tensor> {
        let Some(weight) = &options.weight else { return Ok(values) };
        values.mul(self.per_channel(op, "the weight", weight)?)
    }

    fn biased(&self, op: &'static str, values: Tensor, options: &Norm) -> Result<Tensor> {
        let Some(bias) = &options.bias else { return Ok(values) };
        values.add(self.per_channel(op, "the bias", bias)?)
    }
}
