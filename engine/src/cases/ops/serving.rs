//! The ops that serve a model: quantisation, caches and mixtures of experts.

use super::*;
use crate::{
    Attention, Calibration, Conv,
    DType::{BF16, F16, F32, Float4E2M1Fn, Float6E3M2Fn, Float8E4M3Fn, Float8E5M2, Float8E8M0Fnu, I4, I8, U4, U8},
    Quantization, Result, ScaledMatmul, Tensor, ZeroPoints,
    cases::{
        Fill::{Positive, Unit, Whole, Wild},
        Tolerance::{Equal, Exact, Relative, Summed},
        op_case::Input::{self, Fixed, Index, Mask, Value},
    },
};

const CODES: Takes = |dtype| NUMBER(dtype) && dtype.bits() <= 32 && HAS_ZERO(dtype);
const SMALL_INTEGER: Takes = |dtype| INTEGER(dtype) && dtype.bits() <= 16;
const SINGLE: Takes = |dtype| dtype == F32;
const BYTE: Takes = |dtype| dtype == I8;

const WEIGHT: &[Input] = &[Value(&[5, 10], Unit)];
const BYTES: crate::cases::Fill = Whole(-128, 256);
const SCALED: [Input; 5] = [
    Value(&[2, 9, 8], Unit),
    Value(&[8, 10], Unit),
    Fixed(&[9, 1], F32, Positive),
    Fixed(&[10], F16, Positive),
    Fixed(&[10], BF16, Unit),
];
const QKV: [Input; 3] = [Value(&[2, 4, 5, 6], Unit), Value(&[2, 2, 7, 6], Unit), Value(&[2, 2, 7, 5], Unit)];
const PAGED: [Input; 5] = [
    Value(&[2, 4, 2, 6], Unit),
    Value(&[5, 3, 2, 6], Unit),
    Value(&[5, 3, 2, 4], Unit),
    Index(&[2, 3], 0, 5),
    Index(&[2], 3, 9),
];
const ROUTED: [Input; 2] = [Value(&[7, 4], Unit), Index(&[7, 2], 0, 3)];

fn blocks(block: &[usize], zero_point: Option<&Tensor>) -> Quantization {
    Quantization { block: block.into(), zero_point: zero_point.cloned() }
}

fn calibration(block: &[usize], scale_dtype: DType) -> Calibration {
    Calibration { block: block.into(), scale_dtype: Some(scale_dtype) }
}

fn scaled(x: &[Tensor], block: &[usize], rhs_block: &[usize], dtype: DType) -> Result<Tensor> {
    let (block, rhs_block, bias) = (block.into(), rhs_block.into(), x.get(4).cloned());
    x[0].scaled_matmul(&x[1], &x[2], &x[3], ScaledMatmul { block, rhs_block, bias, dtype: Some(dtype) })
}

fn zero_points(x: &[Tensor]) -> ZeroPoints {
    ZeroPoints { lhs: x.get(2).cloned(), rhs: x.get(3).cloned() }
}

/// Several results as one list of float32s.
fn joined(results: impl Into<Vec<Tensor>>) -> Result<Tensor> {
    let lists: Vec<Tensor> = results.into().iter().map(|x| x.to_dtype(F32)?.flatten()).collect::<Result<_>>()?;
    Tensor::concat(&lists.iter().collect::<Vec<_>>(), 0)
}

fn pair(results: (Tensor, Tensor)) -> Result<Tensor> {
    joined(<[Tensor; 2]>::from(results))
}

fn triple(results: (Tensor, Tensor, Tensor)) -> Result<Tensor> {
    joined(<[Tensor; 3]>::from(results))
}

fn paged(x: &[Tensor], key: &Tensor, value: &Tensor) -> Result<Tensor> {
    let options =
        Attention { causal: true, length: Some(x[4].clone()), alibi: x.get(5).cloned(), ..Attention::default() };
    x[0].paged_attention(key, value, &x[3], options)
}

table! {
    "serving";
    quantize: FLOAT, Exact, &[Value(&[5, 11], Wild), Fixed(&[5, 1], F32, Positive), Fixed(&[5, 1], I4, Unit)],
        |x| x[0].quantize(&x[1], I4, blocks(&[], Some(&x[2])));
    quantize_ties: SINGLE, Exact, &[Value(&[40], Whole(-600, 600))], |x| x[0].quantize(&x[0].device().tensor(2f32)?, U8, Quantization::default());
    quantize_to_float8: PART, Exact, &[Value(&[5, 11], Wild), Fixed(&[3, 3], F16, Positive)],
        |x| x[0].quantize(&x[1], Float8E5M2, blocks(&[2, 4], None));
    dequantize: CODES, Relative, &[Value(&[5, 12], Wild), Fixed(&[5, 3], F16, Positive)], |x| x[0].dequantize(&x[1], blocks(&[4], None));
    dequantize_affine: SMALL_INTEGER, Relative, &[Value(&[5, 10], Whole(0, 99)), Fixed(&[3, 3], F32, Positive), Value(&[3], Whole(0, 99))],
        |x| x[0].dequantize(&x[1], blocks(&[2, 4], Some(&x[2])));
    quantize_dynamic: FLOAT, Relative, WEIGHT, |x| pair(x[0].quantize_dynamic(I8, calibration(&[0], BF16))?);
    quantize_dynamic_per_tensor: SINGLE, Relative, WEIGHT, |x| pair(x[0].quantize_dynamic(Float8E4M3Fn, Calibration::default())?);
    quantize_dynamic_mx: SINGLE, Exact, WEIGHT, |x| pair(x[0].quantize_dynamic(Float4E2M1Fn, calibration(&[2, 4], Float8E8M0Fnu))?);
    quantize_dynamic_affine: FLOAT, Relative, WEIGHT, |x| triple(x[0].quantize_dynamic_affine(U4, calibration(&[4], F16))?);
    quantized_embedding: CODES, Relative, &[Value(&[6, 8], Unit), Fixed(&[3, 2], BF16, Positive), Index(&[2, 5], -6, 6)],
        |x| x[0].dequantize(&x[1], blocks(&[2, 4], None))?.index_select(0, &x[2]);
    quantized_linear: FLOAT, Summed,
        &[Value(&[3, 8], Unit), Fixed(&[9, 8], U4, BYTES), Fixed(&[9, 2], F16, Positive), Fixed(&[9, 2], U4, BYTES), Value(&[9], Unit)],
        |x| x[0].quantized_linear(&x[1], &x[2], Some(&x[4]), blocks(&[4], Some(&x[3])));

    scaled_matmul: CODES, Summed, &SCALED, |x| scaled(x, &[], &[], F32);
    scaled_matmul_per_tensor: SINGLE, Summed,
        &[Fixed(&[9, 7], Float8E4M3Fn, Unit), Fixed(&[7, 10], Float8E5M2, Unit), Value(&[], Positive), Value(&[1], Positive)],
        |x| scaled(x, &[], &[], BF16);
    scaled_matmul_blocks: CODES, Summed, &[SCALED[0], SCALED[1], Fixed(&[2, 9, 2], F32, Positive), Fixed(&[2, 3], F32, Positive)],
        |x| scaled(x, &[1, 4], &[4, 4], F32);
    scaled_matmul_mx: SINGLE, Summed,
        &[Fixed(&[9, 8], Float6E3M2Fn, Unit), Fixed(&[8, 10], Float4E2M1Fn, Unit), Fixed(&[9, 2], Float8E8M0Fnu, Unit), Fixed(&[2, 10], Float8E8M0Fnu, Unit)],
        |x| scaled(x, &[4], &[4, 1], F32);
    scaled_matmul_split: BYTE, Summed, &SCALED, |x| {
        let parts = scaled(x, &[], &[], F32)?.split(&[4, 3, 3], -1)?;
        joined([parts[0].silu()?, parts[1].clone(), parts[2].clone()])
    };
    matmul_integer: SMALL_INTEGER, Exact, &[Value(&[2, 9, 7], BYTES), Value(&[7, 10], BYTES), Value(&[9, 1], BYTES), Value(&[10], BYTES)],
        |x| x[0].matmul_integer(&x[1], zero_points(x));
    matmul_integer_mixed: SMALL_INTEGER, Exact, &[Fixed(&[9, 7], U8, BYTES), Value(&[7, 10], BYTES)], |x| x[0].matmul_integer(&x[1], zero_points(x));
    conv_integer: SMALL_INTEGER, Exact, &[Value(&[2, 4, 6, 5], BYTES), Fixed(&[6, 2, 3, 2], I8, BYTES), Value(&[], BYTES), Fixed(&[6], I8, BYTES)],
        |x| x[0].conv_integer(&x[1], zero_points(x), Conv { stride: vec![2], padding: vec![1], groups: 2, ..Conv::default() });
    conv_integer_mixed: BYTE, Exact, &[Value(&[1, 2, 5], BYTES), Fixed(&[3, 2, 2], U8, BYTES)],
        |x| x[0].conv_integer(&x[1], zero_points(x), Conv { padding: vec![1], ..Conv::default() });
    conv_integer_channels_last: BYTE, Exact, &[Value(&[2, 9, 4], BYTES), Fixed(&[10, 4, 3], U8, BYTES), Value(&[1], BYTES), Fixed(&[10], U8, BYTES)],
        |x| x[0].contiguous()?.t()?.conv_integer(&x[1], zero_points(x), Conv { padding: vec![1], ..Conv::default() });

    attention_window: PART, Summed, &QKV, |x| x[0].attention(&x[1], &x[2], Attention { window: Some(2), ..Attention::default() });
    attention_alibi: PART, Summed, &[QKV[0], QKV[1], QKV[2], Value(&[4], Positive)],
        |x| x[0].attention(&x[1], &x[2], Attention { causal: true, window: Some(4), alibi: Some(x[3].clone()), ..Attention::default() });
    attention_mask_and_bias: PART, Summed, &[QKV[0], QKV[1], QKV[2], Mask(&[5, 7]), Value(&[4, 1, 7], Unit)],
        |x| x[0].attention(&x[1], &x[2], Attention { mask: Some(x[3].clone()), bias: Some(x[4].clone()), ..Attention::default() });
    attention_lengths: PART, Summed, &[QKV[0], QKV[1], QKV[2], Index(&[2], 2, 8), Index(&[2], 1, 5)], |x| {
        let (length, query_length) = (Some(x[3].clone()), Some(x[4].clone()));
        x[0].attention(&x[1], &x[2], Attention { causal: true, length, query_length, ..Attention::default() })
    };
    rotary_at_positions: SINGLE, Summed, &[Value(&[2, 3, 6], Unit), Value(&[9, 3], Unit), Value(&[9, 3], Unit), Index(&[3], 0, 9)],
        |x| x[0].rotary(&x[1].index_select(0, &x[3])?, &x[2].index_select(0, &x[3])?);
    cache_update: ANY, Exact, &[Value(&[3, 2, 7, 3], Wild), Index(&[3], 0, 6), Value(&[3, 2, 2, 3], Wild)],
        |x| x[0].clone().cache_update(2, &x[1], &x[2], None);
    cache_update_rows: ANY, Exact, &[Value(&[2, 2, 7, 3], Wild), Index(&[3], 0, 4), Value(&[3, 2, 4, 3], Wild), Index(&[3], 0, 2)],
        |x| x[0].clone().cache_update(-2, &x[1], &x[2], Some(&x[3]));
    paged_update: ANY, Exact, &[Value(&[3, 2, 2, 3], Wild), Index(&[2, 4], -2, 6), Value(&[2, 4, 2, 3], Wild)],
        |x| x[0].clone().paged_update(&x[1], &x[2]);
    paged_attention: FLOAT, Summed, &PAGED, |x| paged(x, &x[1], &x[2]);
    paged_attention_quantized: SINGLE, Summed, &[
        PAGED[0], Fixed(&[5, 3, 2, 6], I8, Unit), Fixed(&[5, 3, 2, 4], I8, Unit), PAGED[3], PAGED[4],
        Value(&[4], Positive), Value(&[5, 3, 2, 1], Positive),
    ], |x| paged(x, &x[1].dequantize(&x[6], Quantization::default())?, &x[2].dequantize(&x[6], Quantization::default())?);

    grouped_matmul: NUMBER, Summed, &[Value(&[13, 5], Unit), Value(&[4, 5, 6], Unit), Index(&[4], 0, 4), Value(&[4, 6], Unit)],
        |x| x[0].grouped_matmul(&x[1], &x[2], Some(&x[3]));
    moe_dispatch: FLOAT, Exact, &ROUTED, |x| triple(x[0].moe_dispatch(&x[1], 4, None)?);
    moe_dispatch_capacity: SINGLE, Equal, &ROUTED, |x| triple(x[0].moe_dispatch(&x[1], 4, Some(4))?);
    moe_combine: FLOAT, Summed, &[Value(&[6, 5], Unit), Index(&[4, 3], -2, 6), Value(&[4, 3], Unit)], |x| x[0].moe_combine(&x[1], &x[2]);
    moe_ffn: SINGLE, Summed, &[
        ROUTED[0], ROUTED[1], Value(&[7, 2], Positive), Fixed(&[3, 6, 4], I8, Unit), Value(&[3, 6, 1], Positive),
        Value(&[3, 6, 4], Unit), Value(&[3, 4], Unit),
    ], |x| {
        let (rows, sizes, places) = x[0].moe_dispatch(&x[1], 3, None)?;
        let hidden = rows.grouped_matmul(&x[3].dequantize(&x[4], Quantization::default())?.t()?, &sizes, None)?.gelu()?;
        hidden.grouped_matmul(&x[5], &sizes, Some(&x[6]))?.moe_combine(&places, &x[2])?.add(&x[0])
    };
}
