//! One row for each op. The test suite holds the CPU to NumPy's and PyTorch's result for each row,
//! and the table holds every other device to the CPU.

use super::{
    Case, Data,
    Fill::{self, Positive, Unit, Whole, Wild},
    Tolerance::{self, Absolute, Exact, Relative, Summed},
};
use crate::{Attention, DType, Result, Span, Tensor, keep};

/// An input of an op.
#[derive(Clone, Copy)]
enum Input {
    /// Of the dtype under test.
    Value(&'static [usize], Fill),
    /// Int32s from the first bound up to the second.
    Index(&'static [usize], i32, i32),
    Mask(&'static [usize]),
}
use Input::{Index, Mask, Value};

/// An op with the shapes of its inputs.
#[derive(Clone, Copy)]
pub struct OpCase {
    /// The op's name, and what is special about this use of it.
    pub name: &'static str,
    /// How closely results have to agree.
    pub tolerance: Tolerance,
    takes: fn(DType) -> bool,
    inputs: &'static [Input],
    run: fn(&[Tensor]) -> Result<Tensor>,
}

impl OpCase {
    /// The dtypes that the op takes.
    pub fn dtypes(&self) -> Vec<DType> {
        DType::ALL.iter().copied().filter(|&dtype| (self.takes)(dtype)).collect()
    }

    /// Draws the inputs, either dense or as `views`.
    pub fn inputs(&self, data: &mut Data, dtype: DType, views: bool) -> Result<Vec<Tensor>> {
        let draw = |input: &Input| {
            let (shape, dtype, fill) = match *input {
                Value(shape, fill) => (shape, dtype, fill),
                Index(shape, low, high) => (shape, DType::I32, Whole(low, high)),
                Mask(shape) => (shape, DType::Bool, Unit),
            };
            if views { data.view(shape, dtype, fill) } else { data.tensor(shape, dtype, fill) }
        };
        self.inputs.iter().map(draw).collect()
    }

    /// Applies the op.
    pub fn run(&self, inputs: &[Tensor]) -> Result<Tensor> {
        (self.run)(inputs)
    }

    pub(super) fn case(self, dtype: DType, views: bool) -> Case {
        let name = format!("op/{}/{dtype}{}", self.name, if views { "/views" } else { "" });
        Case::new(name, self.tolerance, move |data| self.run(&self.inputs(data, dtype, views)?))
    }
}

const ANY: fn(DType) -> bool = |_| true;
const BOOL: fn(DType) -> bool = |dtype| dtype == DType::Bool;
const FLOAT: fn(DType) -> bool = DType::is_float;
const NUMBER: fn(DType) -> bool = |dtype| dtype.is_float() || dtype.is_integer();

const ONE: &[Input] = &[Value(&[5, 11], Wild)];
const TWO: &[Input] = &[Value(&[7, 11], Wild), Value(&[11], Wild)];
const CUBE: &[Input] = &[Value(&[3, 5, 6], Unit)];
const WILD_CUBE: &[Input] = &[Value(&[4, 5, 3], Wild)];
const QKV: [Input; 3] = [Value(&[2, 4, 3, 6], Unit), Value(&[2, 2, 7, 6], Unit), Value(&[2, 2, 7, 5], Unit)];
const ANGLES: &[Input] = &[Value(&[2, 3, 6], Unit), Value(&[3, 3], Unit), Value(&[3, 3], Unit)];

macro_rules! table {
    ($($name:ident: $takes:expr, $tolerance:expr, $inputs:expr, $run:expr;)*) => {
        /// Every row.
        pub fn op_cases() -> Vec<OpCase> {
            vec![$(OpCase { name: stringify!($name), takes: $takes, tolerance: $tolerance, inputs: const { $inputs }, run: $run }),*]
        }
    };
}

table! {
    add: NUMBER, Relative, TWO, |x| x[0].add(&x[1]);
    sub: NUMBER, Relative, TWO, |x| x[0].sub(&x[1]);
    rsub: NUMBER, Relative, ONE, |x| x[0].rsub(1);
    mul: NUMBER, Relative, TWO, |x| x[0].mul(&x[1]);
    div: NUMBER, Relative, TWO, |x| x[0].div(&x[1]);
    rdiv: NUMBER, Relative, ONE, |x| x[0].rdiv(1);
    pow: NUMBER, Relative, TWO, |x| x[0].pow(&x[1]);
    maximum: NUMBER, Exact, TWO, |x| x[0].maximum(&x[1]);
    minimum: NUMBER, Exact, TWO, |x| x[0].minimum(&x[1]);
    clamp: NUMBER, Exact, ONE, |x| x[0].clamp(1, 3);
    neg: NUMBER, Exact, ONE, |x| x[0].neg();
    abs: NUMBER, Exact, ONE, |x| x[0].abs();
    sign: NUMBER, Exact, ONE, |x| x[0].sign();
    square: NUMBER, Relative, ONE, |x| x[0].square();
    floor: NUMBER, Exact, ONE, |x| x[0].floor();
    ceil: NUMBER, Exact, ONE, |x| x[0].ceil();
    round: NUMBER, Exact, ONE, |x| x[0].round();
    trunc: NUMBER, Exact, ONE, |x| x[0].trunc();

    recip: FLOAT, Relative, ONE, |x| x[0].recip();
    sqrt: FLOAT, Relative, ONE, |x| x[0].sqrt();
    rsqrt: FLOAT, Relative, ONE, |x| x[0].rsqrt();
    exp: FLOAT, Relative, ONE, |x| x[0].exp();
    expm1: FLOAT, Relative, ONE, |x| x[0].expm1();
    ln: FLOAT, Relative, ONE, |x| x[0].ln();
    log1p: FLOAT, Relative, ONE, |x| x[0].log1p();
    sin: FLOAT, Relative, ONE, |x| x[0].sin();
    cos: FLOAT, Relative, ONE, |x| x[0].cos();
    tanh: FLOAT, Relative, ONE, |x| x[0].tanh();
    erf: FLOAT, Relative, ONE, |x| x[0].erf();

    relu: NUMBER, Exact, ONE, |x| x[0].relu();
    leaky_relu: FLOAT, Relative, ONE, |x| x[0].leaky_relu(0.25);
    elu: FLOAT, Relative, ONE, |x| x[0].elu(1.5);
    sigmoid: FLOAT, Relative, ONE, |x| x[0].sigmoid();
    silu: FLOAT, Relative, ONE, |x| x[0].silu();
    gelu: FLOAT, Absolute, ONE, |x| x[0].gelu();
    gelu_tanh: FLOAT, Absolute, ONE, |x| x[0].gelu_tanh();
    softplus: FLOAT, Relative, ONE, |x| x[0].softplus();
    mish: FLOAT, Absolute, ONE, |x| x[0].mish();

    eq: ANY, Exact, TWO, |x| x[0].eq(&x[1]);
    ne: ANY, Exact, TWO, |x| x[0].ne(&x[1]);
    lt: ANY, Exact, TWO, |x| x[0].lt(&x[1]);
    le: ANY, Exact, TWO, |x| x[0].le(&x[1]);
    gt: ANY, Exact, TWO, |x| x[0].gt(&x[1]);
    ge: ANY, Exact, TWO, |x| x[0].ge(&x[1]);
    is_nan: ANY, Exact, ONE, |x| x[0].is_nan();
    logical_and: BOOL, Exact, TWO, |x| x[0].logical_and(&x[1]);
    logical_or: BOOL, Exact, TWO, |x| x[0].logical_or(&x[1]);
    logical_xor: BOOL, Exact, TWO, |x| x[0].logical_xor(&x[1]);
    logical_not: BOOL, Exact, ONE, |x| x[0].logical_not();
    where_cond: ANY, Exact, &[Mask(&[7, 1]), TWO[0], TWO[1]], |x| x[0].where_cond(&x[1], &x[2]);

    to_bool: ANY, Exact, ONE, |x| x[0].to_dtype(DType::Bool);
    to_int32: ANY, Exact, ONE, |x| x[0].to_dtype(DType::I32);
    to_uint32: ANY, Exact, ONE, |x| x[0].to_dtype(DType::U32);
    to_float16: ANY, Exact, ONE, |x| x[0].to_dtype(DType::F16);
    to_bfloat16: ANY, Exact, ONE, |x| x[0].to_dtype(DType::BF16);
    to_float32: ANY, Exact, ONE, |x| x[0].to_dtype(DType::F32);

    full: ANY, Exact, CUBE, |x| x[0].ones_like();
    arange: NUMBER, Exact, CUBE, |x| x[0].device().arange(9, 0, -2, x[0].dtype());
    reshape: ANY, Exact, WILD_CUBE, |x| x[0].t()?.reshape(&[6, -1]);
    flatten: ANY, Exact, WILD_CUBE, |x| x[0].flatten();
    contiguous: ANY, Exact, WILD_CUBE, |x| x[0].t()?.contiguous();
    permute: ANY, Exact, WILD_CUBE, |x| x[0].permute(&[2, 0, -2]);
    squeeze: ANY, Exact, WILD_CUBE, |x| x[0].unsqueeze(1)?.unsqueeze(-1)?.squeeze(1);
    broadcast_to: ANY, Exact, &[Value(&[3, 1], Wild)], |x| x[0].broadcast_to(&[2, 3, 5]);
    slice: ANY, Exact, WILD_CUBE, |x| x[0].slice(0, 1..99)?.slice(1, Span::from(-2..).step(-2));
    select: ANY, Exact, WILD_CUBE, |x| x[0].select(1, -2);
    flip: ANY, Exact, WILD_CUBE, |x| x[0].flip(&[0, -1]);
    split: ANY, Exact, WILD_CUBE, |x| Ok(x[0].split(&[1, 3, 0, 1], 1)?.swap_remove(1));
    concat: ANY, Exact, &[Value(&[3, 5], Wild), Value(&[3, 2], Wild)], |x| Tensor::concat(&[&x[0], &x[1], &x[0]], -1);
    stack: ANY, Exact, &[ONE[0], ONE[0]], |x| Tensor::stack(&[&x[0], &x[1]], 1);

    gather: ANY, Exact, &[WILD_CUBE[0], Index(&[3, 7, 3], -5, 5)], |x| x[0].gather(1, &x[1]);
    index_select: ANY, Exact, &[WILD_CUBE[0], Index(&[2, 3], -5, 5)], |x| x[0].index_select(1, &x[1]);
    narrow: ANY, Exact, &[ONE[0], Index(&[], 0, 7)], |x| x[0].narrow(1, &x[1], 5);
    slice_update: ANY, Exact, &[ONE[0], Index(&[], 0, 9), Value(&[5, 3], Wild)], |x| x[0].clone().slice_update(1, &x[1], &x[2]);
    assign: ANY, Exact, &[ONE[0], Value(&[4], Wild)], |x| x[0].clone().assign(&[(1..4).into(), Span::from(..).step(-3)], &x[1]);

    sum: ANY, Summed, CUBE, |x| x[0].sum([0, 2]);
    sum_all: NUMBER, Summed, &[Value(&[3, 5, 6], Positive)], |x| x[0].sum(..);
    prod: NUMBER, Relative, &[Value(&[3, 5, 6], Positive)], |x| x[0].prod(keep(1));
    max: ANY, Exact, WILD_CUBE, |x| x[0].max(-1);
    min: ANY, Exact, WILD_CUBE, |x| x[0].min(0);
    mean: FLOAT, Summed, CUBE, |x| x[0].mean(1);
    var: FLOAT, Summed, CUBE, |x| x[0].var(-1, 1);
    std: FLOAT, Summed, CUBE, |x| x[0].std([0, 1], 0);
    l2_norm: FLOAT, Summed, CUBE, |x| x[0].l2_norm(keep(-1));
    any: ANY, Exact, &[Value(&[20, 2], Whole(0, 2))], |x| x[0].any(1);
    all: ANY, Exact, &[Value(&[20, 2], Whole(0, 2))], |x| x[0].all(1);
    argmax: ANY, Exact, WILD_CUBE, |x| x[0].argmax(1);
    argmin: ANY, Exact, WILD_CUBE, |x| x[0].argmin([1, 2]);

    matmul: NUMBER, Summed, &[Value(&[2, 1, 9, 5], Unit), Value(&[2, 5, 3], Unit)], |x| x[0].matmul(&x[1]);
    matmul_vector: NUMBER, Summed, &[Value(&[2, 9, 5], Unit), Value(&[5], Unit)], |x| x[0].matmul(&x[1]);
    dot: NUMBER, Summed, &[Value(&[9], Positive), Value(&[9], Positive)], |x| x[0].matmul(&x[1]);
    softmax: FLOAT, Summed, CUBE, |x| x[0].softmax(1);
    log_softmax: FLOAT, Summed, CUBE, |x| x[0].log_softmax(-1);
    layer_norm: FLOAT, Summed, &[CUBE[0], Value(&[6], Unit), Value(&[6], Unit)], |x| x[0].layer_norm(Some(&x[1]), Some(&x[2]), 1e-5);
    rms_norm: FLOAT, Summed, &[CUBE[0], Value(&[6], Unit)], |x| x[0].rms_norm(Some(&x[1]), 1e-5);
    rotary: FLOAT, Summed, ANGLES, |x| x[0].rotary(&x[1], &x[2]);
    rotary_interleaved: FLOAT, Summed, ANGLES, |x| x[0].rotary_interleaved(&x[1], &x[2]);
    attention: FLOAT, Summed, &QKV, |x| x[0].attention(&x[1], &x[2], Attention::default());
    attention_causal: FLOAT, Summed, &[QKV[0], QKV[1], QKV[2], Index(&[2], 2, 8)],
        |x| x[0].attention(&x[1], &x[2], Attention { causal: true, length: Some(x[3].clone()), ..Attention::default() });
    attention_bool_mask: FLOAT, Summed, &[QKV[0], QKV[1], QKV[2], Mask(&[4, 3, 1])],
        |x| x[0].attention(&x[1], &x[2], Attention { mask: Some(x[3].clone()), ..Attention::default() });
    attention_bias: FLOAT, Summed, &[QKV[0], QKV[1], QKV[2], Value(&[3, 7], Unit)],
        |x| x[0].attention(&x[1], &x[2], Attention { scale: Some(2.0), mask: Some(x[3].clone()), ..Attention::default() });
}
