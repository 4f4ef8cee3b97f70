"""Each row of engine/src/cases/ops/structured.rs in NumPy or PyTorch."""

import math
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from formats import Array, is_integer
from formulas.basic import exactly

STEPS: dict[str, Any] = {"stride": (2, 1), "padding": 1, "dilation": (1, 2)}


def in_floats(function: Callable[..., Tensor]) -> Callable[..., Any]:
    """For PyTorch's ops that take no integers. Unsigned ones are read as signed, which wraps to the same."""

    def run(*inputs: Any) -> Any:
        if torch.is_tensor(inputs[0]):
            return function(*(x.double() for x in inputs))
        floats = (x.astype(np.int64) if is_integer(x.dtype) else x for x in inputs)
        result = function(*(torch.as_tensor(x).double() for x in floats)).numpy()
        return result.astype(np.int64) if all(is_integer(x.dtype) for x in inputs) else result

    return run


def einsum(equation: str, *operands: Any) -> Any:
    if torch.is_tensor(operands[0]):
        return torch.einsum(equation, *(x.double() for x in operands))
    return np.einsum(equation, *(x.astype(operands[-1].dtype) for x in operands))


def convolve(x: Tensor, weight: Tensor, groups: int = 1) -> Tensor:
    """Of NHWC and HWCF."""
    return F.conv2d(x.permute(0, 3, 1, 2), weight.permute(3, 2, 0, 1), groups=groups, **STEPS).permute(0, 2, 3, 1)


def convolve_grouped(x: Tensor, weight: Tensor) -> Tensor:
    return torch.stack([convolve(x[..., g, :], weight[:, g].permute(1, 2, 3, 0), 2) for g in range(2)])


def convolve_depthwise(x: Tensor, weight: Tensor) -> Tensor:
    return torch.stack([convolve(x[..., c, None], weight[:, :, c, None]) for c in range(3)], -2)


def convolve_integer(*inputs: Array) -> Array:
    x, weight, zero, weight_zeros = (torch.as_tensor(x.astype(np.float64)) for x in inputs)
    groups = [convolve(x[..., g, :] - zero, weight[..., g] - weight_zeros.reshape(2, 4)[g]) for g in range(2)]
    return torch.stack(groups, -2).numpy().astype(np.int32)


def pool(x: Any, initial: Any) -> Any:
    library = torch if torch.is_tensor(x) else np
    rows = [[row for row in range(start, start + 3) if 0 <= row < 5] for start in (-1, 1, 3)]
    columns = [[column for column in (start, start + 2) if 0 <= column < 6] for start in range(-1, 5)]
    greatest = [library.stack([library.amax(x[:, r][:, :, c], (1, 2)) for c in columns], 1) for r in rows]
    return library.maximum(library.stack(greatest, 1), initial)


def counted(count: Callable[[str], int], x: Array) -> Array:
    width = ml_dtypes.iinfo(x.dtype).bits
    return np.array([count(f"{int(n) % 2**width:0{width}b}") for n in x.flat], np.int32).reshape(x.shape)


def ceil_divide(a: Array, b: Array) -> Array:
    return exactly(lambda x, y: math.ceil(Fraction(x, y)) if y else 0, a, b) if is_integer(a.dtype) else -(-a // b)


def round_half_away(x: Array) -> Array:
    rounded = np.vectorize(lambda value: float(Decimal(value).to_integral_value(ROUND_HALF_UP)))
    return x if is_integer(x.dtype) else rounded(x)


def fma(a: Array, b: Array, c: Array) -> Array:
    """In exact fractions, rounded to float64."""

    def one(x: float, y: float, z: float) -> float:
        if not math.isfinite(x) or not math.isfinite(y):
            return x * y + z
        if not math.isfinite(z):
            return z
        exact = Fraction(x) * Fraction(y) + Fraction(z)
        return float(exact) if abs(exact) < 2**1024 else math.inf * (1 if exact > 0 else -1)

    return np.vectorize(one)(a, b, c)


def pack_tiles(x: Array, padding: Array) -> Array:
    packed = np.full((3, 2, 3, 3, 2), padding, x.dtype)
    for i, j, k in np.ndindex(x.shape):
        packed[i // 2, j, k // 3, k % 3, i % 2] = x[i, j, k]
    return packed


def unpack_tiles(x: Any) -> Any:
    i, j, k = np.indices((5, 2, 7))
    return x[i // 2, j, k // 3, k % 3, i % 2]


def compact(x: Any, mask: Any, fill: Any) -> Any:
    kept = x[:, mask].ravel()
    return (torch.cat if torch.is_tensor(x) else np.concatenate)([kept, fill[len(kept) :]])


def uniform_lcg(_: Array) -> Array:
    state = np.int32(7)
    for coordinate in np.indices((2, 3, 5), np.int32):
        state = (state + coordinate) * np.int32(1103515245) + np.int32(12345)
    return (state + 2147483647.0) * (2.5 * 2.3283064e-10) + 0.5


FORMULAS: dict[str, Callable[..., Any]] = {
    "einsum": partial(einsum, "bik,jbk->bji"),
    "einsum_chain": partial(einsum, "...ii,...ij,jkl->k..."),
    "contract": lambda a, b, initial: einsum("bik,bkj->ij", a, b) + initial,
    "convolve": in_floats(lambda x, weight, initial: convolve(x, weight) + initial),
    "convolve_grouped": in_floats(convolve_grouped),
    "convolve_depthwise": in_floats(convolve_depthwise),
    "pool": pool,
    "pool_sum": in_floats(lambda x, initial: x.reshape(2, 3, 2, 2, 2).sum((1, 4)) + initial),
    "ceil_divide": ceil_divide,
    "round_half_away": round_half_away,
    "fma": fma,
    "uniform_lcg": uniform_lcg,
}

ON_STORED: dict[str, Callable[..., Any]] = {
    "convolve_integer": convolve_integer,
    "bitwise_count": partial(counted, lambda bits: bits.count("1")),
    "count_leading_zeros": partial(counted, lambda bits: len(bits) - len(bits.lstrip("0"))),
    "count_trailing_zeros": partial(counted, lambda bits: len(bits) - len(bits.rstrip("0"))),
    "pack_tiles": pack_tiles,
    "unpack_tiles": unpack_tiles,
    "compact": compact,
}
