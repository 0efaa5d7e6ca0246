# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Checks that ONNX Runtime gives Tidemark's output for the sample beside this file."""

import sys

import numpy as np
import onnxruntime

model = __file__.removesuffix(".check.py")
session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
kind = np.float64 if session.get_inputs()[0].type == "tensor(double)" else np.float32
(actual,) = session.run(None, {"input": np.load(f"{model}.input.npy").astype(kind)})
expected = np.load(f"{model}.output.npy")

error = np.abs(actual - expected).max() / (np.abs(expected).max() or 1)
print(f"ONNX Runtime differs from Tidemark by a relative {error:.1e}")
sys.exit(0 if actual.shape == expected.shape and error < 1e-4 else 1)
