"""What `focus` adds to the paper's adapter: a reader of the goal and cues, and a pointer."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.core.actions import TOUCHES, TYPES, ActionType
from focusgui.core.episodes import Gold
from focusgui.methods.format1.lexicon import SIZE
from focusgui.methods.format1.percept import Percept
from focusgui.methods.format1.pointer import Pointer, coverage
from focusgui.methods.format1.reader import Reader, Reading

HEADS = 48  # of the backbone's attention heads are kept


@dataclass(frozen=True)
class Advice:
    types: Tensor  # (types,) log-probabilities
    map: Tensor  # (fine rows, fine columns) probabilities
    text: str | None  # what to type, if it is in the goal or was heard
    ends: Tensor  # (2, W + 1) log-probabilities of the first and last word to type
    percept: Percept

    def log_likelihood(self, gold: Gold) -> float:
        """Of the answer's point or text, given its type."""
        total = torch.zeros(())
        if gold.type in TOUCHES:
            total += self.map[coverage(gold, *self.map.shape) > 0].sum().clamp(min=1e-12).log()
        if gold.type == ActionType.INPUT:
            first, last = self.percept.find(gold.text or "") or (-1, -1)
            total += self.ends[0, first] + self.ends[1, last]
        return float(total)


class Heads(nn.Module):
    chosen: Tensor
    decoder_weight: Tensor
    points: Tensor
    enters: Tensor

    def __init__(self, available: int) -> None:
        super().__init__()
        self.register_buffer("chosen", torch.arange(min(HEADS, available)))
        # Set on dev data: the decoder's share of the vote on the type, and whose points are used.
        self.register_buffer("decoder_weight", torch.tensor(0.0))
        self.register_buffer("points", torch.tensor(True))
        self.register_buffer("enters", torch.zeros(SIZE))  # each due word's vote on ending text with Enter
        self.reader, self.pointer = Reader(len(TYPES)), Pointer(len(self.chosen))

    def trim(self, percept: Percept) -> Percept:
        """A copy with only the chosen attention heads, as `forward` takes it."""
        copies = {field.name: getattr(percept, field.name).clone() for field in fields(percept)}
        return Percept(**copies | {"gaze": percept.gaze[self.chosen]})

    def _due(self, percept: Percept) -> Tensor:
        """Entry 0, which no due word has, is a constant."""
        return F.pad(self.reader.lexicon(percept).due[1:], (1, 0), value=1)

    def forward(
        self, percepts: Sequence[Percept], channels: Tensor, touching: Sequence[int]
    ) -> tuple[Reading, list[Tensor]]:
        """The reading of every step, and the pointer's logits for the rows in `touching`."""
        maps, evidence = zip(*(self.pointer.look(percept.gaze) for percept in percepts), strict=True)
        reading = self.reader(percepts, channels, evidence)
        wanted = [
            torch.einsum("w,wmrc->mrc", reading.gate[row, : len(maps[row])], maps[row]) for row in touching
        ]
        return reading, self.pointer([percepts[row] for row in touching], wanted, reading.changes[touching])

    @torch.no_grad()
    def advise(self, percept: Percept, channels: Tensor) -> Advice:
        reading, [logits] = self([self.trim(percept)], channels[None], [0])
        first, last = reading.first[0], reading.last[0]
        spans = (first[:-1, None] + last[:-1]).exp().triu() * percept.same_side()
        start, end = divmod(int(spans.argmax()), len(spans))
        text = percept.quote(start, end) if spans.max() > (first[-1] + last[-1]).exp() else None
        if text is not None and self._due(percept) @ self.enters > 0:
            text += "\n"
        chances = logits.flatten().softmax(0).view_as(logits)
        return Advice(reading.types[0], chances, text, torch.stack([first, last]), percept)
