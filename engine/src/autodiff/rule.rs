//! How an op replaces the gradient of its formula.
//!
//! A rule is written with ordinary ops, which gives the higher derivatives. It has to take tensors
//! from its argument: one that it captured would be a constant to those. Outside `grad`, none of
//! these adds anything to the graph.

use super::{
    tape::{self, Marks, Place, Rule, Step},
    vjp,
};
use crate::{Result, Tensor};

/// What a rule is asked.
#[derive(Clone, Copy)]
pub(crate) struct Backward<'a> {
    /// The gradient of the output.
    pub grad: &'a Tensor,
    pub inputs: &'a [Tensor],
    pub output: &'a Tensor,
    /// The position of the input whose gradient is wanted.
    pub wanted: usize,
}

impl Backward<'_> {
    /// Asks `rule` for each gradient that is wanted.
    pub fn each(self, wanted: &[bool], rule: &dyn Fn(Backward) -> Result<Tensor>) -> Result<Vec<Option<Tensor>>> {
        (0..wanted.len()).map(|input| wanted[input].then(|| rule(Self { wanted: input, ..self })).transpose()).collect()
    }
}

impl Tensor {
    /// The same values, as a constant.
    pub(crate) fn detached(&self) -> Tensor {
        let mut constant = self.clone();
        constant.marks = Marks::default();
        constant
    }

    /// Makes this tensor a function of `inputs` alone, with `rule` giving the gradient of each that is
    /// a float. That may have another float dtype, and a shape that the input was broadcast to.
    pub(crate) fn with_gradient(
        self,
        inputs: &[&Tensor],
        rule: impl Fn(Backward) -> Result<Tensor> + Send + Sync + 'static,
    ) -> Result<Tensor> {
        self.with_rule(inputs, Rule::Each(Box::new(rule)))
    }

    /// [`with_gradient`](Self::with_gradient) where the gradients share work: `rule` is told which
    /// are wanted, and gives them all.
    pub(crate) fn with_gradients(
        self,
        inputs: &[&Tensor],
        rule: impl Fn(Backward, &[bool]) -> Result<Vec<Option<Tensor>>> + Send + Sync + 'static,
    ) -> Result<Tensor> {
        self.with_rule(inputs, Rule::Together(Box::new(rule)))
    }

    /// [`with_gradient`](Self::with_gradient) for an elementwise function of `x`, whose derivative
    /// `slope` gives from the input and the output.
    pub(crate) fn with_slope(
        self,
        x: &Tensor,
        slope: impl Fn(&Tensor, &Tensor) -> Result<Tensor> + Send + Sync + 'static,
    ) -> Result<Tensor> {
        self.with_gradient(&[x], move |b| b.grad.mul(slope(&b.inputs[0], b.output)?))
    }

    /// Makes it an error of `op` to differentiate through this function of `inputs`.
    pub(crate) fn without_gradient(mut self, op: &'static str, inputs: &[&Tensor]) -> Tensor {
        const WHY: &str = "this op has no gradient; to treat its result as a constant, pass that through stop_gradient";
        self.marks = Marks::default();
        for (tape, _) in inputs.iter().flat_map(|input| input.marks.open()) {
            self.marks.add(tape, Place::Refused(op, WHY));
        }
        self
    }

    fn with_rule(self, inputs: &[&Tensor], rule: Rule) -> Result<Tensor> {
        if !self.marks.is_watched() && !inputs.iter().any(|input| input.marks.is_watched()) {
            return Ok(self);
        }
        let step = Step { inputs: inputs.iter().copied().cloned().collect(), outputs: vec![self], rule };
        Ok(tape::note(&tape::tapes_of(&step.inputs), step)?.remove(0))
    }
}

/// The gradient of `formula` for one of its `inputs`, given that of its result: the rule of a kernel
/// that has no better one than its formula's.
pub(crate) fn gradient_of(
    inputs: &[Tensor],
    wanted: usize,
    grad: &Tensor,
    formula: &dyn Fn(&[Tensor]) -> Result<Tensor>,
) -> Result<Tensor> {
    let mut all = inputs.to_vec();
    let (_, pullback) = vjp(&inputs[wanted], |input| {
        all[wanted] = input.clone();
        formula(&all)
    })?;
    pullback.call(grad)
}
