"""Exports a model through the command line, and runs the result in the tool that it is for."""

import importlib.util
import json
import subprocess

import jsonschema
import numpy as np
import onnx
import onnxruntime
import torch
from cases import takes_tokens
from harness import ROOT, assert_close, random_input, tidemark
from safetensors.torch import load_file, save_file

SCHEMA = json.loads((ROOT / "resources/schema/model.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)

# The networks are tiny, and threads would only wait for each other.
ALONE = ("--threads", 1)


def write_model(file, shape, nodes, loss="mse", output=None, **sections):
    tokens = {"tokens": True} if takes_tokens(nodes) else {}
    nodes = [
        {"id": "x", "type": "input", **({"shape": shape} if shape else {}), **tokens},
        *nodes,
        {"id": "out", "type": "output", "loss": loss, **(output or {})},
    ]
    file.write_text(
        json.dumps({"format": "tidemark-model", "version": 1, "nodes": nodes, **sections})
    )
    return file


def complaint(*arguments):
    """The message of a call that must end with status 2."""
    command = [ROOT / "build/bin/tidemark", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2, done.stderr
    return done.stderr


def predict(folder, x, *model):
    np.save(folder / "x.npy", x.numpy())
    tidemark("predict", *model, "--data", folder / "x.npy", "--out", folder / "y.npy", *ALONE)
    return torch.from_numpy(np.load(folder / "y.npy"))


def run_onnx(file, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return torch.from_numpy(session.run(None, {session.get_inputs()[0].name: x.numpy()})[0])


def import_module(file):
    """By its path alone, so that it can rely on no file beside it."""
    spec = importlib.util.spec_from_file_location(file.stem, file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def stir(weights):
    """Norms start as ones and zeros, which would hide a mix-up."""
    for name, tensor in weights.items():
        if tensor.dim() == 1 and tensor.is_floating_point():
            tensor += torch.rand_like(tensor) * 0.2 - (0 if "running_var" in name else 0.1)


class Exported:
    """A model, frozen and with stirred weights, and Tidemark's output for three samples."""

    def __init__(self, folder, model):
        torch.manual_seed(0)
        self.folder = folder
        self.frozen = folder / "frozen.json"
        tidemark("export", model, "--format", "frozen", "--out", self.frozen)
        self.weights = load_file(folder / "frozen.safetensors")
        stir(self.weights)
        save_file(self.weights, folder / "stirred.safetensors")
        self.arguments = (self.frozen, "--weights", folder / "stirred.safetensors")
        content = json.loads(self.frozen.read_text())
        self.shape = content["frozen"]["blocks"][0]["output"]
        self.tokens = content["nodes"][0].get("tokens", False)
        self.run_on(random_input(3, self.shape, self.tokens))

    def run_on(self, x):
        self.x = x
        self.expected = predict(self.folder, x, *self.arguments)

    def to(self, kind, name, *flags):
        tidemark("export", *self.arguments, "--format", kind, "--out", self.folder / name, *flags)
        return self.folder / name

    def check_onnx(self):
        file = self.to("onnx", "model.onnx")
        onnx.checker.check_model(file, full_check=True)
        assert_close(run_onnx(file, self.x), self.expected, "ONNX Runtime")
        return onnx.load(file)

    def check_pytorch(self):
        network = import_module(self.to("pytorch", "pytorch") / "model.py").load()
        with torch.no_grad():
            assert_close(network(self.x), self.expected, "PyTorch")
        return network
