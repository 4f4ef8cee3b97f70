"""Each row of engine/src/cases/ops/training.rs, by PyTorch's optimisers and by the CAME of that method's authors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from came_pytorch import CAME

from formats import Array


def two_steps(kind: type[torch.optim.Optimizer], **options: Any) -> Callable[..., Array]:
    def run(start: Array, *gradients: Array) -> Array:
        # CAME's state has the default dtype.
        torch.set_default_dtype(torch.float64)
        parameter = torch.tensor(start)
        optimizer = kind([parameter], **options)
        for gradient in gradients:
            parameter.grad = torch.tensor(gradient)
            optimizer.step()
        return parameter.numpy()

    return run


def gradient_factor(scaled: Array) -> Array:
    parameter = torch.zeros(scaled.shape, dtype=torch.float64)
    parameter.grad = torch.tensor(scaled / 1.25)
    torch.nn.utils.clip_grad_norm_(parameter, 2.0)
    return np.asarray(np.linalg.norm(parameter.grad) / np.linalg.norm(scaled))


FORMULAS: dict[str, Callable[..., Array]] = {
    "sgd_step": two_steps(torch.optim.SGD, lr=0.1, momentum=0.9, nesterov=True, weight_decay=0.1),
    "adam_step": two_steps(torch.optim.Adam, lr=0.1, weight_decay=0.1, amsgrad=True),
    "adamw_step": two_steps(torch.optim.AdamW, lr=0.1),
    "came_step": two_steps(CAME, lr=0.01, weight_decay=0.1),
    "all_finite": lambda a, b: np.isfinite(a).all() & np.isfinite(b).all(),
    "global_norm": lambda a, b, _: np.linalg.norm([a, b]),
    "gradient_factor": gradient_factor,
    "next_loss_scale": lambda scale, streak, finite: scale * np.where(finite, np.where(streak == 2, 2, 1), 0.5),
}

ON_STORED: dict[str, Callable[..., Array]] = {}
