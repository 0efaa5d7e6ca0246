"""Optimizers, schedules, loss options and frozen blocks against PyTorch; and TensorBoard."""

import json
import math

import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from cases import SHAPES, node, stem
from harness import BATCH, Pair, assert_all_close, assert_close, tidemark
from safetensors.torch import load_file
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
from torch.optim import lr_scheduler as schedules
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

STEPS = 3  # in an epoch
DENSE = [
    node("dense", features=6, activation="tanh"),
    {"id": "top", "type": "dense", "features": 4},
]


def check_steps(pair, stepper, epochs, before_step=None, scheduler=None, loss=None, **training):
    report, weights = pair.train(epochs=epochs, **training)
    for start in [*range(0, len(pair.x), BATCH)] * epochs:
        stepper.zero_grad()
        (loss or pair.twin_loss)(start).backward()
        if before_step:
            before_step()
        stepper.step()
        if scheduler:
            scheduler.step()
    assert report["measured_peak_bytes"] == report["planned_peak_bytes"]
    assert report["allocations_per_step"] == 0
    assert_all_close(weights, pair.state())
    return weights


def warm_cosine(stepper):
    rising = schedules.LinearLR(stepper, 1 / STEPS, total_iters=STEPS - 1)
    falling = schedules.CosineAnnealingLR(stepper, 4 * STEPS)
    return schedules.SequentialLR(stepper, [rising, falling], [STEPS])


@pytest.mark.parametrize(
    ("settings", "make"),
    [
        ({"schedule": "cosine"}, lambda s: schedules.CosineAnnealingLR(s, 5 * STEPS)),
        ({"schedule": "cosine", "warmup": 1}, warm_cosine),
        ({"schedule": "step", "step_factor": 0.5}, lambda s: schedules.StepLR(s, 2 * STEPS, 0.5)),
        (
            {"schedule": "one_cycle"},
            lambda s: schedules.OneCycleLR(s, 0.3, 5 * STEPS, cycle_momentum=False),
        ),
    ],
)
def test_schedules(settings, make, tmp_path):
    pair = Pair(tmp_path, (7,), DENSE)
    stepper = torch.optim.SGD(pair.twin.parameters(), lr=0.3)
    check_steps(pair, stepper, 5, scheduler=make(stepper), lr=0.3, **settings)


@pytest.mark.parametrize("parts", [{}, {"micro_batch": 2}])
@pytest.mark.parametrize(("name", "kind"), [("sgd", torch.optim.SGD), ("adam", torch.optim.Adam)])
def test_clipping(name, kind, parts, tmp_path):
    pair = Pair(tmp_path, (7,), DENSE)
    lengths = []

    def clip():
        lengths.append(torch.nn.utils.clip_grad_norm_(pair.twin.parameters(), 0.7))

    settings = {"lr": 0.1, "weight_decay": 0.01}
    stepper = kind(pair.twin.parameters(), **settings)
    check_steps(pair, stepper, 4, clip, optimizer=name, clip=0.7, **settings, **parts)
    assert min(lengths) < 0.7 < max(lengths)


@pytest.mark.parametrize("rank", [*SHAPES, "per sample"])
@pytest.mark.parametrize("weights", [None, [0.5, 2, 1, 3], "balanced"])
def test_label_smoothing_and_class_weights(weights, rank, tmp_path):
    pair = Pair(
        tmp_path, SHAPES.get(rank, (7,)), [stem(4)] if rank in SHAPES else DENSE, "cross_entropy"
    )
    pair.y.view(-1)[:4] = torch.arange(4)
    pair.save()
    pair.nodes[-1] |= {"label_smoothing": 0.2, "class_weights": weights}
    if weights == "balanced":
        weights = (pair.y.numel() / 4 / pair.y.flatten().bincount()).tolist()

    def loss(start):
        batch = slice(start, start + BATCH)
        weight = weights and torch.tensor(weights).double()
        return F.cross_entropy(pair.twin(pair.x[batch]), pair.y[batch], weight, label_smoothing=0.2)

    assert_close(torch.tensor(pair.gradients()[0]), loss(0).detach(), "the loss")
    check_steps(pair, torch.optim.SGD(pair.twin.parameters(), lr=0.3), 2, loss=loss, lr=0.3)


@pytest.mark.parametrize("parts", [{}, {"micro_batch": 2, "clip": 0.3}])
@pytest.mark.parametrize("rank", [*SHAPES, "per sample"])
def test_adafactor(rank, parts, tmp_path):
    convolutions = [stem(4), node("conv", "top", channels=3, kernel=2)]
    pair = Pair(tmp_path, SHAPES.get(rank, (7,)), convolutions if rank in SHAPES else DENSE)
    settings = {"lr": 0.45, "weight_decay": 0.1}  # from the fifth step on, 1 / sqrt(step) is less
    eps = (torch.finfo(torch.float32).eps, 1e-3)
    stepper = torch.optim.Adafactor(pair.twin.parameters(), eps=eps, **settings)

    def clip():
        torch.nn.utils.clip_grad_norm_(pair.twin.parameters(), parts.get("clip", math.inf))

    check_steps(pair, stepper, 2, clip, optimizer="adafactor", **settings, **parts)


@pytest.mark.parametrize("parts", [{}, {"micro_batch": 2}])
@pytest.mark.parametrize("name", ["SGD", "AdamW", "Adafactor"])
def test_learning_rate_factors_multiply_as_parameter_groups(name, parts, tmp_path):
    inner = [node("dense", "a", features=5), node("dense", "b", features=5, activation="tanh")]
    pair = Pair(tmp_path, (7,), [node("group", nodes=inner), *DENSE])
    pair.nodes[1] = pair.nodes[1] | {"lr_factor": 0.1}
    pair.nodes[1]["nodes"] = [inner[0] | {"lr_factor": 3}, inner[1]]
    groups = [
        {"params": [weight], "lr": 0.05 * {"group.0.a": 0.3, "group.0.b": 0.1}.get(key[:9], 1)}
        for key, weight in pair.twin.named_parameters()
    ]
    stepper = getattr(torch.optim, name)(groups, weight_decay=0.1)
    check_steps(pair, stepper, 2, optimizer=name.lower(), lr=0.05, weight_decay=0.1, **parts)


@pytest.mark.parametrize("flags", [(), ("--set", "training.clip=1e9"), ("--buffers", "fresh")])
def test_the_average_is_pytorchs_and_is_what_is_validated_and_resumed(flags, lab, tmp_path):
    pair = Pair(tmp_path, (2, 6, 5), [stem(4), node("batch_norm", activation="tanh")])
    _, weights = pair.train(*flags, epochs=3, lr=0.3, ema=0.7)
    stepper = torch.optim.SGD(pair.twin.parameters(), lr=0.3)
    average = AveragedModel(pair.twin, multi_avg_fn=get_ema_multi_avg_fn(0.7), use_buffers=True)
    for start in [*range(0, len(pair.x), BATCH)] * 3:
        stepper.zero_grad()
        pair.twin_loss(start).backward()
        stepper.step()
        average.update_parameters(pair.twin)
    assert_all_close(weights, {name: average.module.state_dict()[name] for name in weights})

    training = {"batch": 4, "micro_batch": 2, "ema": 0.7, "epochs": 3}
    model = lab.model(pair.nodes[1:-1], "mse", training=training, validation=0.2)
    whole, result = lab.train(model, tmp_path / "data.npz")
    scored = json.loads(tidemark("eval", whole, "--json"))
    assert result["validation"]["loss"] == pytest.approx(scored["loss"], rel=1e-6)
    cut, _ = lab.train(model, tmp_path / "data.npz", "--steps", 3)
    tidemark("train", cut, "--resume")
    expected = load_file(whole / "weights.safetensors")
    for name, weight in load_file(cut / "weights.safetensors").items():
        assert torch.equal(weight, expected[name]), name


@pytest.mark.parametrize("rank", [*SHAPES, "per sample"])
@pytest.mark.parametrize("weights", [[0.5, 2, 1, 3], "balanced"])
def test_class_weights_of_binary_cross_entropy_are_pos_weight(weights, rank, tmp_path):
    nodes = [stem(4)] if rank in SHAPES else DENSE
    pair = Pair(tmp_path, SHAPES.get(rank, (7,)), nodes, "binary_cross_entropy")
    pair.y = (pair.y < 0.3).double()
    pair.y[0], pair.y[1] = 1, 0
    pair.save()
    pair.nodes[-1] |= {"class_weights": weights}
    shares = pair.y.transpose(0, 1).flatten(1).mean(1)
    positive = (1 - shares) / shares if weights == "balanced" else torch.tensor(weights).double()

    def loss(start):
        batch = slice(start, start + BATCH)
        output, target = (t.movedim(1, -1) for t in (pair.twin(pair.x[batch]), pair.y[batch]))
        return F.binary_cross_entropy_with_logits(output, target, pos_weight=positive)

    assert_close(torch.tensor(pair.gradients()[0]), loss(0).detach(), "the loss")
    check_steps(pair, torch.optim.SGD(pair.twin.parameters(), lr=0.3), 2, loss=loss, lr=0.3)


def test_the_rate_finder_has_pytorchs_losses(tmp_path):
    pair = Pair(tmp_path, (7,), DENSE)
    found = json.loads(tidemark("find-lr", *pair.arguments(), "--steps", 60, "--json"))
    stepper = torch.optim.SGD(pair.twin.parameters(), lr=1e-6)
    scheduler = schedules.ExponentialLR(stepper, 1e7 ** (1 / 59))
    assert len(found["probes"]) > 50
    for step, probe in enumerate(found["probes"]):
        stepper.zero_grad()
        loss = pair.twin_loss(step % STEPS * BATCH)
        assert probe["lr"] == pytest.approx(scheduler.get_last_lr()[0])
        assert probe["loss"] == pytest.approx(loss.item(), rel=1e-3)
        loss.backward()
        stepper.step()
        scheduler.step()
    lowest = min(found["probes"], key=lambda probe: probe["smoothed_loss"])
    assert found["suggestion"] == pytest.approx(lowest["lr"] / 10)


def test_gradients_pass_through_a_frozen_group_and_leave_it_as_it_is(tmp_path):
    inner = [node("conv", channels=3, kernel=3), node("batch_norm", activation="tanh")]
    pair = Pair(tmp_path, (2, 6, 5), [stem(4), node("group", nodes=inner, frozen=True)])
    before = pair.state()
    pair.twin.group.requires_grad_(False)

    def loss(start):
        return pair.twin_loss(start, pair.twin.eval())

    settings = {"lr": 0.3, "weight_decay": 0.1}
    stepper = torch.optim.SGD(pair.twin.parameters(), **settings)
    for name, tensor in check_steps(pair, stepper, 2, loss=loss, **settings).items():
        assert torch.equal(tensor, before[name].float()) == name.startswith("group."), name


def test_tensorboard_reads_a_run_that_went_back_to_its_checkpoint(lab, tmp_path):
    Pair(tmp_path, (7,), DENSE, "cross_entropy")
    model = lab.model(DENSE, training={"batch": 3, "epochs": 4, "schedule": "cosine"})
    run, _ = lab.train(model, tmp_path / "data.npz", "--steps", 4)
    checkpoint = (run / "checkpoint.safetensors").read_bytes()
    tidemark("train", run, "--resume", "--steps", 8)
    (run / "checkpoint.safetensors").write_bytes(checkpoint)  # as if killed before the next one
    tidemark("train", run, "--resume")

    metrics = pd.read_csv(run / "metrics.csv")
    assert metrics["step"].tolist() == list(range(1, 13))
    assert metrics["lr"][6] == pytest.approx(0.05 * (1 + math.cos(math.pi / 2)) / 2)
    events = event_accumulator.EventAccumulator(str(run)).Reload()
    served = plugin_event_accumulator.EventAccumulator(str(run)).Reload()
    for tag, column in [("train/loss", "loss"), ("validation/accuracy", "validation_accuracy")]:
        rows = metrics.dropna(subset=column)
        assert [event.step for event in served.Tensors(tag)] == rows["step"].tolist()
        assert [event.step for event in events.Scalars(tag)] == rows["step"].tolist()
        assert [event.value for event in events.Scalars(tag)] == pytest.approx(
            rows[column].tolist()
        )
