"""Read the goal: what it asks for as a whole, what is due now, and which words to look for or to type."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.methods.focus.features import (
    ASKING,
    NAME,
    NAME_LIKE,
    NAMED,
    RARITY,
    SHORTER,
    USED,
    WORD,
    Features,
)
from focusgui.methods.focus.layers import Blank, D, StepDropout
from focusgui.methods.focus.progress import DUE, STAGES, Progress
from focusgui.senses.meaning import WIDTH

MARKS = WORD + STAGES + 2
PHRASE = 4 * NAME + MARKS
SHORT = torch.from_numpy(SHORTER)


class Reading(NamedTuple):
    now: Tensor  # (B, WIDTH): the meaning of the clause that is due
    whole: Tensor  # (B, WIDTH)
    cue: Tensor  # (B, WIDTH): of the due words that name a sound or a sight
    clauses: Tensor  # (B, P, WIDTH)
    turns: Tensor  # (B, P): whether each clause is due
    lacking: Tensor  # (B, WIDTH): of the rare words that the screen has not; they may name an icon
    left: Tensor  # (B, OUTLOOK)
    due: Tensor  # (B, W)
    listens: Tensor  # (B, W): whether hearing the word would be a cue
    sides: Tensor  # (B, W): in "this if the bell rings, or else that", above 0 for this and below for that
    marks: Tensor  # (B, W, MARKS)
    phrases: Tensor  # (B, W, PHRASE)
    roles: Tensor  # (B, W, 4): as the target's name, and as a text's first, last and any word


class Reader(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.progress, self.drop = Progress(), StepDropout(dropout)
        self.meant, self.marked = Blank(2 * WIDTH, D, 4), nn.Linear(MARKS, D)
        self.nearby, self.roles = nn.Conv1d(D, D, 7, padding=3), nn.Linear(D, 8)
        self.always, self.asked = Blank(PHRASE, 4, 5), Blank(ASKING + NAME, 4 * PHRASE)

    def forward(self, batch: Features[Tensor]) -> Reading:
        """`batch` has its words' meanings centred."""
        named, shown = batch.words[..., NAMED] * batch.words[..., RARITY], _shown(batch)
        place = self.progress(
            batch.clauses, batch.parts.amax(1).clamp(min=1), batch.deeds, batch.spent, shown
        )
        stages = F.pad(place.stages, (0, 0, 1, 0))[torch.arange(len(shown))[:, None], batch.parts]
        alone, goal, due, turns = batch.alone, batch.sides == 1, stages[..., DUE], place.stages[..., DUE]
        before = (named * due).cumsum(1)
        others = torch.stack([before - named * due, before[:, -1:] - before], -1)
        marks = torch.cat([batch.words, stages, others.clamp(max=1)], -1)

        words = self.meant(self.drop(torch.cat([alone, batch.in_context], -1))) + 2 * self.marked(marks)
        words = F.gelu(words) * (batch.sides[..., None] > 0)
        words = self.drop(words + F.gelu(self.nearby(words.mT).mT))
        gates, listens, roles = self.roles(words).split([3, 1, 4], -1)
        now, whole, cue = ((gates.sigmoid() * torch.stack([2 * due, goal, 2 * due], -1)).mT @ alone).unbind(1)

        clauses = (batch.clauses - self.progress.usual) * batch.clauses.any(-1, keepdim=True)
        rivals, short = place.acting * shown, alone @ SHORT
        sides = 4 * rivals * (rivals.sum(1, keepdim=True) + rivals - 2 * rivals.cumsum(1))
        around = F.pad(short, (0, 0, 1, -1)), F.pad(short, (0, 0, -1, 1))
        unused = goal * batch.words[..., RARITY] * (1 - batch.words[..., USED])
        lacking = unused * (1 - batch.words[..., NAMED]) * (1 + 2 * batch.words[..., NAME_LIKE])
        return Reading(
            now=now + 4 * (place.acting[:, None] @ clauses)[:, 0],
            whole=whole + 1.5 * batch.whole[:, 0] + 3 * batch.whole[:, 1],
            cue=cue + 2 * (turns[:, None] @ clauses)[:, 0],
            clauses=clauses,
            turns=turns,
            lacking=F.normalize((lacking[:, None] @ alone)[:, 0], dim=-1, eps=0.5),
            left=place.outlook,
            due=due,
            listens=(listens[..., 0] + 5 * due - 4).sigmoid(),
            sides=F.pad(sides, (1, 0)).gather(1, batch.parts),
            marks=marks,
            phrases=torch.cat([short, batch.in_context @ SHORT, *around, marks], -1),
            roles=roles,
        )

    def choose(self, reading: Reading, history: Tensor) -> Tensor:
        """Each word's roles, given what was last touched: the field says which words belong in it."""
        asked = self.asked(self.drop(torch.cat([history[:, :ASKING], reading.whole @ SHORT], -1)))
        fitting = reading.phrases @ asked.unflatten(1, (PHRASE, 4)) + self.always(reading.phrases)
        return fitting + reading.roles + 2 * reading.due[..., None] - 1


def _shown(batch: Features[Tensor]) -> Tensor:
    """(B, P) in 0-1: whether the screen has a rare word of the clause that no action has used."""
    words = 2 * batch.words[..., NAMED] * batch.words[..., RARITY] * (1 - batch.words[..., USED])
    clauses = words.new_zeros(len(words), 1 + batch.clauses.shape[1])
    return clauses.scatter_reduce(1, batch.parts, words, "amax")[:, 1:].clamp(max=1)
