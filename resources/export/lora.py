# mypy: disable-error-code="import-not-found, misc, no-any-return"
"""Part of model.py, for a network with low-rank adapters."""

from torch import Tensor, nn


class LoraLinear(nn.Linear):
    """A frozen layer with an adapter that trains, named as PEFT names it."""

    def __init__(
        self, inputs: int, outputs: int, bias: bool = True, *, rank: int, alpha: float
    ) -> None:
        super().__init__(inputs, outputs, bias)
        self.requires_grad_(False)
        self.lora_A = nn.Linear(inputs, rank, bias=False)
        self.lora_B = nn.Linear(rank, outputs, bias=False)
        self.scaling = alpha / rank
        nn.init.zeros_(self.lora_B.weight)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x) + self.lora_B(self.scaling * self.lora_A(x))
