# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""The data for train.py: what --with-data wrote, an .npz with `x` and `y`, or IDX files.

For other data, make `load_splits` return two datasets of (input, target) pairs of float tensors,
with inputs that are not yet normalised.
"""

import gzip
import math
from pathlib import Path
from typing import Any

import model
import numpy as np
import torch
from recipe import DATA, SETTINGS, TRAINING
from split import Random, balanced_draws, split
from torch import Tensor
from torch.utils.data import Dataset, Subset

BY_CHANNEL = (-1, *[1] * (len(model.INPUT_SHAPE) - 1))
MEAN = torch.tensor(getattr(model, "MEAN", 0.0)).view(BY_CHANNEL)
STD = torch.tensor(getattr(model, "STD", 1.0)).view(BY_CHANNEL)


class Arrays(Dataset):
    """Pixels stay bytes until they are asked for."""

    def __init__(self, x: Any, y: Any, *, are_prepared: bool = False) -> None:
        if (x.shape[1:] or (1,)) != model.INPUT_SHAPE or len(x) != len(y):
            raise ValueError(f"{x.shape} with {y.shape} are no samples of {model.INPUT_SHAPE}")
        self.x, self.y = x, y
        depths = {} if DATA["pixels"] == "raw" else {"u1": 255, "u2": 65535}
        self.white = depths.get(x.dtype.str[1:], 1)
        self.classes = {} if are_prepared else class_numbers()

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        x = as_floats(self.x[index]).reshape(model.INPUT_SHAPE) / self.white
        if SETTINGS["targets_input"]:
            return x, x if hasattr(model, "TARGET_MEAN") else (x - MEAN) / STD
        if self.y is self.x and SETTINGS["targets_next"]:
            return x, torch.where(x < 0, -1, torch.cat([x[1:], x.new_full([1], -1)]))
        labels = y = as_floats(self.y[index])
        for label, number in self.classes.items():
            y = torch.where(labels == label, number, y)
        return x, torch.where(x < 0, -1, y) if SETTINGS["tokens"] and y.shape == x.shape else y


def class_numbers() -> dict[float, int]:
    """For labels that are not their classes' numbers. Those that are left out become -1."""
    numbers = {label: number for number, label in enumerate(DATA["class_values"] or [])}
    return numbers | dict.fromkeys(DATA["ignore_labels"] or [], -1)


def as_floats(values: Any) -> Tensor:
    """Wide numbers stay so until they are standardised."""
    return torch.from_numpy(np.array(values, np.float64 if values.itemsize == 8 else np.float32))


def load_splits(path: Path) -> tuple[Dataset, Dataset]:
    """The training split and the validation split, as Tidemark makes them."""
    if not path.is_dir():
        with np.load(path) as archive:
            x = archive["x"]
            is_own_target = SETTINGS["targets_input"] or SETTINGS["targets_next"]
            return hold_out(Arrays(x, x if is_own_target else archive["y"]))
    if training := read_prepared(path, "training"):
        return training, read_prepared(path, "validation") or []
    training = read_idx_pair(path, "train")
    if training is None:
        raise ValueError("it holds no IDX training images")
    return hold_out(training)


def read_prepared(folder: Path, name: str) -> Arrays | None:
    files = [folder / f"{name}-{part}.npy" for part in "xy"]
    if not files[0].exists():
        return None
    return Arrays(*(np.load(file, mmap_mode="r") for file in files), are_prepared=True)


def read_idx_pair(folder: Path, name: str) -> Arrays | None:
    files = [sorted(folder.glob(f"*{name}*{kind}*")) for kind in ("images", "labels")]
    if not all(files):
        return None
    x, y = (read_idx(found[0]) for found in files)
    return Arrays(x[:, None] if x.ndim == 3 else x, y)


def read_idx(file: Path) -> Any:
    data = file.read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    kind = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}[data[2]]
    shape = np.frombuffer(data, ">u4", count=data[3], offset=4)
    return np.frombuffer(data, kind, offset=4 + shape.nbytes).reshape(shape)


def hold_out(samples: Arrays) -> tuple[Dataset, Dataset]:
    training, validation = split(samples[place] for place in range(len(samples)))
    return Subset(samples, training), Subset(samples, validation)


def draws_of(samples: Dataset, epoch: int) -> list[int]:
    """The numbers of an epoch's draws, in their order."""
    random, places = Random(f"epoch {epoch}"), range(len(samples))
    if TRAINING["sampling"] == "balanced":
        return balanced_draws([round(float(samples[place][1])) for place in places], random)
    return random.permutation(len(places)) if TRAINING["shuffle"] else [*places]


def draw(samples: Dataset, number: int, epoch: int) -> tuple[Tensor, Tensor]:
    """A training sample, augmented."""
    x, y = samples[number % len(samples)]
    stated = DATA["augment"] or []
    changes = {stated} if isinstance(stated, str) else set(stated)
    changes -= {name for name in ("shift", "intensity") if not DATA[name]}
    if not changes:
        return x, y
    random = Random(f"draw {epoch} {number}")
    if changes != {"intensity"} and x.dim() > 1:
        x, y = move(x, y, changes, random)
    if "intensity" in changes:
        contrast, brightness = (random.within(DATA["intensity"]) for _ in range(2))
        x = x + contrast * (x - MEAN) + brightness * STD
    return x, y


def move(x: Tensor, y: Tensor, changes: set[str], random: Random) -> tuple[Tensor, Tensor]:
    """Shifts, flips and turns an image, and its target too if that has the same positions."""
    size, places = x.shape[1:], []
    for axis, length in enumerate(size, -len(size)):
        reach = math.floor(DATA["shift"] * length + 0.5) if "shift" in changes else 0
        along = (torch.arange(length) + random.below(2 * reach + 1) - reach).clamp(0, length - 1)
        may_flip = "flip_all" in changes or ("flip" in changes and axis == -1)
        places.append(along.flip(0) if may_flip and random.below(2) == 0 else along)
    quarters = 0
    if "turn" in changes and len(size) > 1:
        quarters = random.below(4) if size[-1] == size[-2] else 2 * random.below(2)

    def moved(image: Tensor) -> Tensor:
        for axis, along in enumerate(places, -len(size)):
            image = image.index_select(axis, along)
        return image.rot90(quarters, (-2, -1)) if quarters else image

    return moved(x), moved(y) if y.shape[-len(size) :] == size else y
