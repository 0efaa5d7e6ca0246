# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""What the settings in settings.json mean: the loss, the optimizer and the learning rate."""

import json
import math
from pathlib import Path

import model
import torch
import torch.nn.functional as F
from torch import Tensor, nn

FOLDER = Path(__file__).parent
SETTINGS = json.loads((FOLDER / "settings.json").read_text(encoding="utf-8"))
OUTPUT, DATA, TRAINING = (SETTINGS[section] for section in ("output", "data", "training"))

# Of the data section, all else went into the description that this folder was made from.
IGNORED = {"data": "patches", "training": "monitor patience precision"}


def ignored_settings() -> list[str]:
    """Those that are not at their default, and that nothing here acts on."""
    changed = [name.split(".") for name in SETTINGS["changed"]]
    return [
        f"{section}.{key} = {json.dumps(SETTINGS[section][key])}"
        for section, key in changed
        if section in ("memory", "gpu")
        or key in IGNORED.get(section, "").split()
        or (key, DATA["fit"]) == ("fit", "patches")
        or (key, OUTPUT["loss"]) == ("micro_batch", "dice_cross_entropy")
    ]


def one_hot(classes: Tensor, like: Tensor) -> Tensor:
    """A position that is left out is -1 in every channel."""
    classes = classes.long().view_as(like[:, :1])
    return torch.zeros_like(like).scatter(1, classes.clamp(min=0), 1).masked_fill(classes < 0, -1)


def like_output(target: Tensor, output: Tensor) -> Tensor:
    return (target if target.numel() == output.numel() else one_hot(target, output)).view_as(output)


def mix_targets(own: Tensor, other: Tensor, share: float, output: Tensor) -> Tensor:
    """Classes become probabilities. What either leaves out stays out."""
    own, other = like_output(own, output), like_output(other, output)
    mixture = share * own + (1 - share) * other
    has_gaps = OUTPUT["loss"] not in ("mse", "l1")
    return mixture.masked_fill(has_gaps & (own.minimum(other) < 0), -1)


def positive_weights(output: Tensor) -> Tensor:
    """Two weights for a single logit are those of its two classes."""
    weights = output.new_tensor(OUTPUT["class_weights"] or [1])
    if (len(weights), output.shape[1]) == (2, 1):
        weights = weights[1:] / weights[0]
    return weights.view(-1, *[1] * (output.dim() - 2))


def distance_sums(output: Tensor, target: Tensor) -> Tensor:
    values = like_output(target, output)
    if OUTPUT["loss"] == "binary_cross_entropy":
        is_scored = values >= 0
        total = F.binary_cross_entropy_with_logits(
            output,
            values.to(output),
            is_scored.to(output),
            pos_weight=positive_weights(output),
            reduction="sum",
        )
        return torch.stack([total, total, is_scored.sum()])
    mean, std = (
        values.new_tensor(getattr(model, name, [plain])).view(-1, *[1] * (output.dim() - 2))
        for name, plain in (("TARGET_MEAN", 0.0), ("TARGET_STD", 1.0))
    )
    power = 2 if OUTPUT["loss"] == "mse" else 1
    errors = (output - ((values - mean) / std).to(output)).abs() ** power
    in_units = errors.detach().double() * std.double() ** power
    return torch.stack([errors.sum(), in_units.sum(), errors.new_tensor(errors.numel())])


def class_sums(output: Tensor, target: Tensor) -> Tensor:
    weights = output.new_tensor(OUTPUT["class_weights"] or [1] * output.shape[1])
    smoothing = OUTPUT["label_smoothing"]
    if target.shape == output.shape:  # probabilities, from mixup
        is_scored = target[:, 0] >= 0
        losses = F.cross_entropy(
            output, target.to(output), weights, reduction="none", label_smoothing=smoothing
        )
        total = losses[is_scored].sum()
        return torch.stack([total, total, is_scored.sum()])
    classes = target.long().view_as(output[:, 0]).clamp(min=-1)
    total = F.cross_entropy(
        output, classes, weights, ignore_index=-1, reduction="sum", label_smoothing=smoothing
    )
    sums = torch.stack([total, total, weights[classes[classes >= 0]].sum()])
    if OUTPUT["loss"] != "dice_cross_entropy":
        return sums
    truth = one_hot(classes, output)
    scores, truth = output.softmax(1) * (truth >= 0), truth.clamp(min=0)
    axes = [0, *range(2, output.dim())]
    return torch.cat([sums, 2 * (scores * truth).sum(axes), (scores + truth).sum(axes)])


def sums_of(output: Tensor, target: Tensor) -> Tensor:
    """What the loss is made of, so that parts of a batch can be added up and divided once.

    They are its total, the same in the targets' own units, what both are divided by, and any Dice
    scores' numerators and denominators.
    """
    has_classes = OUTPUT["loss"] in ("cross_entropy", "dice_cross_entropy")
    return (class_sums if has_classes else distance_sums)(output, target).double()


def dice_loss(sums: Tensor) -> Tensor | float:
    overlaps, sizes = (sums[3:] + 1e-5).tensor_split(2)
    return 1 - (overlaps / sizes).mean() if len(sizes) else 0.0


def reported_loss(sums: Tensor) -> float:
    return OUTPUT["weight"] * float(sums[1] / sums[2] + dice_loss(sums)) if sums[2] else 0.0


def make_optimizer(network: nn.Module) -> torch.optim.Optimizer:
    """Each group of weights has its `lr_factor`."""
    by_factor: dict[float, list[Tensor]] = {}
    for name, weight in network.named_parameters():
        by_factor.setdefault(SETTINGS["lr_factors"].get(name, 1), []).append(weight)
    groups = [{"params": weights, "lr_factor": factor} for factor, weights in by_factor.items()]
    common = {"lr": TRAINING["lr"], "weight_decay": TRAINING["weight_decay"]}
    if TRAINING["optimizer"] == "sgd":
        return torch.optim.SGD(groups, momentum=TRAINING["momentum"], **common)
    kinds = {"adam": "Adam", "adamw": "AdamW", "adafactor": "Adafactor"}
    return getattr(torch.optim, kinds[TRAINING["optimizer"]])(groups, **common)


def glide(start: float, end: float, done: float, steps: float) -> float:
    """Half a cosine wave."""
    share = min(done / steps, 1) if steps > 0 else 1
    return end + (start - end) * (1 + math.cos(math.pi * share)) / 2


def rate_factor(done: int, steps_per_epoch: int, epochs: int) -> float:
    """The share of the learning rate that a step gets, after `done` others."""
    total, warmup = steps_per_epoch * epochs, TRAINING["warmup"]
    if TRAINING["schedule"] == "one_cycle":
        top = max((0.3 * total if warmup is None else warmup * steps_per_epoch) - 1, 0)
        if done <= top:
            return glide(1 / 25, 1, done, top)
        return glide(1, 1 / 25 / 10_000, done - top, total - 1 - top)

    rising = math.floor((warmup or 0) * steps_per_epoch + 0.5)
    if done < rising:
        return (done + 1) / rising
    if TRAINING["schedule"] == "step":
        falls = done // (steps_per_epoch * (TRAINING["step_epochs"] or math.ceil(epochs / 3)))
        return TRAINING["step_factor"] ** falls
    return glide(1, 0, done - rising, total - rising) if TRAINING["schedule"] == "cosine" else 1
