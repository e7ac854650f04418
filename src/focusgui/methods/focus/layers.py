"""Small parts of the network."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

D = 48  # the width of all hidden states
NEVER = -1e4
SWAPPED = 0.8  # in training, the share of one-off words that are swapped
HIDDEN = 0.05  # and of all words that are hidden


class Blank(nn.Linear):
    """It starts at zero, so what it was never taught says nothing by chance.

    `pace` scales how fast it learns. With few examples, whatever learns first explains them.
    """

    def __init__(self, inputs: int, outputs: int, pace: float = 1) -> None:
        super().__init__(inputs, outputs, bias=False)
        nn.init.zeros_(self.weight)
        self.pace = pace

    def forward(self, x: Tensor) -> Tensor:
        return self.pace * super().forward(x)


class StepDropout(nn.Dropout):
    """One mask for all of a step's tokens, which is far cheaper to draw."""

    def forward(self, x: Tensor) -> Tensor:
        return x * F.dropout(x.new_ones(len(x), *[1] * (x.ndim - 2), x.shape[-1]), self.p, self.training)


def swapping(rare: Tensor) -> Callable[[Tensor], Tensor]:
    """Trade rare tokens' (B, N) meanings within a batch, so that names are matched and not memorised."""
    [swapped] = (torch.rand(rare.numel()) < SWAPPED * rare.flatten() ** 2).nonzero().T
    order, kept = torch.arange(rare.numel()), torch.rand(*rare.shape, 1) > HIDDEN
    order[swapped] = swapped[torch.randperm(len(swapped))]
    return lambda meanings: meanings.flatten(0, 1)[order].view_as(meanings) * kept


def softly_most(values: Tensor, weights: Tensor) -> Tensor:
    """About the largest product of a row of `values` and a column of `weights`, all in 0-1, by one matmul."""
    return (values.square().square() @ weights.square().square() + 1e-6).sqrt().sqrt() - 0.03
