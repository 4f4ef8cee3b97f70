//! The backward pass.

use std::sync::Arc;

use super::{
    cotangent::Cotangent,
    primitive,
    rule::Backward,
    tape::{Place, Rule, Step, Tape},
};
use crate::{Device, Result, Tensor, error::ensure, layout::broadcast_shapes};

/// The gradients that have been gathered so far on a closed tape.
pub(super) struct Pass<'a> {
    tape: &'a Arc<Tape>,
    /// By slot.
    cotangents: Vec<Cotangent>,
}

impl<'a> Pass<'a> {
    pub fn new(tape: &'a Arc<Tape>) -> Self {
        Self { tape, cotangents: Vec::new() }
    }

    /// Carries the gradients of `outputs` back through `steps`. Each is dropped when it is done with.
    pub fn run(&mut self, outputs: Vec<Tensor>, grads: &[Tensor], mut steps: Vec<Arc<Step>>) -> Result<()> {
        outputs.into_iter().zip(grads).try_for_each(|(output, grad)| self.add(&output, grad))?;
        while let Some(step) = steps.pop() {
            let grads: Vec<_> = step.outputs.iter().map(|output| self.take(output)).collect::<Result<_>>()?;
            if grads.iter().any(Option::is_some) {
                let filled = grads.into_iter().zip(&step.outputs).map(|(grad, output)| or_zeros(grad, output));
                self.undo(&step, &filled.collect::<Result<Vec<_>>>()?)?;
            }
        }
        Ok(())
    }

    /// The gradient of a tensor that has a slot to itself, if any has reached it.
    pub fn take(&mut self, tensor: &Tensor) -> Result<Option<Tensor>> {
        let Some(Place::Slot(slot)) = tensor.marks.on(self.tape) else { return Ok(None) };
        self.cotangents.get_mut(slot).map_or(Ok(None), |cotangent| std::mem::take(cotangent).total(tensor))
    }

    fn undo(&mut self, step: &Step, grads: &[Tensor]) -> Result<()> {
        let Step { inputs, outputs, rule } = step;
        let wanted: Vec<bool> = inputs.iter().map(|x| x.has_gradient() && x.marks.on(self.tape).is_some()).collect();
        let asked = Backward { grad: &grads[0], inputs, output: &outputs[0], wanted: 0 };
        let results = match rule {
            Rule::Primitive(op) => asked.each(&wanted, &|b| primitive::gradient(op, b))?,
            Rule::Each(rule) => asked.each(&wanted, rule)?,
            Rule::Together(rule) => rule(asked, &wanted)?,
            Rule::Custom(rule) => rule(step, grads)?.into_iter().map(Some).collect(),
            Rule::Replay(function) => {
                let (again, steps) = self.tape.follow(&mut || function())?;
                let is_alike = |(a, b): (&Tensor, &Tensor)| a.shape() == b.shape() && a.dtype() == b.dtype();
                ensure!(
                    again.len() == outputs.len() && again.iter().zip(outputs).all(is_alike),
                    Argument,
                    "checkpoint",
                    "the function gave {outputs:?} at first and {again:?} when it ran again; it has to do the same each time"
                );
                self.run(again, grads, steps)?;
                return self.settle(grads[0].device());
            }
        };
        let mut given = inputs.iter().zip(results).filter_map(|(input, grad)| Some((input, grad?)));
        given.try_for_each(|(input, grad)| self.add(input, &grad))
    }

    /// Computes the gradients so far, which until then hold on to all that a checkpoint has run again.
    fn settle(&self, device: &Device) -> Result<()> {
        let terms = self.cotangents.iter().flat_map(Cotangent::terms).inspect(|term| term.node.mark_as_gradient());
        device.eval(terms.filter(|term| term.device() == device && !term.node.traced))
    }

    /// Adds to the gradient of `tensor`. The two broadcast against each other.
    fn add(&mut self, tensor: &Tensor, grad: &Tensor) -> Result<()> {
        let place = tensor.marks.on(self.tape).filter(|_| tensor.has_gradient() && !grad.is_empty());
        let Some(slot) = place.map(Place::slot).transpose()? else { return Ok(()) };
        if self.cotangents.len() <= slot {
            self.cotangents.resize_with(slot + 1, Cotangent::default);
        }
        let shape = broadcast_shapes(tensor.shape(), grad.shape()).expect("a rule gives its input's shape");
        let spread = |x: &Tensor| x.expand("grad", "a gradient", &shape);
        self.cotangents[slot].add(&spread(tensor)?, &spread(&grad.to_dtype(tensor.dtype())?)?)
    }
}

pub(super) fn or_zeros(grad: Option<Tensor>, like: &Tensor) -> Result<Tensor> {
    grad.map_or_else(|| like.zeros_like(), Ok)
}
