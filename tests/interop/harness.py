"""Drives the built program through its files and its command line, as a user's script would."""

import itertools
import json
import subprocess
from pathlib import Path

import numpy as np
import torch
from cases import VOCABULARY, takes_tokens
from safetensors.torch import load_file, save_file
from twin import Twin, loss_of

ROOT = Path(__file__).resolve().parents[2]
TOLERANCE = 1e-4
BATCH = 4


def tidemark(*arguments):
    command = [ROOT / "build/bin/tidemark", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def random_input(count, shape, tokens):
    return torch.randint(VOCABULARY, (count, *shape)) if tokens else torch.randn(count, *shape)


def as_type(x, kind):
    """Ids and classes stay integers."""
    return x.detach().to(kind) if x.is_floating_point() else x


def assert_close(actual, expected, name="values", scale=None):
    """The largest difference, as a share of the largest expected value."""
    assert actual.shape == expected.shape, name
    error = (actual - expected).abs().max() / (scale or expected.abs().max())
    assert error < TOLERANCE, f"{name}: off by {error:.2g}"


def assert_all_close(actual, expected):
    assert actual.keys() == expected.keys()
    largest = max(tensor.abs().max() for tensor in expected.values())
    for name, tensor in expected.items():
        # What is zero but for rounding, such as the gradient of a bias before a batch norm, has no
        # scale of its own.
        is_zero = tensor.abs().max() < 1e-9 * largest
        assert_close(actual[name], tensor, name, largest if is_zero else None)


class Pair:
    """One network in Tidemark and in PyTorch, with the same weights and ten samples.

    PyTorch computes in float64, so that the whole tolerance is Tidemark's.
    """

    def __init__(self, folder, shape, nodes, loss="mse"):
        torch.manual_seed(0)
        self.folder = folder
        self.loss = loss
        self.data = {}
        self.names = (folder / str(number) for number in itertools.count())
        self.nodes = [
            {"id": "x", "type": "input", "tokens": takes_tokens(nodes)},
            *nodes,
            {"id": "out", "type": "output", "loss": loss},
        ]
        self.x = as_type(random_input(10, shape, takes_tokens(nodes)), torch.double)
        self.twin = Twin(self.nodes).eval()
        outputs = self.twin(as_type(self.x, torch.float)).shape
        if loss in ("cross_entropy", "dice_cross_entropy"):
            self.y = torch.randint(outputs[1], (10, *outputs[2:]))
        else:
            self.y = torch.rand(outputs).double()
        for name, tensor in self.twin.state_dict().items():
            if tensor.dim() == 1:  # norms start as ones and zeros, which would hide a mix-up
                tensor += torch.rand_like(tensor) * 0.2 - (0 if "running_var" in name else 0.1)
        self.twin.double()
        self.save()

    def save(self):
        weights = {name: tensor.float() for name, tensor in self.twin.state_dict().items()}
        save_file(weights, self.folder / "start.safetensors")
        x, y = (as_type(tensor, torch.float).numpy() for tensor in (self.x, self.y))
        np.savez(self.folder / "data.npz", x=x, y=y)

    def state(self):
        items = self.twin.state_dict().items()
        return {name: tensor.clone() for name, tensor in items if "num_batches" not in name}

    def trained(self):
        return [(name, w) for name, w in self.twin.named_parameters() if w.requires_grad]

    def arguments(self, **training):
        file = next(self.names).with_suffix(".json")
        model = {
            "format": "tidemark-model",
            "version": 1,
            "nodes": self.nodes,
            "data": {"path": "data.npz", "validation": 0, "normalize": "none", **self.data},
            "training": {"batch": BATCH, "shuffle": False, "optimizer": "sgd", **training},
        }
        file.write_text(json.dumps(model))
        return file, "--weights", self.folder / "start.safetensors"

    def predict(self, x, *flags):
        given, out = (next(self.names).with_suffix(".npy") for _ in range(2))
        np.save(given, as_type(x, torch.float).numpy())
        tidemark("predict", *self.arguments(), "--data", given, "--out", out, *flags)
        return torch.from_numpy(np.load(out))

    def train(self, *flags, **training):
        """Tidemark's report, and its weights afterwards."""
        run = next(self.names)
        report = tidemark("train", *self.arguments(**training), "--out", run, "--json", *flags)
        return json.loads(report), load_file(run / "weights.safetensors")

    def gradients(self):
        """Tidemark's loss and gradients on the first batch."""
        rate = 2.0**20  # so large that the weight's own rounding drops out
        report, after = self.train("--steps", 1, lr=rate)
        parameters = self.trained()
        return report["loss"], {name: (w.detach() - after[name]) / rate for name, w in parameters}

    def twin_loss(self, start=0, network=None):
        batch = slice(start, start + BATCH)
        return loss_of(self.loss, (network or self.twin.train())(self.x[batch]), self.y[batch])

    def check_gradients(self, network=None):
        loss, gradients = self.gradients()
        before = self.state()
        expected = self.twin_loss(network=network)
        expected.backward()
        assert_close(torch.tensor(loss), expected.detach(), "the loss")
        assert_all_close(gradients, {name: w.grad for name, w in self.trained()})
        self.twin.load_state_dict(before, strict=False)

    def check_training(self, stepper, **training):
        """Two epochs, each with a short last batch."""
        report, weights = self.train(epochs=2, **training)
        for start in [*range(0, len(self.x), BATCH)] * 2:
            stepper.zero_grad()
            self.twin_loss(start).backward()
            stepper.step()
        assert report["measured_peak_bytes"] == report["planned_peak_bytes"]
        assert_all_close(weights, self.state())

    def check_all(self):
        assert_close(self.predict(self.x), self.twin.eval()(self.x), "the outputs")
        self.check_gradients()
        settings = {"lr": 0.05, "momentum": 0.9, "weight_decay": 0.01}
        self.check_training(torch.optim.SGD(self.twin.parameters(), **settings), **settings)
