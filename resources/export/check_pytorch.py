# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Checks that PyTorch gives Tidemark's output for the sample beside this file."""

import sys
from pathlib import Path

import numpy as np
import torch
from model import load

folder = Path(__file__).parent
with torch.no_grad():
    actual = load()(torch.from_numpy(np.load(folder / "input.npy"))).numpy()
expected = np.load(folder / "output.npy")

error = np.abs(actual - expected).max() / (np.abs(expected).max() or 1)
print(f"PyTorch differs from Tidemark by a relative {error:.1e}")
sys.exit(0 if actual.shape == expected.shape and error < 1e-4 else 1)
