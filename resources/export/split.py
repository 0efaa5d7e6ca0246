# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Which samples train.py holds out, and in what order it takes the others, as Tidemark would."""

import base64
import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from recipe import DATA, FOLDER, TRAINING
from torch import Tensor

# It goes into the trained weights, so that Tidemark knows which samples they have seen.
LEDGER = json.loads((FOLDER / "samples.json").read_text(encoding="utf-8"))


class Random:
    """Tidemark's SplitMix64, so that the order and the augmentation are the same."""

    def __init__(self, purpose: str, seed: int = TRAINING["seed"]) -> None:
        self.state = seed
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

    def beta(self, alpha: float) -> float:
        """A draw from Beta(alpha, alpha), by Jöhnk's method."""
        while True:
            own, other = (math.log(((self.next() >> 11) + 1) / 2**53) / alpha for _ in range(2))
            if math.exp(own) + math.exp(other) <= 1:
                return (1 + math.tanh((own - other) / 2)) / 2


def balanced_draws(classes: list[int], random: Random) -> list[int]:
    """Equal numbers of each class. A sample's nth repeat is its place plus n times their count."""
    members: dict[int, list[int]] = {}
    for place, label in enumerate(classes):
        if label >= 0:
            members.setdefault(label, []).append(place)

    def shuffled(items: list[Any]) -> list[Any]:
        return [items[place] for place in random.permutation(len(items))]

    lists = shuffled([shuffled(members[label]) for label in sorted(members)])
    draws = []
    for place in range(len(classes)):
        own = lists[place % len(lists)]
        repeat, turn = divmod(place // len(lists), len(own))
        draws.append(own[turn] + repeat * len(classes))
    return shuffled(draws)


def hash_of(values: Tensor) -> int:
    digest = hashlib.md5(values.float().numpy().tobytes(), usedforsecurity=False).digest()
    return int.from_bytes(digest[:8], "little")


def identities(pairs: Iterable[tuple[Tensor, Tensor]]) -> list[tuple[int, int]]:
    """Each sample's id, as samples.json has it, and the hash of its target."""
    found, seen = [], Counter[tuple[int, int]]()
    for x, y in pairs:
        content, target = key = hash_of(x), hash_of(y)
        if DATA["repeats"] == "independent":
            content ^= Random("", (target + seen[key]) % 2**64).next()
            seen[key] += 1
        found.append((content, target))
    return found


def packed(ids: set[int]) -> str:
    return base64.b64encode(np.array(sorted(ids), "<u8").tobytes()).decode()


def split(pairs: Iterable[tuple[Tensor, Tensor]]) -> tuple[list[int], list[int]]:
    """The places of the training and the validation samples.

    Those in samples.json keep their side. Any other is held out by a seeded draw on its id.
    """
    trained, held_out = (
        set(np.frombuffer(base64.b64decode(LEDGER[side]), "<u8").tolist())
        for side in ("trained", "held_out")
    )
    salt = Random("split").next()
    ids = identities(pairs)
    training: list[int] = []
    validation: list[int] = []
    for place, (sample, _) in enumerate(ids):
        is_drawn = Random("", salt ^ sample).next() < DATA["validation"] * 2**64
        is_held = sample in held_out or (is_drawn and sample not in trained)
        (validation if is_held else training).append(place)
        (held_out if is_held else trained).add(sample)
    LEDGER.update(trained=packed(trained), held_out=packed(held_out))
    shuffles = TRAINING["shuffle"] or TRAINING["sampling"] == "balanced"
    return sorted(training, key=ids.__getitem__) if shuffles else training, validation
