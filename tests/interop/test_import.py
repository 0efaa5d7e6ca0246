import json
import re
import warnings
from collections import OrderedDict

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
import torchvision
from cases import CASES, node
from exports import ALONE, Exported, complaint, predict, run_onnx, stir, write_model
from harness import ROOT, assert_close, tidemark
from lab import run_tidemark
from onnx import helper, numpy_helper
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import nn

EXPORTERS = {
    "dynamo": {"dynamo": True, "dynamic_shapes": ({0: "batch"},), "verbose": False},
    "script": {"opset_version": 17, "input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}},
    "script 9": {"opset_version": 9},
    "unoptimized": {"dynamo": True, "optimize": False, "verbose": False},
    "unfolded": {"do_constant_folding": False, "keep_initializers_as_inputs": True},
}


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down1 = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU())
        self.down2 = nn.Sequential(
            nn.Conv2d(8, 8, 2, padding="same"), nn.GroupNorm(2, 8), nn.SiLU()
        )
        self.middle = nn.Sequential(nn.MaxPool2d(2), nn.Conv2d(8, 16, 3, padding=1), nn.GELU())
        self.up2 = nn.ConvTranspose2d(16, 8, 2, stride=2)
        self.up1 = nn.Sequential(nn.Conv2d(16, 4, 1), nn.Upsample(scale_factor=2, mode="bilinear"))
        self.head = nn.Conv2d(20, 3, 1)

    def forward(self, x):
        first = self.down1(x)
        second = self.down2(F.avg_pool2d(first, 2))
        y = self.up2(self.middle(second))
        short = second.size(3) - y.size(3)
        y = self.up1(torch.cat([second, F.pad(y, [short // 2, short - short // 2, 0, 0])], 1))
        return self.head(torch.cat([first, y, F.interpolate(second, size=x.shape[2:])], 1))


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3, bias=False)
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Sigmoid())
        self.scale = nn.Parameter(torch.rand(8, 1, 1))
        self.grow = nn.Sequential(nn.Upsample(scale_factor=2), nn.AvgPool2d(3, 2, 1), nn.ReLU6())
        self.head = nn.Linear(8, 4)

    def forward(self, x):
        y = self.stem((x - 0.5) / 0.25)
        z = self.grow(F.relu(y) * self.gate(y) * self.scale + y)
        z = self.head(1 - z.mean((2, 3)) * 2)
        return z.view(z.size(0), 2, -1).view(z.size(0), -1)


def mlp():
    layers = [nn.Flatten(), nn.Linear(30, 9), nn.BatchNorm1d(9), nn.LeakyReLU(), nn.Dropout()]
    return nn.Sequential(*layers, nn.Linear(9, 7, bias=False), nn.Tanh(), nn.Linear(7, 3))


def vgg():
    network = torchvision.models.vgg.VGG.__new__(torchvision.models.vgg.VGG)
    nn.Module.__init__(network)  # its own would make a classifier of 400 MB
    network.features = torchvision.models.vgg.make_layers([8, "M", 8, 16, "M"], batch_norm=True)
    network.avgpool = nn.AdaptiveAvgPool2d(7)
    network.classifier = nn.Sequential(nn.Linear(784, 9), nn.ReLU(), nn.Dropout(), nn.Linear(9, 3))
    return network


def prepared(make, shape):
    """With random weights, and the statistics of a batch, so that every layer's output matters."""
    torch.manual_seed(0)
    network = make()
    stir(network.state_dict())
    with torch.no_grad():
        for module in network.modules():
            if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
                module.momentum = 1.0
        network.train()(torch.randn(16, *shape))
    return network.eval()


def export_from_pytorch(file, network, shape, exporter):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        settings = {"dynamo": False} | EXPORTERS[exporter]
        torch.onnx.export(network, (torch.randn(2, *shape),), file, **settings)
    return file


def check_import(folder, network, shape, exporter):
    file = export_from_pytorch(folder / "network.onnx", network, shape, exporter)
    tidemark("import", file, "--out", folder / "run")
    x = torch.randn(3, *shape)
    with torch.no_grad():
        expected = network.double()(x.double())  # so that the whole tolerance is the import's
    assert (expected[0] - expected[1]).abs().max() > 0.01 * expected.abs().max()
    assert_close(predict(folder, x, folder / "run"), expected)
    return json.loads((folder / "run/source.json").read_text())


SMALL = {
    "mlp": (mlp, (2, 15)),
    "vgg": (vgg, (3, 28, 28)),
    "gated": (Gated, (3, 8, 8)),
    "u-net": (UNet, (3, 8, 10)),
}


@pytest.mark.parametrize(
    ("name", "exporter"),
    # Opset 9 has no way to say what PyTorch's bilinear upsampling does.
    [(name, kind) for name in SMALL for kind in EXPORTERS if (name, kind) != ("u-net", "script 9")],
)
def test_what_pytorch_exports(name, exporter, tmp_path):
    make, shape = SMALL[name]
    check_import(tmp_path, prepared(make, shape), shape, exporter)


@pytest.mark.parametrize("exporter", ["dynamo", "script"])
@pytest.mark.parametrize(
    ("name", "a_weight"),
    [
        ("resnet18", "layer2_0.0.conv1.weight"),
        ("mobilenet_v2", "features_5_to_6.1.conv_1_0.weight"),
    ],
)
def test_torchvision_imports_and_then_trains(name, a_weight, exporter, tmp_path):
    shape = (3, 64, 64)
    network = prepared(lambda: torchvision.models.get_model(name, num_classes=4), shape)
    model = check_import(tmp_path, network, shape, exporter)
    assert a_weight in load_file(tmp_path / "run/weights.safetensors")
    assert len(model["nodes"]) <= 16
    assert not re.search(r'"type": "(activation|flatten|reshape)"', json.dumps(model))
    assert (model["data"], model["nodes"][-1]["loss"]) == ({"normalize": "none"}, "cross_entropy")

    np.savez(tmp_path / "data.npz", x=torch.randn(9, *shape).numpy(), y=np.arange(9) % 4)
    model["training"] = {"lr": 2e-5, "epochs": 8}
    (tmp_path / "edited.json").write_text(json.dumps(model))
    start = ("--weights", tmp_path / "run/weights.safetensors", "--data", tmp_path / "data.npz")
    tidemark("train", tmp_path / "edited.json", *start, "--out", tmp_path / "tuned", *ALONE)
    losses = np.genfromtxt(tmp_path / "tuned/metrics.csv", delimiter=",", names=True)["loss"]
    assert losses[-1] < 0.8 * losses[0]


NOT_IMPORTED = ("lstm", "additive", "affine", "and back", "own g", "reversible", "inverse")
NOT_IMPORTED += ("another reader", "tokens", "space to depth 2d", "space to depth 3d")
NOT_IMPORTED += ("depth to space 3d", "decomposed softmax")
OWN = {name: case for name, case in CASES.items() if not any(word in name for word in NOT_IMPORTED)}


def round_trip(exported):
    run = exported.folder / "run"
    tidemark("import", exported.to("onnx", "model.onnx"), "--out", run)
    assert_close(predict(exported.folder, exported.x, run), exported.expected)
    return json.loads(tidemark("plan", run, "--json"))


@pytest.mark.parametrize("name", OWN)
def test_own_exports_come_back(name, tmp_path):
    round_trip(Exported(tmp_path, write_model(tmp_path / "source.json", *OWN[name])))


@pytest.mark.parametrize("name", ["lstm1", "space to depth 2d", "tokens: tied head"])
def test_other_exports_are_refused(name, tmp_path):
    exported = Exported(tmp_path, write_model(tmp_path / "source.json", *CASES[name]))
    assert "m.onnx: " in complaint(
        "import", exported.to("onnx", "m.onnx"), "--out", tmp_path / "run"
    )


@pytest.mark.parametrize(
    "name", ["mlp", "small-cnn", "resnet-32", "mobilenet", "unet-3d", "vit-tiny"]
)
def test_workloads_come_back_with_as_many_parameters(name, tmp_path):
    file = ROOT / f"resources/workloads/{name}.json"
    plan = round_trip(Exported(tmp_path, file))
    assert plan["parameters"] == json.loads(tidemark("plan", file, "--json"))["parameters"]


def write_onnx(file, nodes, shape=("batch", 2, 6, 6), opset=17, **constants):
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, axes)]
        for name, axes in (("x", shape), ("y", None))
    ]
    tensors = [
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    ]
    graph = helper.make_graph(nodes, "graph", *ports, tensors)
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)]), file
    )
    return file


def noise(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def step(op, inputs, output="y", **attributes):
    return helper.make_node(op, inputs.split(","), [output], name=f"the {output}", **attributes)


PARTIAL = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 0, 1, 0], "ceil_mode": 1}
UNUSUAL = {
    "scaled gemm": [step("Flatten", "x", "a"), step("Gemm", "a,matrix,row", alpha=0.5, beta=-2.0)],
    "matmul and add": [
        step("Flatten", "x", "a"),
        step("MatMul", "a,matrix", "b"),
        step("Add", "row,b"),
    ],
    "a block with two readers": [
        step("Conv", "x,filter", "a"),
        step("Identity", "a", "b"),
        step("Mul", "b,channels", "c"),
        step("Relu", "a", "d"),
        step("Concat", "a,c,d", axis=-3),
    ],
    "scale after an activation": [
        step("Conv", "x,filter", "a"),
        step("Tanh", "a", "b"),
        step("Div", "b,channels"),
    ],
    "scale after a transposed": [step("ConvTranspose", "x,filter", "a"), step("Mul", "a,channels")],
    "same lower": [step("Conv", "x,filter", auto_pad="SAME_LOWER", strides=[2, 1])],
    "same transposed": [step("ConvTranspose", "x,filter", auto_pad="SAME_UPPER", strides=[2, 2])],
    "instance norm": [step("InstanceNormalization", "x,pair,pair")],
    "global max": [step("GlobalMaxPool", "x")],
    "default resize": [step("Resize", "x,,scales")],
    "average without its padding": [
        step("AveragePool", "x", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    ],
    "same upper maximum": [
        step("MaxPool", "x", kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_UPPER")
    ],
    "same lower average": [step("AveragePool", "x", kernel_shape=[2, 4], auto_pad="SAME_LOWER")],
    "same average with its padding": [
        step("AveragePool", "x", kernel_shape=[2, 3], auto_pad="SAME_UPPER", count_include_pad=1)
    ],
    "any transposition": [step("Transpose", "x", perm=[0, 2, 1, 3])],
    "softmax of channels": [step("Conv", "x,filter", "a"), step("Softmax", "a", axis=1)],
    "last sigmoid": [
        step("Conv", "x,filter", "a"),
        step("Sigmoid", "a", "b"),
        step("Flatten", "b"),
    ],
    "last tanh": [step("Conv", "x,filter", "a"), step("Tanh", "a")],
    "softmax within": [step("Softmax", "x", "a", axis=1), step("Conv", "a,filter")],
    "softmax of rows": [step("Softmax", "x", axis=2)],
    "joined rows": [step("Relu", "x", "a"), step("Concat", "x,a", axis=2)],
    "default hard sigmoid": [step("Conv", "x,filter", "a"), step("HardSigmoid", "a", beta=0.4)],
    "expanded gate": [
        step("GlobalMaxPool", "x", "a"),
        step("Shape", "x", "b"),
        step("Expand", "a,b", "c"),
        step("Mul", "x,c"),
    ],
    "partial maximum": [step("MaxPool", "x", **PARTIAL)],
    "partial average": [step("AveragePool", "x", **PARTIAL)],
    "exact ceil mode": [step("MaxPool", "x", kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)],
}
CONSTANTS = {"matrix": noise(72, 5), "row": noise(5), "filter": noise(2, 2, 3, 2), "pair": noise(2)}
CONSTANTS |= {"channels": noise(2, 1, 1), "scales": np.float32([1, 1, 3, 2])}


@pytest.mark.parametrize("name", UNUSUAL)
def test_what_other_exporters_may_write(name, tmp_path):
    file = write_onnx(tmp_path / "m.onnx", UNUSUAL[name], **CONSTANTS)
    tidemark("import", file, "--out", tmp_path / "run")
    x = torch.from_numpy(noise(3, 2, 6, 6))
    assert_close(predict(tmp_path, x, tmp_path / "run"), run_onnx(file, x))


FIRST, LAST = [0, 3, 1, 2], [0, 2, 3, 1]
KERAS_STEM = [
    step("Sub", "x,colours", "centred"),
    step("Transpose", "centred", "a", perm=FIRST),
    step("Conv", "a,filter", "b"),
    step("Transpose", "b", "c", perm=LAST),
    step("Add", "c,bias", "d"),
    step("Relu", "d", "e"),
]
KERAS_HEADS = {
    "flattened": [
        step("Reshape", "e,rows", "f"),
        step("MatMul", "f,matrix", "g"),
        step("Softmax", "g", "h"),
        step("Identity", "h"),
    ],
    "pooled": [
        step("Pad", "e,pads", "f"),
        step("Concat", "f,f", "g", axis=-1),
        step("ReduceMean", "g", "h", axes=[1, 2], keepdims=0),
        step("Softmax", "h"),
    ],
    "segmenter": [step("Softmax", "e")],
}


def keras_file(folder, head):
    constants = {"colours": noise(3), "filter": noise(4, 3, 3, 3) / 3, "bias": noise(4)}
    constants |= {"rows": [-1, 120], "matrix": noise(120, 4) / 9, "pads": [0, 1, 0, 0, 0, 0, 2, 0]}
    return write_onnx(
        folder / "m.onnx", KERAS_STEM + KERAS_HEADS[head], ("n", 7, 8, 3), **constants
    )


@pytest.mark.parametrize("head", KERAS_HEADS)
def test_channels_last_with_a_softmax_predicts_exports_and_trains(head, tmp_path):
    file, run = keras_file(tmp_path, head), tmp_path / "run"
    tidemark("import", file, "--out", run)
    x = torch.from_numpy(noise(6, 7, 8, 3))
    expected = run_onnx(file, x)
    assert_close(predict(tmp_path, x, run), expected)
    tidemark("export", run, "--format", "onnx", "--out", tmp_path / "again.onnx")
    onnx.checker.check_model(tmp_path / "again.onnx", full_check=True)
    assert_close(run_onnx(tmp_path / "again.onnx", x), expected)

    y = torch.arange(expected[..., 0].numel()).reshape(expected.shape[:-1]) % 4
    np.savez(tmp_path / "data.npz", x_train=x, y_train=y, x_val=x, y_val=y)
    flags = ("--data", tmp_path / "data.npz", "--steps", 1, "--json")
    loss = json.loads(tidemark("train", run, *flags, "--out", tmp_path / "tuned"))["loss"]
    assert_close(torch.tensor(loss), F.nll_loss(expected.log().movedim(-1, 1), y))


def test_a_table_of_predictions_has_one_softmax(tmp_path):
    file, x = keras_file(tmp_path, "flattened"), noise(3, 7, 8, 3)
    tidemark("import", file, "--out", tmp_path / "run")
    np.save(tmp_path / "x.npy", x)
    tidemark("predict", tmp_path / "run", "--data", tmp_path / "x.npy", "--out", tmp_path / "y.csv")
    table = np.genfromtxt(tmp_path / "y.csv", delimiter=",", skip_header=1)
    assert_close(torch.from_numpy(table[:, -4:]), run_onnx(file, torch.from_numpy(x)))


def test_one_logit_is_a_binary_model(tmp_path):
    constants = {"w": np.full((1, 1, 1, 1), 10, "f4"), "b": np.float32([-5])}
    file = write_onnx(tmp_path / "m.onnx", [step("Conv", "x,w,b")], ("n", 1, 6, 6), **constants)
    tidemark("import", file, "--out", tmp_path / "run")
    bright = np.tile(np.arange(6) >= 2, (6, 1))
    Image.fromarray(np.uint8(bright * 255)).save(tmp_path / "half.png")
    tidemark(
        "predict", tmp_path / "run", "--data", tmp_path / "half.png", "--out", tmp_path / "mask.png"
    )
    assert np.array_equal(np.asarray(Image.open(tmp_path / "mask.png")) > 0, bright)


NORM = "x,pair,pair,pair,pair"


@pytest.mark.parametrize(
    ("opset", "nodes", "cause"),
    [
        (1, [step("Pad", "x", paddings=[0, 0, 1, 1] * 2)], "'paddings' in opset 1"),
        (17, [step("Pad", "x", pads=[0, 0, 1, 1] * 2)], "'pads' in opset 17"),
        (6, [step("Add", "x,pair", broadcast=1, axis=1)], "'axis' in opset 6"),
        (17, [step("Relu", "x", slope=0.5)], "'slope'"),
        (17, [step("BatchNormalization", NORM, training_mode=1)], "'training_mode'"),
        (6, [step("BatchNormalization", NORM)], "'is_test'"),
        (7, [step("BatchNormalization", NORM, spatial=0)], "'spatial'"),
        (17, [step("Dropout", "x,,yes")], "'training_mode'"),
        (17, [step("Conv", "x,filter", kernel_shape=[1, 1])], "'kernel_shape'"),
        (17, [step("Conv", "x,filter", auto_pad="VALID", pads=[1] * 4)], "'auto_pad'"),
        (11, [step("Softmax", "x")], "'axis'"),
        (20, [step("Gelu", "x", approximate="fast")], "'approximate'"),
    ],
)
def test_what_is_not_honoured_is_refused_by_name(opset, nodes, cause, tmp_path):
    file = write_onnx(tmp_path / "m.onnx", nodes, opset=opset, yes=True, **CONSTANTS)
    assert cause in complaint("import", file, "--out", tmp_path / "run")


def test_imagenets_preprocessing_is_offered(tmp_path):
    file = write_onnx(
        tmp_path / "m.onnx", [step("Conv", "x,w")], ("n", 3, 4, 4), w=noise(2, 3, 1, 1)
    )
    said = run_tidemark("import", file, "--out", tmp_path / "plain").stderr
    assert "holds no preprocessing" in said
    assert "--preprocessing imagenet" in said

    tidemark("import", file, "--out", tmp_path / "run", "--preprocessing", "imagenet")
    x = torch.rand(2, 3, 4, 4)
    normalize = torchvision.transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    assert_close(predict(tmp_path, x, tmp_path / "run"), run_onnx(file, normalize(x)))

    tidemark("export", tmp_path / "run", "--format", "onnx", "--out", file)
    tidemark("import", file, "--out", tmp_path / "back")
    assert json.loads((tmp_path / "back/model.json").read_text())["data"]["crop"] == 0.875
    again = ["import", file, "--out", tmp_path / "twice", "--preprocessing", "imagenet"]
    assert "brings its preprocessing along" in complaint(*again)


def test_all_that_is_unsupported_is_listed_at_once(tmp_path):
    faulty = {
        "a": (step("LeakyRelu", "x", "a", alpha=0.2), "its slope is 0.2"),
        "b": (
            step(
                "Resize",
                "x,,scales",
                "b",
                mode="linear",
                coordinate_transformation_mode="align_corners",
            ),
            "align_corners",
        ),
        "c": (
            step("MaxPool", "x", "c", kernel_shape=[3, 3], auto_pad="VALID", ceil_mode=1),
            "ceil_mode",
        ),
        "d": (step("MaxPool", "x", "d", kernel_shape=[2, 2], dilations=[2, 2]), "dilations"),
        "e": (step("Concat", "x,x", "e", axis=0), "along the batch"),
        "f": (step("Reshape", "x,flat", "f"), "keeps the batch"),
        "g": (step("Conv", "x,wide", "g"), "calls for [2, 2, 1, 1]"),
        "h": (step("Add", "x,row", "h"), "one for each channel"),
        "i": (step("Softplus", "a", "i"), "no such operator"),
        "y": (step("Max", "j,b,c,d,e,f,g,h"), "no such operator"),
    }
    nodes = [entry for entry, _ in faulty.values()]
    nodes.insert(-1, step("Relu", "i", "j"))
    file = write_onnx(tmp_path / "m.onnx", nodes, flat=[1, -1], wide=noise(2, 3, 1, 1), **CONSTANTS)
    lines = complaint("import", file, "--out", tmp_path / "run").splitlines()
    for line, (name, (entry, cause)) in zip(lines, faulty.items(), strict=True):
        assert f"node 'the {name}' ({entry.op_type})" in line
        assert cause in line
    assert sorted(tmp_path.iterdir()) == [file]


def test_free_sizes_need_a_shape(tmp_path):
    file = write_onnx(tmp_path / "m.onnx", [step("Relu", "x")], shape=("n", 2, "h", "w"))
    arguments = ("import", file, "--out", tmp_path / "run")
    assert "[n, 2, h, w], which leaves sizes free" in complaint(*arguments)
    assert "[3, 5, 7] do not fit" in complaint(*arguments, "--shape", "3,5,7")
    assert json.loads(tidemark(*arguments, "--shape", "2,5,7", "--json"))["output"] == [2, 5, 7]


def test_weights_in_another_file_must_be_whole_and_beside_the_model(tmp_path):
    (tmp_path / "inner").mkdir()
    file = tmp_path / "inner/m.onnx"
    model = onnx.load(write_onnx(file, [step("Conv", "x,filter")], filter=noise(2, 2, 3, 3)))
    onnx.save(model, file, save_as_external_data=True, location="w.bin", size_threshold=0)
    arguments = ("import", file, "--out", tmp_path / "run")

    (tmp_path / "inner/w.bin").rename(tmp_path / "w.bin")
    assert "w.bin, which is not there" in complaint(*arguments)
    (tmp_path / "inner/w.bin").write_bytes(bytes(100))
    assert "w.bin, which is cut short" in complaint(*arguments)
    (tmp_path / "inner/w.bin").unlink()
    (tmp_path / "inner/w.bin").symlink_to(tmp_path / "w.bin")
    assert "a link leads out of the model's folder" in complaint(*arguments)
    model.graph.initializer[0].external_data[0].value = "../w.bin"
    file.write_bytes(model.SerializeToString())
    assert "not within the model's folder" in complaint(*arguments)


def test_a_state_dict_loads_or_its_faults_are_listed(tmp_path):
    layers = {
        "stem": nn.Conv1d(2, 4, 3),
        "bn": nn.BatchNorm1d(4),
        "flat": nn.Flatten(),
        "fc": nn.Linear(12, 3),
    }
    network = prepared(lambda: nn.Sequential(OrderedDict(layers)), (2, 5))
    nodes = [
        node("conv", "stem", channels=4, kernel=3),
        node("batch_norm", "bn"),
        node("flatten"),
        node("dense", "fc", features="auto"),
    ]
    model = write_model(tmp_path / "m.json", (2, 5), nodes, data={"normalize": "none"})
    weights = tmp_path / "state.safetensors"
    state = network.state_dict()
    save_file(state, weights)
    x = torch.randn(3, 2, 5)
    assert_close(predict(tmp_path, x, model, "--weights", weights), network(x).detach())

    del state["bn.running_var"]
    save_file(state | {"stem.weight": torch.zeros(4, 2, 5)}, weights)
    message = complaint(
        "export", model, "--weights", weights, "--format", "onnx", "--out", tmp_path / "m.onnx"
    )
    assert "lacks 'bn.running_var'" in message
    assert "'stem.weight' is [4, 2, 5], but the model's is [4, 2, 3]" in message
