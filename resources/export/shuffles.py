# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Part of model.py, for a network that shuffles pixels along one axis or three."""

from torch import Tensor


def space_to_depth(x: Tensor, factor: int) -> Tensor:
    """PixelUnshuffle for any number of axes."""
    for axis in range(2, x.dim()):
        x = x.unflatten(axis, (-1, factor)).movedim(axis + 1, 2).flatten(1, 2)
    return x


def depth_to_space(x: Tensor, factor: int) -> Tensor:
    """PixelShuffle for any number of axes."""
    for axis in reversed(range(2, x.dim())):
        x = x.unflatten(1, (-1, factor)).movedim(2, axis + 1).flatten(axis, axis + 1)
    return x
