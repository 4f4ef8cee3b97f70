"""The rows of training.py that scale gradients, in PyTorch."""

from collections.abc import Callable

import torch

FORMULAS: dict[str, Callable[..., torch.Tensor]] = {
    "global_norm": lambda a, b, _: torch.stack([a, b]).norm(),
    "gradient_factor": lambda x: (2 / (x.norm() / 1.25 + 1e-6)).clamp(max=1) / 1.25,
    "next_loss_scale": lambda scale, streak, finite: scale * torch.where(finite, torch.where(streak == 2, 2, 1), 0.5),
}
