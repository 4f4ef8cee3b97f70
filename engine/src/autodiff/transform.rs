//! The functions that take gradients, and those that change how a gradient is taken.

use std::sync::{Arc, Mutex};

use super::{
    backward::{Pass, or_zeros},
    tape::{self, Function, Rule, Step, Tape},
    tree::{Tree, leaves, refilled},
};
use crate::{Result, Tensor, error::ensure, memory::lock};

/// The gradient at `inputs` of a function that gives one float.
///
/// ```
/// # use wefter_engine::{Device, grad};
/// let x = Device::cpu().tensor([1f32, 2.0, 3.0])?;
/// let slope = grad(&x, |x| x.square()?.sum(..))?;
/// assert_eq!(slope.to_string(), "[2.0, 4.0, 6.0]\nfloat32 [3]");
/// # Ok::<(), wefter_engine::Error>(())
/// ```
///
/// Only what the function takes from its argument is differentiated; tensors that it captures are
/// constants. An input that the result does not depend on gets zeros.
pub fn grad<T: Tree>(inputs: &T, function: impl FnOnce(&T) -> Result<Tensor>) -> Result<T> {
    Ok(value_and_grad(inputs, function)?.1)
}

/// The result of `function`, and its [`grad`].
pub fn value_and_grad<T: Tree>(inputs: &T, function: impl FnOnce(&T) -> Result<Tensor>) -> Result<(Tensor, T)> {
    let (value, grads, ()) = value_and_grad_with_aux(inputs, |inputs| Ok((function(inputs)?, ())))?;
    Ok((value, grads))
}

/// [`value_and_grad`] of a function with a second result, such as its predictions, which is passed on.
pub fn value_and_grad_with_aux<T: Tree, Aux>(
    inputs: &T,
    function: impl FnOnce(&T) -> Result<(Tensor, Aux)>,
) -> Result<(Tensor, T, Aux)> {
    let (trace, aux) = Trace::of("grad", inputs, |inputs| function(inputs).map(|(value, aux)| (vec![value], aux)))?;
    let (value, grads) = trace.of_scalar()?;
    Ok((value, refilled(inputs, &grads), aux))
}

/// The results of `function`, which may be of any shape and number, and the [`Pullback`] that takes
/// gradients of those to gradients of `inputs`: the product of a vector with the Jacobian.
pub fn vjp<T: Tree, Out: Tree>(inputs: &T, function: impl FnOnce(&T) -> Result<Out>) -> Result<(Out, Pullback<T>)> {
    let (trace, outputs) =
        Trace::of("vjp", inputs, |inputs| function(inputs).map(|outputs| (leaves(&outputs), outputs)))?;
    Ok((outputs, Pullback { inputs: inputs.clone(), trace: Mutex::new(trace) }))
}

/// The backward half of a [`vjp`]. It holds the values that it needs until it is dropped.
pub struct Pullback<T> {
    inputs: T,
    /// A checkpoint opens the tape again, so calls take turns.
    trace: Mutex<Trace>,
}

impl<T: Tree> Pullback<T> {
    /// The gradients of the inputs, given one for each output, of its shape and dtype.
    pub fn call(&self, grads: &impl Tree) -> Result<T> {
        let trace = lock(&self.trace);
        ensure_match("vjp", "output", &leaves(grads), &trace.outputs)?;
        Ok(refilled(&self.inputs, &trace.clone().pull(&leaves(grads))?))
    }
}

/// Runs `forward`, and has `backward` stand for its gradient. That takes the inputs, the outputs and
/// the gradients of the outputs, and gives the gradients of the inputs. What it gives for an input that
/// is no float is ignored.
///
/// ```
/// # use wefter_engine::{Device, custom_vjp, grad};
/// let x = Device::cpu().tensor([0.3f32, 1.6])?;
/// // Rounds, and lets the gradient straight through.
/// let slope = grad(&x, |x| custom_vjp(x, |x| x.round(), |_, _, grad| Ok(grad.clone()))?.square()?.sum(..))?;
/// assert_eq!(slope.to_string(), "[0.0, 4.0]\nfloat32 [2]");
/// # Ok::<(), wefter_engine::Error>(())
/// ```
pub fn custom_vjp<T: Tree + Send + Sync + 'static, Out: Tree + Send + Sync + 'static>(
    inputs: &T,
    forward: impl FnOnce(&T) -> Result<Out>,
    backward: impl Fn(&T, &Out, &Out) -> Result<T> + Send + Sync + 'static,
) -> Result<Out> {
    const OP: &str = "custom_vjp";
    let given = leaves(inputs);
    let constants = refilled(inputs, &given.iter().map(Tensor::detached).collect::<Vec<_>>());
    let results = forward(&constants)?;
    let (outputs, form) = (leaves(&results), results.clone());
    ensure!(
        tape::tapes_of(&outputs).is_empty(),
        Argument,
        OP,
        "the function captures a tensor that is being differentiated; pass that as an input"
    );
    let rule = move |step: &Step, grads: &[Tensor]| {
        let (inputs, outputs) = (refilled(&constants, &step.inputs), refilled(&form, &step.outputs));
        let grads = leaves(&backward(&inputs, &outputs, &refilled(&form, grads))?);
        ensure_match(OP, "input", &grads, &step.inputs).map(|()| grads)
    };
    let tapes = tape::tapes_of(&given);
    Ok(refilled(&results, &tape::note(&tapes, Step { inputs: given, outputs, rule: Rule::Custom(Box::new(rule)) })?))
}

/// Runs `function` and keeps none of the values inside it: the backward pass runs it again. That
/// trades time for memory. It may capture tensors that are being differentiated, and has to do the
/// same each time.
pub fn checkpoint<T: Tree + Send + Sync + 'static, Out: Tree>(
    inputs: &T,
    function: impl Fn(&T) -> Result<Out> + Send + Sync + 'static,
) -> Result<Out> {
    let mut results = None;
    let outputs = tape::paused(&mut || Ok(leaves(results.insert(function(inputs)?))))?;
    let inputs = inputs.clone();
    let outputs = note_replay(outputs, Box::new(move || Ok(leaves(&function(&inputs)?))))?;
    Ok(refilled(&results.expect("the function has run"), &outputs))
}

fn note_replay(outputs: Vec<Tensor>, function: Box<Function>) -> Result<Vec<Tensor>> {
    tape::note(&tape::tapes_of(&outputs), Step { inputs: Vec::new(), outputs, rule: Rule::Replay(function) })
}

/// One run of a function, with its steps.
#[derive(Clone)]
struct Trace {
    tape: Arc<Tape>,
    inputs: Vec<Tensor>,
    outputs: Vec<Tensor>,
    steps: Vec<Arc<Step>>,
}

impl Trace {
    fn of<T: Tree, Rest>(
        op: &'static str,
        inputs: &T,
        function: impl FnOnce(&T) -> Result<(Vec<Tensor>, Rest)>,
    ) -> Result<(Self, Rest)> {
        let (mut function, mut rest) = (Some(function), None);
        let trace = Self::new(op, leaves(inputs), &mut |watched| {
            let (outputs, others) = function.take().expect("the function runs once")(&refilled(inputs, watched))?;
            rest = Some(others);
            Ok(outputs)
        })?;
        Ok((trace, rest.expect("the function has run")))
    }

    fn new(
        op: &'static str,
        mut inputs: Vec<Tensor>,
        function: &mut dyn FnMut(&[Tensor]) -> Result<Vec<Tensor>>,
    ) -> Result<Self> {
        let tape = Arc::<Tape>::default();
        for (position, input) in inputs.iter_mut().enumerate() {
            let (dtype, shape) = (input.dtype(), input.shape());
            ensure!(
                dtype.part().is_float(),
                DType,
                op,
                "input {position} is {dtype} {shape:?}, and only floats have gradients; let the function capture it, or convert it with to_dtype"
            );
            *input = input.unaliased()?;
            input.marks.add(&tape, tape.new_slot());
        }
        let (outputs, steps) = tape.follow(&mut || function(&inputs))?;
        Ok(Self { tape, inputs, outputs, steps })
    }

    /// The gradients of the inputs, from those of the outputs.
    fn pull(self, grads: &[Tensor]) -> Result<Vec<Tensor>> {
        let mut pass = Pass::new(&self.tape);
        pass.run(self.outputs, grads, self.steps)?;
        let mut gradient = |input| or_zeros(pass.take(input)?.inspect(|grad| grad.node.mark_as_gradient()), input);
        self.inputs.iter().map(&mut gradient).collect()
    }

    /// The one output, and its gradients.
    fn of_scalar(self) -> Result<(Tensor, Vec<Tensor>)> {
        const OP: &str = "grad";
        let value = self.outputs[0].clone();
        let (dtype, shape) = (value.dtype(), value.shape());
        value.marks.on(&self.tape).map(|place| place.slot()).transpose()?;
        ensure!(dtype.is_float(), DType, OP, "the function gives {dtype}, which has no gradient; it must give a float");
        ensure!(
            value.len() == 1,
            Shape,
            OP,
            "the function gives a tensor of {shape:?}, not one number; reduce it with sum or mean, or use vjp"
        );
        let grads = self.pull(&[value.ones_like()?])?;
        Ok((value, grads))
    }
}

/// Checks that there is a gradient like each float among `tensors`.
fn ensure_match(op: &'static str, what: &str, grads: &[Tensor], tensors: &[Tensor]) -> Result<()> {
    let (found, needed) = (grads.len(), tensors.len());
    ensure!(found == needed, Argument, op, "there must be a gradient for each {what}: {needed}, not {found}");
    for (position, (grad, tensor)) in grads.iter().zip(tensors).enumerate().filter(|(_, (_, x))| x.has_gradient()) {
        tensor.device().ensure_owns(op, grad)?;
        let ([a, b], [dtype, expected]) = ([grad.shape(), tensor.shape()], [grad.dtype(), tensor.dtype()]);
        ensure!(a == b, Shape, op, "the gradient of {what} {position} has the shape {a:?}, and must have {b:?}");
        ensure!(dtype == expected, DType, op, "the gradient of {what} {position} is {dtype}, and must be {expected}");
    }
    Ok(())
}
