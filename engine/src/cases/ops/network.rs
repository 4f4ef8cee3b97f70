//! The ops of neural networks: activations, norms over channels, pooling, resizing and losses.

use super::*;
use crate::{
    Attention, ClassLoss, Conv, Filter, GridSample, Interpolation, Loss, Norm, Outside, Pool, Reduction, Resize,
    Tensor,
    cases::{
        Fill::{Positive, Unit, Whole, Wild},
        Tolerance::{Absolute, Equal, Exact, Relative, Summed},
        op_case::Input::{self, Index, Value},
    },
};

const ONE: &[Input] = &[Value(&[3, 11], Wild)];
const PAIR: &[Input] = &[Value(&[3, 7], Unit), Value(&[3, 7], Unit), Value(&[7], Positive)];
const IMAGE: Input = Value(&[2, 2, 5, 6], Unit);
/// An input, a weight, a bias, a mean and a variance.
const CHANNELS: &[Input] =
    &[Value(&[3, 4, 5], Unit), Value(&[4], Unit), Value(&[4], Unit), Value(&[4], Unit), Value(&[4], Positive)];
const LABELLED: &[Input] = &[Value(&[4, 5, 3], Unit), Index(&[4, 3], 0, 5), Value(&[5], Positive)];

fn norm(x: &[Tensor]) -> Norm {
    Norm { weight: Some(x[1].clone()), bias: Some(x[2].clone()), eps: 0.01 }
}

fn pool() -> Pool {
    Pool { stride: vec![2], padding: vec![1, 0], ceil_mode: true, ..Pool::default() }
}

fn patches() -> Conv {
    Conv { stride: vec![2, 1], padding: vec![1, 0], dilation: vec![1, 2], ..Conv::default() }
}

fn resize(mode: Interpolation) -> Resize {
    Resize { mode, ..Resize::default() }
}

fn classes(x: &[Tensor], label_smoothing: f64) -> ClassLoss {
    ClassLoss { weight: Some(x[2].clone()), ignore_index: 2, label_smoothing, ..ClassLoss::default() }
}

fn weighted(x: &[Tensor], reduction: Reduction) -> Loss {
    Loss { weight: Some(x[2].clone()), reduction }
}

table! {
    "network";
    relu6: FLOAT, Equal, ONE, |x| x[0].relu6();
    hardsigmoid: FLOAT, Absolute, ONE, |x| x[0].hardsigmoid();
    logit: FLOAT, Relative, &[Value(&[3, 21], Unit)], |x| x[0].logit(Some(0.1875));
    hardswish: FLOAT, Absolute, ONE, |x| x[0].hardswish();
    hardshrink: FLOAT, Equal, ONE, |x| x[0].hardshrink(0.5);
    celu: FLOAT, Relative, ONE, |x| x[0].celu(1.5);
    quick_gelu: FLOAT, Absolute, ONE, |x| x[0].quick_gelu();
    softplus_with: FLOAT, Relative, ONE, |x| x[0].softplus_with(2.0, 3.0);

    batch_norm: FLOAT, Summed, CHANNELS, |x| x[0].batch_norm(&x[3], &x[4], norm(x));
    batch_norm_training: FLOAT, Summed, CHANNELS, |x| Ok(x[0].batch_norm_training(&x[3], &x[4], 0.1, norm(x))?.0);
    group_norm: FLOAT, Summed, CHANNELS, |x| x[0].group_norm(2, norm(x));

    multi_head_attention: FLOAT, Summed, &[Value(&[2, 3, 16], Unit), Value(&[2, 5, 8], Unit), Value(&[2, 5, 8], Unit)], |x| {
        x[0].multi_head_attention(&x[1], &x[2], 4, Attention::default())
    };

    max_pool: NUMBER, Equal, &[IMAGE], |x| x[0].max_pool(&[3, 3], pool());
    max_pool_with_indices: NUMBER, Exact, &[Value(&[2, 2, 5, 6], Whole(0, 2))], |x| Ok(x[0].max_pool_with_indices(&[3, 3], pool())?.1);
    avg_pool: FLOAT, Summed, &[IMAGE], |x| x[0].avg_pool(&[3, 3], Pool { count_include_pad: false, ..pool() });
    adaptive_avg_pool: FLOAT, Summed, &[IMAGE], |x| x[0].adaptive_avg_pool(&[2, 4]);
    im2col: ANY, Exact, &[IMAGE], |x| x[0].im2col(&[3, 2], patches());
    col2im: NUMBER, Summed, &[Value(&[2, 12, 12], Unit)], |x| x[0].col2im(&[5, 6], &[3, 2], patches());

    interpolate: ANY, Exact, &[IMAGE], |x| x[0].interpolate(&[8, 4], Resize::default());
    interpolate_linear: FLOAT, Summed, &[IMAGE], |x| x[0].interpolate(&[8, 4], resize(Interpolation::Linear));
    interpolate_cubic: FLOAT, Summed, &[IMAGE], |x| x[0].interpolate(&[8, 4], resize(Interpolation::Cubic));
    grid_sample: FLOAT, Summed, &[IMAGE, Value(&[2, 3, 4, 2], Unit)], |x| x[0].grid_sample(&x[1], GridSample::default());
    grid_sample_cubic: FLOAT, Summed, &[IMAGE, Value(&[2, 3, 4, 2], Unit)], |x| {
        x[0].grid_sample(&x[1], GridSample { mode: Filter::Cubic, padding: Outside::Reflection, align_corners: true })
    };

    cross_entropy: FLOAT, Summed, LABELLED, |x| x[0].cross_entropy(&x[1], classes(x, 0.1));
    nll_loss: FLOAT, Summed, LABELLED, |x| x[0].nll_loss(&x[1], ClassLoss { reduction: Reduction::None, ..classes(x, 0.0) });
    binary_cross_entropy: FLOAT, Summed, PAIR, |x| x[0].mul(x[0].sign()?)?.binary_cross_entropy(&x[1].abs()?, Loss::default());
    binary_cross_entropy_with_logits: FLOAT, Summed, PAIR, |x| {
        x[0].binary_cross_entropy_with_logits(&x[1].abs()?, Some(&x[2]), weighted(x, Reduction::None))
    };
    mse_loss: FLOAT, Summed, PAIR, |x| x[0].mse_loss(&x[1], Loss::default());
    l1_loss: FLOAT, Summed, PAIR, |x| x[0].l1_loss(&x[1], weighted(x, Reduction::Sum));
    huber_loss: FLOAT, Summed, PAIR, |x| x[0].huber_loss(&x[1], 0.5, Loss::default());
}
