"""The rows of random.py that give floats, in PyTorch."""

from collections.abc import Callable

import numpy as np
import torch

from formulas import random

FORMULAS: dict[str, Callable[..., torch.Tensor]] = {
    "uniform": torch.Tensor.detach,
    "normal": torch.Tensor.detach,
    "dropout": lambda x: x * torch.from_numpy(random.FORMULAS["dropout"](np.ones(x.shape))),
}
