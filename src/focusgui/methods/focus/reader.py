"""Read the goal: what it asks for as a whole, what is due now, and which words to look for or to type."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.methods.focus.features import ASKING, NAME, NAMED, RARITY, SHORTER, WORD, Features
from focusgui.methods.focus.layers import Blank, D, StepDropout
from focusgui.methods.focus.progress import DUE, OFFSETS, Progress
from focusgui.senses.meaning import WIDTH

MARKS = WORD + len(OFFSETS) + 2
PHRASE = 4 * NAME + MARKS
SHORT = torch.from_numpy(SHORTER)


class Reading(NamedTuple):
    now: Tensor  # (B, WIDTH): the meaning of the part that is due
    whole: Tensor  # (B, WIDTH)
    cue: Tensor  # (B, WIDTH): of the due words that name a sound or a sight
    left: Tensor  # (B, OFFSETS): the actions still to take
    due: Tensor  # (B, W)
    listens: Tensor  # (B, W): whether hearing the word would be a cue
    sides: Tensor  # (B, W): in "this if the bell rings, or else that", which of the two the word names
    phrases: Tensor  # (B, W, PHRASE)
    roles: Tensor  # (B, W, 4): as the target's name, and as a text's first, last and any word


class Reader(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.progress, self.drop = Progress(), StepDropout(dropout)
        self.meant, self.marked = Blank(2 * WIDTH, D, 4), nn.Linear(MARKS, D)
        self.nearby, self.roles = nn.Conv1d(D, D, 7, padding=3), nn.Linear(D, 9)
        self.always, self.asked = Blank(PHRASE, 4, 5), Blank(ASKING + NAME, 4 * PHRASE)

    def forward(self, batch: Features[Tensor], offsets: Tensor, left: Tensor) -> Reading:
        """`batch` has its meanings centred. The other two are from `progress`."""
        alone, goal, due = batch.alone, batch.sides[..., None] == 1, offsets[..., DUE]
        named = batch.words[..., NAMED] * batch.words[..., RARITY] * due
        others = torch.stack([named.cumsum(1) - named, named.sum(1, keepdim=True) - named.cumsum(1)], -1)
        marks = torch.cat([batch.words, offsets, others.clamp(max=1)], -1)
        words = self.meant(self.drop(torch.cat([alone, batch.in_context], -1))) + 2 * self.marked(marks)
        words = F.gelu(words) * (batch.sides[..., None] > 0)
        gates, listens, sides, roles = self.roles(self.drop(words + F.gelu(self.nearby(words.mT).mT))).split(
            [3, 1, 1, 4], -1
        )
        now, whole, cue = (
            (gates.sigmoid() * torch.stack([2 * due, goal[..., 0], 2 * due], -1)).mT @ alone
        ).unbind(1)
        short = alone @ SHORT
        phrases = torch.cat(
            [
                short,
                batch.in_context @ SHORT,
                F.pad(short, (0, 0, 1, -1)),
                F.pad(short, (0, 0, -1, 1)),
                marks,
            ],
            -1,
        )
        listens = (listens[..., 0] + 5 * due - 4).sigmoid()
        return Reading(now, whole + 4 * batch.whole, cue, left, due, listens, sides[..., 0], phrases, roles)

    def choose(self, reading: Reading, history: Tensor) -> Tensor:
        """Each word's roles, given what was last touched: the field says which words belong in it."""
        asked = self.asked(self.drop(torch.cat([history[:, :ASKING], reading.whole @ SHORT], -1)))
        fitting = reading.phrases @ asked.unflatten(1, (PHRASE, 4)) + self.always(reading.phrases)
        return fitting + reading.roles + 2 * reading.due[..., None] - 1
