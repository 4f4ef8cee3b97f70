"""Each row of engine/src/cases/ops.rs in NumPy or PyTorch.

Where Wefter defines what those leave open, such as integer division by zero, the rule is spelled out.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from formats import Array, dtype_named, is_float


def via_torch(function: Callable[..., torch.Tensor], **options: Any) -> Callable[..., Array]:
    return lambda *inputs: function(*map(torch.from_numpy, inputs), **options).numpy()


def exactly(function: Callable[[int, int], int], a: Array, b: Array) -> Array:
    """Applies a function of Python's unbounded integers, and wraps the result."""
    wrapped = np.frompyfunc(lambda x, y: function(int(x), int(y)) % 2**64, 2, 1)(a, b)
    return np.asarray(wrapped).astype(np.uint64).astype(a.dtype)


def truncated(a: int, b: int) -> int:
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def divide(a: Array, b: Array) -> Array:
    return a / b if is_float(a.dtype) else exactly(truncated, a, b)


def power(a: Array, b: Array) -> Array:
    if is_float(a.dtype):
        return np.power(a, b)
    return exactly(lambda x, y: pow(x if y >= 0 else truncated(1, x), abs(y), 2**64), a, b)


def extreme(function: Callable[..., Array], *inputs: Array, **options: Any) -> Array:
    """NumPy does not say which zero is the greater; IEEE 754 does."""
    if not is_float(inputs[0].dtype):
        return function(*inputs, **options)
    result = function(*(np.where(x == 0, np.copysign(5e-324, x), x) for x in inputs), **options)
    return np.where(np.abs(result) == 5e-324, np.copysign(0.0, result), result)


def cast(name: str, x: Array) -> Array:
    """A float saturates on its way to an integer, and NaN gives 0."""
    dtype = dtype_named(name)
    if is_float(x.dtype) and "int" in name:
        limits = np.iinfo(dtype)
        x = np.clip(np.nan_to_num(x), limits.min, limits.max)
    if is_float(dtype) and not is_float(x.dtype):
        # ml_dtypes goes through float32, and so rounds twice. Rounding to odd first makes up for it.
        single = x.astype(np.float32)
        if dtype != np.float32:
            inexact, above = single != x.astype(np.float64), np.abs(single) > np.abs(x.astype(np.float64))
            single = ((single.view(np.uint32) - above) | inexact).view(np.float32)
        x = single
    return x.astype(dtype)


def assigned(x: Array, where: Any, value: Array) -> Array:
    x[where] = value
    return x


def rotary(x: Array, cos: Array, sin: Array, interleaved: bool) -> Array:
    half = x.shape[-1] // 2
    first, second = (np.s_[..., ::2], np.s_[..., 1::2]) if interleaved else (np.s_[..., :half], np.s_[..., half:])
    turned = (x[first] + 1j * x[second]) * (cos + 1j * sin)
    return assigned(assigned(x, first, turned.real), second, turned.imag)


def attention(q: Array, k: Array, v: Array, mask: Array | None = None, scale: float | None = None) -> Array:
    inputs = [q, k, v] if mask is None else [q, k, v, mask]
    return via_torch(F.scaled_dot_product_attention, scale=scale, enable_gqa=True)(*inputs)


def causal_attention(q: Array, k: Array, v: Array, length: Array) -> Array:
    queries, keys = q.shape[-2], k.shape[-2]
    return attention(q, k, v, np.stack([np.tri(queries, keys, n - queries, dtype=bool) for n in length])[:, None])


def total_type(x: Array) -> Any:
    return np.int32 if x.dtype == np.bool_ else x.dtype


maximum, minimum = partial(extreme, np.maximum), partial(extreme, np.minimum)

FORMULAS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "rsub": lambda x: np.ones_like(x) - x,
    "mul": np.multiply,
    "div": divide,
    "rdiv": lambda x: divide(np.ones_like(x), x),
    "pow": power,
    "maximum": maximum,
    "minimum": minimum,
    "clamp": lambda x: np.clip(x, 1, 3),
    "neg": np.negative,
    "abs": np.abs,
    "sign": lambda x: np.where(x == 0, x, np.sign(x)),
    "square": np.square,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": np.round,
    "trunc": np.trunc,
    "recip": np.reciprocal,
    "sqrt": np.sqrt,
    "rsqrt": via_torch(torch.rsqrt),
    "exp": np.exp,
    "expm1": np.expm1,
    "ln": np.log,
    "log1p": np.log1p,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "erf": via_torch(torch.erf),
    "relu": lambda x: maximum(x, np.zeros_like(x)),
    "leaky_relu": via_torch(F.leaky_relu, negative_slope=0.25),
    "elu": via_torch(F.elu, alpha=1.5),
    "sigmoid": via_torch(torch.sigmoid),
    "silu": via_torch(F.silu),
    "gelu": via_torch(F.gelu),
    "gelu_tanh": via_torch(F.gelu, approximate="tanh"),
    "softplus": lambda x: np.logaddexp(x, 0),
    "mish": via_torch(F.mish),
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "is_nan": np.isnan,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
    "logical_xor": np.logical_xor,
    "logical_not": np.logical_not,
    "where_cond": np.where,
    **{f"to_{name}": partial(cast, name) for name in ["bool", "int32", "uint32", "float16", "bfloat16", "float32"]},
    "full": np.ones_like,
    "arange": lambda x: np.arange(9, 0, -2).astype(x.dtype),
    "reshape": lambda x: x.mT.reshape(6, -1),
    "flatten": np.ravel,
    "contiguous": lambda x: x.mT,
    "permute": lambda x: x.transpose(2, 0, 1),
    "squeeze": lambda x: x[..., None],
    "broadcast_to": lambda x: np.broadcast_to(x, (2, 3, 5)),
    "slice": lambda x: x[1:99, -2::-2],
    "select": lambda x: x[:, -2],
    "flip": lambda x: np.flip(x, (0, -1)),
    "split": lambda x: np.split(x, [1, 4, 4], 1)[1],
    "concat": lambda a, b: np.concatenate([a, b, a], -1),
    "stack": lambda a, b: np.stack([a, b], 1),
    "gather": lambda x, i: np.take_along_axis(x[:3], i, 1),
    "index_select": lambda x, i: np.take(x, i, 1),
    "narrow": lambda x, i: x[:, i : i + 5],
    "slice_update": lambda x, i, value: assigned(x, np.s_[:, i : i + 3], value),
    "assign": lambda x, value: assigned(x, np.s_[1:4, ::-3], value),
    "sum": lambda x: x.sum((0, 2), total_type(x)),
    "sum_all": lambda x: x.sum(dtype=x.dtype),
    "prod": lambda x: x.prod(1, x.dtype, keepdims=True),
    "max": partial(extreme, np.max, axis=-1),
    "min": partial(extreme, np.min, axis=0),
    "mean": lambda x: x.mean(1),
    "var": lambda x: x.var(-1, ddof=1),
    "std": lambda x: x.std((0, 1)),
    "l2_norm": lambda x: np.linalg.norm(x, axis=-1, keepdims=True),
    "any": lambda x: x.any(1),
    "all": lambda x: x.all(1),
    "argmax": lambda x: x.argmax(1).astype(np.int32),
    "argmin": lambda x: x.reshape(len(x), -1).argmin(1).astype(np.int32),
    "matmul": np.matmul,
    "matmul_vector": np.matmul,
    "dot": np.matmul,
    "softmax": via_torch(torch.softmax, dim=1),
    "log_softmax": via_torch(torch.log_softmax, dim=-1),
    "layer_norm": via_torch(lambda x, weight, bias: F.layer_norm(x, [6], weight, bias, 1e-5)),
    "rms_norm": via_torch(lambda x, weight: F.rms_norm(x, [6], weight, 1e-5)),
    "rotary": partial(rotary, interleaved=False),
    "rotary_interleaved": partial(rotary, interleaved=True),
    "attention": attention,
    "attention_causal": causal_attention,
    "attention_bool_mask": attention,
    "attention_bias": partial(attention, scale=2.0),
}
