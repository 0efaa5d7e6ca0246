# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Checks that PyTorch gives Tidemark's output for the sample beside this file."""

import sys
from pathlib import Path

import model
import numpy as np
import torch


def arrays(stem: str, name: str) -> dict[str, np.ndarray]:
    """Several are in an .npz, by the ids of their blocks."""
    archive = Path(f"{stem}{name}.npz")
    return dict(np.load(archive)) if archive.exists() else {name: np.load(f"{stem}{name}.npy")}


folder = f"{Path(__file__).parent}/"
given, expected = arrays(folder, "input"), arrays(folder, "output")
inputs = [torch.from_numpy(given[name]) for name in getattr(model, "INPUTS", ["input"])]
with torch.no_grad():
    answers = model.load()(*inputs)
names = getattr(model, "OUTPUTS", ["output"])
answers = answers if len(names) > 1 else [answers]
actual = {name: y.numpy() for name, y in zip(names, answers, strict=True)}

errors = [np.abs(actual[name] - y).max() / (np.abs(y).max() or 1) for name, y in expected.items()]
print(f"PyTorch differs from Tidemark by a relative {np.max(errors):.1e}")
fits = all(actual[name].shape == y.shape for name, y in expected.items())
sys.exit(0 if fits and np.max(errors) < 1e-4 else 1)
