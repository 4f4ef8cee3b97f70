/** The serving ops against NumPy and PyTorch. Each call is its row of engine/src/cases/ops/serving.rs. */

import { expect, test } from "vitest";
import { type DType, type Tensor, concat, fromBytes, iota, ones, stats, tensor } from "wefter";

import fixture from "../../../tests/fixtures/ops/serving.json" with { type: "json" };

type Inputs = [Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, Tensor];

const joined = (results: readonly Tensor[]): Tensor => concat(results.map((x) => x.toDtype("float32").flatten()));

const CALLS: Record<keyof typeof fixture, (...x: Inputs) => Tensor> = {
  quantize: (x, scale, zeroPoint) => x.quantize(scale, "int4", { zeroPoint }),
  dequantize_affine: (codes, scale, zeroPoint) => codes.dequantize(scale, { block: [2, 4], zeroPoint }),
  quantize_dynamic: (x) => joined(x.quantizeDynamic("int8", { block: [0], scaleDtype: "bfloat16" })),
  quantize_dynamic_affine: (x) => joined(x.quantizeDynamicAffine("uint4", { block: [4], scaleDtype: "float16" })),
  quantized_embedding: (codes, scale, index) => codes.dequantize(scale, { block: [2, 4] }).indexSelect(0, index),
  quantized_linear: (x, codes, scale, zeroPoint, bias) =>
    x.quantizedLinear(codes, scale, bias, { block: [4], zeroPoint }),
  scaled_matmul: (a, b, scale, rhsScale, bias) => a.scaledMatmul(b, scale, rhsScale, { bias }),
  scaled_matmul_mx: (a, b, scale, rhsScale) => a.scaledMatmul(b, scale, rhsScale, { block: [4], rhsBlock: [4, 1] }),
  matmul_integer: (a, b, lhs, rhs) => a.matmulInteger(b, { lhs, rhs }),
  conv_integer: (x, weight, lhs, rhs) => x.convInteger(weight, { lhs, rhs }, { stride: 2, padding: 1, groups: 2 }),
  attention_window: (q, k, v) => q.attention(k, v, { window: 2 }),
  attention_alibi: (q, k, v, alibi) => q.attention(k, v, { causal: true, window: 4, alibi }),
  attention_mask_and_bias: (q, k, v, mask, bias) => q.attention(k, v, { mask, bias }),
  attention_lengths: (q, k, v, length, queryLength) => q.attention(k, v, { causal: true, length, queryLength }),
  rotary_at_positions: (x, cos, sin, at) => x.rotary(cos.indexSelect(0, at), sin.indexSelect(0, at)),
  cache_update: (cache, starts, value) => cache.cacheUpdate(2, starts, value),
  cache_update_rows: (cache, starts, value, rows) => cache.cacheUpdate(-2, starts, value, rows),
  paged_update: (cache, slots, value) => cache.pagedUpdate(slots, value),
  paged_attention: (q, k, v, table, length) => q.pagedAttention(k, v, table, { causal: true, length }),
  paged_attention_quantized: (q, k, v, table, length, alibi, scale) =>
    q.pagedAttention(k.dequantize(scale), v.dequantize(scale), table, { causal: true, length, alibi }),
  grouped_matmul: (x, weights, sizes, bias) => x.groupedMatmul(weights, sizes, bias),
  moe_dispatch_capacity: (x, experts) => joined(x.moeDispatch(experts, 4, 4)),
  moe_combine: (x, rows, weights) => x.moeCombine(rows, weights),
  moe_ffn: (x, experts, gates, codes, scale, down, bias) => {
    const [rows, sizes, places] = x.moeDispatch(experts, 3);
    const hidden = rows.groupedMatmul(codes.dequantize(scale).t(), sizes).gelu();
    return hidden.groupedMatmul(down, sizes, bias).moeCombine(places, gates).add(x);
  },
};

function load({ dtype, shape, bytes }: { dtype: string; shape: number[]; bytes: string }): Tensor {
  const data = Uint8Array.from(atob(bytes), (byte) => byte.charCodeAt(0));
  return fromBytes(data, shape, dtype as DType);
}

test.each(Object.keys(CALLS) as (keyof typeof CALLS)[])("%s matches its oracle", async (name) => {
  const [expected, ...inputs] = fixture[name].map(load) as [Tensor, ...Inputs];
  const actual = CALLS[name](...inputs);
  expect([actual.dtype, actual.shape]).toEqual([expected.dtype, expected.shape]);

  const [got, wanted] = await Promise.all([actual, expected].map((x) => x.toDtype("float64").flatten().array()));
  const sizes = (wanted as number[]).map(Math.abs).filter(Number.isFinite);
  // As `Tolerance::Summed`: 32 units in the last place of the largest value. Integers and moves are exact.
  const isExact = expected.dtype !== "float32" || name.endsWith("_update") || name.endsWith("_rows");
  const allowed = isExact ? 0 : 32 * 2 ** -23 * Math.max(...sizes);
  const snapped = (wanted as number[]).map((value, at) => {
    const found = (got as number[])[at] ?? NaN;
    return Math.abs(found - value) <= allowed ? found : value;
  });
  expect(got).toEqual(snapped);
});

test("a lookup of 2^32 positions in all decodes only its own rows", async () => {
  const table = ones([8192, 128], "int8").eval().dequantize(tensor(0.5));
  const before = stats().bytesLive;
  expect(await table.indexSelect(0, iota(4096)).mean().item()).toBe(0.5);
  expect(stats().bytesLive - before).toBeLessThan(table.byteLength);
});
