"""Decoding that can only give a valid action. Tokens that the schema forces cost no model call."""

import json
import re
from collections import defaultdict

import torch
from torch import Tensor

from focusgui.backbones.base import Backbone
from focusgui.core.actions import SCALE, SWIPES, TOUCHES, TYPES, Action, ActionType, Point, swipe_type
from focusgui.core.errors import FocusError
from focusgui.engine.decode import MAX_TOKENS, Writer, decode
from focusgui.engine.suffix import Prompts

_STRING = re.compile(r'(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*')


class Schema:
    def __init__(self, backbone: Backbone) -> None:
        self.backbone, self.spell = backbone, backbone.spell
        self.digits = [self.spell(str(digit))[-1] for digit in range(10)]
        self.openings = {kind: self.spell(_opening(kind)) for kind in TYPES}
        following = defaultdict(set)
        for ids in self.openings.values():
            for length, token in enumerate(ids):
                following[tuple(ids[:length])].add(token)
        self.forks = {path: sorted(tokens) for path, tokens in following.items() if len(tokens) > 1}
        # With one token a digit, every fork lies on the way to {"action_type":1, so one pass sees them all.
        self.path = max(self.forks, key=len)
        if any(fork != self.path[: len(fork)] for fork in self.forks):
            raise FocusError(f"the tokenizer of {backbone.name} does not suit constrained decoding")

    @torch.no_grad()
    def type_scores(self, prompts: Prompts) -> Tensor:
        """Log-probabilities (B, 13) of the action types, among valid actions only."""
        states = torch.stack(prompts.states_before([[*self.path, 0]] * len(prompts.steps)))
        logits = self.backbone.logits(states[:, [len(fork) for fork in self.forks]]).cpu()
        scores = torch.zeros(len(states), len(TYPES))
        for at_fork, (fork, tokens) in zip(logits.unbind(1), self.forks.items(), strict=True):
            chances = at_fork[:, tokens].log_softmax(-1)
            for column, ids in enumerate(self.openings.values()):
                if tuple(ids[: len(fork)]) == fork:
                    scores[:, column] += chances[:, tokens.index(ids[len(fork)])]
        return scores

    def actions(self, prompts: Prompts, kinds: dict[int, ActionType]) -> dict[int, Action]:
        """Whole actions of the given types, for some rows of a batch."""
        with_arguments = (*TOUCHES, *SWIPES, ActionType.INPUT)
        written = decode(
            prompts, {row: self._write(kind) for row, kind in kinds.items() if kind in with_arguments}
        )
        return {row: written.get(row, Action(kind)) for row, kind in kinds.items()}

    def _write(self, kind: ActionType) -> Writer[Action]:
        """The arguments of a touch, a swipe or an input."""
        due = list(self.openings[kind])
        if kind == ActionType.INPUT:
            return Action(kind, text=(yield from self._text(due)))
        if kind in TOUCHES:
            return Action(kind, (yield from self._point(due, "]}")))
        start = yield from self._point(due, '],"end_coordinate":[')
        end = yield from self._point(due, "]}")
        # A path that runs against the swipe's own direction is no valid swipe.
        valid = start != end and swipe_type(end[0] - start[0], end[1] - start[1]) == kind
        return Action(kind, start, end) if valid else Action(kind, *SWIPES[kind])

    def _point(self, due: list[int], after: str) -> Writer[Point]:
        return (yield from self._number(due, ",")), (yield from self._number(due, after))

    def _number(self, due: list[int], after: str) -> Writer[int]:
        """A number up to SCALE. `due` holds chosen tokens that the model has yet to be fed."""
        closing, written = self.spell(after), ""
        while written != "0" and (digits := [d for d in range(10) if int(f"{written}{d}") <= SCALE]):
            logits = yield due.copy()
            due.clear()
            digit = digits[int(logits[[self.digits[d] for d in digits]].argmax())]
            if written and logits[closing[0]] >= logits[self.digits[digit]]:
                break
            written += str(digit)
            due.append(self.digits[digit])
        due += closing
        return int(written)

    def _text(self, due: list[int]) -> Writer[str]:
        ids: list[int] = []
        valid = ""
        for _ in range(MAX_TOKENS):
            token = int((yield ids[-1:] or due).argmax())
            if token == self.backbone.stop_id:
                break
            ids.append(token)
            written = self.backbone.read(ids)
            valid = written[: next(_STRING.finditer(written)).end()]
            if written[len(valid) :].startswith('"'):
                break
        return json.loads(f'"{valid}"', strict=False).encode(errors="replace").decode()  # no lone surrogate


def _opening(kind: ActionType) -> str:
    """The JSON of an action as far as its type decides it."""
    text = Action(kind, (0, 0), (0, 0), "").to_json()
    return text.removesuffix('"}') if kind == ActionType.INPUT else "".join(text.partition("[")[:2])
