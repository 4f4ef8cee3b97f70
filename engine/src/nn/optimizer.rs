//! An optimiser's step over a named collection. The arithmetic is in the ops.

use super::Weights;
use crate::{Adam, Came, DType, Error, LossScaling, Operand, Result, Sgd, Step, Tensor, error::error};

const OP: &str = "optimizer";

/// What every name in an optimiser's state starts with, so that one file can hold it and the weights.
pub(super) const PREFIX: &str = "optimizer.";
pub(super) const COUNT: &str = "optimizer.step";
const SCALE: &str = "optimizer.loss_scale";
const STREAK: &str = "optimizer.loss_scale_streak";

/// An optimiser's rule, with its options.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// Stochastic gradient descent.
    Sgd(Sgd),
    /// Adam.
    Adam(Adam),
    /// Adam with decoupled weight decay.
    AdamW(Adam),
    /// CAME.
    Came(Came),
}

impl Method {
    fn step(self, x: &Tensor, gradient: &Tensor, state: &[&Tensor], rate: Operand, step: Step) -> Result<Vec<Tensor>> {
        match self {
            Self::Sgd(options) => x.sgd_step(gradient, state, rate, options, step),
            Self::Adam(options) => x.adam_step(gradient, state, rate, options, step),
            Self::AdamW(options) => x.adamw_step(gradient, state, rate, options, step),
            Self::Came(options) => x.came_step(gradient, state, rate, options, step),
        }
    }

    fn without_decay(mut self) -> Self {
        match &mut self {
            Self::Sgd(Sgd { weight_decay, .. }) | Self::Came(Came { weight_decay, .. }) => *weight_decay = 0.0,
            Self::Adam(options) | Self::AdamW(options) => options.weight_decay = Some(0.0),
        }
        self
    }

    /// The names of a parameter's state, in the order of the op's, and with PyTorch's endings.
    fn slots(self, name: &str, parameter: &Tensor) -> Vec<String> {
        let slots: &[&str] = match self {
            Self::Sgd(options) => &["momentum_buffer"][..usize::from(options.momentum > 0.0)],
            Self::Adam(options) | Self::AdamW(options) => {
                &["exp_avg", "exp_avg_sq", "max_exp_avg_sq"][..2 + usize::from(options.amsgrad)]
            }
            Self::Came(_) if parameter.rank() < 2 => &["exp_avg_sq", "exp_avg"],
            Self::Came(_) => &["exp_avg_sq_row", "exp_avg_sq_col", "exp_avg", "exp_avg_res_row", "exp_avg_res_col"],
        };
        slots.iter().map(|slot| format!("{PREFIX}{name}.{slot}")).collect()
    }
}

/// How weights follow their gradients. It holds no tensors: its state is a named collection that goes
/// in and comes out of each [`update`](Self::update), so it can be saved, and passed to `compile`.
#[derive(Clone, Debug)]
pub struct Optimizer {
    /// The rule.
    pub method: Method,
    /// Scales the gradients down together, so that their `global_norm` is at most this.
    pub max_norm: Option<f64>,
    /// Expects gradients of the [`scaled`](Self::scaled) loss, and skips a step in which they overflow.
    pub loss_scaling: Option<LossScaling>,
    /// A weight whose name contains one of these is not trained.
    pub frozen: Vec<String>,
    /// A weight whose name contains one of these has no weight decay.
    pub no_decay: Vec<String>,
}

impl From<Method> for Optimizer {
    fn from(method: Method) -> Self {
        Self { method, max_norm: None, loss_scaling: None, frozen: Vec::new(), no_decay: Vec::new() }
    }
}

fn mentions(name: &str, parts: &[String]) -> bool {
    parts.iter().any(|part| name.contains(part))
}

fn entry<'a>(tensors: &'a Weights, what: &str, name: &str) -> Result<&'a Tensor> {
    tensors.get(name).ok_or_else(|| error!(Argument, OP, "{name} is missing from the {what}"))
}

fn about(name: &str) -> impl Fn(Error) -> Error {
    move |error| Error::new(error.kind(), OP, format!("{name}: {}", error.message()))
}

impl Optimizer {
    /// The weights that it trains: the floats, but for frozen ones and batch norm's running statistics.
    pub fn parameters(&self, weights: &Weights) -> Weights {
        let is_statistic = |name: &str| name.ends_with("running_mean") || name.ends_with("running_var");
        let mut parameters = weights.clone();
        parameters.retain(|name, weight| {
            weight.dtype().is_float()
                && !is_statistic(name)
                && !name.starts_with(PREFIX)
                && !mentions(name, &self.frozen)
        });
        parameters
    }

    /// The state before the first step. Each of its names starts with `optimizer.`.
    pub fn init(&self, weights: &Weights) -> Result<Weights> {
        let parameters = self.parameters(weights);
        let first = parameters.values().next().ok_or_else(|| error!(Argument, OP, "there are no weights to train"))?;
        let zero = first.device().zeros(&[], DType::I32)?;
        let mut state = Weights::from([(COUNT.to_owned(), zero.clone())]);
        if let Some(scaling) = self.loss_scaling {
            let scale = first.device().full(&[], scaling.initial, DType::F32)?;
            state.extend([(SCALE.to_owned(), scale), (STREAK.to_owned(), zero)]);
        }
        for (name, parameter) in &parameters {
            // A first step, which is never computed, checks the options and has the shapes.
            let stepped =
                self.method.step(parameter, parameter, &[], 0.into(), Step::default()).map_err(about(name))?;
            for (slot, like) in self.method.slots(name, parameter).into_iter().zip(&stepped[1..]) {
                state.insert(slot, like.zeros_like()?);
            }
        }
        Ok(state)
    }

    /// The loss to differentiate: with loss scaling it is multiplied by the current scale, in its compute type.
    pub fn scaled(&self, loss: &Tensor, state: &Weights) -> Result<Tensor> {
        if self.loss_scaling.is_none() {
            return Ok(loss.clone());
        }
        loss.widen()?.mul(entry(state, "state", SCALE)?.to_dtype(loss.dtype().compute())?)
    }

    /// The weights and the state after one step. Drop the old ones before the new are computed, and
    /// their memory is reused. `learning_rate` is a number, or a tensor of one.
    pub fn update(
        &self,
        weights: &Weights,
        gradients: &Weights,
        state: &Weights,
        learning_rate: impl Into<Operand>,
    ) -> Result<(Weights, Weights)> {
        let (parameters, rate) = (self.parameters(weights), learning_rate.into());
        let gradients: Vec<_> =
            parameters.keys().map(|name| entry(gradients, "gradients", name)).collect::<Result<_>>()?;
        let (mut new_weights, mut new_state) = (weights.clone(), state.clone());
        let step = self.advance(&gradients, &mut new_state)?;
        for ((name, parameter), gradient) in parameters.iter().zip(gradients) {
            let method = if mentions(name, &self.no_decay) { self.method.without_decay() } else { self.method };
            let slots = method.slots(name, parameter);
            let old: Vec<_> = slots.iter().map(|slot| entry(state, "state", slot)).collect::<Result<_>>()?;
            let mut stepped =
                method.step(parameter, gradient, &old, rate.clone(), step.clone()).map_err(about(name))?;
            new_weights.insert(name.clone(), stepped.remove(0));
            new_state.extend(slots.into_iter().zip(stepped));
        }
        Ok((new_weights, new_state))
    }

    /// Moves on the part of the state that all parameters share.
    fn advance(&self, gradients: &[&Tensor], state: &mut Weights) -> Result<Step> {
        let count = entry(state, "state", COUNT)?.clone();
        let (number, mut scale, mut only_if) = (count.add(1)?, None, None);
        state.insert(COUNT.into(), number.clone());
        if let Some(scaling) = self.loss_scaling {
            let (old, is_finite) = (entry(state, "state", SCALE)?.clone(), Tensor::all_finite(gradients)?);
            let (new, streak) = old.next_loss_scale(entry(state, "state", STREAK)?, &is_finite, scaling)?;
            let count = is_finite.where_cond(&number, count)?;
            state.extend([(SCALE, new), (STREAK, streak), (COUNT, count)].map(|(name, value)| (name.into(), value)));
            (scale, only_if) = (Some(old), Some(is_finite));
        }
        let needs_factor = scale.is_some() || self.max_norm.is_some();
        let factor = needs_factor.then(|| Tensor::gradient_factor(gradients, self.max_norm, scale.as_ref()));
        Ok(Step { number: Some(number), gradient_factor: factor.transpose()?, only_if })
    }
}
