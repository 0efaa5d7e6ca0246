# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Checks that a Tidemark gives the exporting one's output for the sample beside this file.

It runs `tidemark`, or the program that its first argument names.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

program = sys.argv[1] if len(sys.argv) > 1 else "tidemark"
model = Path(__file__.removesuffix(".check.py"))
with tempfile.TemporaryDirectory() as folder:
    out = f"{folder}/output.npy"
    files = ["--weights", str(model.with_suffix(".safetensors")), "--data", f"{model}.input.npy"]
    subprocess.run([program, "predict", str(model), *files, "--out", out], check=True)
    actual = np.load(out)
expected = np.load(f"{model}.output.npy")

error = np.abs(actual - expected).max() / (np.abs(expected).max() or 1)
print(f"this Tidemark differs from the exporting one by a relative {error:.1e}")
sys.exit(0 if actual.shape == expected.shape and error < 1e-4 else 1)
