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
from torch import Tensor
from torch.utils.data import Dataset, Subset

BY_CHANNEL = (-1, *[1] * (len(model.INPUT_SHAPE) - 1))
MEAN = torch.tensor(getattr(model, "MEAN", 0.0)).view(BY_CHANNEL)
STD = torch.tensor(getattr(model, "STD", 1.0)).view(BY_CHANNEL)


class Random:
    """Tidemark's SplitMix64, so that the split, the order and the augmentation are the same."""

    def __init__(self, purpose: str) -> None:
        self.state: int = TRAINING["seed"]
        for letter in purpose.encode():
            self.state = self.next() ^ letter

    def next(self) -> int:
        bits = self.state = (self.state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    def below(self, bound: int) -> int:
        return self.next() % bound

    def within(self, most: float) -> float:
        return most * ((self.next() >> 40) / 2**23 - 1)

    def permutation(self, count: int) -> list[int]:
        order = list(range(count))
        for left in range(count, 1, -1):
            other = self.below(left)
            order[left - 1], order[other] = order[other], order[left - 1]
        return order


class Arrays(Dataset):
    """Pixels stay bytes until they are asked for."""

    def __init__(self, x: Any, y: Any) -> None:
        if (x.shape[1:] or (1,)) != model.INPUT_SHAPE or len(x) != len(y):
            raise ValueError(f"{x.shape} with {y.shape} are no samples of {model.INPUT_SHAPE}")
        self.x, self.y = x, y
        self.white = {"u1": 255, "u2": 65535}.get(x.dtype.str[1:], 1)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        x = torch.from_numpy(np.array(self.x[index], np.float32, ndmin=1)) / self.white
        if SETTINGS["targets_input"]:
            return x, (x - MEAN) / STD
        return x, torch.from_numpy(np.array(self.y[index], np.float32))


def load_splits(path: Path) -> tuple[Dataset, Dataset]:
    """The training split and the validation split, as Tidemark makes them."""
    if not path.is_dir():
        with np.load(path) as archive:
            return hold_out(
                Arrays(archive["x"], archive["x" if SETTINGS["targets_input"] else "y"])
            )
    if training := read_prepared(path, "training"):
        return training, read_prepared(path, "validation") or []
    training = read_idx_pair(path, "train")
    if training is None:
        raise ValueError("it holds no IDX training images")
    test = read_idx_pair(path, "t10k") or read_idx_pair(path, "test")
    return hold_out(training) if test is None else (training, test)


def read_prepared(folder: Path, split: str) -> Arrays | None:
    files = [folder / f"{split}-{name}.npy" for name in "xy"]
    return Arrays(*(np.load(file, mmap_mode="r") for file in files)) if files[0].exists() else None


def read_idx_pair(folder: Path, split: str) -> Arrays | None:
    files = [sorted(folder.glob(f"*{split}*{kind}*")) for kind in ("images", "labels")]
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
    """Takes evenly from each class the very samples that Tidemark has not trained on."""
    total = len(samples)
    places = Random("split").permutation(total)
    if samples.y.dtype.kind in "biu" and samples.y.size == total:
        places.sort(key=samples.y.reshape(-1).__getitem__)
    count = min(math.floor(DATA["validation"] * total + 0.5), total - 1)
    held = {
        place
        for turn, place in enumerate(places)
        if (total // 2 + turn * count) % total + count >= total
    }
    return Subset(samples, sorted(set(places) - held)), Subset(samples, sorted(held))


def draw(samples: Dataset, place: int, epoch: int) -> tuple[Tensor, Tensor]:
    """A training sample, augmented."""
    x, y = samples[place]
    stated = DATA["augment"] or []
    changes = {stated} if isinstance(stated, str) else set(stated)
    changes -= {name for name in ("shift", "intensity") if not DATA[name]}
    if not changes:
        return x, y
    random = Random(f"draw {epoch} {place}")
    if changes != {"intensity"} and x.dim() > 1:
        x, y = move(x, y, changes, random)
    if "intensity" in changes:
        contrast, brightness = (random.within(DATA["intensity"]) for _ in range(2))
        x = x + contrast * (x - MEAN) + brightness * STD
    return x, y


def move(x: Tensor, y: Tensor, changes: set[str], random: Random) -> tuple[Tensor, Tensor]:
    """Shifts, flips and turns a picture, and its target too if that has the same positions."""
    size, places = x.shape[1:], []
    for axis, length in enumerate(size, -len(size)):
        reach = math.floor(DATA["shift"] * length + 0.5) if "shift" in changes else 0
        along = (torch.arange(length) + random.below(2 * reach + 1) - reach).clamp(0, length - 1)
        may_flip = "flip_all" in changes or ("flip" in changes and axis == -1)
        places.append(along.flip(0) if may_flip and random.below(2) == 0 else along)
    quarters = 0
    if "turn" in changes and len(size) > 1:
        quarters = random.below(4) if size[-1] == size[-2] else 2 * random.below(2)

    def moved(picture: Tensor) -> Tensor:
        for axis, along in enumerate(places, -len(size)):
            picture = picture.index_select(axis, along)
        return picture.rot90(quarters, (-2, -1)) if quarters else picture

    return moved(x), moved(y) if y.shape[-len(size) :] == size else y
