"""No setting about memory or speed changes an answer, and the answer is PyTorch's."""

import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from cases import node, stem
from exports import complaint, write_model
from harness import Pair, assert_all_close, assert_close, tidemark
from lab import SEGMENTER, Lab, report
from safetensors.torch import load_file, save_file

WEIGHTS = [0.3, 9.0, 1.0]


def expected_loss(name, logits, y):
    loss = F.cross_entropy(
        logits, y, torch.tensor(WEIGHTS).to(logits), ignore_index=-1, label_smoothing=0.1
    )
    if name == "dice_cross_entropy":
        p = logits.softmax(1).movedim(1, -1)[y >= 0]
        truth = F.one_hot(y[y >= 0], 3)
        scores = (2 * (p * truth).sum(0) + 1e-5) / (p.sum(0) + truth.sum(0) + 1e-5)
        loss = loss + 1 - scores.mean()
    return loss


def weighted_pair(folder, loss, ignores):
    pair = Pair(folder, (2, 7), [stem(4), node("conv", channels=3, kernel=3)], loss)
    pair.nodes[-1] |= {"class_weights": WEIGHTS, "label_smoothing": 0.1}
    pair.y = pair.y.flatten().sort().values.view_as(pair.y)  # so that no part is like the whole
    if ignores:
        pair.y[torch.rand(pair.y.shape) < 0.3] = -1
        pair.y[4] = -1
    pair.save()
    return pair


@pytest.mark.parametrize("ignores", [False, True])
@pytest.mark.parametrize("loss", ["cross_entropy", "dice_cross_entropy"])
@pytest.mark.parametrize("micro_batch", [10, 4, 1])
def test_parts_give_the_whole_batchs_loss_and_gradients(micro_batch, loss, ignores, tmp_path):
    pair = weighted_pair(tmp_path, loss, ignores)
    rate = 2.0**20
    result, after = pair.train("--steps", 1, lr=rate, batch=10, micro_batch=micro_batch)
    expected = expected_loss(loss, pair.twin(pair.x), pair.y)
    expected.backward()
    parameters = dict(pair.twin.named_parameters())
    assert_close(torch.tensor(result["loss"]), expected.detach())
    assert_all_close(
        {name: (w.detach() - after[name]) / rate for name, w in parameters.items()},
        {name: w.grad for name, w in parameters.items()},
    )


@pytest.mark.parametrize("ignores", [False, True])
@pytest.mark.parametrize("loss", ["cross_entropy", "dice_cross_entropy"])
def test_an_evaluation_has_one_loss_for_any_batch(loss, ignores, tmp_path):
    pair = weighted_pair(tmp_path, loss, ignores)
    logits = pair.twin(pair.x).detach()
    for batch in (1, 3, 10):
        result = report("eval", *pair.arguments(batch=batch))
        assert result["loss"] == pytest.approx(expected_loss(loss, logits, pair.y).item(), rel=1e-5)
        right = (logits.argmax(1) == pair.y)[pair.y >= 0]
        assert result["accuracy"] == pytest.approx(right.double().mean().item())


def test_the_loss_of_tiles_is_that_of_the_joined_prediction(tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(3, 2, 13, 11)).astype("f4"), rng.integers(0, 3, (3, 13, 11))
    np.savez(tmp_path / "data.npz", x_train=x, y_train=y, x_val=x, y_val=y)
    np.save(tmp_path / "x.npy", x)
    lab = Lab(tmp_path)
    run, _ = lab.train(
        lab.model(SEGMENTER, shape=[2, 8, 8], fit="patches"), tmp_path / "data.npz", "--epochs", 1
    )
    logits = torch.from_numpy(lab.outputs(run, tmp_path / "x.npy"))
    for batch in (1, 5):
        loss = report("eval", run, "--batch", batch)["loss"]
        assert loss == pytest.approx(F.cross_entropy(logits, torch.from_numpy(y)).item(), rel=1e-5)


@pytest.mark.parametrize(
    "variables",
    [
        {"OMP_THREAD_LIMIT": "1"},
        {"OMP_THREAD_LIMIT": "3"},
        {"OMP_DYNAMIC": "true"},
        {"OMP_MAX_ACTIVE_LEVELS": "0"},
        {"OMP_NUM_THREADS": "2,2", "OMP_THREAD_LIMIT": "2"},
    ],
    ids=str,
)
def test_fewer_threads_than_asked_for_change_no_gradient(variables, tmp_path, monkeypatch):
    nodes = [
        stem(32),
        node("conv", channels=32, kernel=3, groups=2, activation="tanh"),
        node("flatten"),
        node("dense", features=300),
    ]
    pair = Pair(tmp_path, (3, 10, 10), nodes)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    train = pair.train
    pair.train = lambda *flags, **training: train(*flags, "--threads", 4, **training)
    assert_close(pair.predict(pair.x, "--threads", 4), pair.twin(pair.x))
    pair.check_gradients()


def drifting_model(folder):
    """Forty affine units, whose scales shrink as the model learns to give zeros."""
    body = node("reversible", "body", repeat=40, coupling="affine")
    body["f"] = [node("conv", channels="in*2", kernel=1)]
    x = np.random.default_rng(0).normal(size=(32, 4, 60)).astype("f4")
    np.savez(folder / "data.npz", x=x, y=np.zeros_like(x))
    data = {"path": "data.npz", "validation": 0, "normalize": "none"}
    training = {"batch": 8, "epochs": 10, "lr": 0.05}
    return write_model(folder / "model.json", None, [body], data=data, training=training)


def starting_weights(folder, bias):
    weights = {}
    for name in (f"body.{k}.{half}.conv" for k in range(40) for half in "fg"):
        weights[f"{name}.weight"] = torch.zeros(4, 2, 1)
        weights[f"{name}.bias"] = torch.tensor([0.03, bias, -0.02, bias])
    save_file(weights, folder / "start.safetensors")
    return "--weights", folder / "start.safetensors"


def test_drift_in_the_middle_of_a_run_ends_the_rebuilding_and_resumes(tmp_path):
    model = drifting_model(tmp_path)
    start = starting_weights(tmp_path, 0.5)
    result = report("train", model, *start, "--out", tmp_path / "whole")
    (warning,) = result["warnings"]
    step = int(warning.split("from step ")[1].split()[0])
    assert 2 < step < 39
    header, *rows = (tmp_path / "whole/metrics.csv").read_text().splitlines()
    column = next(k for k, name in enumerate(header.split(",")) if "reconstruction" in name)
    errors = [float(error) for row in rows if (error := row.split(",")[column])]
    assert len(errors) == step - 1
    assert max(errors[:-1]) <= 1e-3  # the last may have leapt past the bound

    expected = load_file(tmp_path / "whole/weights.safetensors")
    for stop in (step - 1, step + 1):
        run = tmp_path / f"stopped at {stop}"
        tidemark("train", model, *start, "--out", run, "--steps", stop)
        tidemark("train", run, "--resume")
        weights = load_file(run / "weights.safetensors")
        assert all(torch.equal(weights[name], tensor) for name, tensor in expected.items())


def test_drift_that_the_budget_cannot_mend_stops_with_a_checkpoint(tmp_path):
    model = drifting_model(tmp_path)
    start = starting_weights(tmp_path, 0.5)
    tidemark("train", model, *start, "--out", tmp_path / "whole")
    budget = json.loads(tidemark("plan", model, "--json"))["peak_bytes"]
    run = tmp_path / "run"
    message = complaint("train", model, *start, "--out", run, "--budget", budget)
    assert "block 'body'" in message
    assert "over the budget" in message

    tidemark("train", run, "--resume", "--budget", "64MiB")
    expected, weights = (load_file(at / "weights.safetensors") for at in (tmp_path / "whole", run))
    assert all(torch.equal(weights[name], tensor) for name, tensor in expected.items())
