"""The flow loss, against the full Jacobian as PyTorch's autograd gives it."""

import math

import numpy as np
import pytest
import torch
from cases import node
from exports import Exported, complaint, write_model
from harness import BATCH, Pair, assert_close
from lab import Lab, report
from PIL import Image

SHAPE = (2, 2, 4)


def coupling(name="body", adapter="sigmoid", channels=1, **properties):
    outputs = channels * (1 if adapter == "naive" else 2)
    f = [
        node("conv", "wide", channels=5, kernel=3, padding=1, activation="tanh"),
        node("conv", channels=outputs, kernel=1, activation="sigmoid"),
    ]
    return node("reversible", name, f=f, coupling="affine", adapter=adapter, **properties)


ADDITIVE = node("reversible", "shift", f=[node("conv", channels=1, kernel=3, padding=1)])
FLOWS = {
    **{adapter: [coupling(adapter=adapter, repeat=2)] for adapter in ("sigmoid", "naive", "none")},
    **{kind: [coupling(implementation=kind, repeat=2)] for kind in ("store", "direct")},
    "additive and a scale": [ADDITIVE, node("scale", initial=-1.5)],
    "inverse": [coupling(), ADDITIVE, node("inverse", of="body")],
    "levels": [
        node("group", nodes=[node("scale"), coupling()], repeat=2),
        node("space_to_depth"),
        coupling(channels=4),
        node("depth_to_space"),
        node("permute", order=[2, 0, 1]),
        node("flatten"),
    ],
}


def nats_per_value(twin, x):
    def of_sample(sample):
        jacobian = torch.autograd.functional.jacobian(twin, sample[None], create_graph=True)
        log_determinant = jacobian.reshape(sample.numel(), -1).slogdet()[1]
        prior = torch.distributions.Normal(0, 1).log_prob(twin(sample[None])).sum()
        return -(prior + log_determinant) / sample.numel()

    return torch.stack([of_sample(sample) for sample in x]).mean()


def flow_pair(folder, nodes):
    pair = Pair(folder, SHAPE, nodes, "flow")
    np.savez(folder / "data.npz", x=pair.x.float().numpy())
    pair.twin_loss = lambda start=0, **_: nats_per_value(pair.twin, pair.x[start : start + BATCH])
    return pair


@pytest.mark.parametrize("name", FLOWS)
def test_the_loss_its_gradients_and_training(name, tmp_path):
    pair = flow_pair(tmp_path, FLOWS[name])
    scores = report("eval", *pair.arguments())
    assert scores["loss"] == pytest.approx(nats_per_value(pair.twin, pair.x).item(), rel=1e-5)
    pair.check_all()


@pytest.mark.parametrize("name", FLOWS)
def test_samples_go_back_to_a_standard_normal(name, tmp_path):
    pair = flow_pair(tmp_path, FLOWS[name])
    out = tmp_path / "samples.npy"
    report("generate", *pair.arguments(), "--count", 1001, "--out", out)
    latents = pair.twin(torch.from_numpy(np.load(out)).double()).flatten(1)
    assert latents.shape == (1001, 16)
    assert (latents.T.cov() - torch.eye(16)).abs().max() < 0.2
    assert latents.mean(0).abs().max() < 0.15


def test_a_flow_exports(tmp_path):
    exported = Exported(tmp_path, write_model(tmp_path / "m.json", SHAPE, FLOWS["levels"], "flow"))
    exported.check_onnx()
    exported.check_pytorch()


@pytest.mark.parametrize(
    "block", [node("conv", "bad", channels=2, kernel=1), node("activation", "bad", function="relu")]
)
def test_a_block_without_an_inverse_is_named(block, tmp_path):
    model = write_model(tmp_path / "m.json", SHAPE, [coupling(), block, ADDITIVE], "flow")
    assert "block 'bad': has no inverse" in complaint("plan", model)


def test_memory_grows_only_by_the_weights(tmp_path):
    def peak(repeat):
        model = write_model(tmp_path / "m.json", (2, 64, 64), [coupling(repeat=repeat)], "flow")
        return report("plan", model)["peak_bytes"]

    assert peak(40) < 1.03 * peak(4)


def test_pixels_are_dequantised_and_come_back_as_pixels(tmp_path):
    # Normalised, uniform noise has a known likelihood under a standard normal: it wastes a quarter
    # of a bit beyond its own eight.
    pixels = np.random.default_rng(0).integers(256, size=(400, 1, 8, 8), dtype=np.uint8)
    np.savez(tmp_path / "noise.npz", x=pixels)
    lab = Lab(tmp_path)
    model = lab.model([node("scale")], "flow", training={"lr": 1e-9, "epochs": 1})
    run, _ = lab.train(model, tmp_path / "noise.npz")
    wasted = math.log2(2 * math.pi * math.e / 12) / 2
    assert report("eval", run)["bits_per_dim"] == pytest.approx(8 + wasted, abs=0.03)

    report("generate", run, "--count", 9, "--out", tmp_path / "grid.png")
    report("generate", run, "--count", 9, "--out", tmp_path / "nine.npy")
    first = np.asarray(Image.open(tmp_path / "grid.png").convert("L"))[:8, :8]
    levels = torch.from_numpy(np.load(tmp_path / "nine.npy")[0, 0] * 255)
    assert_close(levels, torch.tensor(first).float())
