//! A whole step of training, compiled: the loss, its gradients and the update.

use super::{
    Layers, Optimizer, Weights,
    optimizer::{COUNT, PREFIX},
};
use crate::{
    Compiled, DType, Result, Tensor, compile,
    error::{ensure, error},
    value_and_grad_with_aux,
};

const OP: &str = "trainer";
const KEY: &str = "optimizer.random_key";

type Program<'a> = Box<dyn Fn(&[Tensor]) -> Result<Vec<Tensor>> + Send + Sync + 'a>;

/// Owns a model's weights and its optimiser's state, and updates them in place. A step is recorded
/// once for each shape of batch, and reads nothing to the host.
pub struct Trainer<'a> {
    /// The name, shape and dtype of each tensor of the state, as zeros that take no memory.
    form: Weights,
    /// In the order of `form`; empty if a step has failed after it began to overwrite them.
    tensors: Vec<Tensor>,
    /// Takes the state, the learning rate and the batch, and gives the state and the loss.
    step: Compiled<Program<'a>>,
}

impl<'a> Trainer<'a> {
    /// A trainer that lowers `loss`, which takes the layers and a batch. Dropout draws from `key`.
    pub fn new(
        weights: Weights,
        optimizer: impl Into<Optimizer>,
        key: &Tensor,
        loss: impl Fn(&Layers, &[Tensor]) -> Result<Tensor> + Send + Sync + 'a,
    ) -> Result<Self> {
        let optimizer = optimizer.into();
        let reserved = weights.keys().find(|name| name.starts_with(PREFIX));
        ensure!(
            reserved.is_none(),
            Argument,
            OP,
            "the weights hold an optimiser's state; pass a saved state to resume"
        );
        let mut state = optimizer.init(&weights)?;
        state.insert(KEY.into(), key.fold_in(0)?);
        state.extend(weights);
        let blank = |(name, tensor): (&String, &Tensor)| Ok((name.clone(), tensor.zeros_like()?));
        let form: Weights = state.iter().map(blank).collect::<Result<_>>()?;
        let names: Vec<String> = form.keys().cloned().collect();
        let program: Program<'a> = Box::new(move |arguments| {
            let (state, rest) = arguments.split_at(names.len());
            let state = names.iter().cloned().zip(state.iter().cloned()).collect();
            let (state, loss) = advance(&optimizer, state, &rest[0], &|layers| loss(layers, &rest[1..]))?;
            Ok(state.into_values().chain([loss]).collect())
        });
        Ok(Self { form, tensors: state.into_values().collect(), step: compile(program) })
    }

    /// Takes one step on `batch`, and gives the loss from before it.
    pub fn step(&mut self, batch: &[Tensor], learning_rate: f64) -> Result<Tensor> {
        ensure!(
            (0.0..=f32::MAX.into()).contains(&learning_rate),
            Argument,
            OP,
            "the learning rate must be finite and at least 0, not {learning_rate}"
        );
        let rate =
            self.tensors()?[0].device().full(&[], learning_rate, DType::F32).map_err(|error| error.within(OP))?;
        self.tensors.push(rate);
        self.tensors.extend_from_slice(batch);
        let results = self.step.call_taking(&mut self.tensors);
        self.tensors.truncate(self.form.len());
        self.tensors = results?;
        Ok(self.tensors.pop().expect("the loss comes last"))
    }

    /// The model's weights as they are now.
    pub fn weights(&self) -> Result<Weights> {
        Ok(self.state()?.into_iter().filter(|(name, _)| !name.starts_with(PREFIX)).collect())
    }

    /// All that [`resume`](Self::resume) needs: the weights, the optimiser's state and the random key.
    pub fn state(&self) -> Result<Weights> {
        Ok(self.form.keys().cloned().zip(self.tensors()?.iter().cloned()).collect())
    }

    /// Carries on from a [`state`](Self::state) of the same model and optimiser, bit for bit.
    pub fn resume(&mut self, state: Weights) -> Result<()> {
        const OP: &str = "resume";
        if let Some(name) = state.keys().find(|&name| !self.form.contains_key(name)) {
            return Err(error!(Argument, OP, "the state has {name}, which this model and optimiser do not"));
        }
        for (name, like) in &self.form {
            let tensor = state.get(name).ok_or_else(|| error!(Argument, OP, "{name} is missing from the state"))?;
            like.device().ensure_owns(OP, tensor)?;
            let [found, needed] = [tensor, like].map(|tensor| format!("{} {:?}", tensor.dtype(), tensor.shape()));
            ensure!(found == needed, Shape, OP, "{name} is {found} in the state, but {needed} here");
        }
        self.tensors = state.into_values().collect();
        Ok(())
    }

    fn tensors(&self) -> Result<&[Tensor]> {
        ensure!(
            !self.tensors.is_empty(),
            Argument,
            OP,
            "a step failed while updating the weights; resume a saved state"
        );
        Ok(&self.tensors)
    }
}

/// The state after one step, and the loss before it.
fn advance(
    optimizer: &Optimizer,
    state: Weights,
    rate: &Tensor,
    loss: &dyn Fn(&Layers) -> Result<Tensor>,
) -> Result<(Weights, Tensor)> {
    let (state, mut weights): (Weights, Weights) = state.into_iter().partition(|(name, _)| name.starts_with(PREFIX));
    let keys = state[KEY].split_key(2)?;
    let (_, gradients, (loss, layers, updates)) =
        value_and_grad_with_aux(&optimizer.parameters(&weights), |parameters| {
            let layers = Layers::training(&weights.clone().into_iter().chain(parameters.clone()).collect(), &keys[1]);
            let loss = loss(&layers)?;
            Ok((optimizer.scaled(&loss, &state)?, (loss, layers.clone(), layers.updates())))
        })?;
    // A weight that the model never asks for has no gradient, which is not one of zero: it does not decay.
    let mut used = weights.clone();
    used.retain(|name, _| layers.has_used(name));
    let (stepped, mut next) = optimizer.update(&used, &gradients, &state, rate)?;
    weights.extend(stepped);
    for (name, value) in updates {
        let is_skipped = next[COUNT].eq(&state[COUNT])?;
        let value = is_skipped.where_cond(&weights[&name], value.to_dtype(weights[&name].dtype())?)?;
        weights.insert(name, value);
    }
    next.extend(weights.into_iter().chain([(KEY.into(), keys[0].clone())]));
    Ok((next, loss))
}
