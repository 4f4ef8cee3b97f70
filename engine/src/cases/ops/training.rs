//! The optimisers, and what scales their gradients.

use super::*;
use crate::{
    Adam, Came, LossScaling, Result, Sgd, Step, Tensor,
    cases::{
        Fill::{Positive, Unit, Wild},
        Tolerance::{Exact, Summed},
        op_case::Input::{self, Index, Mask, Value},
    },
};

/// A parameter, and the gradients of two steps.
const STEPS: &[Input] = &[Value(&[5, 7], Unit); 3];

/// Takes a parameter, its gradient and its state.
type Rule = fn(&Tensor, &Tensor, &[&Tensor], Step) -> Result<Vec<Tensor>>;

fn two_steps(x: &[Tensor], rule: Rule) -> Result<Tensor> {
    // Widened, so that only the last step rounds.
    let dtype = if x[0].dtype().is_float() { x[0].dtype().compute() } else { x[0].dtype() };
    let first = rule(&x[0].to_dtype(dtype)?, &x[1].to_dtype(dtype)?, &[], Step::default())?;
    let second = Step { number: Some(x[0].device().full(&[], 2, DType::I32)?), ..Step::default() };
    rule(&first[0], &x[2].to_dtype(dtype)?, &first[1..].iter().collect::<Vec<_>>(), second)?[0].to_dtype(x[0].dtype())
}

table! {
    "training";
    sgd_step: FLOAT, Summed, STEPS, |x| two_steps(x, |x, gradient, state, step| {
        x.sgd_step(gradient, state, 0.1, Sgd { momentum: 0.9, nesterov: true, weight_decay: 0.1, ..Sgd::default() }, step)
    });
    adam_step: FLOAT, Summed, STEPS, |x| two_steps(x, |x, gradient, state, step| {
        x.adam_step(gradient, state, 0.1, Adam { weight_decay: Some(0.1), amsgrad: true, ..Adam::default() }, step)
    });
    adamw_step: FLOAT, Summed, STEPS, |x| two_steps(x, |x, gradient, state, step| {
        x.adamw_step(gradient, state, 0.1, Adam::default(), step)
    });
    came_step: FLOAT, Summed, STEPS, |x| two_steps(x, |x, gradient, state, step| {
        x.came_step(gradient, state, 0.01, Came { weight_decay: 0.1, ..Came::default() }, step)
    });

    all_finite: NUMERIC, Exact, &[Value(&[5, 7], Unit), Value(&[6], Wild)], |x| Tensor::all_finite(&[&x[0], &x[1]]);
    global_norm: FLOAT, Summed, STEPS, |x| Tensor::global_norm(&[&x[0], &x[1]])?.to_dtype(x[0].dtype());
    gradient_factor: FLOAT, Summed, &[Value(&[5, 7], Unit)], |x| {
        let scale = x[0].device().full(&[], 1.25, DType::F32)?;
        Tensor::gradient_factor(&[&x[0]], Some(2.0), Some(&scale))?.to_dtype(x[0].dtype())
    };
    next_loss_scale: |dtype| matches!(dtype, DType::F32 | DType::F64), Exact, &[Value(&[19], Positive), Index(&[19], 0, 3), Mask(&[19])], |x| {
        Ok(x[0].next_loss_scale(&x[1], &x[2], LossScaling { interval: 3, ..LossScaling::default() })?.0)
    };
}
