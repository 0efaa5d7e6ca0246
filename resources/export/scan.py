# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Part of model.py, for a network with an LSTM."""

from torch import Tensor, nn


class Scan(nn.LSTM):
    """An LSTM along one axis of [N, C, ...], for every position on the others."""

    def __init__(self, channels: int, hidden: int, axis: int, bidirectional: bool = False) -> None:
        super().__init__(channels, hidden, batch_first=True, bidirectional=bidirectional)
        self.axis = axis

    def forward(self, x: Tensor) -> Tensor:
        x = x.movedim((self.axis, 1), (-2, -1))
        states, _ = super().forward(x.flatten(0, -3))
        return states.unflatten(0, x.shape[:-2]).movedim((-2, -1), (self.axis, 1))
