"""What holds on most pages: a small transformer over a step's tokens, which the starter's many pages teach.

It would learn a few demonstrations by heart, so those teach only the rest of the network.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.core.actions import ActionType
from focusgui.methods.focus.features import DEED, HISTORY, NAME, OUTCOME, STATE, TIES, TOUCHES, Features
from focusgui.methods.focus.layers import NEVER, StepDropout
from focusgui.methods.focus.progress import OUTLOOK
from focusgui.methods.focus.reader import MARKS, Reading
from focusgui.methods.focus.traits import BELLS, OF_ELEMENT
from focusgui.senses.meaning import WIDTH
from focusgui.senses.screen import LOOK, STAMP, Kind

H, HEADS, LAYERS = 64, 4, 3
GATES = 4  # sets of words, or of elements, whose ties a layer follows
# An element's name, labels, shape, colours, place and other traits; and the share of training steps that lack
# each. Any of them tells one page from all others, and would be learned in place of the ties.
PARTS = (NAME, 2 * NAME, STAMP**2, LOOK - STAMP**2, 2 * BELLS, OF_ELEMENT - 2 * BELLS)
HIDDEN = (0.3, 0.6, 0.7, 0.5, 0.6, 0)
# Of the history's columns: the last two actions' types and their targets' kinds; and the last target's name.
DEEDS = [
    *(first + own for first in (0, DEED) for own in (*range(len(ActionType)), *range(DEED - len(Kind), DEED)))
]
DEEDS += range(HISTORY - OUTCOME, HISTORY)
TARGET = slice(len(ActionType), len(ActionType) + NAME)


class States(NamedTuple):
    step: Tensor  # (B, H)
    words: Tensor  # (B, W, H)
    elements: Tensor  # (B, E, H)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(H) for _ in range(3))
        self.gates, self.nearby = nn.Linear(H, GATES), nn.Conv1d(H, H, 3, padding=1)
        self.tied, self.named = (nn.Linear(TIES * GATES, H) for _ in range(2))
        self.asks, self.mix = nn.Linear(H, 3 * H), nn.Linear(H, H)
        self.think = nn.Sequential(nn.Linear(H, 2 * H), nn.GELU(), nn.Linear(2 * H, H))

    def forward(self, x: Tensor, gains: Tensor, ties: Tensor, bias: Tensor) -> Tensor:
        """`x` (B, 1 + W + E, H) has the step, words and elements. Each is heard as loudly as its gain.

        `ties` (B, E, TIES, W) are to the fourth power, so that their sums are near their maxima.
        """
        size, count, _, words = ties.shape
        own = self.norms[0](x)[:, 1:] * (gains[:, 1:] > 0)
        gates = ((self.gates(own) + 1).sigmoid() * gains[:, 1:]).square().square()
        tied = (ties.flatten(1, 2) @ gates[:, :words]).view(size, count, -1)
        named = (gates[:, words:].mT @ ties.flatten(2)).view(size, -1, words).mT
        tied, named = (2 * (sums + 1e-6).sqrt().sqrt() for sums in (tied, named))
        named = self.named(named) + self.nearby(own[:, :words].mT).mT
        x = x + F.pad(torch.cat([named, self.tied(tied)], 1), (0, 0, 1, 0))
        query, key, value = self.asks(self.norms[1](x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(query, key, value * gains[:, None], bias)
        x = x + self.mix(mixed.transpose(1, 2).flatten(2))
        return x + self.think(self.norms[2](x))


class Habits(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.drop, self.norm = StepDropout(0.2), nn.LayerNorm(H)
        self.meant, self.marked = nn.Linear(2 * WIDTH, H), nn.Linear(MARKS + 2, H)
        self.shown = nn.Sequential(nn.Linear(sum(PARTS) + TOUCHES, 2 * H), nn.GELU(), nn.Linear(2 * H, H))
        self.step = nn.Linear(len(DEEDS) + NAME + OUTLOOK + WIDTH, H)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))

    def forward(self, batch: Features[Tensor], reading: Reading, itself: Tensor, gains: Tensor) -> States:
        """`itself` (B, E, n) has the `PARTS`, and `gains` (B, channels, 1) are from the priorities."""
        of_goal, of_history, of_screen, of_sound, _ = gains.unbind(1)
        goal, count = batch.sides == 1, batch.sides.shape[1]
        places = [
            (torch.arange(count) / goal.sum(1, True).clamp(min=1)).clamp(max=1),
            batch.parts.clamp(max=4) / 2,
        ]
        words = 4 * self.meant(self._at_times(self.drop(torch.cat([batch.alone, batch.in_context], -1)), 0.3))
        words = words + 2 * self.marked(torch.cat([reading.marks, torch.stack(places, -1)], -1))
        parts = map(self._at_times, itself[..., :-STATE].split(PARTS, -1), HIDDEN, strict=True)
        elements = 3 * self.shown(2 * torch.cat([*parts, batch.touches * of_history[:, None]], -1))
        past = torch.cat(
            [batch.history[:, DEEDS], self._at_times(self.drop(batch.history[:, TARGET]), 0.5)], -1
        )
        outline = self._at_times(self.drop(batch.whole[:, 1]), 0.5)
        step = self.step(torch.cat([3 * past * of_history, 3 * reading.left, 4 * outline * of_goal], -1))

        x = torch.cat([step[:, None], words, elements], 1)
        loud = [goal * of_goal + (batch.sides == 2) * of_sound, batch.shown * of_screen]
        real = F.pad(torch.cat([batch.sides, batch.shown], 1) > 0, (1, 0), value=True)
        gains = (F.pad(torch.cat(loud, 1), (1, 0), value=1) + 1e-3 * real)[..., None]
        # A few words must not be drowned by many elements.
        crowd = -0.7 * batch.shown.sum(1, True).clamp(min=1).log().expand_as(batch.shown)
        bias, ties = (
            (F.pad(crowd, (1 + count, 0)) + NEVER * ~real)[:, None, None],
            batch.ties.square().square(),
        )
        for layer in self.layers:
            x = layer(x, gains, ties, bias)
        step, words, elements = self.norm(x).split([1, count, batch.shown.shape[1]], 1)
        return States(step[:, 0], words, elements)

    def _at_times(self, x: Tensor, share: float) -> Tensor:
        return x * (torch.rand(len(x), *[1] * (x.ndim - 1)) >= share) if self.training else x
