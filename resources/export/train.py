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
from contextlib import nullcontext
from pathlib import Path

import torch
import torch.distributed as dist
from model import WEIGHTS, load
from recipe import (
    DATA,
    FOLDER,
    OUTPUT,
    SETTINGS,
    TRAINING,
    dice_loss,
    ignored_settings,
    make_optimizer,
    rate_factor,
    reported_loss,
    sums_of,
)
from safetensors.torch import save_file
from samples import draw, load_splits
from split import LEDGER, Random
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import Dataset, default_collate

RANK = int(os.environ.get("RANK", "0"))
PROCESSES = int(os.environ.get("WORLD_SIZE", "1"))

# The places of one step's samples, a list for each micro-batch.
Batch = list[list[int]]


def say(text: str) -> None:
    if RANK == 0:
        print(text, flush=True)


def parse_arguments() -> argparse.Namespace:
    data = DATA["path"] and FOLDER / DATA["path"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=data, required=not data)
    parser.add_argument("--epochs", type=int, default=TRAINING["epochs"])
    parser.add_argument("--weights", type=Path, default=WEIGHTS, help="those to start from")
    parser.add_argument("--out", type=Path, default=FOLDER / "trained.safetensors")
    return parser.parse_args()


def in_parts(places: list[int], most: int) -> Batch:
    """The fewest equal parts of at most that many."""
    parts = torch.tensor(places).tensor_split(math.ceil(len(places) / most))
    return [part.tolist() for part in parts]


def batches_of(count: int, epoch: int) -> list[Batch]:
    """Less any part that is too small to share among the processes."""
    size, least = min(TRAINING["batch"], count), SETTINGS["least_batch"] * PROCESSES
    order = Random(f"epoch {epoch}").permutation(count) if TRAINING["shuffle"] else [*range(count)]
    # A Dice score needs the whole batch's sums before any gradient.
    most = OUTPUT["loss"] != "dice_cross_entropy" and TRAINING["micro_batch"]
    largest = len(in_parts(order[:size], most or size)[0])
    batches = (in_parts(order[start : start + size], largest) for start in range(0, count, size))
    return [kept for batch in batches if (kept := [part for part in batch if len(part) >= least])]


def count_samples(*batches: Batch) -> int:
    return sum(len(part) for batch in batches for part in batch)


class Trainer:
    def __init__(self, network: nn.Module, device: torch.device, epochs: int) -> None:
        self.network, self.device, self.epochs = network.to(device), device, epochs
        network.raw_output = True
        layers = dict(network.named_modules())
        self.frozen = [layers[name].requires_grad_(False) for name in SETTINGS["frozen_layers"]]
        self.shared = DistributedDataParallel(network) if PROCESSES > 1 else network
        self.optimizer = make_optimizer(network)

    def sums(self, network: nn.Module, pairs: list[tuple[Tensor, Tensor]]) -> Tensor:
        x, y = default_collate(pairs)
        kind = getattr(self.network, "input_mean", torch.zeros(())).dtype
        return sums_of(network(x.to(self.device, kind)), y.to(self.device))

    def total(self, own: Tensor) -> Tensor:
        whole = own.detach().clone()
        if PROCESSES > 1:
            dist.all_reduce(whole)
        return whole

    def step(self, samples: Dataset, batch: Batch, epoch: int) -> float:
        self.optimizer.zero_grad()
        parts = []
        for part in batch:
            pairs = [draw(samples, place, epoch) for place in part[RANK::PROCESSES]]
            waits = PROCESSES > 1 and part is not batch[-1]
            with self.shared.no_sync() if waits else nullcontext():
                own = self.sums(self.shared, pairs)
                parts.append(self.total(own))
                # The values of all the processes, with the gradient of this one's share.
                whole = own - own.detach() + parts[-1]
                (whole[0] + parts[-1][2] * dice_loss(whole)).backward()
        sums = torch.stack(parts).sum(0)
        for weight in self.network.parameters():
            if weight.grad is not None and sums[2]:
                # DistributedDataParallel has taken the mean over the processes.
                weight.grad *= PROCESSES / sums[2]
        if TRAINING["clip"]:
            nn.utils.clip_grad_norm_(self.network.parameters(), TRAINING["clip"])
        self.optimizer.step()
        return reported_loss(sums)

    def train_epoch(self, samples: Dataset, batches: list[Batch], epoch: int) -> float:
        self.network.train()
        for layer in self.frozen:
            if hasattr(layer, "running_mean"):
                layer.eval()
        losses = 0.0
        for done, batch in enumerate(batches, (epoch - 1) * len(batches)):
            for group in self.optimizer.param_groups:
                group["lr"] = TRAINING["lr"] * rate_factor(done, len(batches), self.epochs)
            losses += self.step(samples, batch, epoch) * count_samples(batch)
        if PROCESSES > 1:  # each has moved its running statistics on its own last samples
            for buffer in self.network.buffers():
                dist.broadcast(buffer, 0)
        return losses / count_samples(*batches)

    @torch.no_grad()
    def validate(self, samples: Dataset) -> float:
        self.network.eval()
        own = range(RANK, len(samples), PROCESSES)
        size = TRAINING["micro_batch"] or TRAINING["batch"]
        sums = torch.zeros_like(self.sums(self.network, [samples[0]]))
        for start in range(0, len(own), size):
            sums += self.sums(self.network, [samples[place] for place in own[start : start + size]])
        return reported_loss(self.total(sums))

    def save(self, out: Path) -> None:
        draft = out.with_name(f"{out.name}.part")
        # Copies, as on a GPU an LSTM's weights share one buffer.
        weights = self.network.state_dict().items()
        record = json.dumps({"description": SETTINGS["description"], "samples": LEDGER})
        copies = {name: weight.to("cpu", copy=True) for name, weight in weights}
        save_file(copies, draft, {"format": "pt", "tidemark": record})
        draft.replace(out)

    def run(self, training: Dataset, validation: Dataset, out: Path) -> None:
        for epoch in range(1, self.epochs + 1):
            batches = batches_of(len(training), epoch)
            if not batches:
                sys.exit(f"the batch is too small to share among {PROCESSES} processes")
            if epoch == 1 and (left_out := len(training) - count_samples(*batches)):
                say(f"each epoch leaves out {left_out} of its samples, too few for a step")

            loss = self.train_epoch(training, batches, epoch)
            if not math.isfinite(loss):
                sys.exit(f"training diverged in epoch {epoch}; try a lower learning rate")
            held_out = f"  validation loss {self.validate(validation):.6g}" if validation else ""
            say(f"epoch {epoch}  loss {loss:.6g}{held_out}")
            if RANK == 0:
                self.save(out)


def open_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("cuda", torch.cuda.current_device())


def main() -> nn.Module:
    arguments = parse_arguments()
    for setting in ignored_settings():
        say(f"train.py does not honour {setting}")
    try:
        training, validation = load_splits(arguments.data)
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(
            f"{arguments.data}: {error}\nFor data other than an .npz with x and y, or a folder of "
            "IDX files, export again with --with-data."
        )

    device = open_device()
    torch.manual_seed(TRAINING["seed"] + RANK)
    if PROCESSES > 1:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    trainer = Trainer(load(arguments.weights), device, arguments.epochs)
    trainer.run(training, validation, arguments.out)
    if PROCESSES > 1:
        dist.destroy_process_group()
    trainer.network.raw_output = False
    return trainer.network


if __name__ == "__main__":
    main()
