//! The ops of any array library: maps, views, indexing, reductions, products and convolutions.

use super::*;
use crate::{
    Attention, Closeness, Conv, Overflow, PadMode, Span, Tensor, Window,
    cases::{
        Fill::{Positive, Unit, Whole, Wild},
        Tolerance::{Absolute, Equal, Exact, Relative, Summed},
        op_case::Input::{self, Index, Mask, Value},
    },
    keep,
};

const ONE: &[Input] = &[Value(&[3, 11], Wild)];
const TWO: &[Input] = &[Value(&[5, 11], Wild), Value(&[11], Wild)];
const THREE: &[Input] = &[Value(&[3, 7], Unit), Value(&[3, 7], Unit), Value(&[7], Positive)];
const CUBE: &[Input] = &[Value(&[3, 5, 6], Unit)];
const POSITIVE_CUBE: &[Input] = &[Value(&[3, 5, 6], Positive)];
const WILD_CUBE: &[Input] = &[Value(&[4, 5, 3], Wild)];
const SCATTERED: &[Input] = &[Value(&[4, 5], Unit), Index(&[3, 7], -5, 5), Value(&[3, 7], Unit)];
const SLICES: &[Input] = &[Value(&[2, 5, 3], Unit), Index(&[2, 4], -5, 5), Value(&[2, 4, 3], Unit)];
const POINTS: &[Input] = &[Value(&[2, 3, 5], Unit), Index(&[7, 2], -2, 2), Value(&[7, 5], Unit)];
const QKV: [Input; 3] = [Value(&[2, 4, 3, 6], Unit), Value(&[2, 2, 7, 6], Unit), Value(&[2, 2, 7, 5], Unit)];
const ANGLES: &[Input] = &[Value(&[2, 3, 6], Unit), Value(&[3, 3], Unit), Value(&[3, 3], Unit)];

/// For one, two and three dimensions: an input, a weight, and the shape of their convolution.
const CONV: [[Input; 3]; 3] = [
    [Value(&[2, 4, 10], Unit), Value(&[6, 2, 3], Unit), Value(&[2, 6, 4], Unit)],
    [Value(&[2, 4, 6, 4], Unit), Value(&[6, 2, 3, 2], Unit), Value(&[2, 6, 2, 2], Unit)],
    [Value(&[1, 4, 4, 2, 4], Unit), Value(&[2, 2, 2, 1, 2], Unit), Value(&[1, 2, 2, 2, 2], Unit)],
];

fn conv() -> Conv {
    Conv { stride: vec![2], padding: vec![1], dilation: vec![2], groups: 2, output_padding: vec![] }
}

fn transposed() -> Conv {
    Conv { output_padding: vec![1], ..conv() }
}

fn window() -> Window {
    Window { stride: vec![1, 2], padding: vec![1, 0, 1, 1], dilation: vec![2, 1] }
}

table! {
    "basic";
    add: ARITHMETIC, Relative, TWO, |x| x[0].add(&x[1]);
    sub: ARITHMETIC, Relative, TWO, |x| x[0].sub(&x[1]);
    rsub: ARITHMETIC, Relative, ONE, |x| x[0].rsub(1);
    mul: ARITHMETIC, Relative, TWO, |x| x[0].mul(&x[1]);
    div: ARITHMETIC, Relative, TWO, |x| x[0].div(&x[1]);
    rdiv: ARITHMETIC, Relative, ONE, |x| x[0].rdiv(1);
    floor_divide: NUMBER, Relative, TWO, |x| x[0].floor_divide(&x[1]);
    remainder: NUMBER, Relative, TWO, |x| x[0].remainder(&x[1]);
    fmod: NUMBER, Exact, TWO, |x| x[0].fmod(&x[1]);
    gcd: INTEGER, Exact, TWO, |x| x[0].gcd(&x[1]);
    addcmul: ARITHMETIC, Absolute, THREE, |x| x[0].addcmul(&x[1], &x[2], 2.0);
    addcdiv: FLOAT, Absolute, THREE, |x| x[0].addcdiv(&x[1], &x[2], 0.5);
    pow: NUMBER, Relative, TWO, |x| x[0].pow(&x[1]);
    maximum: NUMBER, Exact, TWO, |x| x[0].maximum(&x[1]);
    minimum: NUMBER, Exact, TWO, |x| x[0].minimum(&x[1]);
    clamp: NUMBER, Equal, TWO, |x| x[0].clamp(&x[1], 1);
    neg: ARITHMETIC, Equal, ONE, |x| x[0].neg();
    abs: ARITHMETIC, Relative, ONE, |x| x[0].abs();
    sign: NUMBER, Exact, ONE, |x| x[0].sign();
    square: ARITHMETIC, Relative, ONE, |x| x[0].square();
    floor: NUMBER, Exact, ONE, |x| x[0].floor();
    ceil: NUMBER, Exact, ONE, |x| x[0].ceil();
    round: NUMBER, Exact, ONE, |x| x[0].round();
    trunc: NUMBER, Exact, ONE, |x| x[0].trunc();

    add_scalar: NUMBER, Relative, ONE, |x| x[0].add(1);
    sub_scalar: NUMBER, Relative, ONE, |x| x[0].sub(1);
    mul_scalar: |dtype| NUMBER(dtype) && dtype.bits() > 2, Relative, ONE, |x| x[0].mul(2);
    div_scalar: |dtype| NUMBER(dtype) && dtype.bits() > 2, Relative, ONE, |x| x[0].div(2);
    pow_scalar: |dtype| NUMBER(dtype) && dtype.bits() > 2, Relative, ONE, |x| x[0].pow(4);
    maximum_scalar: NUMBER, Exact, ONE, |x| x[0].maximum(1);
    minimum_scalar: NUMBER, Exact, ONE, |x| x[0].minimum(1);
    eq_scalar: NUMERIC, Exact, ONE, |x| x[0].eq(1);
    ne_scalar: NUMERIC, Exact, ONE, |x| x[0].ne(1);
    lt_scalar: ORDERED, Exact, ONE, |x| x[0].lt(1);
    le_scalar: ORDERED, Exact, ONE, |x| x[0].le(1);
    gt_scalar: ORDERED, Exact, ONE, |x| x[0].gt(1);
    ge_scalar: ORDERED, Exact, ONE, |x| x[0].ge(1);

    recip: INEXACT, Relative, ONE, |x| x[0].recip();
    sqrt: INEXACT, Relative, ONE, |x| x[0].sqrt();
    rsqrt: FLOAT, Relative, ONE, |x| x[0].rsqrt();
    exp: INEXACT, Relative, ONE, |x| x[0].exp();
    exp2: FLOAT, Relative, ONE, |x| x[0].exp2();
    exp10: FLOAT, Relative, ONE, |x| x[0].exp10();
    expm1: FLOAT, Relative, ONE, |x| x[0].expm1();
    ln: INEXACT, Relative, ONE, |x| x[0].ln();
    log2: FLOAT, Relative, ONE, |x| x[0].log2();
    log10: FLOAT, Relative, ONE, |x| x[0].log10();
    log1p: FLOAT, Relative, ONE, |x| x[0].log1p();
    erf: FLOAT, Relative, ONE, |x| x[0].erf();
    sin: FLOAT, Relative, ONE, |x| x[0].sin();
    cos: FLOAT, Relative, ONE, |x| x[0].cos();
    tan: FLOAT, Relative, ONE, |x| x[0].tan();
    asin: FLOAT, Relative, ONE, |x| x[0].asin();
    acos: FLOAT, Relative, ONE, |x| x[0].acos();
    atan: FLOAT, Relative, ONE, |x| x[0].atan();
    atan2: FLOAT, Relative, TWO, |x| x[0].atan2(&x[1]);
    sinh: FLOAT, Relative, ONE, |x| x[0].sinh();
    cosh: FLOAT, Relative, ONE, |x| x[0].cosh();
    tanh: FLOAT, Relative, ONE, |x| x[0].tanh();
    asinh: FLOAT, Relative, ONE, |x| x[0].asinh();
    acosh: FLOAT, Relative, ONE, |x| x[0].acosh();
    atanh: FLOAT, Relative, ONE, |x| x[0].atanh();

    relu: NUMBER, Exact, ONE, |x| x[0].relu();
    leaky_relu: FLOAT, Relative, ONE, |x| x[0].leaky_relu(0.25);
    prelu: FLOAT, Relative, TWO, |x| x[0].prelu(&x[1]);
    elu: FLOAT, Relative, ONE, |x| x[0].elu(1.5);
    sigmoid: FLOAT, Relative, ONE, |x| x[0].sigmoid();
    silu: FLOAT, Relative, ONE, |x| x[0].silu();
    swish: FLOAT, Relative, ONE, |x| x[0].swish();
    gelu: FLOAT, Absolute, ONE, |x| x[0].gelu();
    gelu_tanh: FLOAT, Absolute, ONE, |x| x[0].gelu_tanh();
    softplus: FLOAT, Relative, ONE, |x| x[0].softplus();
    mish: FLOAT, Absolute, ONE, |x| x[0].mish();

    complex: PART, Exact, TWO, |x| x[0].complex(&x[1]);
    real: NUMERIC, Exact, ONE, |x| x[0].real();
    imag: NUMERIC_ZERO, Exact, ONE, |x| x[0].imag();
    conj: NUMERIC, Exact, ONE, |x| x[0].conj();
    angle: INEXACT, Relative, ONE, |x| x[0].angle();

    eq: ANY, Exact, TWO, |x| x[0].eq(&x[1]);
    ne: ANY, Exact, TWO, |x| x[0].ne(&x[1]);
    lt: ORDERED, Exact, TWO, |x| x[0].lt(&x[1]);
    le: ORDERED, Exact, TWO, |x| x[0].le(&x[1]);
    gt: ORDERED, Exact, TWO, |x| x[0].gt(&x[1]);
    ge: ORDERED, Exact, TWO, |x| x[0].ge(&x[1]);
    is_nan: NUMERIC, Exact, ONE, |x| x[0].is_nan();
    is_inf: NUMERIC, Exact, ONE, |x| x[0].is_inf();
    is_finite: NUMERIC, Exact, ONE, |x| x[0].is_finite();
    is_close: INEXACT, Exact, TWO, |x| x[0].is_close(&x[1], Closeness { rtol: 0.31, atol: 0.57, equal_nan: true });
    nan_to_num: NUMBER, Exact, ONE, |x| x[0].nan_to_num(2.0, Some(4.0), Some(1.0));
    copysign: FLOAT, Exact, &[TWO[0], Value(&[11], Unit)], |x| x[0].copysign(&x[1]);
    next_after: FLOAT, Equal, TWO, |x| x[0].next_after(&x[1]);
    logical_and: NUMERIC, Exact, TWO, |x| x[0].logical_and(&x[1]);
    logical_or: NUMERIC, Exact, TWO, |x| x[0].logical_or(&x[1]);
    logical_xor: NUMERIC, Exact, TWO, |x| x[0].logical_xor(&x[1]);
    logical_not: NUMERIC, Exact, ONE, |x| x[0].logical_not();
    bitwise_and: BITS, Exact, TWO, |x| x[0].bitwise_and(&x[1]);
    bitwise_or: BITS, Exact, TWO, |x| x[0].bitwise_or(&x[1]);
    bitwise_xor: BITS, Exact, TWO, |x| x[0].bitwise_xor(&x[1]);
    bitwise_not: BITS, Exact, ONE, |x| x[0].bitwise_not();
    left_shift: INTEGER, Exact, TWO, |x| x[0].left_shift(&x[1]);
    right_shift: INTEGER, Exact, TWO, |x| x[0].right_shift(&x[1]);
    where_cond: ANY, Exact, &[Mask(&[5, 1]), TWO[0], TWO[1]], |x| x[0].where_cond(&x[1], &x[2]);
    masked_fill: ANY, Exact, &[TWO[0], Mask(&[11]), Value(&[], Wild)], |x| x[0].masked_fill(&x[1], &x[2]);

    to_dtype: NUMERIC, Exact, ONE, |x| x[0].to_dtype(DType::F32);
    to_bool: NUMERIC, Exact, ONE, |x| x[0].to_dtype(DType::Bool);
    to_int8: NUMERIC, Exact, ONE, |x| x[0].to_dtype(DType::I8);
    to_int32: NUMERIC, Exact, ONE, |x| x[0].to_dtype(DType::I32);
    to_uint64: NUMERIC, Exact, ONE, |x| x[0].to_dtype(DType::U64);
    to_float64: NUMERIC, Exact, ONE, |x| x[0].to_dtype(DType::F64);
    to_complex64: NUMERIC, Exact, ONE, |x| x[0].to_dtype(DType::Complex64);
    to_dtype_with: NUMERIC, Exact, ONE, |x| x[0].to_dtype_with(DType::Float8E4M3Fn, Overflow::NonFinite);
    bitcast: SIZED, Exact, &[Value(&[3, 8], Unit)], |x| x[0].bitcast(DType::I16);

    full: NUMERIC, Exact, CUBE, |x| x[0].device().full(&[2, 3], 1, x[0].dtype());
    zeros: HAS_ZERO, Exact, CUBE, |x| x[0].device().zeros(&[2, 3], x[0].dtype());
    ones: NUMERIC, Exact, CUBE, |x| x[0].device().ones(&[3], x[0].dtype());
    full_like: NUMERIC, Exact, ONE, |x| x[0].full_like(1);
    zeros_like: HAS_ZERO, Exact, ONE, |x| x[0].zeros_like();
    ones_like: NUMERIC, Exact, ONE, |x| x[0].ones_like();
    tensor: |dtype| dtype == DType::I32, Exact, ONE, |x| x[0].device().tensor([[1, -2], [3, 4]]);
    iota: |dtype| dtype == DType::I32, Exact, ONE, |x| x[0].device().iota(7);
    arange: NUMBER, Exact, ONE, |x| x[0].device().arange(1, -1, -1, x[0].dtype());
    arange_in_steps: |dtype| NUMBER(dtype) && dtype.bits() >= 8, Exact, ONE, |x| x[0].device().arange(1, 14, 3, x[0].dtype());
    linspace: NUMBER, Relative, ONE, |x| x[0].device().linspace(0.5, 7.0, 6, x[0].dtype());
    eye: NUMERIC_ZERO, Exact, ONE, |x| x[0].device().eye(3, 5, x[0].dtype());
    one_hot: INTEGER, Exact, &[Value(&[2, 3], Whole(0, 2))], |x| x[0].one_hot(3);

    reshape: ANY, Exact, WILD_CUBE, |x| x[0].t()?.reshape(&[6, -1]);
    flatten: ANY, Exact, ONE, |x| x[0].flatten();
    contiguous: ANY, Exact, ONE, |x| x[0].t()?.contiguous();
    permute: ANY, Exact, WILD_CUBE, |x| x[0].permute(&[2, 0, -2]);
    transpose: ANY, Exact, WILD_CUBE, |x| x[0].transpose(0, -1);
    t: ANY, Exact, ONE, |x| x[0].t();
    unsqueeze: ANY, Exact, ONE, |x| x[0].unsqueeze(-2);
    squeeze: ANY, Exact, &[Value(&[1, 3, 1], Wild)], |x| x[0].squeeze(-1);
    broadcast_to: ANY, Exact, &[Value(&[3, 1], Wild)], |x| x[0].broadcast_to(&[2, 3, 5]);
    slice: ANY, Exact, WILD_CUBE, |x| x[0].slice(0, 1..99)?.slice(1, Span::from(-2..).step(-2));
    select: ANY, Exact, WILD_CUBE, |x| x[0].select(1, -2);
    flip: ANY, Exact, WILD_CUBE, |x| x[0].flip(&[0, -1]);
    split: ANY, Exact, WILD_CUBE, |x| Ok(x[0].split(&[1, 3, 0, 1], 1)?.swap_remove(1));
    chunk: ANY, Exact, ONE, |x| Ok(x[0].chunk(4, 1)?.swap_remove(3));
    unbind: ANY, Exact, ONE, |x| Ok(x[0].unbind(1)?.swap_remove(9));
    concat: ANY, Exact, &[Value(&[3, 5], Wild), Value(&[3, 2], Wild)], |x| Tensor::concat(&[&x[0], &x[1], &x[0]], -1);
    stack: ANY, Exact, &[ONE[0], ONE[0]], |x| Tensor::stack(&[&x[0], &x[1]], 1);
    tile: ANY, Exact, &[Value(&[2, 3], Wild)], |x| x[0].tile(&[2, 1, 3]);
    repeat_interleave: ANY, Exact, &[Value(&[3, 2], Wild)], |x| x[0].repeat_interleave(&[2, 0, 3], 0)?.repeat_interleave(&[3], 1);
    roll: ANY, Exact, ONE, |x| x[0].roll(&[-4, 13], &[0, 1]);
    pad: ANY, Exact, &[ONE[0], Value(&[], Wild)], |x| x[0].pad(&[[2, 1], [-6, 1]], &x[1]);
    pad_with: ANY, Exact, &[Value(&[2, 3, 3], Wild)], |x| x[0].pad_with(&[[1, 0], [0, 2], [5, 1]], PadMode::Reflect);
    pad_with_edge: ANY, Exact, &[Value(&[2, 3, 3], Wild)], |x| x[0].pad_with(&[[1, 0], [0, 2], [2, 1]], PadMode::Edge);
    pad_with_wrap: ANY, Exact, &[Value(&[2, 3], Wild)], |x| x[0].pad_with(&[[4, 2]], PadMode::Wrap);
    triu: HAS_ZERO, Exact, WILD_CUBE, |x| x[0].triu(-1);
    tril: HAS_ZERO, Exact, ONE, |x| x[0].tril(2);
    diagonal: ANY, Exact, WILD_CUBE, |x| x[0].diagonal(-3);
    diag_embed: HAS_ZERO, Exact, &[Value(&[2, 3], Wild)], |x| x[0].diag_embed();

    gather: ANY, Exact, &[WILD_CUBE[0], Index(&[3, 7, 3], -5, 5)], |x| x[0].gather(1, &x[1]);
    gather_nd: ANY, Exact, POINTS, |x| x[0].gather_nd(&x[1]);
    index_select: ANY, Exact, SLICES, |x| x[0].index_select(1, &x[1]);
    narrow: ANY, Exact, &[ONE[0], Index(&[], 0, 7)], |x| x[0].narrow(1, &x[1], 5);
    slice_update: ANY, Exact, &[ONE[0], Index(&[], 0, 9), Value(&[3, 3], Wild)], |x| x[0].clone().slice_update(1, &x[1], &x[2]);
    assign: ANY, Exact, &[ONE[0], Value(&[4], Wild)], |x| x[0].clone().assign(&[(1..4).into(), Span::from(..).step(-3)], &x[1]);
    scatter: ANY, Exact, SCATTERED, |x| x[0].clone().scatter(1, &x[1], &x[2]);
    scatter_add: ARITHMETIC, Summed, SCATTERED, |x| x[0].clone().scatter_add(1, &x[1], &x[2]);
    scatter_max: NUMBER, Equal, SCATTERED, |x| x[0].clone().scatter_max(1, &x[1], &x[2]);
    scatter_min: NUMBER, Equal, SCATTERED, |x| x[0].clone().scatter_min(1, &x[1], &x[2]);
    index_put: ANY, Exact, SLICES, |x| x[0].clone().index_put(1, &x[1], &x[2]);
    index_add: ARITHMETIC, Summed, SLICES, |x| x[0].clone().index_add(1, &x[1], &x[2]);
    scatter_nd: ANY, Exact, POINTS, |x| x[0].clone().scatter_nd(&x[1], &x[2]);
    scatter_nd_add: ARITHMETIC, Summed, POINTS, |x| x[0].clone().scatter_nd_add(&x[1], &x[2]);

    sum: NUMERIC, Summed, CUBE, |x| x[0].sum([0, 2]);
    sum_all: NUMERIC, Summed, POSITIVE_CUBE, |x| x[0].sum_all();
    sum_to_shape: NUMERIC, Summed, CUBE, |x| x[0].sum_to_shape(&[5, 1]);
    prod: NUMBER, Relative, POSITIVE_CUBE, |x| x[0].prod(keep(1));
    max: ORDERED, Exact, WILD_CUBE, |x| x[0].max(-1);
    min: ORDERED, Exact, WILD_CUBE, |x| x[0].min(0);
    mean: INEXACT, Summed, CUBE, |x| x[0].mean(1);
    var: FLOAT, Summed, CUBE, |x| x[0].var(-1, 1);
    std: FLOAT, Summed, CUBE, |x| x[0].std([0, 1], 0);
    l2_norm: INEXACT, Summed, CUBE, |x| x[0].l2_norm(keep(-1));
    vector_norm: INEXACT, Summed, CUBE, |x| x[0].vector_norm(3.0, 1);
    any: NUMERIC, Exact, &[Value(&[20, 2], Whole(0, 2))], |x| x[0].any(1);
    all: NUMERIC, Exact, &[Value(&[20, 2], Whole(0, 2))], |x| x[0].all(1);
    argmax: ORDERED, Exact, WILD_CUBE, |x| x[0].argmax(1);
    argmin: ORDERED, Exact, WILD_CUBE, |x| x[0].argmin([1, 2]);
    reduce_window_sum: NUMBER, Summed, CUBE, |x| x[0].reduce_window_sum(&[2, 3], window());
    reduce_window_mean: FLOAT, Summed, CUBE, |x| x[0].reduce_window_mean(&[2, 2, 3], Window::default());
    reduce_window_max: NUMBER, Equal, WILD_CUBE, |x| x[0].reduce_window_max(&[2, 3], window());
    reduce_window_min: NUMBER, Equal, CUBE, |x| x[0].reduce_window_min(&[2, 3], window());

    matmul: ARITHMETIC, Summed, &[Value(&[2, 1, 9, 5], Unit), Value(&[2, 5, 3], Unit)], |x| x[0].matmul(&x[1]);
    matmul_vector: ARITHMETIC, Summed, &[Value(&[2, 9, 5], Unit), Value(&[5], Unit)], |x| x[0].matmul(&x[1]);
    dot: ARITHMETIC, Summed, &[Value(&[9], Positive), Value(&[9], Positive)], |x| x[0].dot(&x[1]);
    linear: ARITHMETIC, Summed, &[Value(&[2, 2, 6], Unit), Value(&[9, 6], Unit), Value(&[9], Unit)], |x| x[0].linear(&x[1], Some(&x[2]));
    addmm: ARITHMETIC, Summed, &[Value(&[3], Unit), Value(&[4, 5], Unit), Value(&[5, 3], Unit)], |x| x[0].addmm(&x[1], &x[2], 3.0, 2.0);
    conv1d: NUMBER, Summed, &CONV[0], |x| x[0].conv1d(&x[1], conv());
    conv2d: NUMBER, Summed, &CONV[1], |x| x[0].conv2d(&x[1], conv());
    conv3d: NUMBER, Summed, &CONV[2], |x| x[0].conv3d(&x[1], conv());
    conv_transpose1d: NUMBER, Summed, &CONV[0], |x| x[2].conv_transpose1d(&x[1], transposed());
    conv_transpose2d: NUMBER, Summed, &CONV[1], |x| x[2].conv_transpose2d(&x[1], transposed());
    conv_transpose3d: NUMBER, Summed, &CONV[2], |x| x[2].conv_transpose3d(&x[1], transposed());
    conv1d_grad_weight: NUMBER, Summed, &CONV[0], |x| x[0].conv1d_grad_weight(&x[2], &[3], conv());
    conv2d_grad_weight: NUMBER, Summed, &CONV[1], |x| x[0].conv2d_grad_weight(&x[2], &[3, 2], conv());
    conv3d_grad_weight: NUMBER, Summed, &CONV[2], |x| x[0].conv3d_grad_weight(&x[2], &[2, 1, 2], conv());
    conv_transpose1d_grad_weight: NUMBER, Summed, &CONV[0], |x| x[2].conv_transpose1d_grad_weight(&x[0], &[3], transposed());
    conv_transpose2d_grad_weight: NUMBER, Summed, &CONV[1], |x| x[2].conv_transpose2d_grad_weight(&x[0], &[3, 2], transposed());
    conv_transpose3d_grad_weight: NUMBER, Summed, &CONV[2], |x| x[2].conv_transpose3d_grad_weight(&x[0], &[2, 1, 2], transposed());

    softmax: FLOAT, Summed, CUBE, |x| x[0].softmax(1);
    log_softmax: FLOAT, Summed, CUBE, |x| x[0].log_softmax(-1);
    layer_norm: FLOAT, Summed, &[CUBE[0], Value(&[6], Unit), Value(&[6], Unit)], |x| x[0].layer_norm(Some(&x[1]), Some(&x[2]), 1e-5);
    rms_norm: FLOAT, Summed, &[CUBE[0], Value(&[6], Unit)], |x| x[0].rms_norm(Some(&x[1]), 1e-5);
    rotary: FLOAT, Summed, ANGLES, |x| x[0].rotary(&x[1], &x[2]);
    rotary_interleaved: FLOAT, Summed, ANGLES, |x| x[0].rotary_interleaved(&x[1], &x[2]);
    attention: FLOAT, Summed, &QKV, |x| x[0].attention(&x[1], &x[2], Attention::default());
    attention_causal: PART, Summed, &[QKV[0], QKV[1], QKV[2], Index(&[2], 2, 8)],
        |x| x[0].attention(&x[1], &x[2], Attention { causal: true, length: Some(x[3].clone()), ..Attention::default() });
    attention_bool_mask: PART, Summed, &[QKV[0], QKV[1], QKV[2], Mask(&[4, 3, 1])],
        |x| x[0].attention(&x[1], &x[2], Attention { mask: Some(x[3].clone()), ..Attention::default() });
    attention_bias: PART, Summed, &[QKV[0], QKV[1], QKV[2], Value(&[3, 7], Unit)],
        |x| x[0].attention(&x[1], &x[2], Attention { scale: Some(2.0), mask: Some(x[3].clone()), ..Attention::default() });
}
