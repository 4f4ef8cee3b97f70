"""Writes tests/fixtures/gradients/FAMILY.safetensors: PyTorch's gradients for a file of the op table.

Run it as ops.py is run: `python gradients.py basic`. A row's usual formula serves if it takes tensors,
as any from `via_torch` does. Otherwise the row needs one in formulas/FAMILY_gradients.py.
"""

import importlib.util
import sys
from collections.abc import Callable

import numpy as np
import torch
from safetensors.numpy import save

from ops import ROOT, cases, widened

Function = Callable[..., torch.Tensor]


def parts(x: torch.Tensor) -> torch.Tensor:
    return (torch.view_as_real(x) if x.is_complex() else x).double()


def weighted_sum(x: torch.Tensor) -> torch.Tensor:
    """With the weights of engine/src/cases/gradients.rs."""
    return (x.flatten() * (torch.arange(x.numel()) * 5 % 13 - 5.5) / 4).sum()


def derivative(formula: Function, inputs: list[torch.Tensor], order: str) -> list[torch.Tensor]:
    floats = [x.requires_grad_() for x in inputs if x.is_floating_point()]

    def gradients(value: torch.Tensor) -> list[torch.Tensor]:
        if not value.requires_grad:
            return [torch.zeros_like(x) for x in floats]
        return list(torch.autograd.grad(value, floats, create_graph=True, materialize_grads=True))

    result = parts(formula(*inputs))
    if order == "first":
        return gradients(weighted_sum(result))
    return gradients(torch.stack([weighted_sum(x) for x in gradients(weighted_sum(result.square()))]).sum())


def main(family: str) -> None:
    module = importlib.import_module(f"formulas.{family}")
    formulas = {**module.ON_STORED, **module.FORMULAS}
    if importlib.util.find_spec(f"formulas.{family}_gradients"):
        formulas |= importlib.import_module(f"formulas.{family}_gradients").FORMULAS
    fixture = {}
    for name, inputs in cases(family, "gradients"):
        op, _, order = name.split("/")
        try:
            grads = derivative(formulas[op], [torch.from_numpy(widened(x)) for x in inputs], order)
        except Exception as error:
            error.add_note(f"{op} needs a PyTorch formula in formulas/{family}_gradients.py")
            raise
        fixture[name] = np.concatenate([grad.detach().numpy().ravel() for grad in grads]).astype(np.float32)
    path = ROOT / f"tests/fixtures/gradients/{family}.safetensors"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(save(fixture))
    print(f"{len(fixture)} cases")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        main(argument)
