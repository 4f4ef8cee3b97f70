//! The benchmark cases of the ops that serve a model.

use crate::{
    Attention, Calibration, Conv,
    DType::{self, BF16, F16, F32, Float4E2M1Fn, Float8E4M3Fn, Float8E8M0Fnu, I4, I8, U8},
    Quantization, Result, ScaledMatmul, Tensor, ZeroPoints,
    cases::{Bench, Fill, Input, Tolerance, Work},
};

const BLOCK: usize = 32;

pub(super) fn benches(size: impl Fn(usize, usize) -> usize + Copy) -> Vec<Bench> {
    [weight_only(size), products(size), caches(size), experts(size)].into_iter().flatten().collect()
}

fn scales(dtype: DType, shape: &[usize]) -> Input {
    Input { fill: Fill::Positive, ..Input::new(dtype, shape) }
}

fn in_blocks() -> Quantization {
    Quantization { block: vec![BLOCK], zero_point: None }
}

fn weight_only(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let (k, n, rows) = (size(4096, 512), size(14336, 1792), size(512, 32));
    let linear = |x: &[Tensor]| x[0].quantized_linear(&x[1], &x[2], None, in_blocks());
    let inputs = |rows, codes| [Input::new(F16, &[rows, k]), Input::new(codes, &[n, k]), scales(BF16, &[n, k / BLOCK])];
    let matvec = |codes| Bench::new("quantized_matvec", &inputs(1, codes), inputs(1, codes)[1].passes(1.0), linear);
    let (weights, [_, codes, scale]) = (Input::new(F16, &[n, k]), inputs(1, I4));
    let mut cases = Vec::from([I8, I4, Float8E4M3Fn, Float4E2M1Fn].map(matvec));
    cases.extend([
        // What those are measured against.
        Bench::new("matvec_rows", &[Input::new(F16, &[1, k]), weights.clone()], weights.passes(1.0), |x| {
            x[0].linear(&x[1], None)
        }),
        Bench::new("quantized_linear", &inputs(rows, I4), Work::Flops(2 * (rows * n) as u64 * k as u64), linear)
            .sampled(0, 1),
        Bench::new(
            "quantized_embedding",
            &[codes.clone(), scale.clone(), Input::positions(&[n / 2], n)],
            weights.passes(1.0),
            |x| x[0].dequantize(&x[1], in_blocks())?.index_select(0, &x[2]),
        ),
        Bench::new("dequantize", &[codes, scale], weights.passes(2.25), |x| x[0].dequantize(&x[1], in_blocks())),
        Bench::new("quantize_dynamic", std::slice::from_ref(&weights), weights.passes(2.5), |x| {
            Ok(x[0].quantize_dynamic(I8, Calibration { block: vec![0], scale_dtype: Some(Float8E8M0Fnu) })?.0)
        }),
    ]);
    cases
}

fn products(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    fn scaled(x: &[Tensor], block: usize) -> Result<Tensor> {
        let options = ScaledMatmul { block: vec![block], rhs_block: vec![block, 1], bias: None, dtype: Some(BF16) };
        x[0].scaled_matmul(&x[2].t()?, &x[1], &x[3].t()?, options)
    }
    let side = size(4096, 256);
    let (matrix, flops) = (|dtype| Input::new(dtype, &[side, side]), Work::Flops(2 * (side as u64).pow(3)));
    let both = |codes, scale: Input| [matrix(codes), scale.clone(), matrix(codes), scale];
    let (batch, channels, rows) = (size(32, 2), size(128, 32), size(56, 28));
    let image = Input::new(U8, &[batch, channels, rows, rows]);
    let conv_flops = Work::Flops(2 * 9 * (image.len() * channels) as u64);
    vec![
        Bench::new("scaled_matmul_by_row", &both(Float8E4M3Fn, scales(F32, &[side, 1])), flops, |x| scaled(x, 0))
            .within(Tolerance::SummedIn14Bits)
            .sampled(0, 2),
        Bench::new(
            "scaled_matmul_by_block",
            &both(Float8E4M3Fn, scales(Float8E8M0Fnu, &[side, side / BLOCK])),
            flops,
            |x| scaled(x, BLOCK),
        )
        .sampled(0, 2),
        Bench::new("matmul_integer", &[matrix(I8), matrix(I8), Input::new(I8, &[1])], flops, |x| {
            x[0].matmul_integer(&x[1].t()?, ZeroPoints { lhs: Some(x[2].clone()), rhs: None })
        })
        .sampled(0, 1),
        Bench::new("conv_integer", &[image, Input::new(I8, &[channels, channels, 3, 3])], conv_flops, |x| {
            x[0].conv_integer(&x[1], ZeroPoints::default(), Conv { padding: vec![1], ..Conv::default() })
        })
        .sampled(0, 1),
    ]
}

fn caches(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let (batch, heads, tokens, depth) = (size(16, 2), 8, size(4096, 512), 64);
    let (pages, cache) = (batch * tokens / 16, Input::new(F16, &[batch, heads, tokens, depth]));
    let (paged, token) = (Input::new(F16, &[pages, 16, heads, depth]), Input::new(F16, &[batch, heads, 1, depth]));
    let table = Input::positions(&[batch, tokens / 16], pages);
    let long = Input::new(F16, &[1, heads, tokens, depth]);
    let windowed = Work::Flops(4 * 256 * long.len() as u64);
    vec![
        Bench::new("attention_window", &[long.clone(), long.clone(), long, scales(F32, &[heads])], windowed, |x| {
            let options =
                Attention { causal: true, window: Some(256), alibi: Some(x[3].clone()), ..Attention::default() };
            x[0].attention(&x[1], &x[2], options)
        }),
        Bench::new("paged_attention", &[token.clone(), paged.clone(), paged.clone(), table], paged.passes(2.0), |x| {
            x[0].paged_attention(&x[1], &x[2], &x[3], Attention::default())
        }),
        // The benchmark holds on to the caches, so these two copy them.
        Bench::new(
            "cache_update",
            &[cache.clone(), Input::positions(&[batch], tokens), token],
            cache.passes(2.0),
            |x| x[0].clone().cache_update(2, &x[1], &x[2], None),
        )
        .within(Tolerance::Exact),
        Bench::new(
            "paged_update",
            &[paged.clone(), Input::positions(&[batch], pages * 16), Input::new(F16, &[batch, heads, depth])],
            paged.passes(2.0),
            |x| x[0].clone().paged_update(&x[1], &x[2]),
        )
        .within(Tolerance::Exact),
    ]
}

fn experts(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    const EXPERTS: usize = 8;
    let side = size(2048, 128);
    let layer = |op, tokens: usize| {
        let inputs = [
            Input::new(F16, &[tokens, side]),
            Input::positions(&[tokens, 2], EXPERTS),
            scales(F32, &[tokens, 2]),
            Input::new(F16, &[EXPERTS, side, side]),
        ];
        Bench::new(op, &inputs, Work::Flops(4 * (tokens * side) as u64 * side as u64), |x| {
            let (rows, sizes, places) = x[0].moe_dispatch(&x[1], EXPERTS, None)?;
            let weights = x[3].to_dtype(F32)?.t()?;
            rows.to_dtype(F32)?.grouped_matmul(&weights, &sizes, None)?.moe_combine(&places, &x[2])
        })
    };
    vec![layer("experts_decode", 1), layer("experts_prefill", size(2048, 256)).sampled(0, 3)]
}
