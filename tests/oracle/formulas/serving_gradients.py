"""The rows of serving.py whose formulas there are NumPy's, in PyTorch, which can differentiate them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from formulas import serving
from formulas.basic_gradients import attention, rotary


def dequantize(codes: Tensor, scale: Tensor, block: tuple[int, ...] = ()) -> Tensor:
    blocks = serving.spread(np.arange(scale.numel()).reshape(scale.shape), codes.shape, block)
    return codes * scale.flatten()[torch.from_numpy(blocks).long()]


def scaled(a: Tensor, b: Tensor, sa: Tensor, sb: Tensor, bias: Any = 0.0, blocks: Any = ((), ())) -> Tensor:
    return dequantize(a, sa, blocks[0]) @ dequantize(b, sb, blocks[1]) + bias


def causal(q: Tensor, k: Tensor, v: Tensor, slopes: Tensor | None = None, window: int = 99) -> Tensor:
    after = torch.from_numpy(serving.distances(q.shape[-2], k.shape[-2])).double()
    bias = torch.zeros_like(after) if slopes is None else slopes[:, None, None] * after
    return attention(q, k, v, bias.where((after <= 0) & (after > -window), -torch.inf))


def ragged(q: Tensor, k: Tensor, v: Tensor, length: Tensor, query_length: Tensor) -> Tensor:
    def sequence(i: int, keys: Tensor, queries: Tensor) -> Tensor:
        return F.pad(causal(q[i, :, :queries], k[i, :, :keys], v[i, :, :keys]), (0, 0, 0, q.shape[-2] - int(queries)))

    return torch.stack(list(map(sequence, range(len(q)), length, query_length)))


def paged(q: Tensor, k: Tensor, v: Tensor, table: Tensor, length: Tensor, slopes: Tensor | None = None) -> Tensor:
    def sequence(cache: Tensor, i: int) -> Tensor:
        return cache[table[i]].flatten(0, 1)[: length[i]].transpose(0, 1)

    return torch.stack([causal(q[i], sequence(k, i), sequence(v, i), slopes) for i in range(len(q))])


def written(update: Callable[..., Any], cache: Tensor, where: Tensor, value: Tensor, *rows: Tensor) -> Tensor:
    """NumPy says where each element of the updated cache comes from."""
    own, given = np.split(np.arange(cache.numel() + value.numel()), [cache.numel()])
    sources = update(own.reshape(cache.shape), where.numpy(), given.reshape(value.shape), *map(Tensor.numpy, rows))
    return torch.cat([cache.flatten(), value.flatten()])[torch.from_numpy(sources)]


def grouped_matmul(x: Tensor, weights: Tensor, sizes: Tensor, bias: Tensor) -> Tensor:
    groups = x[: sizes.sum()].split(sizes.tolist())
    return F.pad(torch.cat(list(map(torch.addmm, bias, groups, weights))), (0, 0, 0, len(x) - int(sizes.sum())))


def moe_dispatch(x: Tensor, experts: Tensor, capacity: int | None = None) -> Tensor:
    """The rows. The integers that follow them have no gradient."""
    order = torch.cat([(experts.flatten() == expert).nonzero()[:capacity, 0] for expert in range(4)])
    return x[order // experts.shape[1]]


def moe_ffn(x: Tensor, experts: Tensor, gates: Tensor, codes: Tensor, scale: Tensor, *second: Tensor) -> Tensor:
    down, bias = (parameter[experts] for parameter in second)
    hidden = F.gelu(torch.einsum("td,tchd->tch", x, (codes * scale)[experts]))
    return x + torch.einsum("tc,tcd->td", gates, torch.einsum("tch,tchd->tcd", hidden, down) + bias)


FORMULAS: dict[str, Callable[..., Tensor]] = {
    "dequantize": partial(dequantize, block=(4,)),
    "quantized_embedding": lambda codes, scale, index: dequantize(codes, scale, (2, 4))[index],
    "quantized_linear": lambda x, codes, scale, zero, bias: F.linear(
        x, dequantize(codes - zero.repeat_interleave(4, 1), scale, (4,)), bias
    ),
    "scaled_matmul": scaled,
    "scaled_matmul_per_tensor": scaled,
    "scaled_matmul_blocks": partial(scaled, blocks=((1, 4), (4, 4))),
    "scaled_matmul_mx": partial(scaled, blocks=((4,), (4, 1))),
    "attention_window": lambda q, k, v: attention(q, k, v, torch.from_numpy(serving.distances(5, 7)).abs() < 2),
    "attention_alibi": partial(causal, window=4),
    "attention_mask_and_bias": lambda q, k, v, mask, bias: attention(q, k, v, bias.where(mask, -torch.inf)),
    "attention_lengths": ragged,
    "rotary_at_positions": lambda x, cos, sin, at: rotary(x, cos[at], sin[at], -2),
    "cache_update": partial(written, serving.cache_update),
    "cache_update_rows": partial(written, serving.cache_update),
    "paged_update": partial(written, serving.paged_update),
    "paged_attention": paged,
    "paged_attention_quantized": lambda q, k, v, table, length, slopes, scale: paged(
        q, k * scale, v * scale, table, length, slopes
    ),
    "grouped_matmul": grouped_matmul,
    "moe_dispatch": moe_dispatch,
    "moe_dispatch_capacity": partial(moe_dispatch, capacity=4),
    "moe_combine": lambda x, rows, weights: torch.einsum("tc,tcd->td", weights * (rows >= 0), x[rows]),
    "moe_ffn": moe_ffn,
}
