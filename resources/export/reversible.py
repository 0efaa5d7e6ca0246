# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Part of model.py, for a network with a reversible block."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn


class Coupling(nn.Module):
    """One repeat of a reversible block: `f` changes the first half, then `g` the second."""

    def __init__(self, f: nn.Module, g: nn.Module) -> None:
        super().__init__()
        self.f = f
        self.g = g


class Reversible(nn.ModuleList):
    """Couplings in a row, whose backward pass rebuilds its input instead of storing activations.

    Without an `adapter` they are additive. `keeps` is what training holds on to besides the output:
    "nothing", each coupling's "inputs", or "everything". `keeps_inverse` is that for `inverse`.
    """

    def __init__(
        self,
        couplings: list[Coupling],
        adapter: str | None = None,
        keeps: str = "nothing",
        keeps_inverse: str = "nothing",
    ) -> None:
        super().__init__(couplings)
        self.adapter = adapter
        self.keeps = keeps
        self.keeps_inverse = keeps_inverse

    def forward(self, x: Tensor, *context: Tensor) -> Tensor:
        """The branches get any `context` too, such as a sequence's positions."""
        return self.run(x, context, inverted=False, keeps=self.keeps)

    def inverse(self, y: Tensor, *context: Tensor) -> Tensor:
        return self.run(y, context, inverted=True, keeps=self.keeps_inverse)

    def run(self, x: Tensor, context: tuple[Tensor, ...], inverted: bool, keeps: str) -> Tensor:
        if keeps != "everything" and torch.is_grad_enabled():
            return Rebuilt.apply(
                self, inverted, keeps == "inputs", context, x, *trained_weights(self)
            )
        halves = list(x.chunk(2, dim=1))
        for branch, half in self.steps(inverted):
            halves[half] = self.couple(halves[half], branch(halves[1 - half], *context), inverted)
        return torch.cat(halves, dim=1)

    def steps(self, inverted: bool) -> list[tuple[nn.Module, int]]:
        """Each branch in its turn, with the half that it changes."""
        steps = [step for coupling in self for step in ((coupling.f, 0), (coupling.g, 1))]
        return steps[::-1] if inverted else steps

    def couple(self, x: Tensor, h: Tensor, inverted: bool) -> Tensor:
        """Changes one half by a branch's output, or undoes that."""
        if self.adapter is None:
            return x - h if inverted else x + h
        if self.adapter == "sigmoid":
            scale, shift = torch.sigmoid(h[:, 1::2] + 2), h[:, 0::2]
        elif self.adapter == "naive":
            scale, shift = torch.exp(h), h
        else:
            scale, shift = h.chunk(2, dim=1)
        return (x - shift) / scale if inverted else scale * x + shift


class Rebuilt(torch.autograd.Function):
    """One replay of each branch gives both its input and its gradients (Gomez et al. 2017).

    The weights are arguments so that autograd, and with it DistributedDataParallel, sees them.
    """

    @staticmethod
    def forward(
        ctx: Any,
        block: Reversible,
        inverted: bool,
        keeps_inputs: bool,
        context: tuple[Tensor, ...],
        x: Tensor,
        *weights: Tensor,
    ) -> Tensor:
        ctx.block, ctx.inverted, ctx.context, ctx.random_states = block, inverted, context, []
        halves, kept = list(x.chunk(2, dim=1)), []
        for branch, half in block.steps(inverted):
            ctx.random_states.append(generator_of(x).get_state())
            kept.append(halves[half] if keeps_inputs else None)
            halves[half] = block.couple(halves[half], branch(halves[1 - half], *context), inverted)
        y = torch.cat(halves, dim=1)
        ctx.save_for_backward(y, *kept)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        block, inverted, (y, *kept) = ctx.block, ctx.inverted, ctx.saved_tensors
        halves, gradients = list(y.chunk(2, dim=1)), list(dy.chunk(2, dim=1))
        by_weight: dict[Tensor, Tensor] = {}
        steps = zip(block.steps(inverted), ctx.random_states, kept, strict=True)
        for (branch, half), random_state, stored in reversed(list(steps)):
            other = halves[1 - half].detach().requires_grad_()
            with torch.enable_grad(), replaying(branch, generator_of(y), random_state):
                h = branch(other, *ctx.context)
                before = block.couple(halves[half], h, not inverted) if stored is None else stored
                before = before.detach().requires_grad_()
                after = block.couple(before, h, inverted)
            weights = trained_weights(branch)
            found = torch.autograd.grad(after, [before, other, *weights], gradients[half])
            halves[half] = before.detach()
            gradients[half], gradients[1 - half] = found[0], gradients[1 - half] + found[1]
            by_weight.update(zip(weights, found[2:], strict=True))
        dx = torch.cat(gradients, dim=1)
        return None, None, None, None, dx, *(by_weight[weight] for weight in trained_weights(block))


def trained_weights(module: nn.Module) -> list[Tensor]:
    return [weight for weight in module.parameters() if weight.requires_grad]


def generator_of(x: Tensor) -> torch.Generator:
    return torch.cuda.default_generators[x.device.index] if x.is_cuda else torch.default_generator


@contextmanager
def replaying(branch: nn.Module, generator: torch.Generator, state: Tensor) -> Iterator[None]:
    """Dropout draws the masks that it drew before, and batch norms leave their statistics alone."""
    kinds = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
    norms = [module for module in branch.modules() if isinstance(module, kinds)]
    present = generator.get_state()
    generator.set_state(state)
    for norm in norms:
        norm.track_running_stats = False
    try:
        yield
    finally:
        generator.set_state(present)
        for norm in norms:
            norm.track_running_stats = True
