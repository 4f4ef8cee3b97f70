"""Writes tests/fixtures/training.safetensors: what PyTorch makes of the cases of tests/suite/training/.

It needs the packages in requirements.txt, and downloads ResNet-18 and MiniLM.
"""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from came_pytorch import CAME
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

ROOT = Path(__file__).resolve().parents[2]

type Tensors = dict[str, Tensor]
type Case = dict[str, Any]

TEXTS = ["A cat sleeps on the mat.", "Kittens nap all afternoon in the sun, déjà vu!", "Stocks fell."]


def wave(*shape: int) -> Tensor:
    """Values between -1 and 1 that both sides work out, so that the fixture need not hold them."""
    count = torch.Size(shape).numel()
    return (torch.arange(count, dtype=torch.float64) * 0.7).square().sin().reshape(shape).float()


def option_cases() -> Iterator[Case]:
    """Each op's options, which the op table only samples."""
    for shape, size in [([1, 1, 7], [12]), ([1, 1, 5, 9], [8, 4]), ([1, 1, 2, 5, 3], [3, 2, 4])]:
        modes = [(mode, False, False) for mode in ["nearest", "nearest-exact", "area", "linear"]]
        modes.append(("linear", True, False))
        if len(size) == 2:
            modes += [("cubic", False, False), ("cubic", True, False), ("cubic", False, True), ("linear", False, True)]
        for mode, corners, antialias in modes:
            case = {"op": "interpolate", "shape": shape, "mode": mode, "corners": corners, "antialias": antialias}
            yield case | {"size": size}
            if len(size) == 2:
                yield case | {"scale": [1.7, 0.6]}
    for mode, padding, corners in itertools.product(
        ["nearest", "linear", "cubic"], ["zeros", "border", "reflection"], [False, True]
    ):
        for shape in [[2, 1, 3, 4]] + ([[1, 1, 2, 3, 2]] if mode != "cubic" else []):
            yield {"op": "grid_sample", "shape": shape, "mode": mode, "padding": padding, "corners": corners}
    for ceil, (size, stride, padding) in itertools.product([False, True], [(2, 2, 0), (3, 2, 1), (2, 3, 1)]):
        case = {"shape": [1, 1, 5, 6], "size": [size] * 2, "stride": stride, "padding": padding, "ceil": ceil}
        yield from (case | {"op": "max_pool", "dilation": dilation} for dilation in [1, 2])
        yield from (case | {"op": "avg_pool", "count": count} for count in [False, True])
    yield case | {"op": "avg_pool", "count": False, "divisor": 5}
    for op in ["relu6", "hardsigmoid", "hardswish", "hardshrink", "celu", "binary_cross_entropy", "soft_targets"]:
        yield {"op": op, "shape": [2, 13]}


def apply(case: Case, x: Tensor) -> tuple[Tensor, Tensor]:
    """The input that is differentiated, and the result."""
    op, dims = case["op"], x.dim() - 2
    if op == "max_pool":
        x = x.round()
    elif op == "binary_cross_entropy":
        x = (2 * x).clamp(0, 1)
    elif op not in ("interpolate", "grid_sample", "avg_pool", "soft_targets"):
        x = torch.arange(26.0).reshape(2, 13) / 2 - 6
    image = x
    if op == "grid_sample":
        x = wave(len(x), *[1] * (dims - 1), 9, dims) * 2.5
    x = x.double().requires_grad_()
    window = (case.get("size"), case.get("stride"), case.get("padding"))
    match op:
        case "interpolate":
            linear = ["linear", "bilinear", "trilinear"][dims - 1]
            mode = {"linear": linear, "cubic": "bicubic"}.get(case["mode"], case["mode"])
            corners = case["corners"] if mode != case["mode"] or mode == "linear" else None
            return x, F.interpolate(x, case.get("size"), case.get("scale"), mode, corners, antialias=case["antialias"])
        case "grid_sample":
            mode = {"linear": "bilinear", "cubic": "bicubic"}.get(case["mode"], case["mode"])
            return x, F.grid_sample(image.double(), x, mode, case["padding"], case["corners"])
        case "max_pool":
            return x, F.max_pool2d(x, *window, case["dilation"], case["ceil"])
        case "avg_pool":
            return x, F.avg_pool2d(x, *window, case["ceil"], case["count"], case.get("divisor"))
        case "binary_cross_entropy":
            return x, F.binary_cross_entropy(x, x.detach().flip(0).round(), reduction="none")
        case "soft_targets":
            weight = wave(13).abs().double()
            return x, F.cross_entropy(x, x.detach().flip(0).softmax(1), weight, label_smoothing=0.2)
        case _:
            return x, getattr(F, op)(x)


def options(cases: list[Case]) -> Tensors:
    """Each case's result and gradient, flat and one after the other."""
    parts = []
    for case in cases:
        x, y = apply(case, wave(*case["shape"]))
        case["result"] = list(y.shape)
        parts += [y.flatten(), torch.autograd.grad(y, x, wave(*y.shape).double())[0].flatten()]
    return {"results": torch.cat(parts).float()}


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(17, 16), nn.Embedding(8, 16)
        layer = {"dropout": 0.0, "activation": "gelu", "batch_first": True, "norm_first": True}
        self.layers = nn.ModuleList(nn.TransformerEncoderLayer(16, 2, 32, **layer) for _ in range(2))
        self.norm, self.head = nn.RMSNorm(16, 1e-5), nn.Linear(16, 17, bias=False)

    def forward(self, ids: Tensor) -> Tensor:
        x = self.tokens(ids) + self.positions.weight
        for layer in self.layers:
            x = layer(x, nn.Transformer.generate_square_subsequent_mask(8), is_causal=True)
        return self.head(self.norm(x))


def train(model: nn.Module, optimizer: torch.optim.Optimizer, loss: Callable[[int], Tensor], steps: int) -> Tensors:
    """The first weights, and the losses of steps whose gradients are clipped to a norm of 1."""
    start = {f"weights/{name}": weight.clone() for name, weight in model.state_dict().items()}
    losses = []
    for step in range(steps):
        optimizer.zero_grad()
        losses.append(loss(step))
        losses[-1].backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    return start | {"losses": torch.stack(losses)}


def transformer() -> Tensors:
    model = Transformer()
    # Each row counts in a stride of its own, which the model can learn.
    rows = (torch.randint(17, (20, 4, 1)) + torch.randint(1, 3, (20, 4, 1)) * torch.arange(9)) % 17
    loss = lambda step: F.cross_entropy(model(rows[step, :, :-1]).transpose(1, 2), rows[step, :, 1:])
    return train(model, torch.optim.AdamW(model.parameters(), 0.01, weight_decay=0.1), loss, 20) | {"rows": rows.byte()}


def convolutional(optimizer: Callable[..., torch.optim.Optimizer]) -> Tensors:
    """The layers that the transformer lacks. The last result is that of inference, by the running statistics."""
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(2, 4, 3, padding=1, groups=2, bias=False),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.ConvTranspose2d(4, 6, 2, stride=2),
        nn.GroupNorm(2, 6),
        nn.Flatten(2),
        nn.Conv1d(6, 2, 5, stride=4),
    )
    x = wave(3, 2, 4, 4) + 1
    trained = train(model, optimizer(model.parameters()), lambda _: F.mse_loss(model(x), wave(3, 2, 3)), 5)
    return trained | {"output": model.eval()(x)}


def resnet18() -> nn.Module:
    """The ResNet of transformers, with timm's weights."""
    renamings: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
        (r"^conv1", "resnet.embedder.embedder.convolution"),
        (r"^bn1", "resnet.embedder.embedder.normalization"),
        (r"^layer(\d)", lambda match: f"resnet.encoder.stages.{int(match[1]) - 1}.layers"),
        (r"conv(\d)", lambda match: f"layer.{int(match[1]) - 1}.convolution"),
        (r"bn(\d)", lambda match: f"layer.{int(match[1]) - 1}.normalization"),
        (r"downsample\.0", "shortcut.convolution"),
        (r"downsample\.1", "shortcut.normalization"),
        (r"^fc", "classifier.1"),
    ]
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    for pattern, replacement in renamings:
        weights = {re.sub(pattern, replacement, name): weight for name, weight in weights.items()}
    stages = {"depths": [2, 2, 2, 2], "hidden_sizes": [64, 128, 256, 512], "layer_type": "basic"}
    model = transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=1000, **stages))
    model.load_state_dict(weights)
    return model.eval()


def pretrained() -> Tensors:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    batch = transformers.AutoTokenizer.from_pretrained(name)(TEXTS, padding=True, return_tensors="pt")
    states = transformers.AutoModel.from_pretrained(name).eval()(**batch).last_hidden_state
    embeddings = F.normalize((states * batch["attention_mask"].unsqueeze(-1)).sum(1))
    return {"logits": resnet18()(wave(1, 3, 224, 224)).logits, "embeddings": embeddings}


def main() -> None:
    torch.manual_seed(0)
    cases = list(option_cases())
    groups = {
        "options": options(cases),
        "transformer": transformer(),
        "sgd": convolutional(lambda weights: torch.optim.SGD(weights, 0.01, momentum=0.9, dampening=0.5)),
        "came": convolutional(lambda weights: CAME(weights, 0.01)),
        "pretrained": pretrained(),
    }
    fixture = {f"{group}/{name}": x.detach().contiguous() for group, part in groups.items() for name, x in part.items()}
    notes = {"notes": json.dumps({"cases": cases, "texts": TEXTS}, separators=(",", ":"))}
    save_file(fixture, ROOT / "tests/fixtures/training.safetensors", notes)
    print(f"{len(cases)} cases of options, {len(fixture)} tensors")


if __name__ == "__main__":
    main()
