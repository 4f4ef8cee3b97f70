"""Eager PyTorch, with TF32 off."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
import transformers
from torch import Tensor

import peer_models
from cases import Array, Case, Input, measure, operands, paced


def rotary(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


def slice_update(x: Tensor, patch: Tensor) -> Tensor:
    x[1 : 1 + len(patch)] = patch
    return x


OPS: dict[str, Callable[..., Tensor]] = {
    "matmul": torch.matmul,
    "matmul_lhs_t": lambda a, b: a.T @ b,
    "matmul_rhs_t": lambda a, b: a @ b.T,
    "matvec": torch.matmul,
    # PyTorch cannot mix dtypes in a product, so the vector is narrowed.
    "linear": lambda x, weight: F.linear(x.to(weight.dtype), weight),
    "conv2d": lambda x, weight: F.conv2d(x, weight, padding=1),
    "conv2d_channels_last": lambda x, weight: F.conv2d(x.permute(0, 3, 1, 2), weight, padding=1),
    "conv_transpose2d": lambda x, weight: F.conv_transpose2d(x, weight, padding=1),
    "conv2d_depthwise": lambda x, weight: F.conv2d(x, weight, padding=1, groups=len(weight)),
    "max_pool": lambda x: F.max_pool2d(x, 3, 2, 1),
    "pad": lambda x: F.pad(x, (1, 3, 1, 3)),
    "roll": lambda x: x.roll(5, 1),
    "index_add": lambda x, index, value: x.index_add(0, index, value),
    "scatter_add": lambda x, index, value: x.scatter_add(0, index, value),
    "atan": torch.atan,
    "attention": F.scaled_dot_product_attention,
    "attention_decode": lambda q, k, v: F.scaled_dot_product_attention(q, k, v, enable_gqa=True),
    "rotary": rotary,
    "add": torch.add,
    "less": torch.lt,
    "gelu_chain": lambda x: F.gelu(x * 1.5 + 0.25) * x,
    "exp": torch.exp,
    "sin": torch.sin,
    "to_float16": Tensor.half,
    "to_float32": Tensor.float,
    "sum": torch.sum,
    "sum_axis0": lambda x: x.sum(0),
    "sum_axis1": lambda x: x.sum(1),
    "argmax": lambda x: x.argmax(1),
    "softmax": lambda x: x.softmax(-1),
    "layer_norm": lambda x, weight, bias: F.layer_norm(x, weight.shape, weight, bias, 1e-5),
    "rms_norm": lambda x, weight: F.rms_norm(x, weight.shape, weight, 1e-5),
    "transpose": lambda x: x.T.contiguous(),
    "index_select": lambda x, index: x.index_select(0, index),
    "gather": lambda x, index: x.gather(1, index),
    "concat": lambda a, b: torch.cat([a, b], 1),
    "slice_update": slice_update,
    "batch_norm_training": lambda x, running: F.batch_norm(x, running.clone(), running.clone(), training=True),
    "group_norm": lambda x: F.group_norm(x, 32),
    "avg_pool": lambda x: F.avg_pool2d(x, 2),
    "interpolate": lambda x: F.interpolate(x, scale_factor=2.0, mode="bilinear"),
    "grid_sample": lambda x, grid: F.grid_sample(x, grid, align_corners=False),
    "cross_entropy": F.cross_entropy,
    "uniform": torch.rand_like,
    "normal": torch.randn_like,
    "dropout": lambda x: F.dropout(x, 0.1),
    "dependent_steps": lambda x, weight, bias: x @ weight + bias,
    "add_and_read": torch.add,
    "host_per_eval": torch.add,
    "host_per_op": torch.add,
}


def backward(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The gradients of `op`, whose result's comes last. Unlike Wefter, PyTorch always runs the whole forward pass."""

    def run(*tensors: Tensor) -> Tensor:
        inputs = [x.detach().requires_grad_() for x in tensors[:-1]]
        return torch.autograd.grad(op(*inputs), inputs, tensors[-1])[0]

    return run


OPS |= {f"{name}_backward": backward(OPS[name]) for name in ["matmul", "conv2d", "softmax", "layer_norm", "attention"]}


class Torch:
    def __init__(self, on_gpu: bool) -> None:
        self.device = "cuda" if on_gpu and torch.cuda.is_available() else "cpu"
        torch.set_float32_matmul_precision("highest")
        torch.backends.cudnn.allow_tf32 = False

    def __call__(self, case: Case) -> float | None:
        if "input_shape" in case:
            return peer_models.time(case, self.device)
        with torch.inference_mode(not case["op"].endswith("_backward")):
            if case["op"] == "llama_decode":
                return self.decode(case)
            if case["op"] not in OPS:
                return None
            inputs = list(map(self.upload, operands(case), case["inputs"]))
            return measure(paced(case, OPS[case["op"]], inputs, read=Tensor.cpu), self.wait)

    def upload(self, array: Array, spec: Input) -> Tensor:
        dtype = torch.int64 if spec["below"] is not None and spec["dtype"] == "int32" else getattr(torch, spec["dtype"])
        return torch.from_numpy(array.astype(np.float32)).to(self.device, dtype)

    def wait(self) -> None:
        if self.device == "cuda":
            torch.cuda.synchronize()

    def decode(self, case: Case) -> float:
        """Seconds per greedy token of transformers' Llama, with random bfloat16 weights."""
        config = transformers.AutoConfig.for_model("llama", **case["model"])
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).to(self.device).eval()
        tokens, cache = list(range(case["prompt_tokens"])), None

        def step() -> None:
            nonlocal tokens, cache
            output = model(torch.tensor([tokens], device=self.device), cache=cache, use_cache=True)
            tokens, cache = [int(output.logits[0, -1].argmax())], output.cache

        step()
        return measure(step, batch_limit=32)
