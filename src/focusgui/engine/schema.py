"""Decoding that can only give a valid action. Tokens that the schema forces cost no model call."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import torch
from torch import Tensor

from focusgui.backbones.base import Backbone
from focusgui.core.actions import (
    FORMS,
    SCALE,
    SWIPES,
    TYPES,
    Action,
    ActionType,
    json_name,
    swipe_type,
)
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
        """Log-probabilities (B, kinds) of the action types, among valid actions only."""
        states = torch.stack(prompts.states_before([[*self.path, 0]] * len(prompts.steps)))
        logits = self.backbone.logits(states[:, [len(fork) for fork in self.forks]]).cpu()
        scores = torch.zeros(len(states), len(self.openings))
        for at_fork, (fork, tokens) in zip(logits.unbind(1), self.forks.items(), strict=True):
            chances = at_fork[:, tokens].log_softmax(-1)
            for column, ids in enumerate(self.openings.values()):
                if tuple(ids[: len(fork)]) == fork:
                    scores[:, column] += chances[:, tokens.index(ids[len(fork)])]
        return scores

    def actions(self, prompts: Prompts, kinds: dict[int, ActionType]) -> dict[int, Action]:
        """Whole actions of the given types, for some rows of a batch."""
        writers = {row: self._write(kind) for row, kind in kinds.items() if FORMS[kind].needs}
        written = decode(prompts, writers)
        return {row: written.get(row, Action(kind)) for row, kind in kinds.items()}

    def _write(self, kind: ActionType) -> Writer[Action]:
        due, needs = list(self.openings[kind]), FORMS[kind].needs
        if kind == ActionType.INPUT:
            return Action(kind, text=(yield from self._text(due)))
        found: dict[str, Any] = {}
        for name, following in zip_longest(needs, needs[1:]):
            after = f'],"{json_name(kind, following)}":[' if following else "]}"
            found[name] = (yield from self._number(due, ",")), (yield from self._number(due, after))
        action = Action(kind, **found)
        # A path that runs against the swipe's own direction is no valid swipe.
        if kind in SWIPES and action.point and action.end:
            travel = action.end[0] - action.point[0], action.end[1] - action.point[1]
            return action if any(travel) and swipe_type(*travel) == kind else Action(kind, *SWIPES[kind])
        return action

    def _number(self, due: list[int], after: str) -> Writer[int]:
        """`due` holds chosen tokens that the model has yet to be fed."""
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
    text = replace(Action(kind), **{n: "" if n == "text" else (0, 0) for n in FORMS[kind].needs}).to_json()  # type: ignore[arg-type]
    return "".join(text.partition("[")[:2]) if "[" in text else text.removesuffix('"}')
