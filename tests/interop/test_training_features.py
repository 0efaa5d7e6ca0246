"""Schedules, clipping, loss options and frozen blocks against PyTorch; and TensorBoard."""

import math

import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from cases import SHAPES, node, stem
from harness import BATCH, Pair, assert_all_close, assert_close, tidemark
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
from torch.optim import lr_scheduler as schedules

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
