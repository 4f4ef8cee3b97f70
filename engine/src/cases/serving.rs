//! Cases sized to reach each form of the kernels that serve a model.

use super::{
    Case, Data,
    Fill::{Positive, Unit, Whole},
    Tolerance::{Exact, Summed},
    kernels::matrix,
};
use crate::{
    Attention, Conv,
    DType::{self, BF16, F16, F32, F64, Float4E2M1Fn, Float8E4M3Fn, Float8E5M2, Float8E8M0Fnu, I4, I8, I32, U4, U8},
    Quantization, Result, ScaledMatmul, Tensor, ZeroPoints,
};

pub(super) fn cases() -> Vec<Case> {
    [weight_only(), scaled(), integer(), grouped(), attention()].into_iter().flatten().collect()
}

/// Weights whose last axis is in blocks. Unsigned codes get zero points.
fn weights(data: &mut Data, shape: &[usize], codes: DType, block: usize) -> Result<Tensor> {
    let (fill, mut grid) = (if codes.is_float() { Unit } else { Whole(-128, 128) }, shape.to_vec());
    grid[shape.len() - 1] = shape[shape.len() - 1].div_ceil(block);
    let zero_point = matches!(codes, U4 | U8).then(|| data.tensor(&grid, codes, fill)).transpose()?;
    // These scales are subnormal in float16.
    let scale = data.tensor(&grid, F16, Positive)?.mul(1e-5)?.eval()?;
    data.tensor(shape, codes, fill)?.dequantize(&scale, Quantization { block: vec![block], zero_point })
}

fn weight_only() -> Vec<Case> {
    // m, n and k; the dtypes of the rows and of the codes; and the block.
    let forms = [
        ([1, 37, 576], F32, I4, 32),
        ([3, 70, 2112], F16, U4, 128),
        ([1, 21, 48], F32, I8, 48),
        ([2, 9, 9008], F32, Float8E4M3Fn, 16),
        ([1, 37, 40], F32, Float4E2M1Fn, 8),
        ([19, 37, 72], F32, U8, 24),
        ([19, 37, 96], F16, I4, 32),
    ];
    let form = |([m, n, k], dtype, codes, block): ([usize; 3], DType, DType, usize)| {
        Case::new(format!("quantized/{dtype} {codes} {m}x{n}x{k}"), Summed, move |data| {
            data.tensor(&[m, k], dtype, Unit)?.to_dtype(F32)?.linear(&weights(data, &[n, k], codes, block)?, None)
        })
    };
    forms.map(form).into()
}

fn scaled() -> Vec<Case> {
    // m, n and k; the dtypes of the codes and of the scales; and the block along k.
    let forms = [
        ([33, 47, 50], [Float8E4M3Fn, Float8E5M2, F32], 50),
        ([33, 47, 96], [Float8E4M3Fn, Float4E2M1Fn, Float8E8M0Fnu], 32),
        ([17, 20, 2688], [Float8E5M2, Float8E4M3Fn, BF16], 128),
    ];
    let form = |([m, n, k], [lhs, rhs, scales], block): ([usize; 3], [DType; 3], usize)| {
        Case::new(format!("scaled/{lhs} {rhs} {m}x{n}x{k}"), Summed, move |data| {
            let (lhs, rhs) = (matrix(data, [2, m, k], lhs, false)?, matrix(data, [2, k, n], rhs, true)?);
            // A code times one of these scales would overflow float16, and times the other vanish.
            let scale = data.tensor(&[2, m, k / block], scales, Positive)?.mul(1 << 20)?;
            let rhs_scale = data.tensor(&[k / block, n], scales, Positive)?.div(1 << 25)?;
            let options = ScaledMatmul { block: vec![block], rhs_block: vec![block, 1], ..ScaledMatmul::default() };
            lhs.scaled_matmul(&rhs, &scale, &rhs_scale, options)
        })
    };
    forms.map(form).into()
}

fn integer() -> Vec<Case> {
    let operands = |data: &mut Data, shapes: [&[usize]; 2], dtypes: [DType; 2]| {
        let mut draw = |shape: &[usize], dtype| data.tensor(shape, dtype, Whole(0, 256));
        let zero_points = ZeroPoints { lhs: Some(draw(&[], dtypes[0])?), rhs: Some(draw(&shapes[1][..1], dtypes[1])?) };
        Ok::<_, crate::Error>((draw(shapes[0], dtypes[0])?, draw(shapes[1], dtypes[1])?, zero_points))
    };
    vec![
        Case::new("integer/unsigned", Exact, move |data| {
            let (lhs, rhs, zero_points) = operands(data, [&[33, 203], &[47, 203]], [U8, U8])?;
            lhs.matmul_integer(&rhs.t()?, zero_points)
        }),
        Case::new("integer/convolution", Exact, move |data| {
            let (x, weight, zero_points) = operands(data, [&[2, 9, 8, 7], &[19, 9, 3, 3]], [U8, I8])?;
            x.conv_integer(&weight, zero_points, Conv { padding: vec![1], ..Conv::default() })
        }),
    ]
}

fn grouped() -> Vec<Case> {
    // The rows in each group, and in all; n and k; the dtype; and whether the weights are transposed.
    let forms = [
        (&[40, 0, 33, 1, 32][..], [110, 37, 19], F32, false),
        (&[500, 400], [1000, 1800, 3], F32, false),
        (&[0, 70, 3, 0], [73, 20, 40], F16, true),
        (&[2, 0, 1, 3], [7, 37, 101], BF16, true),
        (&[0, 2, 1], [3, 37, 30], I32, false),
        (&[9, 3], [13, 35, 6], F64, false),
        (&[1, 0, 2], [3, 37, 64], I4, true),
    ];
    let form = |(sizes, [m, n, k], dtype, transposed): (&'static [i32], [usize; 3], DType, bool)| {
        Case::new(format!("grouped/{dtype} {sizes:?}"), Summed, move |data| {
            let weights = match dtype {
                I4 => weights(data, &[sizes.len(), n, k], dtype, 32)?.t()?,
                _ => matrix(data, [sizes.len(), k, n], dtype, transposed)?,
            };
            data.tensor(&[m, k], weights.dtype(), Unit)?.grouped_matmul(&weights, &data.device().tensor(sizes)?, None)
        })
    };
    forms.map(form).into()
}

fn attention() -> Vec<Case> {
    // Queries, pages and the window; and whether it is causal.
    let forms = [([150, 13, 37], true), ([70, 5, 20], false), ([2, 150, 1300], true)];
    let form = |([queries, pages, window], causal): ([usize; 3], bool)| {
        Case::new(format!("attention/paged {queries}x{pages} window {window}"), Summed, move |data| {
            let [key, value] = [8, 12].map(|last| data.tensor(&[40, 16, 2, last], F16, Unit));
            let mut count = |all: usize| data.tensor(&[2], I32, Whole(all as i32 * 3 / 4, all as i32 + 1)).map(Some);
            let (length, query_length, window) = (count(16 * pages)?, count(queries)?, Some(window));
            let alibi = Some(data.tensor(&[4], F32, Positive)?.mul(0.01)?);
            let options = Attention { causal, window, alibi, length, query_length, ..Attention::default() };
            let table = data.tensor(&[2, pages], I32, Whole(0, 40))?;
            data.tensor(&[2, 4, queries, 8], F16, Unit)?.paged_attention(&key?, &value?, &table, options)
        })
    };
    forms.map(form).into()
}
