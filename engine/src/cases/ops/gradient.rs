//! The ops that steer gradients, and uses of other ops that reach the corners of their gradient rules.

use super::*;
use crate::{
    Conv, Span, Tensor, Window,
    cases::{
        Fill::{Unit, Whole, Wild},
        Tolerance::{Equal, Exact, Relative, Summed},
        op_case::Input::{self, Index, Value},
    },
};

/// The rows below are for their gradients, which two dtypes are enough to check.
const WIDE: Takes = |dtype| matches!(dtype, DType::F32 | DType::F64);
const MATRIX: &[Input] = &[Value(&[4, 6], Unit)];
const IMAGE: Input = Value(&[2, 3, 6, 5], Unit);

/// A stride that leaves a row over, with more padding than the kernel reaches.
fn uneven() -> Conv {
    Conv { stride: vec![3, 2], padding: vec![0, 0, 3, 1], ..Conv::default() }
}

table! {
    "gradient";
    stop_gradient: ANY, Exact, &[Value(&[3, 5], Wild)], |x| x[0].stop_gradient();

    clamp_between: WIDE, Equal, &[Value(&[4, 9], Unit), Value(&[9], Unit), Value(&[4, 1], Unit)], |x| x[0].clamp(&x[1], &x[2]);
    prod_with_zeros: WIDE, Relative, &[Value(&[9, 5], Whole(-1, 3))], |x| x[0].prod(1);
    max_of_all: WIDE, Equal, MATRIX, |x| x[0].max(..);
    norms_of_zeros: WIDE, Summed, &[Value(&[12, 2], Unit)], |x| {
        let norms = [0.5, 1.0, 2.0, 3.0, f64::INFINITY].map(|order| x[0].vector_norm(order, 1));
        norms.into_iter().try_fold(x[0].std(1, 1)?, |total, norm| total.add(norm?))
    };
    overlapping_slices: WIDE, Summed, MATRIX, |x| x[0].slice(1, 1..)?.mul(x[0].slice(1, ..-1)?)?.add(x[0].select(1, 2)?.unsqueeze(1)?);
    interleaved_slices: WIDE, Summed, MATRIX, |x| {
        x[0].slice(1, Span::from(..).step(2))?.mul(x[0].slice(1, Span::from(..).step(-2))?)
    };
    gather_one: WIDE, Exact, &[MATRIX[0], Index(&[1, 6], -4, 4)], |x| x[0].gather(0, &x[1]);
    overlapping_windows: WIDE, Summed, &[IMAGE], |x| x[0].reduce_window_sum(&[3, 2], Window { stride: vec![2, 1], ..Window::default() });
    conv_uneven: WIDE, Summed, &[IMAGE, Value(&[4, 3, 2, 2], Unit)], |x| x[0].conv2d(&x[1], uneven());
    conv_channels_last: WIDE, Summed, &[IMAGE, Value(&[2, 5, 2, 3], Unit)], |x| x[0].permute(&[0, 3, 1, 2])?.conv2d(&x[1], Conv::default());
    conv_depthwise: WIDE, Summed, &[IMAGE, Value(&[3, 1, 3, 3], Unit)],
        |x| x[0].conv2d(&x[1], Conv { padding: vec![1], groups: 3, ..Conv::default() });
    conv_transpose_padded: WIDE, Summed, &[Value(&[1, 2, 4], Unit), Value(&[2, 3, 2], Unit)],
        |x| x[0].conv_transpose1d(&x[1], Conv { dilation: vec![3], output_padding: vec![2], ..Conv::default() });
    matmul_tiles: WIDE, Summed, &[Value(&[17, 18], Unit), Value(&[19, 18], Unit)], |x| x[0].matmul(&x[1].t()?);
    matmul_of_itself: WIDE, Summed, MATRIX, |x| Tensor::matmul(&x[0].t()?, &x[0]);
}
