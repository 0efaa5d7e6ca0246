import re

import pytest
import torch
from cases import CASES, SHAPES, node, stem
from harness import BATCH, Pair, assert_close, tidemark


@pytest.mark.parametrize("name", CASES)
def test_outputs_gradients_statistics_and_weights(name, tmp_path):
    Pair(tmp_path, *CASES[name]).check_all()


@pytest.mark.parametrize("size", [(3, 4), (9, 7), (21, 20)])
@pytest.mark.parametrize("window", [(3, 1), (5, 1), (3, 2), (1, 1), (1, 2)], ids=str)
def test_convolutions_with_large_weights(window, size, tmp_path):
    """Their kernels share out the weight. Which one runs depends on the number of outputs."""
    kernel, stride = window
    inputs, outputs = (790, 770) if kernel == 1 else (270, 250) if kernel == 3 else (170, 150)
    wide = {"channels": outputs, "kernel": kernel, "stride": stride, "padding": kernel // 2}
    twins = [node("conv", "a", **wide), node("conv", "b", ["stem"], **wide)]
    nodes = [stem(inputs), *twins, node("add", sources=["a", "b"], activation="tanh")]
    Pair(tmp_path, (2, *size), nodes).check_all()


def test_every_block_is_compared():
    declared = re.findall(r"### `(\w+)`", tidemark("blocks").split("## Settings")[0])
    compared = {entry["type"] for _, nodes in CASES.values() for entry in nodes}
    # Random masks cannot equal PyTorch's. Their tests are below, and in test_pretrained.py.
    assert set(declared) - compared == {"input", "output", "dropout", "drop_path"}


@pytest.mark.parametrize("rank", [*SHAPES, "per sample"])
@pytest.mark.parametrize(
    "loss", ["cross_entropy", "binary_cross_entropy", "dice_cross_entropy", "mse", "l1"]
)
def test_losses(loss, rank, tmp_path):
    nodes = [stem(5)] if rank in SHAPES else [node("dense", features=5)]
    Pair(tmp_path, SHAPES.get(rank, (7,)), nodes, loss).check_all()


def test_dropout_on_the_same_mask(tmp_path):
    pair = Pair(tmp_path, (7,), [node("dense", features=2000), node("dropout", rate=0.3)])
    assert_close(pair.predict(pair.x), pair.twin.eval()(pair.x))

    # With one sample, a bias has a gradient exactly where its value was kept.
    pair.x, pair.y = pair.x[:1], pair.y[:1]
    pair.save()
    kept = pair.gradients()[1]["dense.bias"] != 0
    assert kept.double().mean() == pytest.approx(0.7, abs=0.04)
    pair.check_gradients(lambda x: pair.twin.dense(x) * kept / 0.7)


@pytest.mark.parametrize(
    ("name", "kind"), [("adam", torch.optim.Adam), ("adamw", torch.optim.AdamW)]
)
def test_adam_on_given_gradients(name, kind, tmp_path):
    # Far below its target, L1's gradient is minus the mean input, whatever the weights are. Inputs
    # in eighths make that exact on both sides.
    pair = Pair(tmp_path, (9,), [node("dense", features=BATCH)], "l1")
    pair.x = (pair.x * 8).round() / 8
    pair.y += 1000
    pair.save()
    settings = {"lr": 0.05, "weight_decay": 0.1}
    pair.check_training(kind(pair.twin.parameters(), **settings), optimizer=name, **settings)


@pytest.mark.parametrize("buffers", ["cached", "fresh"])
def test_buffers_change_no_result(buffers, tmp_path):
    shape, nodes = CASES["group 2d"]
    Pair(tmp_path, shape, [{**entry, "buffers": buffers} for entry in nodes]).check_all()
