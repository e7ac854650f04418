"""Past actions, each with what it touched on the screen that it was taken on."""

from typing import NamedTuple

import numpy as np

from focusgui.core.actions import IDLE, SCALE, Action, ActionType, read_history
from focusgui.engine.sensing import Percept
from focusgui.methods.focus.elements import Elements
from focusgui.methods.focus.spelling import Runs
from focusgui.senses.meaning import WIDTH

WAIT = Action(ActionType.NONE)


class Past(NamedTuple):
    action: Action | None  # None for one in words that we do not know
    text: str  # that was typed, or else touched
    on: Elements | None
    touched: int | None
    idle: bool  # it did nothing that the goal asks for

    @property
    def meanings(self) -> np.ndarray:
        """(3, WIDTH): of what it touched, and of that one's two labels."""
        if not self.on or self.touched is None:
            return np.zeros((3, WIDTH), np.float32)
        rows = np.array([self.touched, *self.on.labels[self.touched]])
        return self.on.meanings[rows].astype(np.float32) * (rows >= 0)[:, None]

    def box(self, now: Elements) -> np.ndarray | None:
        """Where it touched, in the present screen's units."""
        if self.on and self.touched is not None:
            return self.on.boxes[self.touched] * self.on.screen.unit / now.screen.unit
        point = _aim(self.action, now)
        return None if point is None else np.concatenate([point - 0.4, point + 0.4])


def _aim(action: Action | None, elements: Elements) -> np.ndarray | None:
    if action and action.point and not (action.by or action.end):
        return np.array(action.point) / SCALE * elements.size
    return None


def recall(percept: Percept, runs: Runs) -> list[Past]:
    unknown, past = [None] * (len(percept.history) - len(percept.earlier)), list[Past]()
    for line, screen in zip(percept.history, [*unknown, *percept.earlier], strict=True):
        action = read_history(line)
        on = touched = None
        # The last screen also shows what is new on this one.
        if screen and (len(past) == len(percept.history) - 1 or (action and action.point and not action.by)):
            on = Elements.of(screen, percept.goal, runs)
            touched = None if (point := _aim(action, on)) is None else on.at(point)
        text = on.called(touched) if on and touched is not None else ""
        # A scroll that ended a wait was the answer to a cue, and no search.
        awaited = bool(past) and past[-1].action == WAIT != action
        idle = action is not None and action.type in IDLE and not awaited
        past.append(Past(action, (action and action.text) or text, on, touched, idle))
    return past
