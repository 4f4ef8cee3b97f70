"""The rows of structured.py whose formulas there are NumPy's, in PyTorch, which can differentiate them."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from formulas.basic_gradients import constant


def pack_tiles(x: torch.Tensor, padding: torch.Tensor) -> torch.Tensor:
    padded = F.pad(x - padding, (0, 2, 0, 0, 0, 1)) + padding
    return padded.reshape(3, 2, 2, 3, 3).permute(0, 2, 3, 4, 1)


FORMULAS: dict[str, Callable[..., Any]] = {
    "ceil_divide": constant,
    "round_half_away": constant,
    "uniform_lcg": constant,
    "fma": lambda a, b, c: a * b + c,
    "pack_tiles": pack_tiles,
}
