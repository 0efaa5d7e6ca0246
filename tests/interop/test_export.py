import ast
import json
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from cases import CASES, after_stem, node, reversible
from exports import SCHEMA, VALIDATOR, Exported, import_module, predict, run_onnx, write_model
from harness import ROOT, as_type, assert_close, random_input, tidemark
from random_graphs import random_graph
from torch import nn

MODELS = sorted([*ROOT.glob("resources/examples/*.json"), *ROOT.glob("resources/workloads/*.json")])

# test_pytorch.py sees to it that CASES has every block. How one trains changes no output.
NETWORKS = {name: case for name, case in CASES.items() if not re.search("store|direct|kept", name)}
NETWORKS["dropout"] = (
    (7,),
    [node("dense", features=5), node("dropout"), node("group_norm", groups=1)],
)
NETWORKS["nothing"] = ((3, 4), [node("group", nodes=[])])
NETWORKS |= {f"random {seed}": random_graph(seed) for seed in range(30)}


def export(folder, shape, nodes, **sections):
    return Exported(folder, write_model(folder / "source.json", shape, nodes, **sections))


def axes_of(port):
    return [axis.dim_param or axis.dim_value for axis in port.type.tensor_type.shape.dim]


def check_everywhere(exported):
    VALIDATOR.validate(json.loads(exported.frozen.read_text()))
    model = exported.check_onnx()
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 17)]
    assert len({entry.name for entry in model.graph.node}) == len(model.graph.node)
    network = exported.check_pytorch()
    names = {name for name in network.state_dict() if "num_batches" not in name}
    assert names == exported.weights.keys()
    return model, network


@pytest.mark.parametrize("name", NETWORKS)
def test_the_same_answers_in_every_tool(name, tmp_path):
    exported = export(tmp_path, *NETWORKS[name])
    model, network = check_everywhere(exported)

    # Whatever the file calls free must be so.
    axes = axes_of(model.graph.input[0])[1:]
    sizes = zip(axes, exported.shape, strict=True)
    factor = 0.5 if exported.tokens else 2  # a table of positions sets the longest
    shape = [size if axis == size else int(factor * size) for axis, size in sizes]
    x = random_input(1, shape, exported.tokens)
    with torch.no_grad():
        expected = network.double()(as_type(x, torch.double))
    assert_close(run_onnx(tmp_path / "model.onnx", x), expected, "at another size")


@pytest.mark.parametrize("file", MODELS, ids=lambda file: file.stem)
def test_every_example(file, tmp_path):
    VALIDATOR.validate(json.loads(file.read_text()))
    check_everywhere(Exported(tmp_path, file))


@pytest.mark.parametrize(
    ("name", "inputs", "outputs"),
    [
        ("conv 1d", [3, "length"], [7, "output_length"]),
        ("space to depth 2d", [3, "height", "width"], [20, "output_height", "output_width"]),
        ("global pool 3d", [3, "depth", "height", "width"], [3]),
        ("lstm2to1", [3, "height", "width"], [9, "output_length"]),
        ("gate", [3, "height", "width"], [5, "output_height", "output_width"]),
        ("flatten 2d", [3, 6, 8], [7]),
        ("reshape 1d", [3, 12], [2, 9, 1]),
    ],
)
def test_axes_are_free_where_the_network_allows(name, inputs, outputs, tmp_path):
    graph = export(tmp_path, *CASES[name]).check_onnx().graph
    assert axes_of(graph.input[0]) == ["batch", *inputs]
    assert axes_of(graph.output[0]) == ["batch", *outputs]


def test_nodes_are_named_after_blocks(tmp_path):
    names = [entry.name for entry in export(tmp_path, *CASES["group 1d"]).check_onnx().graph.node]
    assert names[:4] == ["stem", "group.0.bn", "group.0.bn/Sigmoid", "group.0.bn/Mul"]
    assert "group.1.mix" in names


def test_a_run_leaves_with_its_normalisation_and_its_checks_can_fail(tmp_path, tables):
    tidemark("train", tables, "--out", tmp_path / "run", "--epochs", 1)
    x = torch.randn(5, 3) * torch.tensor([0.01, 1, 50]) + torch.tensor([5, 0, 1000])
    expected = predict(tmp_path, x, tmp_path / "run")
    checks = {"frozen": "m.json.check.py", "onnx": "m.onnx.check.py", "pytorch": "m/check.py"}
    for kind, out in {"frozen": "m.json", "onnx": "m.onnx", "pytorch": "m"}.items():
        tidemark("export", tmp_path / "run", "--format", kind, "--out", tmp_path / out, "--sample")
        command = [sys.executable, "-B", tmp_path / checks[kind], ROOT / "build/bin/tidemark"]
        subprocess.run(command, check=True)
        output = tmp_path / checks[kind].replace("check.py", "output.npy")
        output.write_bytes(output.read_bytes()[:-4] + bytes(4))
        assert subprocess.run(command, check=False).returncode == 1

    assert_close(run_onnx(tmp_path / "m.onnx", x), expected)
    module = import_module(tmp_path / "m/model.py")
    assert_close(module.load()(x).detach(), expected)
    assert module.CLASSES == ["0", "1", "2"]


def test_what_users_typed_stays_text(tmp_path):
    attack = '"""\'\\\r\nraise SystemExit(1) # \0 {} %s é 🌊'
    ids = ["3x3", "a-b", "a_b", "class", "None", "F", "self", "torch", "y", "_modules", "__x", "-"]
    ids += ["input", "output", "normalize", "input_mean", "Network", "w-e-i-g-h-t-s", "range"]
    ids += [name for name in dir(nn.Module()) if not name.startswith("_")]
    dense = {"features": 4, "label": attack}
    nodes = [node("dense", name, ["x"], **dense) for name in ids]
    groups = [node("group", name, ["in"], nodes=[node("dense", name, **dense)]) for name in ids]
    nodes += [
        node("add", "sum", ids),
        node("reversible", "body", f=[node("dense", "forward", features=2)]),
        node("group", "all", nodes=[*groups, node("add", "sum", ids)]),
    ]
    exported = export(tmp_path, (4,), nodes, name=attack)
    frozen = json.loads(exported.frozen.read_text())
    frozen["frozen"]["classes"] = [attack, "=1+1"]
    exported.frozen.write_text(json.dumps(frozen))

    model, network = check_everywhere(exported)
    network.train()(exported.x).sum().backward()
    module = import_module(tmp_path / "pytorch/model.py")
    assert [attack, [attack, "=1+1"]] == [module.NAME, module.CLASSES]
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    assert json.loads(metadata["classes"]) == module.CLASSES


def test_model_py_has_a_class_for_each_group_and_needs_two_libraries(tmp_path):
    widening = [node("conv", channels=6, kernel=3, padding=1), node("batch_norm")]
    nodes = after_stem(node("group", "stage", nodes=widening, repeat=50), reversible(repeat=40))
    source = (export(tmp_path, (3, 8), nodes).to("pytorch", "m") / "model.py").read_text()
    assert "nn.Sequential(Stage(5), *(Stage(6) for _ in range(49)))" in source
    assert "Reversible([Coupling(BodyF(), BodyF()) for _ in range(40)])" in source
    assert source.count("nn.Conv1d") == 4

    tree = list(ast.walk(ast.parse(source)))
    modules = [entry.module for entry in tree if isinstance(entry, ast.ImportFrom)]
    modules += [entry.names[0].name for entry in tree if isinstance(entry, ast.Import)]
    libraries = {name.split(".")[0] for name in modules} - sys.stdlib_module_names
    assert libraries == {"torch", "safetensors"}


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda model: model["nodes"][1].update(kernal=3), "kernal"),
        (lambda model: model["nodes"][1].update(type="cnov"), "cnov"),
        (lambda model: model["nodes"][1].pop("kernel"), "kernel"),
        (lambda model: model["nodes"][1].update(channels="auto"), "auto"),
        (lambda model: model["nodes"][2]["nodes"][1].update(padding="same"), "same"),
        (lambda model: model["nodes"][0].pop("shape"), "shape"),
        (lambda model: model.update(training={"lr": -1}), "-1"),
        (lambda model: model["frozen"]["blocks"][0].pop("output"), "output"),
    ],
)
def test_the_schema_finds_mistakes_in_a_frozen_file(spoil, complaint, tmp_path):
    VALIDATOR.check_schema(SCHEMA)
    model = json.loads(export(tmp_path, *CASES["group 1d"]).frozen.read_text())
    spoil(model)
    assert complaint in " ".join(error.message for error in VALIDATOR.iter_errors(model))


@pytest.fixture
def tables(tmp_path):
    """A classifier, with data whose columns have very different ranges."""
    torch.manual_seed(0)
    x = torch.randn(40, 3) * torch.tensor([0.01, 1, 50]) + torch.tensor([5, 0, 1000])
    np.savez(tmp_path / "data.npz", x=x.numpy(), y=np.arange(40) % 3)
    nodes = [node("dense", features="auto")]
    return write_model(
        tmp_path / "tables.json", None, nodes, "cross_entropy", data={"path": "data.npz"}
    )
