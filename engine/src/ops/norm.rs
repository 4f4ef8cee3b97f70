//! Softmax and the norms. They are spelled out here, and the planner fuses each into one kernel.
//! So it does their gradients, which work a row's statistics out again instead of having them stored.

use super::args::keep;
use crate::{Result, Tensor};

impl Tensor {
    /// `exp(x)`, scaled to sum to 1 along `axis`.
    pub fn softmax(&self, axis: isize) -> Result<Tensor> {
        self.along_rows("softmax", axis, |x| {
            let weights = x.sub(x.max(keep(-1))?)?.exp()?;
            weights
                .mul(weights.sum(keep(-1))?.recip()?)?
                .with_gradient(&[x], |b| b.output.mul(b.grad.sub(b.grad.mul(b.output)?.sum(keep(-1))?)?))
        })
    }

    /// The logarithm of `softmax`, accurate where that underflows.
    pub fn log_softmax(&self, axis: isize) -> Result<Tensor> {
        self.along_rows("log_softmax", axis, |x| {
            let shifted = x.sub(x.max(keep(-1))?)?;
            shifted
                .sub(shifted.exp()?.sum(keep(-1))?.ln()?)?
                .with_gradient(&[x], |b| b.grad.sub(b.output.exp()?.mul(b.grad.sum(keep(-1))?)?))
        })
    }

    /// Gives the last axis mean 0 and variance 1 (with `eps` added to the variance), then
    /// multiplies by `weight` and adds `bias`.
    pub fn layer_norm(&self, weight: Option<&Tensor>, bias: Option<&Tensor>, eps: f64) -> Result<Tensor> {
        const OP: &str = "layer_norm";
        let (weight, bias) = (self.parameter(OP, "the weight", weight)?, self.parameter(OP, "the bias", bias)?);
        self.along_rows(OP, -1, |x| {
            let normed = normalized(x, true, eps)?;
            let normed = weight.map_or(Ok(normed.clone()), |weight| normed.mul(weight))?;
            bias.map_or(Ok(normed.clone()), |bias| normed.add(bias))
        })
    }

    /// Divides the last axis by its root mean square (with `eps` added to the mean square), then
    /// multiplies by `weight`.
    pub fn rms_norm(&self, weight: Option<&Tensor>, eps: f64) -> Result<Tensor> {
        const OP: &str = "rms_norm";
        let weight = self.parameter(OP, "the weight", weight)?;
        self.along_rows(OP, -1, |x| {
            let normed = normalized(x, false, eps)?;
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

/// Divides each row by its root mean square, after taking off its mean if it is to be `centred`.
fn normalized(x: &Tensor, centred: bool, eps: f64) -> Result<Tensor> {
    let centre = move |x: &Tensor| if centred { x.sub(x.mean(keep(-1))?) } else { Ok(x.clone()) };
    let scale = move |x: &Tensor| x.square()?.mean(keep(-1))?.add(eps)?.rsqrt();
    let spread = centre(x)?;
    spread.mul(scale(&spread)?)?.with_gradient(&[x], move |b| {
        let spread = centre(&b.inputs[0])?;
        let scale = scale(&spread)?;
        let normed = spread.mul(&scale)?;
        centre(b.grad)?.sub(normed.mul(b.grad.mul(&normed)?.mean(keep(-1))?)?)?.mul(scale)
    })
}
