"""Each row of engine/src/cases/ops/serving.rs in NumPy or PyTorch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
import torch
import torch.nn.functional as F

from formats import Array, dtype_named, is_integer
from formulas.basic import assigned, attention, rotary, via_torch


def spread(values: Array, shape: tuple[int, ...], block: tuple[int, ...]) -> Array:
    """Each block's value at each of its elements."""
    values = values.astype(np.float64).reshape((1,) * (len(shape) - values.ndim) + values.shape)
    for axis, size in zip(range(-len(block), 0), block, strict=True):
        if values.shape[axis] > 1:
            values = values.repeat(size, axis).take(range(shape[axis]), axis)
    return values


def quantize(x: Array, scale: Array, zero: Array | None = None, *, name: str, block: tuple[int, ...] = ()) -> Array:
    """The quotient is rounded to the compute type first, which decides near-ties."""
    dtype, working = dtype_named(name), np.float64 if x.dtype == np.float64 else np.float32
    scaled = x.astype(working) / spread(scale, x.shape, block).astype(working)
    if not is_integer(dtype):
        greatest = float(ml_dtypes.finfo(dtype).max)
        return scaled.clip(-greatest, greatest).astype(dtype)
    limits = ml_dtypes.iinfo(dtype)
    shifted = np.rint(scaled) + (0 if zero is None else spread(zero, x.shape, block))
    return np.nan_to_num(shifted).clip(limits.min, limits.max).astype(np.int64).astype(dtype)


def dequantize(codes: Array, scale: Array, zero: Array | None = None, block: tuple[int, ...] = ()) -> Array:
    shifted = codes.astype(np.float64) - (0 if zero is None else spread(zero, codes.shape, block))
    return shifted * spread(scale, codes.shape, block)


def single(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *inputs: function(*inputs).astype(np.float32)


def joined(*results: Array) -> Array:
    return np.concatenate([np.asarray(x).astype(np.float32).ravel() for x in results])


def per_block(reduce: Callable[[Array], Any], x: Array, block: tuple[int, int]) -> Array:
    x = x if x.dtype == np.float64 else x.astype(np.float32)
    rows, columns = (range(0, length, size) for length, size in zip(x.shape, block, strict=True))
    return np.array([[reduce(x[i : i + block[0], j : j + block[1]]) for j in columns] for i in rows])


def rounded_up(scale: Array, name: str) -> Array:
    """The least value of a 16- or 8-bit dtype that is no smaller, found among all of them."""
    dtype = dtype_named(name)
    values = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype).astype(np.float64)
    values = np.unique(values[values > 0])
    return values[np.searchsorted(values, scale)]


def dynamic(x: Array, name: str, greatest: float, block: tuple[int, int], scales: str | None) -> Array:
    scale = per_block(lambda part: np.abs(part).max() / greatest, x, block)
    scale = rounded_up(scale, scales) if scales else scale
    return joined(quantize(x, scale, name=name, block=block), scale)


def dynamic_affine(x: Array) -> Array:
    low, high = (per_block(partial(extreme, initial=0), x, (1, 4)) for extreme in (np.min, np.max))
    scale = rounded_up((high - low) / 15, "float16")
    zero = np.rint(-low / scale.astype(low.dtype)) + 0.0
    return joined(quantize(x, scale, zero, name="uint4", block=(1, 4)), scale, zero)


def scaled(a: Array, b: Array, sa: Array, sb: Array, bias: Any = 0.0, blocks: Any = ((), ())) -> Array:
    return dequantize(a, sa, block=blocks[0]) @ dequantize(b, sb, block=blocks[1]) + np.float64(bias)


def scaled_split(*inputs: Array) -> Array:
    gate, *rest = np.split(scaled(*inputs), [4, 7], -1)
    return joined(via_torch(F.silu)(gate), *rest)


def less_zero(codes: Array, zero: Any = 0) -> Array:
    return codes.astype(np.int64) - np.asarray(zero).astype(np.int64)


def matmul_integer(a: Array, b: Array, za: Any = 0, zb: Any = 0) -> Array:
    return (less_zero(a, za) @ less_zero(b, zb)).astype(np.int32)


def conv_integer(x: Array, weight: Array, zx: Any = 0, zw: Any = 0, **options: int) -> Array:
    operands = less_zero(x, zx), less_zero(weight.T, zw).T.copy()
    return via_torch(getattr(F, f"conv{x.ndim - 2}d"), padding=1, **options)(*operands).astype(np.int32)


def distances(queries: int, keys: int) -> Array:
    """How far each key lies after each query, when the last of each stand together."""
    return np.arange(keys) - np.arange(keys - queries, keys)[:, None]


def causal(q: Array, k: Array, v: Array, slopes: Array | None = None, window: int = 99) -> Array:
    after = distances(q.shape[-2], k.shape[-2])
    bias = 0.0 if slopes is None else slopes[:, None, None] * after
    return attention(q, k, v, np.where((after <= 0) & (after > -window), bias, -np.inf))


def ragged(q: Array, k: Array, v: Array, length: Array, query_length: Array) -> Array:
    result = np.zeros(q.shape[:-1] + v.shape[-1:])
    for i, (keys, queries) in enumerate(zip(length, query_length, strict=True)):
        result[i, :, :queries] = causal(q[i, :, :queries], k[i, :, :keys], v[i, :, :keys])
    return result


def paged(q: Array, k: Array, v: Array, table: Array, length: Array, slopes: Array | None = None) -> Array:
    def sequence(cache: Array, i: int) -> Array:
        return np.concatenate(cache[table[i]])[: length[i]].swapaxes(0, 1)

    return np.stack([causal(q[i], sequence(k, i), sequence(v, i), slopes) for i in range(len(q))])


def cache_update(cache: Array, starts: Array, value: Array, rows: Array | None = None) -> Array:
    for i, start in enumerate(starts):
        cache[i if rows is None else rows[i], :, start : start + value.shape[2]] = value[i]
    return cache


def paged_update(cache: Array, slots: Array, value: Array) -> Array:
    return assigned(cache, np.divmod(slots[slots >= 0], cache.shape[1]), value[slots >= 0])


def grouped_matmul(x: Array, weights: Array, sizes: Array, bias: Array) -> Array:
    *groups, rest = np.split(x, np.cumsum(sizes))
    products = [rows @ weight + row for rows, weight, row in zip(groups, weights, bias, strict=True)]
    return np.concatenate([*products, np.zeros((len(rest), weights.shape[-1]), x.dtype)])


def moe_dispatch(x: Array, experts: Array, capacity: int | None = None) -> Array:
    kept = [np.flatnonzero(experts == expert)[:capacity] for expert in range(4)]
    order, rows, places = np.concatenate(kept), np.zeros((experts.size, x.shape[1])), np.full(experts.size, -1)
    rows[: len(order)], places[order] = x[order // experts.shape[1]], range(len(order))
    return joined(rows, np.array([len(choices) for choices in kept]), places)


def moe_ffn(x: Array, experts: Array, gates: Array, codes: Array, scale: Array, down: Array, bias: Array) -> Array:
    hidden = F.gelu(torch.from_numpy(np.einsum("td,tchd->tch", x, dequantize(codes, scale)[experts]))).numpy()
    return x + np.einsum("tc,tcd->td", gates, np.einsum("tch,tchd->tcd", hidden, down[experts]) + bias[experts])


FORMULAS: dict[str, Callable[..., Any]] = {
    "quantized_linear": lambda x, codes, scale, zero, bias: x @ dequantize(codes, scale, zero, (4,)).T + bias,
    "attention_window": lambda q, k, v: attention(q, k, v, np.abs(distances(5, 7)) < 2),
    "attention_alibi": partial(causal, window=4),
    "attention_mask_and_bias": lambda q, k, v, mask, bias: attention(q, k, v, np.where(mask, bias, -np.inf)),
    "attention_lengths": ragged,
    "rotary_at_positions": lambda x, cos, sin, at: rotary(x, cos[at], sin[at], interleaved=False),
    "cache_update": cache_update,
    "cache_update_rows": cache_update,
    "paged_update": paged_update,
    "paged_attention": paged,
    "paged_attention_quantized": lambda q, k, v, table, length, slopes, scale: paged(
        q, k * scale, v * scale, table, length, slopes
    ),
    "grouped_matmul": grouped_matmul,
    "moe_combine": lambda x, rows, weights: np.einsum("tc,tcd->td", weights * (rows >= 0), x[rows]),
    "moe_ffn": moe_ffn,
}

ON_STORED: dict[str, Callable[..., Any]] = {
    "quantize": partial(quantize, name="int4"),
    "quantize_ties": lambda x: (
        via_torch(torch.fake_quantize_per_tensor_affine, scale=2.0, zero_point=0, quant_min=0, quant_max=255)(x) / 2
    ).astype(np.uint8),
    "quantize_to_float8": partial(quantize, name="float8_e5m2", block=(2, 4)),
    "dequantize": single(partial(dequantize, block=(4,))),
    "dequantize_affine": single(partial(dequantize, block=(2, 4))),
    "quantize_dynamic": lambda x: dynamic(x, "int8", 127, (1, 10), "bfloat16"),
    "quantize_dynamic_per_tensor": lambda x: dynamic(x, "float8_e4m3fn", 448, (5, 10), None),
    "quantize_dynamic_mx": lambda x: dynamic(x, "float4_e2m1fn", 6, (2, 4), "float8_e8m0fnu"),
    "quantize_dynamic_affine": dynamic_affine,
    "quantized_embedding": single(lambda codes, scale, index: dequantize(codes, scale, block=(2, 4))[index]),
    "scaled_matmul": single(scaled),
    "scaled_matmul_per_tensor": lambda *inputs: scaled(*inputs).astype(ml_dtypes.bfloat16),
    "scaled_matmul_blocks": single(partial(scaled, blocks=((1, 4), (4, 4)))),
    "scaled_matmul_mx": single(partial(scaled, blocks=((4,), (4, 1)))),
    "scaled_matmul_split": scaled_split,
    "matmul_integer": matmul_integer,
    "matmul_integer_mixed": matmul_integer,
    "conv_integer": partial(conv_integer, stride=2, groups=2),
    "conv_integer_mixed": conv_integer,
    "conv_integer_channels_last": lambda x, *rest: conv_integer(x.swapaxes(1, 2), *rest),
    "moe_dispatch": moe_dispatch,
    "moe_dispatch_capacity": partial(moe_dispatch, capacity=4),
}

FOR_JAVASCRIPT = [
    *(f"{op}/float32" for op in [*FORMULAS, "moe_dispatch_capacity", "scaled_matmul_mx"]),
    *(f"{op}/float32" for op in ["quantize", "quantize_dynamic", "quantize_dynamic_affine"]),
    *(f"{op}/int8" for op in ["dequantize_affine", "quantized_embedding", "matmul_integer", "conv_integer"]),
    "scaled_matmul/float8_e4m3fn",
]
