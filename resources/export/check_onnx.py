# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Checks that ONNX Runtime gives Tidemark's output for the sample beside this file."""

import sys
from pathlib import Path

import numpy as np
import onnxruntime


def arrays(stem: str, name: str) -> dict[str, np.ndarray]:
    """Several are in an .npz, by the ids of their blocks."""
    archive = Path(f"{stem}{name}.npz")
    return dict(np.load(archive)) if archive.exists() else {name: np.load(f"{stem}{name}.npy")}


model = __file__.removesuffix(".check.py")
session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
kinds = {"tensor(double)": np.float64, "tensor(int64)": np.int64, "tensor(float)": np.float32}
given, expected = arrays(f"{model}.", "input"), arrays(f"{model}.", "output")
inputs = {port.name: given[port.name].astype(kinds[port.type]) for port in session.get_inputs()}
actual = dict(zip(expected, session.run(list(expected), inputs), strict=True))

errors = [np.abs(actual[name] - y).max() / (np.abs(y).max() or 1) for name, y in expected.items()]
print(f"ONNX Runtime differs from Tidemark by a relative {np.max(errors):.1e}")
fits = all(actual[name].shape == y.shape for name, y in expected.items())
sys.exit(0 if fits and np.max(errors) < 1e-4 else 1)
