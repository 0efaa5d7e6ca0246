# mypy: disable-error-code="import-not-found, misc, no-any-return, untyped-decorator"
"""What train.py resumes from: the weights, their averages and the optimizer's state.

A tensor's state has Tidemark's name for it, such as "stem.weight:exp_avg".
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from recipe import TRAINING, make_optimizer
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

STATES = {
    "sgd": {"momentum_buffer"},
    "adam": {"exp_avg", "exp_avg_sq"},
    "adamw": {"exp_avg", "exp_avg_sq"},
    "adafactor": {"row_var", "col_var", "variance"},
}


def save_atomically(tensors: dict[str, Tensor], record: dict[str, Any], file: Path) -> None:
    draft = file.with_name(f"{file.name}.part")
    # Copies, as on a GPU an LSTM's weights share one buffer.
    copies = {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}
    save_file(copies, draft, {"format": "pt", "tidemark": json.dumps(record)})
    draft.replace(file)


class TrainingState:
    def __init__(self, network: nn.Module) -> None:
        self.network = network
        self.optimizer = make_optimizer(network)
        self.steps = 0
        self.averages: dict[str, Tensor] = {}

    def weights(self) -> dict[str, Tensor]:
        items = self.network.state_dict().items()
        return {name: weight for name, weight in items if weight.is_floating_point()}

    def step(self) -> None:
        self.optimizer.step()
        self.steps += 1
        for name, weight in self.weights().items() if TRAINING["ema"] else ():
            if name not in self.averages:
                self.averages[name] = weight.clone()
            self.averages[name].lerp_(weight, 1 - TRAINING["ema"])

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Meanwhile the network has the averages for weights, if there are any."""
        own = {name: w.clone() for name, w in self.weights().items() if name in self.averages}
        self.network.load_state_dict(self.averages, strict=False)
        yield
        self.network.load_state_dict(own, strict=False)

    def save(self, file: Path) -> None:
        tensors = self.weights() | {f"{name}:ema": mean for name, mean in self.averages.items()}
        for name, weight in self.network.named_parameters():
            state = self.optimizer.state.get(weight, {})
            kept = STATES[TRAINING["optimizer"]] & state.keys()
            tensors |= {f"{name}:{key}": state[key] for key in kept if state[key] is not None}
        save_atomically(tensors, {"step": self.steps}, file)

    def restore(self, file: Path) -> None:
        with safe_open(file, "pt") as opened:
            self.steps = json.loads(opened.metadata()["tidemark"])["step"]
        tensors = load_file(file)
        for name, weight in self.weights().items():
            weight.copy_(tensors.get(name, weight))
            if self.steps and TRAINING["ema"] and f"{name}:ema" in tensors:
                self.averages[name] = tensors[f"{name}:ema"].to(weight)
        has_state = TRAINING["optimizer"] != "sgd" or TRAINING["momentum"]
        for name, weight in self.network.named_parameters():
            keys = [key for key in STATES[TRAINING["optimizer"]] if f"{name}:{key}" in tensors]
            if keys:
                state = {key: tensors[f"{name}:{key}"].to(weight) for key in keys}
                self.optimizer.state[weight] = state | {"step": torch.tensor(float(self.steps))}
            elif has_state and weight.requires_grad:
                raise ValueError(f"it has no {TRAINING['optimizer']} state for {name}")
