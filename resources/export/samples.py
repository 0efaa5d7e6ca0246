# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""The data for train.py: an .npz with `x` and `y`, or a folder of IDX files.

For other data, make `load_splits` return two datasets of (input, target) pairs, with inputs that
are not yet normalised.
"""

import gzip
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, Subset


class Arrays(Dataset):
    """Pixels stay bytes until they are asked for."""

    def __init__(self, x: Any, y: Any) -> None:
        if len(x) != len(y):
            raise ValueError(f"it has {len(x)} samples, but {len(y)} targets")
        self.x, self.y = x, y
        self.white = {"u1": 255, "u2": 65535}.get(x.dtype.str[1:], 1)
        self.has_classes = y.dtype.kind in "biu" and y.min() >= 0

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        x = np.array(self.x[index], np.float32, ndmin=1) / self.white
        y = np.array(self.y[index], np.int64 if self.has_classes else np.float32)
        return torch.from_numpy(x), torch.from_numpy(y)


def load_splits(path: Path, validation: float, seed: int) -> tuple[Dataset, Dataset]:
    """The training split and the validation split, as Tidemark makes them."""
    if not path.is_dir():
        with np.load(path) as archive:
            return hold_out(Arrays(archive["x"], archive["y"]), validation, seed)
    training = read_idx_pair(path, "train")
    if training is None:
        raise ValueError("it holds no IDX training images")
    test = read_idx_pair(path, "t10k") or read_idx_pair(path, "test")
    return hold_out(training, validation, seed) if test is None else (training, test)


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


def hold_out(samples: Arrays, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """Takes evenly from each class the very samples that Tidemark has not trained on."""
    total = len(samples)
    places = shuffled(total, seed, "split")
    if samples.has_classes and samples.y.size == total:
        places.sort(key=samples.y.reshape(-1).__getitem__)
    count = min(math.floor(share * total + 0.5), total - 1)
    held = {
        place
        for turn, place in enumerate(places)
        if (total // 2 + turn * count) % total + count >= total
    }
    return Subset(samples, sorted(set(places) - held)), Subset(samples, sorted(held))


def shuffled(count: int, seed: int, purpose: str) -> list[int]:
    """The numbers below `count`, in the order that Tidemark's SplitMix64 gives them."""
    state, mask = seed, 2**64 - 1

    def draw() -> int:
        nonlocal state
        bits = state = (state + 0x9E3779B97F4A7C15) & mask
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & mask
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & mask
        return bits ^ bits >> 31

    for letter in purpose.encode():
        state = draw() ^ letter
    order = list(range(count))
    for left in range(count, 1, -1):
        other = draw() % left
        order[left - 1], order[other] = order[other], order[left - 1]
    return order
