//! The benchmark cases of the ops that any array library has.

use crate::{
    Attention, Conv,
    DType::{self, BF16, Bool, Complex64, F16, F32, F64, I32, U16},
    Tensor, Window,
    cases::{Bench, Fill, Input, Pace, Tolerance, Work},
};

pub(super) fn benches(size: impl Fn(usize, usize) -> usize + Copy) -> Vec<Bench> {
    [
        products(size),
        convolutions(size),
        attention(size),
        maps(size),
        reductions(size),
        moves(size),
        overheads(),
        dtypes(size),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn products(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let square = |op, dtype, side: usize, program| {
        let matrix = Input::new(dtype, &[side, side]);
        Bench::new(op, &[matrix.clone(), matrix], Work::Flops(2 * (side as u64).pow(3)), program)
    };
    let matmul = |dtype, side| square("matmul", dtype, side, |x| x[0].matmul(&x[1])).sampled(0, 1);
    let (side, k, n) = (size(4096, 256), size(4096, 512), size(14336, 1792));
    let (weights, stored) = (Input::new(F16, &[k, n]), Input::new(BF16, &[n, k]));
    vec![
        matmul(F32, side),
        matmul(F32, side / 4),
        matmul(F32, side - 1),
        matmul(F32, side + 1),
        matmul(F64, side / 4),
        matmul(Complex64, side / 2),
        matmul(F16, side),
        matmul(F16, side - 1),
        matmul(F16, side + 1),
        square("matmul_lhs_t", F32, side, |x| x[0].t()?.matmul(&x[1])),
        square("matmul_rhs_t", F32, side, |x| x[0].matmul(&x[1].t()?)).sampled(0, 1),
        square("matmul_rhs_t", F16, side, |x| x[0].matmul(&x[1].t()?)).sampled(0, 1),
        Bench::new("matvec", &[Input::new(F16, &[1, k]), weights.clone()], weights.passes(1.0), |x| x[0].matmul(&x[1])),
        Bench::new("linear", &[Input::new(F32, &[1, k]), stored.clone()], stored.passes(1.0), |x| {
            x[0].matmul(&x[1].to_dtype(F32)?.t()?)
        }),
    ]
}

fn convolutions(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    fn padded(groups: usize) -> Conv {
        Conv { padding: vec![1], groups, ..Conv::default() }
    }
    let (batch, channels, side) = (size(32, 2), size(128, 32), size(56, 28));
    let image = |dtype| Input::new(dtype, &[batch, channels, side, side]);
    let flops = Work::Flops(2 * 9 * (image(F32).len() * channels) as u64);
    let conv = |op, image: Input, program| {
        let weight = Input::new(image.dtype, &[channels, channels, 3, 3]);
        Bench::new(op, &[image, weight], flops, program).sampled(0, 1)
    };
    vec![
        conv("conv2d", image(F32), |x| x[0].conv2d(&x[1], padded(1))),
        conv("conv2d", image(F16), |x| x[0].conv2d(&x[1], padded(1))),
        conv("conv2d_channels_last", Input::new(F32, &[batch, side, side, channels]), |x| {
            x[0].permute(&[0, 3, 1, 2])?.conv2d(&x[1], padded(1))
        }),
        conv("conv_transpose2d", image(F32), |x| x[0].conv_transpose2d(&x[1], padded(1))),
        Bench::new("conv2d_grad_weight", &vec![image(F32); 2], flops, |x| {
            x[0].conv2d_grad_weight(&x[1], &[3, 3], padded(1))
        }),
        Bench::new(
            "conv2d_depthwise",
            &[image(F32), Input::new(F32, &[channels, 1, 3, 3])],
            image(F32).passes(2.0),
            |x| x[0].conv2d(&x[1], padded(x[0].shape()[1])),
        ),
        Bench::new("max_pool", &[image(F32)], image(F32).passes(1.25), |x| {
            x[0].reduce_window_max(&[3, 3], Window { stride: vec![2], padding: vec![1], ..Window::default() })
        })
        .within(Tolerance::Exact),
    ]
}

fn attention(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let attend = |x: &[Tensor]| x[0].attention(&x[1], &x[2], Attention::default());
    let (batch, heads, tokens) = (size(4, 1), size(16, 2), size(2048, 256));
    let prefill = Input::new(F16, &[batch, heads, tokens, 64]);
    let flops = Work::Flops(4 * prefill.len() as u64 * tokens as u64);
    let (query, cache) = (Input::new(F16, &[1, 32, 1, 128]), Input::new(F16, &[1, 8, size(8192, 256), 128]));
    let (rotated, angles) = (Input::new(F32, &[size(128, 8), 2 * tokens, 128]), Input::new(F32, &[2 * tokens, 64]));
    vec![
        Bench::new("attention", &vec![prefill; 3], flops, attend).sampled(1, 3),
        Bench::new("attention_decode", &[query, cache.clone(), cache.clone()], cache.passes(2.0), attend),
        Bench::new("rotary", &[rotated.clone(), angles.clone(), angles], rotated.passes(2.0), |x| {
            x[0].rotary(&x[1], &x[2])
        })
        .within(Tolerance::Absolute),
    ]
}

fn maps(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let len = size(64 << 20, 1 << 20);
    let (floats, integers, halves) = (Input::new(F32, &[len]), Input::new(I32, &[len]), Input::new(BF16, &[2 * len]));
    let unary =
        |op, input: &Input, passes, program| Bench::new(op, std::slice::from_ref(input), input.passes(passes), program);
    let binary =
        |op, input: &Input, passes, program| Bench::new(op, &vec![input.clone(); 2], input.passes(passes), program);
    vec![
        binary("add", &floats, 3.0, |x| x[0].add(&x[1])).within(Tolerance::Equal),
        binary("add", &halves, 3.0, |x| x[0].add(&x[1])).within(Tolerance::Equal),
        binary("add", &integers, 3.0, |x| x[0].add(&x[1])),
        binary("less", &floats, 2.25, |x| x[0].lt(&x[1])),
        unary("gelu_chain", &floats, 2.0, |x| x[0].mul(1.5)?.add(0.25)?.gelu()?.mul(&x[0])).within(Tolerance::Absolute),
        unary("exp", &floats, 2.0, |x| x[0].exp()).within(Tolerance::Relative),
        unary("sin", &floats, 2.0, |x| x[0].sin()).within(Tolerance::Relative),
        unary("atan", &floats, 2.0, |x| x[0].atan()).within(Tolerance::Relative),
        unary("exp", &Input::new(F64, &[len / 8]), 2.0, |x| x[0].exp()).within(Tolerance::Relative),
        binary("mul", &Input::new(Complex64, &[len / 2]), 3.0, |x| x[0].mul(&x[1])).within(Tolerance::Relative),
        binary("bitwise_xor", &integers, 3.0, |x| x[0].bitwise_xor(&x[1])),
        binary("logical_and", &Input::new(Bool, &[4 * len]), 3.0, |x| x[0].logical_and(&x[1])).sampled(0, 2),
        unary("bitcast", &floats, 2.0, |x| x[0].bitcast(U16)),
        unary("linspace", &floats, 1.0, |x| x[0].device().linspace(0.0, 1.0, x[0].len(), F32)),
        unary("to_float16", &floats, 1.5, |x| x[0].to_dtype(F16)).within(Tolerance::Exact),
        unary("to_float32", &Input::new(BF16, &[len]), 3.0, |x| x[0].to_dtype(F32)).within(Tolerance::Exact),
    ]
}

fn reductions(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let side = size(8192, 1024);
    // The error of a sum is relative to its terms, so these do not cancel.
    let positive = |shape: &[usize]| Input { fill: Fill::Positive, ..Input::new(F32, shape) };
    let reduce = |op, input: Input, program| Bench::new(op, std::slice::from_ref(&input), input.passes(1.0), program);
    let (rows, row) = (Input::new(F32, &[side, side / 2]), Input::new(F32, &[side / 2]));
    let operands = [rows.clone(), row.clone(), row];
    let along_rows = |op, count: usize, program| Bench::new(op, &operands[..count], rows.passes(2.0), program);
    vec![
        reduce("sum", positive(&[side * side]), |x| x[0].sum(..)),
        reduce("sum_axis0", positive(&[side, side]), |x| x[0].sum(0)),
        reduce("sum_axis1", positive(&[side, side]), |x| x[0].sum(1)),
        reduce("argmax", Input::new(F32, &[side, side]), |x| x[0].argmax(1)),
        along_rows("softmax", 1, |x| x[0].softmax(-1)),
        along_rows("layer_norm", 3, |x| x[0].layer_norm(Some(&x[1]), Some(&x[2]), 1e-5)),
        along_rows("rms_norm", 2, |x| x[0].rms_norm(Some(&x[1]), 1e-5)),
    ]
}

fn moves(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let side = size(8192, 1024);
    let (square, half) = (Input::new(F32, &[side, side]), Input::new(F32, &[side, side / 2]));
    let (rows, elements) = (Input::positions(&[side], side), Input::positions(&[side, side / 2], side));
    // Sums of these are exact in any order.
    let whole = |shape: &[usize]| Input { fill: Fill::Whole(0, 9), ..Input::new(F32, shape) };
    let patch = Input::new(F32, &[side / 4, side]);
    let cases = [
        Bench::new("transpose", std::slice::from_ref(&square), square.passes(2.0), |x| x[0].t()?.contiguous()),
        Bench::new("index_select", &[square.clone(), rows], square.passes(2.0), |x| x[0].index_select(0, &x[1])),
        Bench::new("gather", &[square.clone(), elements], half.passes(3.0), |x| x[0].gather(1, &x[1])),
        Bench::new("pad", std::slice::from_ref(&square), square.passes(2.0), |x| x[0].pad(&[[1, 3], [1, 3]], 0)),
        Bench::new("roll", std::slice::from_ref(&square), square.passes(2.0), |x| x[0].roll(&[5], &[1])),
        Bench::new(
            "index_add",
            &[whole(&[side, side / 8]), Input::positions(&[side], side), whole(&[side, side / 8])],
            square.passes(0.375),
            |x| x[0].clone().index_add(0, &x[1], &x[2]),
        ),
        Bench::new(
            "scatter_add",
            &[whole(&[128 * side]), Input::positions(&[128 * side], side), whole(&[128 * side])],
            Work::Bytes(1536 * side as u64),
            |x| x[0].clone().scatter_add(0, &x[1], &x[2]),
        ),
        Bench::new("concat", &vec![half; 2], square.passes(2.0), |x| Tensor::concat(&[&x[0], &x[1]], 1)),
        Bench::new("slice_update", &[square, patch.clone()], patch.passes(2.0), |x| {
            x[0].clone().slice_update(0, 1, &x[1])
        })
        .paced(Pace::Chained),
    ];
    cases.map(|case| case.within(Tolerance::Exact)).into()
}

fn overheads() -> Vec<Bench> {
    const CHAIN: u64 = 1000;
    let (matrix, vectors) = (Input::new(F32, &[16, 16]), vec![Input::new(F32, &[16]); 2]);
    // Its rows sum to less than 1, so the steps never overflow.
    let contraction = Input { scale: 1.0 / 16.0, ..matrix.clone() };
    vec![
        Bench::new("dependent_steps", &[matrix.clone(), contraction, matrix], Work::Ops(1), |x| {
            x[0].matmul(&x[1])?.add(&x[2])
        })
        .paced(Pace::Chained),
        Bench::new("add_and_read", &vectors, Work::Ops(1), |x| x[0].add(&x[1])).paced(Pace::Read),
        Bench::new("host_per_eval", &vectors, Work::Ops(1), |x| x[0].add(&x[1])).paced(Pace::Chained),
        Bench::new("host_per_op", &vectors, Work::Ops(CHAIN), |x| {
            (0..CHAIN).try_fold(x[0].clone(), |sum, _| sum.add(&x[1]))
        }),
    ]
}

/// The same few ops on every dtype, with 256 MiB of input where that is at most 256Mi elements.
fn dtypes(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let cases = |dtype: DType| {
        let input = Input::new(dtype, &[size(2 << 20, 8 << 10) / dtype.bits().max(8), 1024]);
        let pair = vec![input.clone(); 2];
        if !dtype.is_numeric() || dtype == Bool {
            // The device holds four bytes for each string.
            let input = Input::new(dtype, &[size(1024, 64), 1024]);
            let bytes = (2 * if dtype.bits() == 0 { 4 } else { dtype.bytes(1) } + 1) * input.len() as u64;
            return vec![Bench::new("dtype_equal", &vec![input; 2], Work::Bytes(bytes), |x| x[0].eq(&x[1]))];
        }
        let widened = Work::Bytes(dtype.bytes(input.len()) + F16.bytes(input.len()));
        vec![
            Bench::new("dtype_add", &pair, input.passes(3.0), |x| x[0].add(&x[1]))
                .within(Tolerance::Equal)
                .sampled(0, 2),
            Bench::new("dtype_sum", &pair[..1], input.passes(1.0), |x| x[0].sum(1)).sampled(0, 1),
            Bench::new("dtype_to_float16", &pair[..1], widened, |x| x[0].to_dtype(F16))
                .within(Tolerance::Exact)
                .sampled(0, 1),
        ]
    };
    DType::ALL.iter().copied().chain([DType::Raw(3)]).flat_map(cases).collect()
}
