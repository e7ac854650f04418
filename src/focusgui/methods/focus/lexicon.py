"""The words that recur in the training goals, and which part of a goal is due.

Instructions recur and labels do not, so knowing only the former keeps the reader from memorising goals.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.methods.focus.percept import Percept

SIZE = 256  # entry 0 stands for every other word
LEAST_SHARE = 0.015  # of the distinct goals that a word must be in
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

    def fit(self, percepts: Sequence[Percept], finished: Sequence[Percept]) -> None:
        """`finished` are the TASK_COMPLETE steps, where a goal's mass must explain the actions taken."""
        goals = {tuple(p.codes[~p.heard].tolist()) for p in percepts}
        counts = Counter(code for goal in sorted(goals) for code in sorted(set(goal)))
        for entry, (code, count) in enumerate(counts.most_common(SIZE - 1), 1):
            if count >= max(2, LEAST_SHARE * len(goals)):
                self.codes[entry], self.share[entry] = code, count / len(goals)
        if not finished:
            return
        bags = torch.stack([self._entries(p)[~p.heard].bincount(minlength=SIZE) for p in finished]).float()
        bags[:, 0] = 0
        further = torch.tensor([p.acted - 1.0 for p in finished])
        # Sparse and never negative, so that the mass settles on words such as "then".
        mass = torch.zeros(SIZE, requires_grad=True)
        optimiser = torch.optim.Adam([mass])
        for rate in torch.linspace(0.05, 0.001, 1000).tolist():
            optimiser.param_groups[0]["lr"] = rate
            optimiser.zero_grad()
            (F.smooth_l1_loss(bags @ mass, further, beta=0.1, reduction="sum") + mass.sum()).backward()
            optimiser.step()
            mass.data.clamp_(min=0)
        self.mass.copy_(mass.detach())

    def _entries(self, percept: Percept) -> Tensor:
        return (percept.codes[:, None] == self.codes).byte().argmax(1)


def _near(actions: Tensor) -> Tensor:
    return (1 - (actions.clamp(OFFSETS[0], OFFSETS[-1])[..., None] - OFFSETS).abs()).relu()
