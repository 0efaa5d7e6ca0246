# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""What the settings in settings.json mean: the loss, the optimizer and the learning rate."""

import json
import math
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

FOLDER = Path(__file__).parent
SETTINGS = json.loads((FOLDER / "settings.json").read_text(encoding="utf-8"))
OUTPUT, DATA, TRAINING = (SETTINGS[section] for section in ("output", "data", "training"))

HONOURED = {
    "output": "loss label_smoothing class_weights",
    "data": "path target validation normalize augment shift intensity "
    "channels ignore categorical decimal skip_unreadable",  # by way of --with-data
    "training": "batch micro_batch epochs optimizer lr momentum weight_decay shuffle seed "
    "schedule warmup step_epochs step_factor clip",
}


def ignored_settings() -> list[str]:
    """Those that are not at their default, and that nothing here acts on."""
    changed = [name.split(".") for name in SETTINGS["changed"]]
    return [
        f"{section}.{key} = {json.dumps(SETTINGS[section][key])}"
        for section, key in changed
        if key not in HONOURED.get(section, "").split() and (key, DATA["fit"]) != ("fit", "resize")
    ]


def one_hot(classes: Tensor, like: Tensor) -> Tensor:
    return torch.zeros_like(like).scatter(1, classes.long().view_as(like[:, :1]), 1)


def loss_of(output: Tensor, target: Tensor) -> Tensor:
    distances = {
        "mse": F.mse_loss,
        "l1": F.l1_loss,
        "binary_cross_entropy": F.binary_cross_entropy_with_logits,
    }
    if OUTPUT["loss"] in distances:
        values = target if target.numel() == output.numel() else one_hot(target, output)
        return distances[OUTPUT["loss"]](output, values.view_as(output))

    loss = F.cross_entropy(
        output,
        target.long().view_as(output[:, 0]),
        weight=OUTPUT["class_weights"] and output.new_tensor(OUTPUT["class_weights"]),
        label_smoothing=OUTPUT["label_smoothing"],
    )
    if OUTPUT["loss"] == "dice_cross_entropy":
        scores, truth = output.softmax(1), one_hot(target, output)
        axes = [0, *range(2, output.dim())]
        dice = (2 * (scores * truth).sum(axes) + 1e-5) / ((scores + truth).sum(axes) + 1e-5)
        loss = loss + 1 - dice.mean()
    return loss


def make_optimizer(network: nn.Module) -> torch.optim.Optimizer:
    common = {"lr": TRAINING["lr"], "weight_decay": TRAINING["weight_decay"]}
    if TRAINING["optimizer"] == "sgd":
        return torch.optim.SGD(network.parameters(), momentum=TRAINING["momentum"], **common)
    kind = torch.optim.AdamW if TRAINING["optimizer"] == "adamw" else torch.optim.Adam
    return kind(network.parameters(), **common)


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
