# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Checks that a Tidemark gives the exporting one's output for the sample beside this file.

It runs `tidemark`, or the program that its first argument names.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def arrays(stem: str, name: str) -> dict[str, np.ndarray]:
    """Several are in an .npz, by the ids of their blocks."""
    archive = Path(f"{stem}{name}.npz")
    return dict(np.load(archive)) if archive.exists() else {name: np.load(f"{stem}{name}.npy")}


program = sys.argv[1] if len(sys.argv) > 1 else "tidemark"
model = Path(__file__.removesuffix(".check.py"))
kind = "npz" if Path(f"{model}.input.npz").exists() else "npy"
with tempfile.TemporaryDirectory() as folder:
    files = ["--weights", str(model.with_suffix(".safetensors")), "--data", f"{model}.input.{kind}"]
    out = f"{folder}/output.{kind}"
    subprocess.run([program, "predict", str(model), *files, "--out", out], check=True)
    actual = arrays(f"{folder}/", "output")
expected = arrays(f"{model}.", "output")

errors = [np.abs(actual[name] - y).max() / (np.abs(y).max() or 1) for name, y in expected.items()]
print(f"this Tidemark differs from the exporting one by a relative {np.max(errors):.1e}")
fits = all(actual[name].shape == y.shape for name, y in expected.items())
sys.exit(0 if fits and np.max(errors) < 1e-4 else 1)
