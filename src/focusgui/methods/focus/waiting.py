"""Whether the goal waits for a cue now, and whether that cue has come."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.methods.focus.features import CUE, ECHO, HISTORY, RARITY, Features
from focusgui.methods.focus.layers import NEVER, Blank, StepDropout
from focusgui.methods.focus.progress import OUTLOOK
from focusgui.methods.focus.reader import Reading
from focusgui.senses.meaning import WIDTH


class Hunch(NamedTuple):
    asked: Tensor  # (B, 1): the log-odds that the step waits for one
    come: Tensor  # (B, 1): that it has come
    heeded: Tensor  # (B, W): of two clauses that it chooses between, the other's words get 0
    false_starts: Tensor  # (B,): a loss, for how far the cues of the batch's other steps would pass for it


class Waiting(nn.Module):
    def __init__(self, sights: int, dropout: float) -> None:
        super().__init__()
        self.drop, self.awaited, self.forks = StepDropout(dropout), Blank(WIDTH, CUE, 4), Blank(WIDTH, 1, 10)
        self.echo, self.doubt = nn.Parameter(torch.tensor(1.0)), nn.Parameter(torch.tensor(0.2))
        self.by_clause, self.by_word = Blank(WIDTH, 1, 80), Blank(2 * WIDTH, 1, 30)
        self.by_history, self.ready = Blank(OUTLOOK + HISTORY, 1, 3), Blank(sights, 1, 0.15)

    def cue(
        self, batch: Features[Tensor], reading: Reading, history: Tensor, of_sound: Tensor, of_clip: Tensor
    ) -> Hunch:
        gains, named = torch.where(batch.kinds == 1, of_sound, of_clip), self.drop(reading.cue)
        pairs = torch.einsum("id,jcd->ijc", self.awaited(named), batch.cues) * gains
        pairs = F.pad(pairs.masked_fill(batch.kinds == 0, NEVER), (0, 1), value=-2).logsumexp(2)
        pairs = pairs - 5 * self.doubt
        echo = batch.words[..., ECHO] ** 4 * batch.words[..., RARITY] * reading.listens
        come = pairs.diagonal()[:, None] + 20 * self.echo * echo.amax(1, keepdim=True) * of_sound
        asked = (
            _any(self.by_clause(self.drop(reading.clauses)), reading.turns)
            + _any(self.by_word(self.drop(torch.cat([batch.alone, batch.in_context], -1))), reading.due)
            + self.by_history(self.drop(torch.cat([0.5 * reading.left, 0.1 * history], -1)))
            - 3
        )
        forked = (self.forks(named) - 2).sigmoid() * (2 * reading.sides).abs().clamp(max=1)
        # A few waits show too few wrong sounds, and other steps have plenty.
        others = (1 - torch.eye(len(pairs))) * batch.kinds.any(1)
        elsewhere = (F.softplus(pairs) * others).sum(1) / others.sum(1).clamp(min=1)
        heeded = 1 - forked * (-reading.sides.sign() * come).sigmoid()
        return Hunch(asked, come, heeded, elsewhere * asked[:, 0].sigmoid().detach() * (1 - batch.cued[:, 0]))

    def forward(self, cue: Hunch, sights: Tensor, watching: Tensor, met: Tensor) -> Tensor:
        """(B, 2): the log probabilities of waiting and of acting. An event leaves no room for a hunch."""
        come = torch.where(watching > 0, 16 * met - 6, cue.come + self.ready(sights))
        hold = (F.logsigmoid(cue.asked) + F.logsigmoid(-come)).clamp(max=-1e-5)
        return torch.cat([hold, (-hold.expm1()).log()], 1)


def _any(scores: Tensor, due: Tensor) -> Tensor:
    """(B, 1): about the highest of the scores (B, N, 1) that are due (B, N)."""
    return (scores[..., 0] + (due + 1e-5).log()).logsumexp(1, keepdim=True)
