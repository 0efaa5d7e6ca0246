# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Part of model.py, for a network with tokens or attention."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def positions_of(x: Tensor, first: int = 0, step: int = 1) -> Tensor:
    """[N, L]: the number of each real place, and -1 at padding, which is a negative id.

    `first` and `step` give those of a sliding window's output.
    """
    if x.is_floating_point():
        return torch.arange(x[0, 0].numel(), device=x.device).expand(len(x), -1)
    real = F.pad(x >= 0, (-first, 0), value=True)[:, ::step].clone()
    real[:, 0] |= ~real.any(1)
    return real.cumsum(1) * real - 1


def position_mask(positions: Tensor, mean: bool = False, at: int | None = None) -> Tensor:
    """[N, 1, L]: 1 at each real place; or the weights of their mean; or 1 `at` one position."""
    chosen = positions >= 0
    count = chosen.sum(1, keepdim=True)
    if at is not None:
        chosen = positions == ((count + at).clamp(min=0) if at < 0 else (count - 1).clamp(max=at))
    return (chosen / (count if mean else 1))[:, None]


class PaddedEmbedding(nn.Embedding):
    """From [N, L] ids to [N, C, L], with zeros at padding."""

    def forward(self, ids: Tensor) -> Tensor:
        return super().forward(ids.clamp(min=0)).movedim(-1, 1) * (ids >= 0)[:, None]


class PaddedSequential(nn.Sequential):
    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        for layer in self:
            x = layer(x, positions)
        return x


def rotated(
    x: Tensor,
    positions: Tensor,
    size: int,
    base: float,
    factor: float = 1,
    wavelengths: tuple[float, float] | None = None,
) -> Tensor:
    """Rotary positions, with each head's first half paired to its second."""
    frequencies = 1 / base ** (torch.arange(0, size, 2, device=x.device) / size)
    kept = torch.zeros_like(frequencies)
    if wavelengths:  # Llama 3 leaves the short ones as they are
        high, low = (2 * torch.pi / length for length in wavelengths)
        kept = ((frequencies - low) / (high - low)).clamp(0, 1)
    angles = positions[:, None, None] * (frequencies * (kept + (1 - kept) / factor))[:, None]
    first, second = x.reshape(len(x), -1, size, positions.shape[1]).chunk(2, dim=2)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, second * cos + first * sin], 2).reshape(x.shape)


def attended(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    heads: int,
    causal: bool = False,
    dropout: float = 0,
    positions: tuple[Tensor, Tensor] | None = None,
) -> Tensor:
    """On [N, C, ...]. `positions` are the queries' and the keys', where there may be padding."""
    size = q.shape[1] // heads
    by_head = [x.reshape(len(x), x.shape[1] // size, size, -1).mT for x in (q, k, v)]
    options = {"dropout_p": dropout, "enable_gqa": k.shape[1] != q.shape[1]}
    if positions is None:
        y = F.scaled_dot_product_attention(*by_head, is_causal=causal, **options)
    else:
        queries, keys = positions[0][:, None, :, None], positions[1][:, None, None]
        seen = (keys >= 0) & (keys <= queries.clamp(min=0)) if causal else keys >= 0
        y = F.scaled_dot_product_attention(*by_head, attn_mask=seen, **options) * (queries >= 0)
    return y.mT.reshape(q.shape)
