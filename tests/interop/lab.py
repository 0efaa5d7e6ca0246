"""Small models on a user's data, driven through the command line."""

import itertools
import json
import subprocess

import numpy as np
import pandas as pd
from harness import ROOT, tidemark

CLASSIFIER = [
    {"id": "flat", "type": "flatten"},
    {"id": "logits", "type": "dense", "features": "auto"},
]
MLP = [
    {"id": "hidden", "type": "dense", "features": 32, "activation": "relu"},
    {"id": "logits", "type": "dense", "features": "auto"},
]
SEGMENTER = [
    {"id": "conv", "type": "conv", "channels": 8, "kernel": 1, "activation": "tanh"},
    {"id": "logits", "type": "conv", "channels": "auto", "kernel": 1},
]


def run_tidemark(*arguments):
    command = [ROOT / "build/bin/tidemark", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def complaint(*arguments):
    done = run_tidemark(*arguments)
    assert done.returncode == 2, done.stderr
    return done.stderr


def report(*arguments):
    return json.loads(tidemark(*arguments, "--json"))


def frozen(run):
    return json.loads((run / "model.json").read_text())["frozen"]


class Lab:
    def __init__(self, folder):
        self.names = (folder / f"lab{number}" for number in itertools.count())

    def model(self, nodes, loss="cross_entropy", shape=None, training=None, **data):
        first = {"id": "x", "type": "input", **({"shape": shape} if shape else {})}
        file = next(self.names).with_suffix(".json")
        model = {
            "format": "tidemark-model",
            "version": 1,
            "nodes": [first, *nodes, {"id": "out", "type": "output", "loss": loss}],
            "data": data,
            "training": {"batch": 8, "lr": 0.05, **(training or {})},
        }
        file.write_text(json.dumps(model))
        return file

    def train(self, model, data, *flags):
        run = next(self.names)
        result = report("train", model, "--data", data, "--out", run, *flags)
        assert result["measured_peak_bytes"] == result["planned_peak_bytes"]
        assert result["allocations_per_step"] == 0
        return run, result

    def outputs(self, model, data, *flags):
        out = next(self.names).with_suffix(".npy")
        tidemark("predict", model, "--data", data, "--out", out, *flags)
        return np.load(out)

    def inputs(self, data, shape=None, **settings):
        """What a model receives of the data, before it is normalised."""
        return self.outputs(self.model([], "mse", shape, normalize="none", **settings), data)

    def labels(self, model, data, *flags):
        out = next(self.names).with_suffix(".csv")
        tidemark("predict", model, "--data", data, "--out", out, *flags)
        return pd.read_csv(out, keep_default_na=False)

    def table(self, frame, **options):
        file = next(self.names).with_suffix(".csv")
        frame.to_csv(file, **{"index": False, **options})
        return file
