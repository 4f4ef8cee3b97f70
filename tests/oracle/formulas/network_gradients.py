"""The rows of network.py that PyTorch cannot differentiate as they stand there, for every input."""

from collections.abc import Callable
from functools import partial

import torch.nn.functional as F
from torch import Tensor

from formulas.network import PATCHES, POOL


def batch_norm(x: Tensor, *per_channel: Tensor) -> Tensor:
    weight, bias, mean, variance = (values[:, None] for values in per_channel)
    return (x - mean) / (variance + 0.01).sqrt() * weight + bias


def cross_entropy(x: Tensor, labels: Tensor, weight: Tensor) -> Tensor:
    shares = 0.9 * F.one_hot(labels, 5).transpose(1, 2) + 0.1 / 5
    losses = -(x.log_softmax(1) * shares * weight[:, None]).sum(1)
    return losses[labels != 2].sum() / weight[labels[labels != 2]].sum()


def binary_cross_entropy(x: Tensor, target: Tensor, _: Tensor) -> Tensor:
    """PyTorch's gradient for the target leaves out the loss's own bound on the logarithms."""
    x, target = x.abs(), target.abs()
    slope = (-x).log1p().clamp(min=-100) - x.log().clamp(min=-100)
    return F.binary_cross_entropy(x, target.detach()) + ((target - target.detach()) * slope.detach()).mean()


FORMULAS: dict[str, Callable[..., Tensor]] = {
    "batch_norm": batch_norm,
    "max_pool": partial(F.max_pool2d, **POOL),
    "im2col": partial(F.unfold, **PATCHES),
    "col2im": partial(F.fold, output_size=(5, 6), **PATCHES),
    "interpolate": partial(F.interpolate, size=(8, 4)),
    "cross_entropy": cross_entropy,
    "nll_loss": lambda x, labels, weight: F.nll_loss(x, labels, ignore_index=2, reduction="none") * weight[labels],
    "binary_cross_entropy": binary_cross_entropy,
    "binary_cross_entropy_with_logits": lambda x, y, w: (
        -w * (w * y.abs() * F.logsigmoid(x) + (1 - y.abs()) * F.logsigmoid(-x))
    ),
}
