"""The rows of basic.py whose formulas there are NumPy's, in PyTorch, which can differentiate them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

SAME_NAME = """
    add sub mul div pow maximum minimum remainder fmod neg abs sign square floor ceil round trunc sqrt exp expm1 log1p
    sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp2 log2 log10 relu real conj angle copysign
    flatten t diag_embed matmul dot
"""
CONSTANT = "floor_divide imag full zeros ones full_like zeros_like ones_like arange arange_in_steps linspace eye"
CONV: dict[str, Any] = {"stride": 2, "padding": 1, "dilation": 2, "groups": 2}


def constant(x: Tensor, *_: Tensor) -> Tensor:
    return x.detach()


def moved(function: Callable[[Any], Any]) -> Callable[[Tensor], Tensor]:
    """An op that only moves elements, and that PyTorch lacks: NumPy moves their positions."""
    return lambda x: x.flatten()[torch.from_numpy(function(np.arange(x.numel()).reshape(x.shape)).copy())]


def assigned(where: Callable[..., Any], x: Tensor, *others: Tensor) -> Tensor:
    """`x[where] = value`. NumPy says which value wins a place; PyTorch would give the losers a gradient too."""
    *indices, value = others
    sources = np.arange(x.numel()).reshape(x.shape)
    sources[where(*(i.numpy() for i in indices))] = x.numel() + np.arange(value.numel()).reshape(value.shape)
    return torch.cat([x.flatten(), value.flatten()])[torch.from_numpy(sources)]


def scattered(reduce: str, x: Tensor, index: Tensor, value: Tensor) -> Tensor:
    return x.scatter_reduce(1, index % 5, value, reduce)


def windows(reduce: Callable[..., Tensor], fill: float, x: Tensor) -> Tensor:
    return reduce(F.pad(x, (1, 1, 1, 0), value=fill).unfold(1, 3, 1).unfold(2, 3, 2)[..., ::2, :], (-2, -1))


def convolution(form: str, x: Tensor, weight: Tensor, y: Tensor) -> Tensor:
    if "transpose" in form:
        result, grad = getattr(F, f"conv_transpose{x.ndim - 2}d")(y, weight, output_padding=1, **CONV), x
    else:
        result, grad = getattr(F, f"conv{x.ndim - 2}d")(x, weight, **CONV), y
    return torch.autograd.grad(result, weight, grad, create_graph=True)[0] if "grad" in form else result


def rotary(x: Tensor, cos: Tensor, sin: Tensor, axis: int) -> Tensor:
    first, second = x.unflatten(-1, (-1, 2) if axis == -1 else (2, -1)).unbind(axis)
    return torch.stack([first * cos - second * sin, first * sin + second * cos], axis).flatten(-2)


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None, scale: float | None = None) -> Tensor:
    # The other backends have no second derivative.
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        return F.scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=True)


def causal_attention(q: Tensor, k: Tensor, v: Tensor, length: Tensor) -> Tensor:
    shown = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool)
    return attention(q, k, v, torch.stack([shown.tril(int(n) - q.shape[-2]) for n in length])[:, None])


FORMULAS: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(torch, name) for name in SAME_NAME.split()},
    **dict.fromkeys(CONSTANT.split(), constant),
    "rsub": lambda x: 1 - x,
    "rdiv": torch.reciprocal,
    "div_scalar": lambda x: x / 2,
    "maximum_scalar": lambda x: x.maximum(torch.ones(())),
    "minimum_scalar": lambda x: x.minimum(torch.ones(())),
    "clamp": lambda x, low: x.clamp(low, torch.ones(())),
    "ln": torch.log,
    "softplus": F.softplus,
    "nan_to_num": torch.nan_to_num,
    "next_after": torch.nextafter,
    "where_cond": torch.where,
    "masked_fill": torch.masked_fill,
    "to_dtype": Tensor.float,
    "to_dtype_with": lambda x: x.to(torch.float8_e4m3fn),
    "to_float64": Tensor.double,
    "to_complex64": Tensor.cfloat,
    "permute": lambda x: x.permute(2, 0, 1),
    "unsqueeze": lambda x: x.unsqueeze(-2),
    "broadcast_to": lambda x: x.expand(2, 3, 5),
    "slice": lambda x: x[1:].flip(1)[:, 1::2],
    "flip": lambda x: x.flip(0, -1),
    "split": lambda x: x.split([1, 3, 0, 1], 1)[1],
    "unbind": lambda x: x.unbind(1)[9],
    "concat": lambda a, b: torch.cat([a, b, a], -1),
    "stack": lambda a, b: torch.stack([a, b], 1),
    "tile": lambda x: x.tile(2, 1, 3),
    "repeat_interleave": lambda x: x.repeat_interleave(torch.tensor([2, 0, 3]), 0).repeat_interleave(3, 1),
    "roll": lambda x: x.roll((-4, 13), (0, 1)),
    "pad": lambda x, value: F.pad(x - value, (-6, 1, 2, 1)) + value,
    "pad_with": moved(lambda x: np.pad(x, [(1, 0), (0, 2), (5, 1)], "reflect")),
    "pad_with_edge": lambda x: F.pad(x[None], (2, 1, 0, 2, 1, 0), "replicate"),
    "pad_with_wrap": moved(lambda x: np.pad(x, [(0, 0), (4, 2)], "wrap")),
    "triu": lambda x: x.triu(-1),
    "tril": lambda x: x.tril(2),
    "diagonal": lambda x: x.diagonal(-3, -2, -1),
    "gather": lambda x, i: x.gather(1, i % 5),
    "index_select": lambda x, i, _: x[:, i],
    "slice_update": partial(assigned, lambda i: np.s_[:, i : i + 3]),
    "assign": partial(assigned, lambda: np.s_[1:4, ::-3]),
    "scatter": partial(assigned, lambda i: (np.arange(len(i))[:, None], i)),
    "scatter_add": partial(scattered, "sum"),
    "scatter_max": partial(scattered, "amax"),
    "scatter_min": partial(scattered, "amin"),
    "index_put": lambda x, i, value: assigned(lambda i: np.s_[:, i], x, i, value),
    "index_add": lambda x, i, value: x.index_add(1, i.flatten() % 5, value.expand(x[:, i].shape).flatten(1, 2)),
    "scatter_nd": partial(assigned, lambda i: tuple(i.T)),
    "scatter_nd_add": lambda x, i, value: x.index_put(tuple(i.T), value, accumulate=True),
    "sum": lambda x: x.sum((0, 2)),
    "sum_all": torch.sum,
    "sum_to_shape": lambda x: x.sum_to_size(5, 1),
    "prod": lambda x: x.prod(1),
    "max": lambda x: x.amax(-1),
    "min": lambda x: x.amin(0),
    "var": lambda x: x.var(-1),
    "std": lambda x: x.std((0, 1), correction=0),
    "l2_norm": partial(torch.linalg.vector_norm, dim=-1),
    "vector_norm": partial(torch.linalg.vector_norm, ord=3, dim=1),
    "reduce_window_sum": partial(windows, torch.sum, 0),
    "reduce_window_max": partial(windows, torch.amax, -torch.inf),
    "reduce_window_min": partial(windows, torch.amin, torch.inf),
    "matmul_vector": torch.matmul,
    **{
        form.format(dims): partial(convolution, form)
        for form in ["conv{}d", "conv_transpose{}d", "conv{}d_grad_weight", "conv_transpose{}d_grad_weight"]
        for dims in [1, 2, 3]
    },
    "rotary": partial(rotary, axis=-2),
    "rotary_interleaved": partial(rotary, axis=-1),
    "attention": attention,
    "attention_causal": causal_attention,
    "attention_bool_mask": attention,
    "attention_bias": partial(attention, scale=2.0),
}
