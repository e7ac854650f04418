"""Whether the cue that the goal names has come.

A few dozen waits are too few to learn a map from sounds to words. So each word remembers the mean
sound and motion on which demonstrations acted, and a step is compared with that.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.methods.format1.lexicon import SIZE, Place
from focusgui.methods.format1.pixels import MOTION
from focusgui.methods.format1.spectrum import SPECTRUM
from focusgui.methods.paper.channels import Standardise

KINDS = 3  # of cue: a sound, a motion, a spoken word
DOUBT = 7.0  # the log-odds against waiting that a part's words must overcome
SHARPNESS = 20.0  # log-odds per unit of match


class Memory(nn.Module):
    """The cue of one modality that goes with each word."""

    prototypes: Tensor
    agreement: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.standardise = Standardise(width)
        self.register_buffer("prototypes", torch.zeros(SIZE, width))
        self.register_buffer("agreement", torch.zeros(SIZE))

    def forward(self, cues: Tensor, due: Tensor) -> Tensor:
        """Each step's cosine to the cue of its most telling word that is due, (B,)."""
        telling = (due * self.agreement).argmax(1)
        return (self.prototypes[telling] * self._unit(cues)).sum(1)

    def _unit(self, cues: Tensor) -> Tensor:
        return F.normalize(self.standardise(cues), dim=1) * cues.any(1, keepdim=True)


class Trigger(nn.Module):
    awaits: Tensor
    threshold: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.sound, self.motion = Memory(SPECTRUM), Memory(MOTION)
        self.register_buffer("awaits", torch.zeros(SIZE, 1 + KINDS))
        self.register_buffer("threshold", torch.zeros(KINDS))

    def forward(self, places: Sequence[Place], sounds: Tensor, motions: Tensor) -> tuple[Tensor, Tensor]:
        """How far each kind of cue has come (B, KINDS), in -1..1, and the probability of waiting (B,)."""
        due, echo = _stacked(places)
        come, hold = _decide(due, self._matches(due, echo, sounds, motions), self.awaits, self.threshold)
        return 2 * come - 1, hold

    def _matches(self, due: Tensor, echo: Tensor, sounds: Tensor, motions: Tensor) -> Tensor:
        return torch.stack([self.sound(sounds, due), self.motion(motions, due), echo], 1)


def _stacked(places: Sequence[Place]) -> tuple[Tensor, Tensor]:
    return torch.stack([place.due for place in places]), torch.stack([place.echo for place in places])


def _decide(due: Tensor, matches: Tensor, awaits: Tensor, threshold: Tensor) -> tuple[Tensor, Tensor]:
    """A step waits if its words await a kind of cue, and that cue has not come."""
    whether, which = (due @ awaits).split([1, KINDS], 1)
    awaited = (whether - DOUBT).sigmoid() * which.softmax(1)
    come = (SHARPNESS * (matches - threshold)).sigmoid()
    return come, (awaited * (1 - come)).sum(1).clamp(max=1 - 1e-4)
