"""The rows of random.py that give floats, in PyTorch."""

from collections.abc import Callable

import numpy as np
import torch

from formulas import random

FORMULAS: dict[str, Callable[..., torch.Tensor]] = {
    "uniform": torch.Tensor.detach,
    "normal": torch.Tensor.detach,
    "dropout": lambda x: x * torch.from_numpy(random.FORMULAS["dropout"](np.ones(x.shape))),
    "attention_dropout": lambda x: FORMULAS["dropout"](torch.softmax(x @ x.T / 11**0.5, -1)) @ x,
}
