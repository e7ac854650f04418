"""Which part of a goal is due. Its words add up to actions, and those taken are counted off."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.core.actions import ActionType
from focusgui.methods.focus.answers import Answer
from focusgui.methods.focus.features import Features, padded
from focusgui.senses.meaning import WIDTH

OFFSETS = torch.arange(-2.0, 3)  # in actions: long past, just done, due, next, later
DUE = 2
UPDATES = 250
MOST_STEPS = 1500  # that it is fitted on


class Progress(nn.Module):
    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weights", torch.zeros(WIDTH))

    def forward(self, batch: Features[Tensor]) -> tuple[Tensor, Tensor]:
        """Soft one-hots over OFFSETS: for each word (B, W, 5), and for the actions that are left (B, 5)."""
        goal = batch.sides == 1
        ahead, left = _ahead(_counts(batch.alone, self.weights) * goal, batch.acted[:, 0])
        return _near(ahead) * goal[..., None], _near(left)

    def fit(self, steps: Sequence[tuple[Features[np.ndarray], Answer]]) -> None:
        """A finished goal has no action left, and a word that a step uses is due at that step."""
        rows = [
            (
                own.alone[own.sides == 1],
                own.acted[0],
                (wanted.named | wanted.typed)[own.sides == 1],
                wanted.form.type == ActionType.TASK_COMPLETE,
            )
            for own, wanted in steps[:: 1 + len(steps) // MOST_STEPS]
        ]
        if not (rows := [row for row in rows if len(row[0]) and (row[2].any() or row[3])]):
            return
        words, acted, used, finished = zip(*rows, strict=True)
        vocabulary, places = np.unique(np.concatenate(words), axis=0, return_inverse=True)
        entries = padded(np.split(places + 1, np.cumsum(list(map(len, words)))[:-1]))
        meanings, using, weights = (
            torch.tensor(vocabulary).float(),
            padded(used),
            torch.zeros(WIDTH, requires_grad=True),
        )
        optimiser = torch.optim.Adam([weights])
        for rate in np.linspace(0.15, 0.01, UPDATES):
            optimiser.param_groups[0]["lr"] = rate
            counts = _counts(meanings, weights)
            ahead, left = _ahead(F.pad(counts, (1, 0))[entries], torch.tensor(acted))
            nearest = ahead.abs().masked_fill(~using, 1e3).amin(1)
            misses = torch.cat([left[torch.tensor(finished)].abs(), nearest[using.any(1)]])
            optimiser.zero_grad()
            ((misses.square() + 0.01).sqrt().log1p().sum() + 0.5 * counts.sum()).backward()
            optimiser.step()
        self.weights.copy_(weights.detach())


def _counts(meanings: Tensor, weights: Tensor) -> Tensor:
    """The further actions that each word calls for: about 1 for "then", and 0 for most."""
    return 1.2 * (meanings @ weights - 3).sigmoid() * meanings.any(-1)


def _ahead(counts: Tensor, acted: Tensor) -> tuple[Tensor, Tensor]:
    return counts.cumsum(1) - counts - acted[:, None], 1 + counts.sum(1) - acted


def _near(actions: Tensor) -> Tensor:
    return (1.25 - 1.5 * (actions.clamp(OFFSETS[0], OFFSETS[-1])[..., None] - OFFSETS).abs()).clamp(0, 1)
