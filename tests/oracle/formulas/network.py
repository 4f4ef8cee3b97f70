"""Each row of engine/src/cases/ops/network.rs in PyTorch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from formats import Array
from formulas.basic import via_torch

POOL: dict[str, Any] = {"kernel_size": 3, "stride": 2, "padding": (1, 0), "ceil_mode": True}
PATCHES: dict[str, Any] = {"kernel_size": (3, 2), "stride": (2, 1), "padding": (1, 0), "dilation": (1, 2)}


def picked(function: Callable[[torch.Tensor], torch.Tensor]) -> Callable[[Array], Array]:
    """An op that only moves elements or fills in zeros, for any dtype: PyTorch moves their positions."""

    def run(x: Array) -> Array:
        positions = function(torch.arange(1.0, x.size + 1, dtype=torch.float64).reshape(x.shape)).long().numpy()
        return np.concatenate([np.zeros(1, x.dtype), x.ravel()])[positions]

    return run


def as_floats(function: Callable[[torch.Tensor], torch.Tensor]) -> Callable[[Array], Array]:
    """For ops that PyTorch has only for floats. The integers of these rows are small, but may have wrapped."""

    def run(x: Array) -> Array:
        if x.dtype == np.float64:
            return via_torch(function)(x)
        return via_torch(function)(x.astype(np.int64).astype(np.float64)).astype(np.int64)

    return run


def max_pool_positions(x: Array) -> Array:
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape).astype(np.float64)
    return F.max_pool2d(torch.from_numpy(ranks), return_indices=True, **POOL)[1].numpy()


def max_pool(x: Array) -> Array:
    positions = max_pool_positions(x)
    return np.take_along_axis(x.reshape(2, 2, -1), positions.reshape(2, 2, -1), -1).reshape(positions.shape)


def batch_norm(training: bool) -> Callable[..., Array]:
    return via_torch(lambda x, w, b, mean, var: F.batch_norm(x, mean.detach(), var.detach(), w, b, training, eps=0.01))


def multi_head_attention(*inputs: torch.Tensor) -> torch.Tensor:
    query, key, value = (x.unflatten(-1, (-1, 4)).transpose(1, 2) for x in inputs)
    return F.scaled_dot_product_attention(query, key, value, enable_gqa=True).transpose(1, 2).flatten(2)


FORMULAS: dict[str, Callable[..., Array]] = {
    "relu6": via_torch(F.relu6),
    "hardsigmoid": via_torch(F.hardsigmoid),
    "logit": via_torch(torch.logit, eps=0.1875),
    "hardswish": via_torch(F.hardswish),
    "hardshrink": via_torch(F.hardshrink),
    "celu": via_torch(F.celu, alpha=1.5),
    "quick_gelu": via_torch(lambda x: x * torch.sigmoid(1.702 * x)),
    "softplus_with": via_torch(F.softplus, beta=2, threshold=3),
    "batch_norm": batch_norm(training=False),
    "batch_norm_training": batch_norm(training=True),
    "group_norm": via_torch(lambda x, w, b, *_: F.group_norm(x, 2, w, b, eps=0.01)),
    "multi_head_attention": via_torch(multi_head_attention),
    "max_pool": max_pool,
    "max_pool_with_indices": lambda x: max_pool_positions(x).astype(np.int32),
    "avg_pool": via_torch(F.avg_pool2d, count_include_pad=False, **POOL),
    "adaptive_avg_pool": via_torch(F.adaptive_avg_pool2d, output_size=(2, 4)),
    "col2im": as_floats(lambda x: F.fold(x, (5, 6), **PATCHES)),
    "interpolate_linear": via_torch(F.interpolate, size=(8, 4), mode="bilinear"),
    "interpolate_cubic": via_torch(F.interpolate, size=(8, 4), mode="bicubic"),
    "grid_sample": via_torch(F.grid_sample, align_corners=False),
    "grid_sample_cubic": via_torch(F.grid_sample, mode="bicubic", padding_mode="reflection", align_corners=True),
    "cross_entropy": via_torch(F.cross_entropy, ignore_index=2, label_smoothing=0.1),
    "nll_loss": via_torch(F.nll_loss, ignore_index=2, reduction="none"),
    "binary_cross_entropy": via_torch(lambda x, y, _: F.binary_cross_entropy(x.abs(), y.abs())),
    "binary_cross_entropy_with_logits": via_torch(
        lambda x, y, w: F.binary_cross_entropy_with_logits(x, y.abs(), w, pos_weight=w, reduction="none")
    ),
    "mse_loss": via_torch(lambda x, y, _: F.mse_loss(x, y)),
    "l1_loss": via_torch(lambda x, y, w: (F.l1_loss(x, y, reduction="none") * w).sum()),
    "huber_loss": via_torch(lambda x, y, _: F.huber_loss(x, y, delta=0.5)),
}

ON_STORED: dict[str, Callable[..., Array]] = {
    "im2col": picked(lambda x: F.unfold(x, **PATCHES)),
    "interpolate": picked(lambda x: F.interpolate(x, (8, 4))),
}
