"""Models with several inputs and outputs."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from cases import node
from exports import import_module
from harness import assert_all_close, assert_close, tidemark
from lab import complaint, report
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional as F

NODES = [
    node("input", "photo"),
    node("conv", channels=4, kernel=3, activation="tanh"),
    node("global_avg_pool", "pool"),
    node("input", "facts"),
    node("concat", sources=["pool", "facts"]),
    node("dense", "hidden", features=16, activation="tanh"),
    node("dense", "logits", features="auto"),
    node("output", "kind", loss="cross_entropy"),
    node("dense", "value", ["hidden"], features="auto"),
    node("output", "price", loss="mse", weight=0.25),
]


def write(folder, data, **training):
    model = {"format": "tidemark-model", "version": 1, "nodes": NODES}
    (folder / "m.json").write_text(json.dumps(model | {"data": data, "training": training}))
    return folder / "m.json"


def forward(weights, photo, facts):
    def layer(name):
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    pooled = F.conv2d(photo, *layer("conv")).tanh().mean((2, 3))
    hidden = F.linear(torch.cat([pooled, facts], 1), *layer("hidden")).tanh()
    return F.linear(hidden, *layer("logits")), F.linear(hidden, *layer("value"))


@pytest.fixture
def arrays(tmp_path):
    torch.manual_seed(0)
    fields = {
        "photo": torch.randn(24, 2, 5, 6) * 3 + 1,
        "facts": torch.randn(24, 3) * 2 - 1,
        "kind": torch.arange(24) % 3,
        "price": torch.randn(24, 1) * 5 + 20,
    }
    np.savez(tmp_path / "d.npz", **{name: values.numpy() for name, values in fields.items()})
    return fields


def test_the_loss_is_the_weighted_sum_and_each_output_has_its_metrics(arrays, tmp_path):
    data = {"path": "d.npz", "validation": 0, "normalize": "none"}
    model = write(tmp_path, data, batch=24, optimizer="sgd", lr=0.01, epochs=3)
    tidemark("export", model, "--format", "frozen", "--out", tmp_path / "start.json")
    start = tmp_path / "start.safetensors"
    weights = {name: w.double().requires_grad_() for name, w in load_file(start).items()}
    inputs = arrays["photo"].double(), arrays["facts"].double()

    def losses():
        logits, value = forward(weights, *inputs)
        return F.cross_entropy(logits, arrays["kind"]), F.mse_loss(value, arrays["price"].double())

    stepper = torch.optim.SGD(weights.values(), lr=0.01)
    for _ in range(3):
        stepper.zero_grad()
        kind, price = losses()
        (kind + 0.25 * price).backward()
        stepper.step()
    tidemark("train", model, "--weights", start, "--out", tmp_path / "run")
    assert_all_close(load_file(tmp_path / "run/weights.safetensors"), weights)

    scores = report("eval", tmp_path / "run")
    kind, price = (loss.item() for loss in losses())
    logits, value = forward(weights, *inputs)
    assert scores["loss"] == pytest.approx(kind + 0.25 * price, rel=1e-5)
    assert scores["outputs"]["kind"]["loss"] == pytest.approx(kind, rel=1e-5)
    hits = logits.argmax(1) == arrays["kind"]
    assert scores["outputs"]["kind"]["accuracy"] == pytest.approx(hits.double().mean().item())
    mae = (value - arrays["price"]).abs().mean().item()
    assert scores["outputs"]["price"]["mae"] == pytest.approx(mae, rel=1e-5)


def test_predictions_and_exports_name_each_field(arrays, tmp_path):
    run = tmp_path / "run"
    tidemark("train", write(tmp_path, {"path": "d.npz"}, epochs=2), "--out", run)
    tidemark("predict", run, "--data", tmp_path / "d.npz", "--out", tmp_path / "y.npz")
    expected = {name: torch.tensor(values) for name, values in np.load(tmp_path / "y.npz").items()}
    assert list(expected) == ["kind", "price"]
    assert expected["price"].mean() == pytest.approx(20, abs=5)  # in the data's own units

    tidemark("export", run, "--format", "onnx", "--out", tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    outputs = session.run(
        list(expected), {name: arrays[name].numpy() for name in ("photo", "facts")}
    )
    assert_all_close(dict(zip(expected, map(torch.tensor, outputs), strict=True)), expected)

    tidemark("export", run, "--format", "pytorch", "--out", tmp_path / "m")
    outputs = import_module(tmp_path / "m/model.py").load()(arrays["photo"], arrays["facts"])
    for output, name in zip(outputs, expected, strict=True):
        assert_close(output.detach(), expected[name], name)


def test_an_outputs_units_do_not_change_its_weight(arrays, tmp_path):
    def trained(name, factor):
        scaled = arrays | {"price": arrays["price"] * factor}
        np.savez(tmp_path / "d.npz", **{key: values.numpy() for key, values in scaled.items()})
        data = {"path": "d.npz", "validation": 0}
        tidemark("train", write(tmp_path, data, optimizer="sgd", lr=0.1), "--out", tmp_path / name)
        return load_file(tmp_path / name / "weights.safetensors")

    assert_all_close(trained("cents", 100), trained("euros", 1))


def test_a_missing_array_is_named(arrays, tmp_path):
    np.savez(tmp_path / "d.npz", **{k: v.numpy() for k, v in arrays.items() if k != "facts"})
    assert "'facts'" in complaint("plan", write(tmp_path, {"path": "d.npz"}))


def test_a_table_that_names_images(tmp_path):
    # The kind is only in the image, and the price only in the columns.
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "file": [f"{number}.png" for number in range(120)],
            "area": random.uniform(20, 200, 120).round(1),
            "town": random.choice(["Oslo", "Lund"], 120),
            "kind": random.choice(["dark", "light"], 120),
        }
    )
    frame["price"] = (frame["area"] * 10 + 500 * (frame["town"] == "Oslo")).round()
    frame.to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "images").mkdir()
    for file, kind in zip(frame["file"], frame["kind"], strict=True):
        pixels = random.integers(100, size=(8, 8), dtype=np.uint8) + 150 * (kind == "light")
        Image.fromarray(pixels).save(tmp_path / "images" / file)

    run = tmp_path / "run"
    tidemark("train", write(tmp_path, {"path": "d.csv"}, batch=8, lr=0.01, epochs=30), "--out", run)
    frame[["town", "file", "area"]].to_csv(tmp_path / "new.csv", index=False)
    tidemark("predict", run, "--data", tmp_path / "new.csv", "--out", tmp_path / "y.csv")
    predicted = pd.read_csv(tmp_path / "y.csv")
    assert predicted["kind"].tolist() == frame["kind"].tolist()
    assert (predicted["price"] - frame["price"]).abs().mean() < 60
