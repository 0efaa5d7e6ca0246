# mypy: disable-error-code="import-not-found, misc, no-any-return, untyped-decorator"
"""Goes on training the network of model.py, with the settings in settings.json.

    python train.py
    torchrun --nproc-per-node 4 train.py

Processes share each batch, so their number changes the speed and not the settings.
"""

import argparse
import json
import math
import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import torch.nn.functional as F
from model import WEIGHTS, load
from safetensors.torch import save_file
from samples import load_splits, shuffled
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import Dataset, default_collate

FOLDER = Path(__file__).parent
SETTINGS = json.loads((FOLDER / "settings.json").read_text(encoding="utf-8"))
OUTPUT, DATA, TRAINING = (SETTINGS[section] for section in ("output", "data", "training"))
HONOURED = {
    "output": "loss",
    "data": "path validation normalize",
    "training": "batch micro_batch epochs optimizer lr momentum weight_decay shuffle seed",
}
RANK = int(os.environ.get("RANK", "0"))
PROCESSES = int(os.environ.get("WORLD_SIZE", "1"))


def say(text: str) -> None:
    if RANK == 0:
        print(text, flush=True)


def report_ignored_settings() -> None:
    for name in SETTINGS["changed"]:
        section, key = name.split(".")
        if key not in HONOURED.get(section, "").split():
            say(f"train.py does not honour {name} = {json.dumps(SETTINGS[section][key])}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=DATA["path"], required=not DATA["path"])
    parser.add_argument("--epochs", type=int, default=TRAINING["epochs"])
    parser.add_argument("--weights", type=Path, default=WEIGHTS, help="those to start from")
    parser.add_argument("--out", type=Path, default=FOLDER / "trained.safetensors")
    return parser.parse_args()


def make_optimizer(network: nn.Module) -> torch.optim.Optimizer:
    common = {"lr": TRAINING["lr"], "weight_decay": TRAINING["weight_decay"]}
    if TRAINING["optimizer"] == "sgd":
        return torch.optim.SGD(network.parameters(), momentum=TRAINING["momentum"], **common)
    kind = torch.optim.AdamW if TRAINING["optimizer"] == "adamw" else torch.optim.Adam
    return kind(network.parameters(), **common)


def one_hot(classes: Tensor, like: Tensor) -> Tensor:
    return torch.zeros_like(like).scatter(1, classes.view_as(like[:, :1]), 1)


def loss_of(output: Tensor, target: Tensor) -> Tensor:
    distances = {
        "mse": F.mse_loss,
        "l1": F.l1_loss,
        "binary_cross_entropy": F.binary_cross_entropy_with_logits,
    }
    if OUTPUT["loss"] in distances:
        values = target if target.numel() == output.numel() else one_hot(target, output)
        return distances[OUTPUT["loss"]](output, values.view_as(output).float())

    loss = F.cross_entropy(output, target.view_as(output[:, 0]))
    if OUTPUT["loss"] == "dice_cross_entropy":
        scores, truth = output.softmax(1), one_hot(target, output)
        axes = [0, *range(2, output.dim())]
        dice = (2 * (scores * truth).sum(axes) + 1e-5) / ((scores + truth).sum(axes) + 1e-5)
        loss = loss + 1 - dice.mean()
    return loss


def in_parts(places: list[int], most: int) -> list[list[int]]:
    """The fewest equal parts of at most that many."""
    parts = torch.tensor(places).tensor_split(math.ceil(len(places) / most))
    return [part.tolist() for part in parts]


def batches_of(count: int, epoch: int) -> Iterator[list[list[int]]]:
    """Each batch as its micro-batches, less any that is too small to share among the processes."""
    shuffles, batch = TRAINING["shuffle"], min(TRAINING["batch"], count)
    order = shuffled(count, TRAINING["seed"], f"epoch {epoch}") if shuffles else list(range(count))
    largest = len(in_parts(order[:batch], TRAINING["micro_batch"] or batch)[0])
    for start in range(0, count, batch):
        parts = in_parts(order[start : start + batch], largest)
        if parts := [part for part in parts if len(part) >= SETTINGS["least_batch"] * PROCESSES]:
            yield parts


class Trainer:
    def __init__(self, network: nn.Module, device: torch.device) -> None:
        self.network = network.to(device)
        self.device = device
        self.shared = DistributedDataParallel(network) if PROCESSES > 1 else network
        self.optimizer = make_optimizer(network)

    def summed_loss(self, network: nn.Module, samples: Dataset, places: list[int]) -> Tensor:
        x, y = default_collate([samples[place] for place in places])
        return loss_of(network(x.to(self.device)), y.to(self.device)) * len(places)

    def total(self, own: Tensor) -> float:
        if PROCESSES > 1:
            dist.all_reduce(own)
        return own.item()

    def train_epoch(self, samples: Dataset, batches: list[list[list[int]]]) -> float:
        self.network.train()
        losses = torch.zeros((), device=self.device)
        for parts in batches:
            self.optimizer.zero_grad()
            for part in parts:
                waits = PROCESSES > 1 and part is not parts[-1]
                with self.shared.no_sync() if waits else nullcontext():
                    loss = self.summed_loss(self.shared, samples, part[RANK::PROCESSES])
                    # DistributedDataParallel takes the mean over the processes, equal or not.
                    (loss * PROCESSES / sum(map(len, parts))).backward()
                losses += loss.detach()
            self.optimizer.step()
        if PROCESSES > 1:  # each has moved its running statistics on its own last samples
            for buffer in self.network.buffers():
                dist.broadcast(buffer, 0)
        return self.total(losses) / sum(len(part) for parts in batches for part in parts)

    @torch.no_grad()
    def validate(self, samples: Dataset) -> float:
        self.network.eval()
        own = list(range(RANK, len(samples), PROCESSES))
        size = TRAINING["micro_batch"] or TRAINING["batch"]
        losses = torch.zeros((), device=self.device)
        for start in range(0, len(own), size):
            losses += self.summed_loss(self.network, samples, own[start : start + size])
        return self.total(losses) / len(samples)


def save(network: nn.Module, out: Path) -> None:
    draft = out.with_name(f"{out.name}.part")
    # Copies, as on a GPU an LSTM's weights share one buffer.
    save_file(
        {name: value.to("cpu", copy=True) for name, value in network.state_dict().items()}, draft
    )
    draft.replace(out)


def open_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("cuda", torch.cuda.current_device())


def train(trainer: Trainer, splits: tuple[Dataset, Dataset], arguments: Any) -> None:
    training, validation = splits
    for epoch in range(1, arguments.epochs + 1):
        batches = list(batches_of(len(training), epoch))
        if not batches:
            sys.exit(f"the batch is too small to share among {PROCESSES} processes")
        left_out = len(training) - sum(len(part) for parts in batches for part in parts)
        if epoch == 1 and left_out:
            say(f"each epoch leaves out {left_out} of its samples, too few for a step")

        loss = trainer.train_epoch(training, batches)
        if not math.isfinite(loss):
            sys.exit(f"training diverged in epoch {epoch}; try a lower learning rate")
        held_out = f"  validation loss {trainer.validate(validation):.6g}" if validation else ""
        say(f"epoch {epoch}  loss {loss:.6g}{held_out}")
        if RANK == 0:
            save(trainer.network, arguments.out)


def main() -> nn.Module:
    arguments = parse_arguments()
    report_ignored_settings()
    try:
        splits = load_splits(arguments.data, DATA["validation"], TRAINING["seed"])
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"{arguments.data}: samples.py reads an .npz or a folder of IDX files: {error}")

    device = open_device()
    torch.manual_seed(TRAINING["seed"] + RANK)
    if PROCESSES > 1:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    trainer = Trainer(load(arguments.weights), device)
    train(trainer, splits, arguments)
    if PROCESSES > 1:
        dist.destroy_process_group()
    return trainer.network


if __name__ == "__main__":
    main()
