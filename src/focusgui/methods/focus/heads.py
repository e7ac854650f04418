"""What `focus` adds to the paper's adapter: a reader of the goal and cues, and a pointer."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.core.actions import POINTED, ActionType
from focusgui.core.episodes import Gold
from focusgui.methods.focus.lexicon import SIZE
from focusgui.methods.focus.percept import Percept
from focusgui.methods.focus.pointer import Pointer, coverage, pointing_loss
from focusgui.methods.focus.reader import Reader, Reading

AIMED = (*POINTED, ActionType.DRAG, ActionType.SCROLL, ActionType.ATTACH)  # the pointer gives their point
WORDED = (ActionType.INPUT, ActionType.REPLACE, ActionType.ATTACH)  # their text may be copied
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
        if gold.type in AIMED:
            total += self.map[coverage(gold, *self.map.shape) > 0].sum().clamp(min=1e-12).log()
        if gold.type in WORDED:
            first, last = self.percept.find(gold.text or "") or (-1, -1)
            total += self.ends[0, first] + self.ends[1, last]
        return float(total)


def head_scores(percept: Percept, gold: Gold) -> Tensor:
    """How much more each head attends to the gold box from the word that names it than from others."""
    gaze = percept.gaze.float().flatten(2)
    gaze = (gaze - gaze.mean(-1, keepdim=True)) / (gaze.std(-1, keepdim=True) + 1e-6)
    on_target = gaze @ coverage(gold, *percept.gaze.shape[2:]).flatten()  # (heads, W)
    on_target = on_target - on_target.mean(1, keepdim=True)
    return on_target[:, on_target.mean(0).argmax()]  # the heads together say which word that is


class Heads(nn.Module):
    chosen: Tensor
    decoder_weight: Tensor
    points: Tensor
    enters: Tensor

    def __init__(self, available: int, types: int) -> None:
        super().__init__()
        self.register_buffer("chosen", torch.arange(min(HEADS, available)))
        # Set on dev data: the decoder's share of the vote on the type, and whose points are used.
        self.register_buffer("decoder_weight", torch.tensor(0.0))
        self.register_buffer("points", torch.tensor(True))
        self.register_buffer("enters", torch.zeros(SIZE))  # each due word's vote on ending text with Enter
        self.reader, self.pointer = Reader(types), Pointer(len(self.chosen))

    def trim(self, percept: Percept) -> Percept:
        """A copy with only the chosen attention heads, as `forward` and `loss` take it."""
        copies = {field.name: getattr(percept, field.name).clone() for field in fields(percept)}
        return Percept(**copies | {"gaze": percept.gaze[self.chosen]})

    def fit_enter(self, percepts: Sequence[Percept], golds: Sequence[Gold]) -> None:
        """Text is copied from the goal, which does not say whether Enter follows. Fit the reader first."""
        typing = [(p, gold.text.endswith("\n")) for p, gold in zip(percepts, golds, strict=True) if gold.text]
        if any(entered for _, entered in typing):
            words = torch.stack([self._due(percept) for percept, _ in typing])
            votes = torch.tensor([1.0 if entered else -1.0 for _, entered in typing])
            self.enters.copy_(torch.linalg.solve(words.T @ words + torch.eye(SIZE), words.T @ votes))  # ridge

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

    def loss(self, percepts: Sequence[Percept], channels: Tensor, golds: Sequence[Gold]) -> Tensor:
        """Everything here comes from action labels alone."""
        touching = [row for row, gold in enumerate(golds) if gold.type in AIMED]
        reading, logits = self(percepts, channels, touching)
        types = torch.tensor([list(ActionType).index(gold.type) for gold in golds])
        loss = F.nll_loss(reading.types, types, reduction="sum")
        for row, scores in zip(touching, logits, strict=True):
            loss = loss + 0.5 * pointing_loss(scores, golds[row])
        for row, gold in enumerate(golds):
            if gold.type in WORDED:
                first, last = percepts[row].find(gold.text or "") or (-1, -1)
                loss = loss - 0.5 * (reading.first[row, first] + reading.last[row, last])
        return loss / len(golds)
