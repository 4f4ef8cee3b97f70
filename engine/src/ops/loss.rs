//! Loss functions, with PyTorch's conventions. Narrow floats are worked in float32 and rounded once.

use super::random::ensure_share;
use crate::{DType, Result, Tensor, error::ensure};

/// How the losses of all elements become the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reduction {
    /// Their mean.
    #[default]
    Mean,
    /// Their sum.
    Sum,
    /// They stay apart.
    None,
}

impl Reduction {
    fn apply(self, losses: Tensor) -> Result<Tensor> {
        match self {
            Self::Mean => losses.mean(..),
            Self::Sum => losses.sum(..),
            Self::None => Ok(losses),
        }
    }
}

/// The options of the losses that compare two tensors element by element.
#[derive(Clone, Debug, Default)]
pub struct Loss {
    /// Multiplies each element's loss, and broadcasts.
    pub weight: Option<Tensor>,
    /// How the losses are combined.
    pub reduction: Reduction,
}

/// The options of the losses over classes.
#[derive(Clone, Debug)]
pub struct ClassLoss {
    /// A weight for each class. A mean over labels divides by the sum of theirs.
    pub weight: Option<Tensor>,
    /// The label of entries that do not count, such as padding; -100 by default.
    pub ignore_index: isize,
    /// The share of each target that is spread evenly over all classes.
    pub label_smoothing: f64,
    /// How the losses are combined.
    pub reduction: Reduction,
}

impl Default for ClassLoss {
    fn default() -> Self {
        Self { weight: None, ignore_index: -100, label_smoothing: 0.0, reduction: Reduction::Mean }
    }
}

impl Tensor {
    /// `nll_loss` of the `log_softmax` of these logits, which are `[classes]` or `[batch, classes, ...]`.
    pub fn cross_entropy(&self, target: &Tensor, options: ClassLoss) -> Result<Tensor> {
        self.class_loss("cross_entropy", target, &options, true)
    }

    /// The negative log-probability of each target, from log-probabilities of `[classes]` or `[batch, classes, ...]`.
    /// `target` holds integer labels, without the axis of the classes; or probabilities, with it.
    pub fn nll_loss(&self, target: &Tensor, options: ClassLoss) -> Result<Tensor> {
        self.class_loss("nll_loss", target, &options, false)
    }

    fn class_loss(&self, op: &'static str, target: &Tensor, options: &ClassLoss, are_logits: bool) -> Result<Tensor> {
        let (own, smoothing) = (self.shape(), options.label_smoothing);
        let along = self.axis(op, isize::from(own.len() > 1))?;
        let classes = own[along];
        ensure!(classes > 0, Shape, op, "the shape {own:?} has no classes");
        ensure_share(op, "label smoothing", smoothing)?;
        let classes_last: Vec<isize> =
            (0..own.len()).filter(|&axis| axis != along).chain([along]).map(|axis| axis as isize).collect();
        self.float_op(op, |x| {
            let rows = x.permute(&classes_last)?;
            let weight =
                options.weight.as_ref().map(|weight| self.shaped_companion(op, "the weight", weight, &[classes]));
            let weight = weight.transpose()?;
            let costs = if are_logits { rows.log_softmax(-1)? } else { rows }.neg()?;
            let costs = weight.as_ref().map_or(Ok(costs.clone()), |weight| costs.mul(weight))?;
            let smoothed = |shares: Tensor| shares.mul(1.0 - smoothing)?.add(smoothing / classes as f64);
            if !target.dtype().is_integer() {
                let shares = self.shaped_companion(op, "a target of probabilities", target, own)?;
                return options.reduction.apply(costs.mul(smoothed(shares.permute(&classes_last)?)?)?.sum(-1)?);
            }

            let (given, needed) = (target.shape(), &costs.shape()[..own.len() - 1]);
            ensure!(
                given == needed,
                Shape,
                op,
                "the labels {given:?} must be {needed:?}, since the classes of {own:?} are on axis {along}"
            );
            let labels = target.widen()?.saturate(DType::I32)?;
            let counts = labels.ne(options.ignore_index)?;
            let labels = self.checked(op, &counts.where_cond(labels, 0)?, 0, classes - 1)?;
            // Comparing, where a gather would do, spares the gradient a scatter.
            let is_label = labels.unsqueeze(-1)?.eq(x.device().iota(classes)?)?;
            let terms = match smoothing {
                0.0 => is_label.where_cond(costs, 0),
                _ => costs.mul(smoothed(is_label.to_dtype(x.dtype())?)?),
            };
            let losses = counts.where_cond(terms?.sum(-1)?, 0)?;
            if options.reduction != Reduction::Mean {
                return options.reduction.apply(losses);
            }
            let shares = weight.map_or_else(|| x.alike(op, 1), |weight| weight.take(&[(0, labels)]))?;
            losses.sum(..)?.div(counts.where_cond(shares, 0)?.sum(..)?)
        })
    }

    /// `-(target * ln(x) + (1 - target) * ln(1 - x))` of probabilities. Each logarithm is at least -100.
    pub fn binary_cross_entropy(&self, target: &Tensor, options: Loss) -> Result<Tensor> {
        self.paired_loss("binary_cross_entropy", target, &options, &|x, target| {
            let of_one = |x: &Tensor| x.ln()?.maximum(-100);
            let of_zero = |x: &Tensor| x.neg()?.log1p()?.maximum(-100);
            // The formula's own gradient would be NaN at 0 and at 1.
            target.sub(1)?.mul(of_zero(x)?)?.sub(target.mul(of_one(x)?)?)?.with_gradient(&[x, target], move |b| {
                let x = &b.inputs[0];
                b.grad.mul(match b.wanted {
                    0 => x.sub(&b.inputs[1])?.div(x.mul(x.rsub(1)?)?.maximum(1e-12)?)?,
                    _ => of_zero(x)?.sub(of_one(x)?)?,
                })
            })
        })
    }

    /// `binary_cross_entropy` of the `sigmoid` of these logits, without overflow. `pos_weight`
    /// broadcasts, and multiplies the loss of positive targets.
    pub fn binary_cross_entropy_with_logits(
        &self,
        target: &Tensor,
        pos_weight: Option<&Tensor>,
        options: Loss,
    ) -> Result<Tensor> {
        const OP: &str = "binary_cross_entropy_with_logits";
        self.paired_loss(OP, target, &options, &|x, target| {
            let positive = self.weighted(OP, "pos_weight", target.mul(x.neg()?.softplus()?)?, pos_weight)?;
            positive.add(target.rsub(1)?.mul(x.softplus()?)?)
        })
    }

    /// `(x - target)^2`.
    pub fn mse_loss(&self, target: &Tensor, options: Loss) -> Result<Tensor> {
        self.paired_loss("mse_loss", target, &options, &|x, target| x.sub(target)?.square())
    }

    /// `|x - target|`.
    pub fn l1_loss(&self, target: &Tensor, options: Loss) -> Result<Tensor> {
        self.paired_loss("l1_loss", target, &options, &|x, target| x.sub(target)?.abs())
    }

    /// Half the squared difference while that is within `delta`, and linear beyond.
    pub fn huber_loss(&self, target: &Tensor, delta: f64, options: Loss) -> Result<Tensor> {
        ensure!(delta > 0.0, Argument, "huber_loss", "delta must be above 0, not {delta}");
        self.paired_loss("huber_loss", target, &options, &|x, target| {
            let difference = x.sub(target)?;
            let size = difference.abs()?;
            size.lt(delta)?.where_cond(difference.square()?.mul(0.5)?, size.sub(delta / 2.0)?.mul(delta)?)
        })
    }

    /// A loss of each element. The target does not broadcast, which would hide a common mistake.
    fn paired_loss(
        &self,
        op: &'static str,
        target: &Tensor,
        options: &Loss,
        loss: &dyn Fn(&Tensor, &Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        self.float_op(op, |x| {
            let losses = loss(x, &self.shaped_companion(op, "the target", target, self.shape())?)?;
            options.reduction.apply(self.weighted(op, "the weight", losses, options.weight.as_ref())?)
        })
    }

    fn weighted(&self, op: &'static str, what: &str, losses: Tensor, weight: Option<&Tensor>) -> Result<Tensor> {
        match weight {
            Some(weight) => losses.mul(self.companion(op, what, &weight.into())?),
            None => Ok(losses),
        }
    }
}
