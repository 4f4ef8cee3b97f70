//! Softmax and the norms. They are spelled out here, and the planner fuses each into one kernel.

use super::args::keep;
use crate::{Result, Tensor};

impl Tensor {
    /// `exp(x)`, scaled to sum to 1 along `axis`.
    pub fn softmax(&self, axis: isize) -> Result<Tensor> {
        self.along_rows("softmax", axis, |x| {
            let weights = x.sub(x.max(keep(-1))?)?.exp()?;
            weights.mul(weights.sum(keep(-1))?.recip()?)
        })
    }

    /// The logarithm of `softmax`, accurate where that underflows.
    pub fn log_softmax(&self, axis: isize) -> Result<Tensor> {
        self.along_rows("log_softmax", axis, |x| {
            let shifted = x.sub(x.max(keep(-1))?)?;
            shifted.sub(shifted.exp()?.sum(keep(-1))?.ln()?)
        })
    }

    /// Gives the last axis mean 0 and variance 1 (with `eps` added to the variance), then
    /// multiplies by `weight` and adds `bias`.
    pub fn layer_norm(&self, weight: Option<&Tensor>, bias: Option<&Tensor>, eps: f64) -> Result<Tensor> {
        const OP: &str = "layer_norm";
        let (weight, bias) = (self.parameter(OP, "the weight", weight)?, self.parameter(OP, "the bias", bias)?);
        self.along_rows(OP, -1, |x| {
            let normed = x.sub(x.mean(keep(-1))?)?.rms_norm(weight.as_ref(), eps)?;
            bias.map_or(Ok(normed.clone()), |bias| normed.add(bias))
        })
    }

    /// Divides the last axis by its root mean square (with `eps` added to the mean square), then
    /// multiplies by `weight`.
    pub fn rms_norm(&self, weight: Option<&Tensor>, eps: f64) -> Result<Tensor> {
        const OP: &str = "rms_norm";
        let weight = self.parameter(OP, "the weight", weight)?;
        self.along_rows(OP, -1, |x| {
            let normed = x.mul(x.square()?.mean(keep(-1))?.add(eps)?.rsqrt()?)?;
            weight.map_or(Ok(normed.clone()), |weight| normed.mul(weight))
        })
    }

    /// A float op that works along the last axis, applied along `axis`.
    fn along_rows(
        &self,
        op: &'static str,
        axis: isize,
        steps: impl FnOnce(&Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        self.axis(op, axis)?;
        let rows = self.transpose(axis, -1)?;
        rows.float_op(op, |x| if x.is_empty() { Ok(x.clone()) } else { steps(x) })?.transpose(axis, -1)
    }

    /// A norm's weight or bias, checked and in the compute type.
    fn parameter(&self, op: &'static str, what: &str, parameter: Option<&Tensor>) -> Result<Option<Tensor>> {
        let prepare = |parameter: &Tensor| {
            self.ensure_alike(op, parameter)?;
            parameter.widen()?.expand(op, what, self.shape())
        };
        parameter.map(prepare).transpose()
    }
}
