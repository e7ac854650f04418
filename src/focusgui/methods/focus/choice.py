"""The decision rule: from the network's scores to the chance of each form, element and text."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from focusgui.core.actions import Action, ActionType, Point
from focusgui.methods.focus import answers
from focusgui.methods.focus.answers import AIMED, TRAVELS, Answer, Form
from focusgui.methods.focus.features import Features, padded
from focusgui.methods.focus.layers import NEVER
from focusgui.methods.focus.network import Scores
from focusgui.methods.focus.tokens import Tokens

CENTRE = 500, 500  # of a blank screen


class Chances:
    """Log probabilities for a batch."""

    def __init__(self, scores: Scores, batch: Features[Tensor], forms: Sequence[Form]) -> None:
        self.scores, self.batch, self.forms = scores, batch, list(forms)
        self.aimed = torch.tensor([form.type in AIMED for form in forms])
        self.targets = scores.targets.log_softmax(1)  # (B, E, 3)
        # An aimed action competes with the others through its element: with none that fits, it loses.
        fit = (scores.targets[..., :1].logsumexp(1) - 3).clamp(min=-50)
        waiting = torch.tensor([form.type == ActionType.NONE for form in forms])
        onward = scores.onward * torch.tensor([form.type in TRAVELS for form in forms])
        acting = (scores.forms + self.aimed * fit + onward).masked_fill(waiting, NEVER).log_softmax(1)
        waits, acts = scores.waits.split(1, 1)
        self.form = torch.where(waiting, waits, acting + acts * waiting.any())  # (B, forms)

    def texts(self, row: int, tokens: Tokens) -> Tensor:
        """Of each of its spans."""
        words, phrases = self.scores.words[row, : len(tokens.words)], self.scores.phrases[row]
        first, last, inside = torch.cat([words, phrases]).T
        sums = F.pad(0.5 * inside.cumsum(0), (1, 0))
        starts, stops = torch.from_numpy(tokens.spans).long().T
        return (first[starts] + last[stops] + sums[stops + 1] - sums[starts]).log_softmax(0)

    def of(self, steps: Sequence[Tokens], wanted: Sequence[Answer]) -> Tensor:
        """(B,): of each step's answer."""
        rows, forms = torch.arange(len(steps)), torch.tensor([self.forms.index(own.form) for own in wanted])
        chances = torch.stack([self.targets[rows, :, 1 - self.aimed[forms].long()], self.targets[..., 2]], -1)
        total = self.form[rows, forms] + _any_of(chances, padded([own.aims for own in wanted])).sum(1)
        texts = [
            self.texts(row, step)[own.copies].logsumexp(0) if own.copies.any() else total.new_zeros(())
            for row, (step, own) in enumerate(zip(steps, wanted, strict=True))
        ]
        return total + torch.stack(texts)

    def losses(self, steps: Sequence[Tokens], wanted: Sequence[Answer]) -> Tensor:
        """Beside the answer, it learns which words name the target, and where targets without ink are."""
        aims, offsets, named = (
            padded([getattr(own, name) for own in wanted]) for name in ("aims", "offsets", "named")
        )
        off, said = offsets.any(-1), self.scores.offsets
        misplaced = off * (said[..., 1:] - offsets).abs().mean(-1)
        astray = 0.3 * F.softplus(said[..., 0] * (1 - 2 * off.float())) + misplaced
        words = self.scores.focus.masked_fill(self.batch.sides != 1, NEVER).log_softmax(1)
        side = ((astray * aims).sum(1) / aims.sum(1).clamp(min=1)).sum(1) - 0.5 * _any_of(words, named)
        waited = torch.tensor([own.form.type == ActionType.NONE for own in wanted])
        asked = self.scores.cue.asked[:, 0]
        # A wait proves that the goal asked for a cue. An action proves little, as the cue may have come.
        side = side - torch.where(waited, F.logsigmoid(asked), (-0.1 * asked.sigmoid()).log1p())
        return side + 0.4 * self.scores.cue.false_starts - self.of(steps, wanted)

    def pointing(self, row: int, tokens: Tokens) -> np.ndarray:
        """(E, 2): the chance of each element as the likeliest form's start, and as a drag's end."""
        columns = [int(not self.aimed[self.form[row].argmax()]), 2]
        return self.targets[row, : len(tokens.elements.texts), columns].exp().numpy()

    def best(self, row: int, tokens: Tokens, ways: Sequence[Point]) -> tuple[Action, float]:
        """The likeliest action, and its probability."""
        number, elements = int(self.form[row].argmax()), tokens.elements
        form, chance = self.forms[number], float(self.form[row, number].exp())
        points, copied = [CENTRE] * 2, ""
        for which, own in enumerate(self.pointing(row, tokens).T if elements.texts else ()):
            element = int(own.argmax())
            off, *offset = self.scores.offsets[row, element, which].tolist()
            points[which] = answers.point(elements, element, np.array(offset) * (off > 0))
            if form.type in TRAVELS:  # any point of a pane will do, and the middle is the safest
                points[which] = answers.scaled(elements, own @ elements.centres)
            elif form.type in (AIMED, (ActionType.DRAG,))[which]:  # a frame and its text are one target
                chance *= own[elements.same_as(element)].sum()
        if form.source and len(tokens.spans):
            texts = self.texts(row, tokens)
            copied = tokens.quote(*tokens.spans[texts.argmax()].tolist())
            chance *= float(texts.max().exp())
        return answers.action(form, ways[number], points[0], points[1], copied), min(float(chance), 1)


def _any_of(chances: Tensor, right: Tensor) -> Tensor:
    """Over the tokens. Zero where none is right."""
    return chances.masked_fill(~right, NEVER).logsumexp(1) * right.any(1)
