//! One step of each optimiser for one parameter. `Optimizer` runs them over a named collection.
//!
//! Each op takes the state that its last call gave, or none at first, and gives the new parameter and
//! then the new state. The state has the parameter's compute type, so it is float32 for narrow floats.

use super::args::{BOOL, FLOAT, NUMBER, Operand, keep};
use crate::{Error, Result, Tensor, error::ensure};

/// What changes from one step of an optimiser to the next. Each is a tensor of one element.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// The number of this step, counted from 1. It may be left out of the first.
    pub number: Option<Tensor>,
    /// Multiplies the gradient first; see `gradient_factor`.
    pub gradient_factor: Option<Tensor>,
    /// If this bool is false, nothing changes.
    pub only_if: Option<Tensor>,
}

/// The options of stochastic gradient descent, as PyTorch has them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sgd {
    /// The share of the velocity that carries over.
    pub momentum: f64,
    /// The share of the gradient that is kept out of the velocity.
    pub dampening: f64,
    /// Steps as Nesterov's method does, from where the velocity leads.
    pub nesterov: bool,
    /// This times the parameter is added to the gradient.
    pub weight_decay: f64,
}

/// The options of Adam and AdamW, as PyTorch has them.
#[derive(Clone, Copy, Debug)]
pub struct Adam {
    /// The decay of the means of the gradient and of its square; 0.9 and 0.999 by default.
    pub betas: [f64; 2],
    /// Is added to the divisor; 1e-8 by default.
    pub eps: f64,
    /// By default 0 for Adam, and 0.01 for AdamW.
    pub weight_decay: Option<f64>,
    /// Divides by the greatest mean square so far.
    pub amsgrad: bool,
    /// Makes up for the means starting at zero; true by default.
    pub bias_correction: bool,
}

impl Default for Adam {
    fn default() -> Self {
        Self { betas: [0.9, 0.999], eps: 1e-8, weight_decay: None, amsgrad: false, bias_correction: true }
    }
}

/// The options of CAME (Luo and others, 2023), which keeps a matrix's second moments by row and by column.
#[derive(Clone, Copy, Debug)]
pub struct Came {
    /// The decay of the means of the update, the squared gradient and the instability; 0.9, 0.999 and 0.9999 by default.
    pub betas: [f64; 3],
    /// What is added to the squared gradient and to the instability; 1e-30 and 1e-16 by default.
    pub eps: [f64; 2],
    /// The greatest root mean square of an update; 1 by default.
    pub clip_threshold: f64,
    /// This times the learning rate is the share of the parameter that each step takes off.
    pub weight_decay: f64,
}

impl Default for Came {
    fn default() -> Self {
        Self { betas: [0.9, 0.999, 0.9999], eps: [1e-30, 1e-16], clip_threshold: 1.0, weight_decay: 0.0 }
    }
}

/// A step in progress, in the compute type.
struct Update<'a> {
    op: &'static str,
    original: &'a Tensor,
    parameter: Tensor,
    gradient: &'a Tensor,
    rate: Tensor,
    step: &'a Step,
    old: &'a [&'a Tensor],
    new: Vec<Tensor>,
}

impl Update<'_> {
    /// Makes a tensor of one element a number of the compute type.
    fn number(&self, what: &str, tensor: &Tensor) -> Result<Tensor> {
        tensor.ensure_dtype(self.op, NUMBER)?;
        single(self.op, what, tensor)?.to_dtype(self.parameter.dtype())
    }

    /// The gradient, plus `decay` times the parameter. Each kernel gets its own, so that it is never stored.
    fn gradient(&self, decay: f64) -> Result<Tensor> {
        let mut gradient =
            self.original.shaped_companion(self.op, "the gradient", self.gradient, self.parameter.shape())?;
        if let Some(factor) = &self.step.gradient_factor {
            gradient = gradient.mul(self.number("the gradient's factor", factor)?)?;
        }
        if decay == 0.0 { Ok(gradient) } else { gradient.add(self.parameter.mul(decay)?) }
    }

    fn count(&self) -> Result<Tensor> {
        let Some(number) = &self.step.number else {
            ensure!(self.old.is_empty(), Argument, self.op, "a step after the first needs its number");
            return self.parameter.alike(self.op, 1);
        };
        self.number("the step's number", number)
    }

    fn unless_skipped(&self, old: &Tensor, new: Tensor) -> Result<Tensor> {
        let Some(condition) = &self.step.only_if else { return Ok(new) };
        condition.ensure_dtype(self.op, BOOL)?;
        single(self.op, "only_if", condition)?.where_cond(new, old)
    }

    /// Replaces the next tensor of the state, which has the shape of `input`, with `next(input, old)`.
    fn advance(&mut self, input: &Tensor, next: &dyn Fn(&Tensor, &Tensor) -> Result<Tensor>) -> Result<Tensor> {
        let old = match self.old.get(self.new.len()) {
            Some(old) => self.parameter.shaped_companion(self.op, "the state", old, input.shape())?,
            None => input.zeros_like()?,
        };
        let new = self.unless_skipped(&old, next(input, &old)?)?;
        self.new.push(new.clone());
        Ok(new)
    }

    /// Moves the next tensor of the state, a running mean, toward `input`.
    fn average(&mut self, input: &Tensor, beta: f64) -> Result<Tensor> {
        ensure!((0.0..1.0).contains(&beta), Argument, self.op, "each beta must be at least 0 and below 1, not {beta}");
        self.advance(input, &|input, old| input.mul(1.0 - beta)?.add(old.mul(beta)?))
    }

    /// `rsqrt` of the running mean of `input`, which is kept by row and by column if it is a matrix.
    fn inverse_root(&mut self, input: &dyn Fn(&Self) -> Result<Tensor>, beta: f64) -> Result<Tensor> {
        if self.parameter.rank() < 2 {
            return self.average(&input(self)?, beta)?.rsqrt();
        }
        let rows = self.average(&input(self)?.mean(-1)?, beta)?;
        let columns = self.average(&input(self)?.mean(-2)?, beta)?;
        rows.div(rows.mean(keep(-1))?)?.rsqrt()?.unsqueeze(-1)?.mul(columns.rsqrt()?.unsqueeze(-2)?)
    }

    /// The parameter, shrunk by `decay` and moved against `direction`, both times the learning rate.
    fn descend(&self, direction: &Tensor, decay: f64) -> Result<Tensor> {
        let shrunk =
            if decay == 0.0 { self.parameter.clone() } else { self.parameter.mul(self.rate.mul(decay)?.rsub(1)?)? };
        shrunk.sub(direction.mul(&self.rate)?)
    }
}

fn single(op: &'static str, what: &str, tensor: &Tensor) -> Result<Tensor> {
    ensure!(tensor.len() == 1, Shape, op, "{what} must be one element, not a tensor of {:?}", tensor.shape());
    tensor.reshaped(&[])
}

fn ensure_not_negative(op: &'static str, name: &str, values: &[f64]) -> Result<()> {
    for value in values {
        ensure!(*value >= 0.0 && value.is_finite(), Argument, op, "{name} must be finite and at least 0, not {value}");
    }
    Ok(())
}

impl Tensor {
    /// A step of stochastic gradient descent: the new parameter, and with momentum its velocity.
    pub fn sgd_step(
        &self,
        gradient: &Tensor,
        state: &[&Tensor],
        learning_rate: impl Into<Operand>,
        options: Sgd,
        step: Step,
    ) -> Result<Vec<Tensor>> {
        const OP: &str = "sgd_step";
        let Sgd { momentum, dampening, nesterov, weight_decay } = options;
        ensure_not_negative(OP, "each option", &[momentum, dampening, weight_decay])?;
        ensure!(
            !nesterov || momentum > 0.0 && dampening == 0.0,
            Argument,
            OP,
            "nesterov needs momentum and no dampening"
        );
        self.optimize(OP, gradient, state, learning_rate.into(), &step, &|update| {
            let mut direction = update.gradient(weight_decay)?;
            if momentum > 0.0 {
                if dampening > 0.0 {
                    direction = update.count()?.gt(1)?.where_cond(direction.mul(1.0 - dampening)?, &direction)?;
                }
                direction = update.advance(&direction, &|input, old| input.add(old.mul(momentum)?))?;
            }
            if nesterov {
                direction = update.gradient(weight_decay)?.add(direction.mul(momentum)?)?;
            }
            update.descend(&direction, 0.0)
        })
    }

    /// A step of Adam: the new parameter, and the running means of the gradient and of its square.
    pub fn adam_step(
        &self,
        gradient: &Tensor,
        state: &[&Tensor],
        learning_rate: impl Into<Operand>,
        options: Adam,
        step: Step,
    ) -> Result<Vec<Tensor>> {
        let decay = [options.weight_decay.unwrap_or(0.0), 0.0];
        self.optimize("adam_step", gradient, state, learning_rate.into(), &step, &|update| options.apply(update, decay))
    }

    /// `adam_step`, with weight decay that shrinks the parameter and stays out of the means.
    pub fn adamw_step(
        &self,
        gradient: &Tensor,
        state: &[&Tensor],
        learning_rate: impl Into<Operand>,
        options: Adam,
        step: Step,
    ) -> Result<Vec<Tensor>> {
        let decay = [0.0, options.weight_decay.unwrap_or(0.01)];
        self.optimize("adamw_step", gradient, state, learning_rate.into(), &step, &|update| {
            options.apply(update, decay)
        })
    }

    /// A step of CAME: the new parameter, and the running means of the squared gradient, the update and,
    /// for a matrix, the instability.
    pub fn came_step(
        &self,
        gradient: &Tensor,
        state: &[&Tensor],
        learning_rate: impl Into<Operand>,
        options: Came,
        step: Step,
    ) -> Result<Vec<Tensor>> {
        const OP: &str = "came_step";
        let Came { betas, eps, clip_threshold, weight_decay } = options;
        ensure_not_negative(OP, "each option", &[eps[0], eps[1], weight_decay])?;
        ensure!(clip_threshold > 0.0, Argument, OP, "the clip threshold must be above 0, not {clip_threshold}");
        self.optimize(OP, gradient, state, learning_rate.into(), &step, &|update| {
            let squares = |update: &Update<'_>| update.gradient(0.0)?.square()?.add(eps[0]);
            let raw = update.inverse_root(&squares, betas[1])?.mul(update.gradient(0.0)?)?;
            let clipped = raw.div(raw.square()?.mean(..)?.sqrt()?.div(clip_threshold)?.maximum(1)?)?;
            let mean = update.average(&clipped, betas[0])?;
            if self.rank() < 2 {
                return update.descend(&mean, weight_decay);
            }
            let confidence = update.inverse_root(&|_| clipped.sub(&mean)?.square()?.add(eps[1]), betas[2])?;
            update.descend(&confidence.mul(&mean)?, weight_decay)
        })
    }

    /// Runs an optimiser's `rule`, which advances the state and gives the new parameter.
    fn optimize(
        &self,
        op: &'static str,
        gradient: &Tensor,
        old: &[&Tensor],
        learning_rate: Operand,
        step: &Step,
        rule: &dyn Fn(&mut Update<'_>) -> Result<Tensor>,
    ) -> Result<Vec<Tensor>> {
        self.ensure_dtype(op, FLOAT)?;
        let steps = || {
            let parameter = self.widen()?;
            let rate = match learning_rate {
                Operand::Scalar(rate) => {
                    ensure_not_negative(op, "the learning rate", &[rate.to_f64()])?;
                    parameter.alike(op, rate)?
                }
                Operand::Tensor(rate) => single(op, "the learning rate", &rate)?.to_dtype(parameter.dtype())?,
            };
            let mut update = Update { op, original: self, parameter, gradient, rate, step, old, new: Vec::new() };
            let stepped = rule(&mut update)?;
            let (given, needed) = (old.len(), update.new.len());
            ensure!(given == 0 || given == needed, Argument, op, "the state has {given} tensors, but needs {needed}");
            let stepped = update.unless_skipped(&update.parameter, stepped)?.to_dtype(self.dtype())?;
            update.new.insert(0, stepped);
            Ok(update.new)
        };
        steps().map_err(|error: Error| error.within(op))
    }
}

impl Adam {
    /// The first decay is added to the gradient, and the second shrinks the parameter.
    fn apply(self, update: &mut Update<'_>, [coupled, decoupled]: [f64; 2]) -> Result<Tensor> {
        ensure_not_negative(update.op, "each option", &[self.eps, coupled, decoupled])?;
        let mut mean = update.average(&update.gradient(coupled)?, self.betas[0])?;
        let mut square = update.average(&update.gradient(coupled)?.square()?, self.betas[1])?;
        if self.amsgrad {
            square = update.advance(&square, &|input, old| input.maximum(old))?;
        }
        if self.bias_correction {
            // 1 / (1 - beta^step), without cancelling where beta is near 1.
            let correction = |beta: f64| update.count()?.mul(libm::log(beta))?.expm1()?.rdiv(-1);
            (mean, square) = (mean.mul(correction(self.betas[0])?)?, square.mul(correction(self.betas[1])?)?);
        }
        update.descend(&mean.div(square.sqrt()?.add(self.eps)?)?, decoupled)
    }
}
