"""The words that recur in the training goals, and which part of a goal is due.

Instructions recur and labels do not, so knowing only the former keeps the reader from memorising goals.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from focusgui.methods.format1.percept import Percept

SIZE = 256  # entry 0 stands for every other word
COMMON_SHARE = 0.1  # from here on, hearing the word means nothing
OFFSETS = torch.arange(-2.0, 3)  # in actions: long past, just done, due, next, later


class Place(NamedTuple):
    """Where a step stands in its goal."""

    entries: Tensor  # (W,) in the lexicon
    offsets: Tensor  # (W, 5): a soft one-hot over OFFSETS; zeros for heard words
    remaining: Tensor  # (5,): likewise for the actions still to take
    due: Tensor  # (SIZE,): how far each entry is in the part that is due
    echo: Tensor  # (): how well the transcript echoes an uncommon word of that part


class Lexicon(nn.Module):
    codes: Tensor
    share: Tensor
    mass: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("codes", torch.full((SIZE,), -1))
        self.register_buffer("share", torch.zeros(SIZE))
        self.register_buffer("mass", torch.zeros(SIZE))  # further actions that the word calls for

    def forward(self, percept: Percept) -> Place:
        """A word is due when the mass before it equals the actions taken."""
        entries, goal = self._entries(percept), ~percept.heard
        mass = self.mass[entries] * goal
        offsets = _near(mass.cumsum(0) - mass - percept.acted) * goal[:, None]
        now = offsets[:, len(OFFSETS) // 2]
        due = torch.zeros(SIZE).scatter_reduce(0, entries, now * (entries > 0), "amax")
        echo = (percept.marks[:, 1] * now * (1 - self.share[entries] / COMMON_SHARE).relu()).max()
        return Place(entries, offsets, _near(1 + mass.sum() - percept.acted), due, echo)

    def _entries(self, percept: Percept) -> Tensor:
        return (percept.codes[:, None] == self.codes).byte().argmax(1)


def _near(actions: Tensor) -> Tensor:
    return (1 - (actions.clamp(OFFSETS[0], OFFSETS[-1])[..., None] - OFFSETS).abs()).relu()
