"""Each row of engine/src/cases/ops/gradient.rs in PyTorch."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from formulas.basic import via_torch

ORDERS = [0.5, 1, 2, 3, torch.inf]

FORMULAS: dict[str, Callable[..., Any]] = {
    "clamp_between": via_torch(torch.clamp),
    "prod_with_zeros": via_torch(torch.prod, dim=1),
    "max_of_all": via_torch(torch.amax),
    "norms_of_zeros": via_torch(lambda x: sum((torch.linalg.vector_norm(x, p, 1) for p in ORDERS), x.std(1))),
    "overlapping_slices": lambda x: x[:, 1:] * x[:, :-1] + x[:, 2:3],
    "interleaved_slices": via_torch(lambda x: x[:, ::2] * x.flip(1)[:, ::2]),
    "gather_one": via_torch(lambda x, i: x.gather(0, i % 4)),
    "overlapping_windows": via_torch(F.avg_pool2d, kernel_size=(3, 2), stride=(2, 1), divisor_override=1),
    "conv_uneven": via_torch(lambda x, weight: F.conv2d(F.pad(x, (3, 1)), weight, stride=(3, 2))),
    "conv_channels_last": via_torch(lambda x, weight: F.conv2d(x.permute(0, 3, 1, 2), weight)),
    "conv_depthwise": via_torch(F.conv2d, padding=1, groups=3),
    "conv_transpose_padded": via_torch(F.conv_transpose1d, dilation=3, output_padding=2),
    "matmul_tiles": lambda a, b: a @ b.T,
    "matmul_of_itself": lambda x: x.T @ x,
}

ON_STORED: dict[str, Callable[..., Any]] = {"stop_gradient": lambda x: x.detach() if torch.is_tensor(x) else x}
