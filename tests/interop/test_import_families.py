"""Narrow, shallow members of published families, from both of PyTorch's exporters."""

import functools
import json
import warnings

import numpy as np
import onnx
import pytest
import timm
import torch
from exports import ALONE, predict, run_onnx, stir
from harness import assert_close, tidemark
from safetensors.torch import load_file
from torch import nn
from torchvision import models
from torchvision.models.googlenet import BasicConv2d, Inception

SHAPE = (3, 32, 32)
FREE = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
DYNAMO = {"dynamo": True, "verbose": False}
# The batch that each is traced with, which stays in the file unless its axis is free.
EXPORTERS = {
    "script 11": (1, {"opset_version": 11}),
    "script 14": (1, {"opset_version": 14}),
    "script 17": (2, {"opset_version": 17, **FREE}),
    "dynamo": (2, {**DYNAMO, "dynamic_shapes": ({0: "batch"},)}),
    "dynamo 23": (1, {**DYNAMO, "opset_version": 23}),
    "unoptimized": (2, {**DYNAMO, "optimize": False}),
}
VIT = {"img_size": 32, "patch_size": 8, "embed_dim": 24, "depth": 2, "num_heads": 3}


def googlenet():
    def narrowed(block):
        return lambda *sizes, **rest: block(*(n if n == 3 else n // 8 for n in sizes), **rest)

    blocks = [narrowed(BasicConv2d), narrowed(Inception), None]
    network = models.GoogLeNet(5, False, transform_input=True, init_weights=False, blocks=blocks)
    network.fc = nn.Linear(128, 5)
    return network


def mobilenet_v3():
    row = functools.partial(models.mobilenetv3.InvertedResidualConfig, dilation=1, width_mult=1)
    rows = [row(8, 3, 16, 8, True, "RE", 2), row(8, 5, 24, 16, True, "HS", 2)]
    return models.MobileNetV3([*rows, *[row(16, 5, 32, 16, True, "HS", 1)] * 2], 24, 5)


def efficientnet():
    row = models.efficientnet.MBConvConfig
    rows = [row(1, 3, 1, 8, 8, 1), row(2, 5, 2, 8, 16, 3)]
    return models.EfficientNet(rows, 0.2, num_classes=5, last_channel=24)


def convnext():
    row = models.convnext.CNBlockConfig
    return models.ConvNeXt([row(8, 16, 2), row(16, None, 3)], 0.1, layer_scale=0.5, num_classes=5)


def regnet():
    stages = models.regnet.BlockParams([1, 3], [8, 16], [4, 4], [1.0, 1.0], [2, 2], 0.25)
    return models.RegNet(stages, num_classes=5, stem_width=8)


def pooled_vit():
    """With attention written out, layer scales, and a mean over all but the class token."""
    options = {"global_pool": "avg", "init_values": 0.5, "act_layer": "gelu_tanh"}
    network = timm.models.VisionTransformer(**VIT, **options, qkv_bias=False, num_classes=5)
    for block in network.blocks:
        block.attn.fused_attn = False
    return network


# How to make it, the repeats of its top-level groups, and its exporters beside "script 17".
FAMILIES = {
    "googlenet": (googlenet, [], ["dynamo"]),
    "mobilenet v3": (mobilenet_v3, [2], ["script 11", "dynamo"]),
    "shufflenet": (
        lambda: models.ShuffleNetV2([3, 1, 1], [8, 12, 24, 48, 16], 5),
        [2],
        ["script 11", "dynamo", "unoptimized"],
    ),
    "convnext": (convnext, [2, 3], ["script 11", "dynamo", "unoptimized"]),
    "timm's convnext": (
        lambda: timm.models.ConvNeXt(depths=(2, 1, 3, 1), dims=(8, 8, 16, 16), num_classes=5),
        [2, 3],
        [],
    ),
    "timm's vit": (
        lambda: timm.models.VisionTransformer(**VIT, num_classes=5),
        [2],
        ["script 14", "dynamo", "unoptimized"],
    ),
    "torchvision's vit": (
        lambda: models.VisionTransformer(32, 8, 2, 3, 24, 40, num_classes=5),
        [2],
        ["script 14", "dynamo", "dynamo 23"],
    ),
    "pooled vit": (pooled_vit, [2], ["script 11"]),
    "deit": (lambda: timm.models.deit.VisionTransformerDistilled(**VIT, num_classes=5), [2], []),
    "efficientnet": (efficientnet, [2], []),
    "regnet": (regnet, [2], []),
    "densenet": (lambda: models.DenseNet(4, (2, 3), 8, 2, num_classes=5), [], ["script 11"]),
}


def randomized(make):
    """No weight is left at zero or one, and batch norms have the statistics of a batch."""
    torch.manual_seed(0)
    network = make()
    with torch.no_grad():
        for weight in network.parameters():
            if weight.dim() > 1:
                weight.normal_(0, (weight[0].numel() if len(weight) > 1 else 4) ** -0.5)
        stir(network.state_dict())
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 1.0
        network.train()(torch.randn(32, *SHAPE))
    return network.eval()


def import_family(folder, name, exporter):
    """The network, after its import into `folder / "run"` has been checked."""
    network, file = randomized(FAMILIES[name][0]), folder / "network.onnx"
    batch, settings = EXPORTERS[exporter]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        sample = (torch.randn(batch, *SHAPE),)
        torch.onnx.export(network, sample, file, **{"dynamo": False} | settings)
    tidemark("import", file, "--out", folder / "run")
    x = torch.randn(4, *SHAPE)
    expected = torch.cat([run_onnx(file, part) for part in x.split(batch)])
    assert (expected[0] - expected[1]).abs().max() > 0.01 * expected.abs().max()
    assert_close(predict(folder, x, folder / "run"), expected)
    return network


def all_blocks(nodes):
    for entry in nodes:
        yield entry
        yield from all_blocks(entry.get("nodes", []))


def check_cards(folder, name):
    cards = json.loads((folder / "run/source.json").read_text())["nodes"]
    assert len(cards) <= 16
    assert [card["repeat"] for card in cards if "repeat" in card] == FAMILIES[name][1]
    assert any(card["type"] == "dense" and card["features"] == 5 for card in cards)
    kinds = {entry["type"] for entry in all_blocks(cards)}
    assert not {"permute", "reshape", "softmax"} & kinds
    assert ("attention" in kinds) == name.endswith(("vit", "deit"))


@pytest.mark.parametrize(
    ("name", "exporter"), [(name, kind) for name in FAMILIES for kind in FAMILIES[name][2]]
)
def test_a_family_opens_as_a_few_cards(name, exporter, tmp_path):
    import_family(tmp_path, name, exporter)
    check_cards(tmp_path, name)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_trains_and_is_exported_again(name, tmp_path):
    import_family(tmp_path, name, "script 17")
    check_cards(tmp_path, name)
    x, tuned = torch.randn(10, *SHAPE), tmp_path / "tuned"
    np.savez(tmp_path / "data.npz", x=x.numpy(), y=np.arange(10) % 5)
    settings = ("data.validation=0", "training.lr=2e-4", "training.epochs=15")
    flags = ("--data", tmp_path / "data.npz", *(f"--set={setting}" for setting in settings))
    tidemark("train", tmp_path / "run", *flags, "--out", tuned, *ALONE)
    losses = np.genfromtxt(tuned / "metrics.csv", delimiter=",", names=True)["loss"]
    assert losses[-1] < 0.98 * losses[0]

    file = tmp_path / "again.onnx"
    tidemark("export", tuned, "--format", "onnx", "--out", file)
    onnx.checker.check_model(file, full_check=True)
    expected = predict(tmp_path, x, tuned)
    assert_close(run_onnx(file, x), expected)
    tidemark("import", file, "--out", tmp_path / "back")
    assert_close(predict(tmp_path, x, tmp_path / "back"), expected)


def test_weights_are_named_after_the_modules(tmp_path):
    state = import_family(tmp_path, "timm's vit", "script 17").state_dict()
    weights = load_file(tmp_path / "run/weights.safetensors")
    for own, theirs in [
        ("blocks.1.norm2.bias", state["blocks.1.norm2.bias"]),
        ("blocks.1.mlp_fc1.weight", state["blocks.1.mlp.fc1.weight"]),
        ("blocks.0.attn.v.weight", state["blocks.0.attn.qkv.weight"][48:]),
        ("blocks.1.attn.out.bias", state["blocks.1.attn.proj.bias"]),
        ("position_embedding.weight", state["pos_embed"][0]),
    ]:
        assert torch.equal(weights[own], theirs), own
    assert sum(map(torch.numel, weights.values())) == sum(map(torch.numel, state.values()))
