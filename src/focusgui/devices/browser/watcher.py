"""Turn the events that `watch.js` reports into a person's deeds."""

import time
from queue import SimpleQueue
from typing import Any, Literal

from pydantic import BaseModel

from focusgui.core.actions import SWIPES, Action, ActionType, swipe_type
from focusgui.core.boxes import Box
from focusgui.core.episodes import Gold
from focusgui.devices.base import Deed
from focusgui.devices.gestures import added_text, stroke

AFTER_TAP = 1.0  # seconds within which going back is the work of a tap, such as on the page's own arrow


class _Event(BaseModel):
    kind: Literal["down", "up", "wheel", "before", "input", "enter", "secret"]
    x: float = 0
    y: float = 0
    box: Box | None = None
    text: str = ""


class Watcher:
    def __init__(self, size: tuple[int, int]) -> None:
        self.size, self.deeds = size, SimpleQueue[Deed]()
        self._down: tuple[float, _Event] | None = None
        self._tapped = 0.0
        self._field: str | None = None  # its text before this run of typing
        self._typed = ""

    def handle(self, fields: Any, now: float, left: float, top: float) -> None:
        """`left` and `top` place the event's frame in the page."""
        event = _Event.model_validate(fields)
        if event.kind in ("down", "up"):
            event.x, event.y = event.x + left, event.y + top
        if event.kind == "down":
            if box := event.box:
                event.box = box[0] + left, box[1] + top, box[2] + left, box[3] + top
            self._down = now, event
        elif event.kind == "up" and self._down:
            (began, down), self._down, self._tapped = self._down, None, now
            self._put(
                began, now, stroke((down.x, down.y), (event.x, event.y), now - began, self.size, down.box)
            )
        elif event.kind == "wheel" and (event.x or event.y):
            kind = swipe_type(event.x, event.y)
            self._put(now, now, Gold.of(Action(kind, *SWIPES[kind]), self.size))
        elif event.kind == "secret":
            self._put(now, now, None)
        elif event.kind == "before" and self._field is None:
            self._field = event.text
        elif event.kind in ("input", "enter"):
            self._typed = (
                added_text(self._field or "", event.text) if event.kind == "input" else self._typed + "\n"
            )
            self.deeds.put(Deed(now, now, Gold(ActionType.INPUT, self.size, text=self._typed)))

    def reset(self) -> None:
        self.deeds, self._field, self._typed = SimpleQueue(), None, ""

    def went_back(self) -> None:
        if (now := time.monotonic()) - self._tapped > AFTER_TAP:
            self._put(now, now, Gold(ActionType.BACK, self.size))

    def _put(self, began: float, ended: float, gold: Gold | None) -> None:
        self._field, self._typed = None, ""
        self.deeds.put(Deed(began, ended, gold))
