"""ResNet-18 and MiniLM in eager PyTorch, as native/src/bin/wefter/bench/model.rs has them, with random weights."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor

from cases import Case, measure

LEARNING_RATE = 1e-4


class Network:
    """A model with its examples, which start on the host."""

    def __init__(self, name: str, shape: list[int], device: str) -> None:
        self.is_resnet = name == "resnet18"
        self.model: torch.nn.Module
        if self.is_resnet:
            stages = {"depths": [2, 2, 2, 2], "hidden_sizes": [64, 128, 256, 512], "layer_type": "basic"}
            self.model = transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=1000, **stages))
            self.input, self.target = torch.rand(shape), torch.randint(1000, shape[:1])
        else:
            sizes = {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6}
            # Wefter's attention has no dropout.
            config = transformers.BertConfig(attention_probs_dropout_prob=0.0, **sizes)
            self.model = transformers.BertModel(config, add_pooling_layer=False)
            self.input, self.target = torch.randint(config.vocab_size, shape), torch.rand(shape[0], 384) / 16
        self.device = device
        self.model.to(device)

    def forward(self) -> Tensor:
        output = self.model(self.input.to(self.device))
        return output.logits if self.is_resnet else F.normalize(output.last_hidden_state.sum(1))

    def inference(self) -> Callable[[], object]:
        self.model.eval()
        return torch.inference_mode()(lambda: self.forward().cpu())

    def training(self) -> Callable[[], object]:
        parameters = self.model.train().parameters()
        optimizer = (
            torch.optim.SGD(parameters, LEARNING_RATE, momentum=0.9)
            if self.is_resnet
            else torch.optim.AdamW(parameters, LEARNING_RATE)
        )

        def step() -> float:
            optimizer.zero_grad()
            loss = (F.cross_entropy if self.is_resnet else F.mse_loss)(self.forward(), self.target.to(self.device))
            loss.backward()
            optimizer.step()
            return loss.item()

        return step


def time(case: Case, device: str) -> float:
    """Seconds per call, each with the input's upload and the result's readback."""
    name, _, task = case["op"].partition("_")
    network = Network(name, case["input_shape"], device)
    return measure(network.training() if task == "train" else network.inference(), batch_limit=64)
