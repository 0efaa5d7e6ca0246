# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Part of model.py, for a network with an LSTM."""

import torch
from torch import Tensor, nn


class Scan(nn.LSTM):
    """An LSTM along one axis of [N, C, ...], for every position on the others."""

    def __init__(self, channels: int, hidden: int, axis: int, bidirectional: bool = False) -> None:
        super().__init__(channels, hidden, batch_first=True, bidirectional=bidirectional)
        self.axis = axis

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        if mask is not None:
            return self.masked(x, mask)
        x = x.movedim((self.axis, 1), (-2, -1))
        states, _ = super().forward(x.flatten(0, -3))
        return states.unflatten(0, x.shape[:-2]).movedim((-2, -1), (self.axis, 1))

    def masked(self, x: Tensor, mask: Tensor) -> Tensor:
        """The mask is one more channel, whose weights are the biases, so padding drives nothing."""
        weights = []
        for of_input, of_state, *biases in self.all_weights:
            weights += [torch.column_stack([of_input, sum(biases)]), of_state]
        start = [x.new_zeros(len(self.all_weights), len(x), self.hidden_size)] * 2
        rows = torch.cat([x * mask, mask.to(x)], dim=1).mT
        options = False, 1, 0.0, self.training, self.bidirectional, True
        return torch.lstm(rows, start, weights, *options)[0].mT
