//! Arithmetic that rounds otherwise than the usual ops do.

use super::args::{FLOAT, NUMBER, Operand};
use crate::{Result, Tensor, graph::Func};

impl Tensor {
    /// `self / rhs`, rounded up. Integer division by zero gives 0.
    pub fn ceil_divide(&self, rhs: impl Into<Operand>) -> Result<Tensor> {
        self.compound_with("ceil_divide", NUMBER, rhs.into(), |a, b| {
            if a.dtype().is_float() {
                return a.neg()?.floor_divide(b)?.neg();
            }
            // Negating the least integer would wrap.
            a.floor_divide(b)?.add(a.fmod(b)?.ne(0)?.to_dtype(a.dtype())?)
        })
    }

    /// Rounds to the nearest whole number, and halves away from zero, as C does.
    pub fn round_half_away(&self) -> Result<Tensor> {
        self.detached().compound("round_half_away", NUMBER, |x| {
            if x.dtype().is_integer() {
                return Ok(x.clone());
            }
            let whole = x.trunc()?;
            x.sub(&whole)?.abs()?.ge(0.5)?.where_cond(whole.add(x.sign()?)?, whole)
        })
    }

    /// `self * factor + term`, in which the product is not rounded, on any device.
    ///
    /// Narrow floats are worked in float32, so their sum is rounded to that first.
    pub fn fma(&self, factor: impl Into<Operand>, term: impl Into<Operand>) -> Result<Tensor> {
        self.fused(factor.into(), term.into())
    }

    fn fused(&self, factor: Operand, term: Operand) -> Result<Tensor> {
        const OP: &str = "fma";
        self.compound_with(OP, FLOAT, factor, |a, b| {
            let c = self.alike(OP, term)?.widen()?;
            let sum = Tensor::map(OP, Func::Fma, [a, b, &c].map(Tensor::detached), a.dtype())?;
            sum.with_gradient(&[a, b, &c], |b| match b.wanted {
                2 => Ok(b.grad.clone()),
                factor => b.grad.mul(&b.inputs[1 - factor]),
            })
        })
    }
}
