"""Each row of engine/src/cases/ops/basic.rs in NumPy or PyTorch.

Where Wefter defines what those leave open, such as integer division by zero, the rule is spelled out.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from formats import Array, dtype_named, is_float, is_integer, to_bytes


def via_torch(function: Callable[..., torch.Tensor], **options: Any) -> Callable[..., Array]:
    """A formula on arrays; and on tensors, so that it can be differentiated."""

    def run(*inputs: Any) -> Any:
        result = function(*map(torch.as_tensor, inputs), **options)
        return result if torch.is_tensor(inputs[0]) else result.numpy()

    return run


def exactly(function: Callable[[int, int], int], a: Array, b: Array) -> Array:
    """Applies a function of Python's unbounded integers, and wraps the result."""
    wrapped = np.frompyfunc(lambda x, y: function(int(x), int(y)) % 2**64, 2, 1)(a, b)
    return np.asarray(wrapped).astype(np.uint64).astype(a.dtype)


def truncated(a: int, b: int) -> int:
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def divide(a: Array, b: Array) -> Array:
    return exactly(truncated, a, b) if is_integer(a.dtype) else a / b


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
    x = x.real if x.dtype == np.complex64 and name not in ("bool", "complex64") else x
    x = x.astype(np.float64) if is_float(x.dtype) else x.astype(np.int64) if x.dtype.kind == "V" else x
    if is_float(x.dtype) and is_integer(dtype):
        limits = np.iinfo(dtype)
        saturate = np.frompyfunc(lambda value: int(min(max(value, limits.min), limits.max)), 1, 1)
        x = np.asarray(saturate(np.nan_to_num(x)))
    return x.astype(dtype)


def shift(function: Callable[[int, int], int], a: Array, count: Array) -> Array:
    return exactly(lambda x, places: function(x, places if 0 <= places < 64 else 64), a, count)


def scatter(function: Any, x: Array, where: Any, value: Array) -> Array:
    function.at(x, where, value)
    return x


def rows_and(index: Array) -> tuple[Array, Array]:
    return np.arange(len(index))[:, None], index


def windows(function: Callable[..., Array], x: Array) -> Array:
    """Windows of 2 by 3 with the table's strides, padding and dilation. Padding is left out."""
    padded = np.ma.masked_all((len(x), x.shape[1] + 1, x.shape[2] + 2), x.dtype)
    padded[:, 1:, 1:-1] = x
    rows, columns = range(padded.shape[1] - 2), range(0, padded.shape[2] - 2, 2)
    cells = [[[plane[i : i + 3 : 2, j : j + 3].compressed() for j in columns] for i in rows] for plane in padded]
    return np.array([[[function(cell) for cell in row] for row in plane] for plane in cells], x.dtype)


def convolution(form: str, x: Array, weight: Array, y: Array) -> Array:
    """The table's convolutions. Their integers are small, so float64 is exact once they are read as signed."""
    whole = is_integer(x.dtype)
    big, kernel, small = (torch.tensor(a.astype(np.int64) if whole else a, dtype=torch.float64) for a in (x, weight, y))
    options = {"stride": 2, "padding": 1, "dilation": 2, "groups": 2}
    kernel.requires_grad_()
    if "transpose" in form:
        result, grad = getattr(F, f"conv_transpose{x.ndim - 2}d")(small, kernel, output_padding=1, **options), big
    else:
        result, grad = getattr(F, f"conv{x.ndim - 2}d")(big, kernel, **options), small
    if "grad" in form:
        (result,) = torch.autograd.grad(result, kernel, grad)
    return result.detach().numpy().astype(np.int64).astype(x.dtype) if whole else result.detach().numpy()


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
    "clamp": lambda x, low: np.minimum(np.maximum(x, low), 1),
    "floor_divide": np.floor_divide,
    "remainder": np.remainder,
    "fmod": np.fmod,
    "gcd": partial(exactly, math.gcd),
    "addcmul": lambda x, a, b: x + 2 * a * b,
    "addcdiv": via_torch(torch.addcdiv, value=0.5),
    "add_scalar": lambda x: x + 1,
    "sub_scalar": lambda x: x - 1,
    "mul_scalar": lambda x: x * 2,
    "div_scalar": lambda x: divide(x, np.full_like(x, 2)),
    "pow_scalar": lambda x: x**4,
    "maximum_scalar": lambda x: np.maximum(x, 1),
    "minimum_scalar": lambda x: np.minimum(x, 1),
    "eq_scalar": lambda x: x == 1,
    "ne_scalar": lambda x: x != 1,
    "lt_scalar": lambda x: x < 1,
    "le_scalar": lambda x: x <= 1,
    "gt_scalar": lambda x: x > 1,
    "ge_scalar": lambda x: x >= 1,
    "neg": np.negative,
    "abs": np.abs,
    "sign": lambda x: np.where(x == 0, x, np.sign(x)),
    "square": np.square,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": np.round,
    "trunc": np.trunc,
    "recip": lambda x: 1 / x,
    "sqrt": np.sqrt,
    "rsqrt": via_torch(torch.rsqrt),
    "exp": np.exp,
    "expm1": np.expm1,
    "ln": np.log,
    "log1p": np.log1p,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "exp2": np.exp2,
    "exp10": lambda x: 10**x,
    "log2": np.log2,
    "log10": np.log10,
    "erf": via_torch(torch.erf),
    "relu": lambda x: maximum(x, np.zeros_like(x)),
    "leaky_relu": via_torch(F.leaky_relu, negative_slope=0.25),
    "elu": via_torch(F.elu, alpha=1.5),
    "sigmoid": via_torch(torch.sigmoid),
    "silu": via_torch(F.silu),
    "swish": via_torch(F.silu),
    "prelu": via_torch(F.prelu),
    "gelu": via_torch(F.gelu),
    "gelu_tanh": via_torch(F.gelu, approximate="tanh"),
    "softplus": lambda x: np.logaddexp(x, 0),
    "mish": via_torch(F.mish),
    "complex": via_torch(torch.complex),
    "real": np.real,
    "imag": np.imag,
    "conj": lambda x: x if x.dtype == np.bool_ else np.conj(x),
    "angle": np.angle,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "is_nan": np.isnan,
    "is_inf": np.isinf,
    "is_finite": np.isfinite,
    "is_close": partial(np.isclose, rtol=0.31, atol=0.57, equal_nan=True),
    "nan_to_num": partial(np.nan_to_num, nan=2, posinf=4, neginf=1),
    "copysign": np.copysign,
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
    "bitwise_not": np.invert,
    "left_shift": partial(shift, int.__lshift__),
    "right_shift": partial(shift, int.__rshift__),
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
    "logical_xor": np.logical_xor,
    "logical_not": np.logical_not,
    "where_cond": np.where,
    "masked_fill": lambda x, mask, value: np.where(mask, value, x),
    "full": lambda x: np.ones((2, 3), x.dtype),
    "zeros": lambda x: np.zeros((2, 3), x.dtype),
    "ones": lambda x: np.ones(3, x.dtype),
    "full_like": np.ones_like,
    "zeros_like": np.zeros_like,
    "ones_like": np.ones_like,
    "tensor": lambda _: np.array([[1, -2], [3, 4]]),
    "iota": lambda _: np.arange(7),
    "arange": lambda x: np.arange(1, -1, -1).astype(x.dtype),
    "arange_in_steps": lambda x: np.arange(1, 14, 3).astype(x.dtype),
    "linspace": lambda x: np.linspace(0.5, 7, 6).astype(x.dtype),
    "eye": lambda x: np.eye(3, 5, dtype=x.dtype),
    "one_hot": lambda x: np.eye(3, dtype=np.int32)[x],
    "reshape": lambda x: x.mT.reshape(6, -1),
    "flatten": np.ravel,
    "contiguous": lambda x: x.mT,
    "permute": lambda x: x.transpose(2, 0, 1),
    "transpose": lambda x: x.swapaxes(0, -1),
    "t": np.transpose,
    "unsqueeze": lambda x: np.expand_dims(x, -2),
    "squeeze": lambda x: x.squeeze(-1),
    "broadcast_to": lambda x: np.broadcast_to(x, (2, 3, 5)),
    "slice": lambda x: x[1:99, -2::-2],
    "select": lambda x: x[:, -2],
    "flip": lambda x: np.flip(x, (0, -1)),
    "split": lambda x: np.split(x, [1, 4, 4], 1)[1],
    "concat": lambda a, b: np.concatenate([a, b, a], -1),
    "stack": lambda a, b: np.stack([a, b], 1),
    "chunk": lambda x: x[:, 9:],
    "unbind": lambda x: np.unstack(x, axis=1)[9],
    "tile": lambda x: np.tile(x, (2, 1, 3)),
    "repeat_interleave": lambda x: x.repeat([2, 0, 3], 0).repeat(3, 1),
    "roll": lambda x: np.roll(x, (-4, 13), (0, 1)),
    "pad": lambda x, value: np.pad(x[:, 6:], [(2, 1), (0, 1)], constant_values=value),
    "pad_with": lambda x: np.pad(x, [(1, 0), (0, 2), (5, 1)], "reflect"),
    "pad_with_edge": lambda x: np.pad(x, [(1, 0), (0, 2), (2, 1)], "edge"),
    "pad_with_wrap": lambda x: np.pad(x, [(0, 0), (4, 2)], "wrap"),
    "triu": lambda x: np.triu(x, -1),
    "tril": lambda x: np.tril(x, 2),
    "diagonal": lambda x: np.diagonal(x, -3, -2, -1),
    "diag_embed": lambda x: np.stack([np.diag(row) for row in x]),
    "gather_nd": lambda x, i, _: x[tuple(i.T)],
    "gather": lambda x, i: np.take_along_axis(x[:3], i, 1),
    "index_select": lambda x, i, _: np.take(x, i, 1),
    "narrow": lambda x, i: x[:, i : i + 5],
    "slice_update": lambda x, i, value: assigned(x, np.s_[:, i : i + 3], value),
    "assign": lambda x, value: assigned(x, np.s_[1:4, ::-3], value),
    "scatter": lambda x, i, value: assigned(x, rows_and(i), value),
    "scatter_add": lambda x, i, value: scatter(np.add, x, rows_and(i), value),
    "scatter_max": lambda x, i, value: scatter(np.maximum, x, rows_and(i), value),
    "scatter_min": lambda x, i, value: scatter(np.minimum, x, rows_and(i), value),
    "index_put": lambda x, i, value: assigned(x, np.s_[:, i], value),
    "index_add": lambda x, i, value: scatter(np.add, x, np.s_[:, i], np.broadcast_to(value, x[:, i].shape)),
    "scatter_nd": lambda x, i, value: assigned(x, tuple(i.T), value),
    "scatter_nd_add": lambda x, i, value: scatter(np.add, x, tuple(i.T), value),
    "sum": lambda x: x.sum((0, 2), total_type(x)),
    "sum_all": lambda x: x.sum(dtype=total_type(x)),
    "sum_to_shape": lambda x: x.sum((0, 2), total_type(x))[:, None],
    "prod": lambda x: x.prod(1, x.dtype, keepdims=True),
    "max": partial(extreme, np.max, axis=-1),
    "min": partial(extreme, np.min, axis=0),
    "mean": lambda x: x.mean(1),
    "var": lambda x: x.var(-1, ddof=1),
    "std": lambda x: x.std((0, 1)),
    "l2_norm": lambda x: np.linalg.norm(x, axis=-1, keepdims=True),
    "vector_norm": lambda x: np.linalg.norm(x, 3, axis=1),
    "any": lambda x: x.any(1),
    "all": lambda x: x.all(1),
    "argmax": lambda x: x.argmax(1).astype(np.int32),
    "argmin": lambda x: x.reshape(len(x), -1).argmin(1).astype(np.int32),
    "reduce_window_sum": partial(windows, np.sum),
    "reduce_window_mean": via_torch(lambda x: F.avg_pool3d(x[None], (2, 2, 3))[0]),
    "reduce_window_max": partial(windows, np.max),
    "reduce_window_min": partial(windows, np.min),
    "matmul": np.matmul,
    "matmul_vector": np.matmul,
    "dot": np.matmul,
    "linear": lambda x, weight, bias: x @ weight.T + bias,
    "addmm": lambda x, a, b: 3 * x + 2 * (a @ b),
    **{
        form.format(dims): partial(convolution, form)
        for form in ["conv{}d", "conv_transpose{}d", "conv{}d_grad_weight", "conv_transpose{}d_grad_weight"]
        for dims in [1, 2, 3]
    },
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

# The rows that depend on the dtype itself, and so take their inputs as they are stored.
ON_STORED: dict[str, Callable[..., Any]] = {
    **{f"to_{name}": partial(cast, name) for name in ["bool", "int8", "int32", "uint64", "float64", "complex64"]},
    "to_dtype": partial(cast, "float32"),
    "to_dtype_with": partial(cast, "float8_e4m3fn"),
    "bitcast": lambda x: to_bytes(x).view(np.int16).reshape(3, -1),
    "next_after": np.nextafter,
}
