"""Whether the goal waits for a cue now, and whether that cue has come."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.methods.focus.features import CUE, ECHO, HISTORY, RARITY, Features
from focusgui.methods.focus.layers import NEVER, Blank, StepDropout
from focusgui.methods.focus.progress import OFFSETS
from focusgui.methods.focus.reader import Reading
from focusgui.senses.meaning import WIDTH


class Cue(NamedTuple):
    come: Tensor  # (B, 1) log-odds
    elsewhere: Tensor  # (B,): a loss, for how far the cues of the batch's other steps would pass for it


class Waiting(nn.Module):
    def __init__(self, sights: int, dropout: float) -> None:
        super().__init__()
        self.drop, self.awaited = StepDropout(dropout), Blank(WIDTH, CUE, 4)
        self.echo, self.doubt = nn.Parameter(torch.tensor(1.0)), nn.Parameter(torch.tensor(0.2))
        self.awaits, self.ready = Blank(2 * WIDTH + len(OFFSETS) + HISTORY, 1, 8), Blank(sights, 1, 0.15)

    def cue(self, batch: Features[Tensor], reading: Reading, of_sound: Tensor, of_clip: Tensor) -> Cue:
        gains = torch.where(batch.kinds == 1, of_sound, of_clip)
        pairs = torch.einsum("id,jcd->ijc", self.awaited(self.drop(reading.cue)), batch.cues) * gains
        pairs = (
            F.pad(pairs.masked_fill(batch.kinds == 0, NEVER), (0, 1), value=-2).logsumexp(2) - 5 * self.doubt
        )
        echo = (batch.words[..., ECHO].square() * batch.words[..., RARITY] * reading.listens).amax(
            1, keepdim=True
        )
        # A few waits show too few wrong sounds, and other steps have plenty.
        others = (1 - torch.eye(len(pairs))) * batch.kinds.any(1)
        elsewhere = (F.softplus(pairs) * others).sum(1) / others.sum(1).clamp(min=1)
        return Cue(pairs.diagonal()[:, None] + 20 * self.echo * echo * of_sound, elsewhere)

    def forward(self, cue: Cue, reading: Reading, history: Tensor, sights: Tensor) -> tuple[Tensor, Tensor]:
        """The log probabilities of waiting and of acting (B, 2), and the loss on false starts."""
        parts = [reading.now, 0.1 * reading.whole, 0.5 * reading.left, 0.1 * history]
        awaits = self.awaits(self.drop(torch.cat(parts, -1))) - 3
        hold = (F.logsigmoid(awaits) + F.logsigmoid(-cue.come - self.ready(sights))).clamp(max=-1e-5)
        return torch.cat([hold, (-hold.expm1()).log()], 1), cue.elsewhere * awaits[:, 0].sigmoid().detach()
