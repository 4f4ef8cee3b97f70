//! Operands that go with a tensor, such as weights, statistics and gradients. They have its dtype or
//! its compute type, so that a float16 model can keep them in float32.

use super::args::Operand;
use crate::{Result, Tensor, error::ensure};

impl Tensor {
    /// `other` in this tensor's compute type.
    pub(super) fn in_compute_type(&self, op: &'static str, other: &Tensor) -> Result<Tensor> {
        self.device().ensure_owns(op, other)?;
        if other.dtype() != self.dtype().compute() {
            self.ensure_alike(op, other)?;
        }
        other.widen()
    }

    /// An operand that broadcasts to this tensor, in its compute type. The error calls it `what`.
    pub(super) fn companion(&self, op: &'static str, what: &str, operand: &Operand) -> Result<Tensor> {
        match operand {
            Operand::Tensor(tensor) => self.in_compute_type(op, tensor)?.expand(op, what, self.shape()),
            Operand::Scalar(scalar) => self.device().scalar(op, *scalar, self.dtype().compute()),
        }
    }

    /// An operand of exactly `shape`, in this tensor's compute type.
    pub(super) fn shaped_companion(
        &self,
        op: &'static str,
        what: &str,
        other: &Tensor,
        shape: &[usize],
    ) -> Result<Tensor> {
        let (own, given) = (self.shape(), other.shape());
        ensure!(given == shape, Shape, op, "{what} has the shape {given:?}, but a tensor of {own:?} needs {shape:?}");
        self.in_compute_type(op, other)
    }
}
