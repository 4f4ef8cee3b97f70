//! Einstein summation, convolution and pooling in any layout, and the other ops of MLIR's tensors.

use super::*;
use crate::{
    Accumulator, Conv,
    DType::{F32, I8, U8},
    Pooling, Tensor, Window, ZeroPoints,
    cases::{
        Fill::{Unit, Whole, Wild},
        Tolerance::{Equal, Exact, Relative, Summed},
        op_case::Input::{self, Fixed, Mask, Value},
    },
};

const SMALL_INTEGER: Takes = |dtype| INTEGER(dtype) && dtype.bits() <= 16;
const SINGLE: Takes = |dtype| dtype == F32;

const ONE: &[Input] = &[Value(&[3, 11], Wild)];
const BYTES: crate::cases::Fill = Whole(-128, 256);

fn onto(initial: &Tensor) -> Accumulator {
    Accumulator { dtype: None, initial: Some(initial.clone()) }
}

fn steps() -> Conv {
    Conv { stride: vec![2, 1], padding: vec![1], dilation: vec![1, 2], ..Conv::default() }
}

table! {
    "structured";
    einsum: ARITHMETIC, Summed, &[Value(&[2, 9, 5], Unit), Value(&[10, 2, 5], Unit)], |x| Tensor::einsum("bik,jbk->bji", &[&x[0], &x[1]]);
    einsum_chain: SINGLE, Summed, &[Value(&[2, 1, 4, 4], Unit), Value(&[3, 4, 5], Unit), Value(&[5, 6, 2], Unit)],
        |x| Tensor::einsum("...ii,...ij,jkl->k...", &[&x[0], &x[1], &x[2]]);
    contract: ARITHMETIC, Summed, &[Fixed(&[2, 9, 5], U8, Whole(0, 2)), Value(&[2, 5, 3], Unit), Value(&[3], Unit)],
        |x| Tensor::contract("bik,bkj->ij", &[&x[0], &x[1]], onto(&x[2]));
    convolve: NUMBER, Summed, &[Value(&[2, 5, 6, 3], Unit), Value(&[3, 2, 3, 4], Unit), Value(&[4], Unit)],
        |x| x[0].convolve("nhwc,hwcf->nhwf", &x[1], steps(), onto(&x[2]));
    convolve_grouped: SINGLE, Summed, &[Value(&[2, 5, 6, 2, 4], Unit), Fixed(&[6, 2, 3, 2, 2], I8, Unit)], |x| {
        let single = Accumulator { dtype: Some(F32), initial: None };
        x[0].convolve("nhwgc,fghwc->gnhwf", &x[1], Conv { groups: 2, ..steps() }, single)
    };
    convolve_depthwise: NUMBER, Summed, &[Value(&[2, 5, 6, 3], Unit), Value(&[3, 2, 3, 2], Unit)],
        |x| x[0].convolve("nhwc,hwcm->nhwcm", &x[1], steps(), Accumulator::default());
    convolve_integer: SMALL_INTEGER, Exact,
        &[Value(&[2, 5, 6, 2, 3], BYTES), Fixed(&[3, 2, 3, 4, 2], I8, BYTES), Value(&[], BYTES), Fixed(&[8], I8, BYTES)], |x| {
        let zero_points = ZeroPoints { lhs: Some(x[2].clone()), rhs: Some(x[3].clone()) };
        x[0].convolve_integer("nhwgc,hwcfg->nhwgf", &x[1], zero_points, steps())
    };
    pool: NUMBER, Equal, &[Value(&[2, 5, 6, 3], Unit), Value(&[3], Unit)], |x| {
        let window = Window { stride: vec![2, 1], padding: vec![1], dilation: vec![1, 2] };
        x[0].pool("nhwc", Pooling::Max, &[3, 2], window, onto(&x[1]))
    };
    pool_sum: SINGLE, Summed, &[Fixed(&[6, 2, 4], I8, BYTES), Value(&[], Unit)],
        |x| x[0].pool("hcw", Pooling::Sum, &[3, 2], Window::default(), onto(&x[1]));

    bitwise_count: INTEGER, Exact, ONE, |x| x[0].bitwise_count();
    count_leading_zeros: INTEGER, Exact, ONE, |x| x[0].count_leading_zeros();
    count_trailing_zeros: INTEGER, Exact, ONE, |x| x[0].count_trailing_zeros();
    ceil_divide: NUMBER, Relative, &[Value(&[5, 11], Wild), Value(&[11], Wild)], |x| x[0].ceil_divide(&x[1]);
    round_half_away: NUMBER, Exact, ONE, |x| x[0].round_half_away();
    fma: FLOAT, Equal, &[Value(&[5, 11], Wild), Value(&[11], Wild), Value(&[5, 1], Wild)], |x| x[0].fma(&x[1], &x[2]);
    pack_tiles: ANY, Exact, &[Value(&[5, 2, 7], Wild), Value(&[], Wild)], |x| x[0].pack_tiles(&[-1, 0], &[3, 2], &x[1]);
    unpack_tiles: ANY, Exact, &[Value(&[3, 2, 3, 3, 2], Wild)], |x| x[0].unpack_tiles(&[-1, 0], &[7, 5]);
    compact: ANY, Exact, &[Value(&[3, 7], Wild), Mask(&[7]), Value(&[21], Wild)], |x| x[0].compact(&x[1], &x[2]);
    uniform_lcg: FLOAT, Relative, ONE, |x| x[0].device().uniform_lcg(&[2, 3, 5], 7, 0.5, 3.0, x[0].dtype());
}
