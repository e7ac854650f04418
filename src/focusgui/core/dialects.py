"""The ways of pointing that some models were trained in, and cannot be prompted out of."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from focusgui.core.actions import (
    CALL,
    SCALE,
    SWIPES,
    Action,
    ActionType,
    numbers,
    parse_action,
    past_reasoning,
    read_call,
    read_fields,
    read_history,
    swipe_type,
)
from focusgui.core.choices import DialectName
from focusgui.core.prompt import SYSTEM, WEB_ACTIONS

Size = tuple[int, int]
CELL = 28  # pixels; Qwen2.5-VL's processor makes each side a multiple of this
STRIDE = 400  # of 1000, for a scroll that names only its direction
_BOX = "'<|box_start|>(x,y)<|box_end|>'"
_CALLS = f"""\
You are a GUI agent. Give the one next action towards the goal, on a line that starts with "Action: ".
click(start_box={_BOX})
left_double(start_box={_BOX})
long_press(start_box={_BOX})
drag(start_box={_BOX}, end_box={_BOX})
scroll(start_box={_BOX}, direction='down or up or right or left')
type(content='')
press_back()
press_home()
wait()
finished()
call_user()"""
_WEB_CALLS = f"\nright_single(start_box={_BOX})\nhotkey(key='ctrl a')"
_VERBS = {
    "click": ActionType.TAP,
    "left_single": ActionType.TAP,
    "left_double": ActionType.DOUBLE_TAP,
    "long_press": ActionType.LONG_PRESS,
    "right_single": ActionType.RIGHT_CLICK,
    "hover": ActionType.HOVER,
    "drag": ActionType.DRAG,
    "scroll": ActionType.SCROLL,
    "type": ActionType.INPUT,
    "hotkey": ActionType.KEY,
    "press_back": ActionType.BACK,
    "press_home": ActionType.HOME,
    "wait": ActionType.NONE,
    "finished": ActionType.TASK_COMPLETE,
    "call_user": ActionType.TASK_IMPOSSIBLE,
}
_HEADINGS = {"down": (0, 1), "up": (0, -1), "right": (1, 0), "left": (-1, 0)}
_KEYS = {"ctrl": "Control", "cmd": "Meta", "esc": "Escape", "pageup": "PageUp", "pagedown": "PageDown"}
_KEYS |= {prefix + way: f"Arrow{way.title()}" for way in _HEADINGS for prefix in ("", "arrow")}


@dataclass(frozen=True)
class Dialect:
    pixels: bool = False  # points are in the pixels that the model saw, and not in 0-1000
    calls: bool = False  # it answers as UI-TARS does, and not in JSON
    web: bool = False  # it is offered the web's actions

    @classmethod
    def named(cls, name: DialectName, web: bool = False) -> Dialect:
        return cls(name in ("qwen2.5-vl", "ui-tars-1.5"), name.startswith("ui-tars"), web)

    @property
    def system(self) -> str:
        if self.calls:
            return _CALLS + _WEB_CALLS * self.web
        own = SYSTEM.replace("in 0-1000", "in the pixels of the last screenshot") if self.pixels else SYSTEM
        return own + WEB_ACTIONS * self.web

    def history(self, line: str, size: Size) -> str:
        """A past action, with its points as the model would give them."""
        if not (self.pixels and (action := read_history(line))):
            return line
        point, end = (
            own and (own[0] * size[0] // SCALE, own[1] * size[1] // SCALE)
            for own in (action.point, action.end)
        )
        return replace(action, point=point, end=end).to_history()

    def translate(self, output: str, size: Size) -> str:
        """The answer in our JSON. One that holds no whole action stays invalid."""
        if not (self.pixels or self.calls):
            return output
        size = size if self.pixels else (SCALE, SCALE)
        line = self.calls and CALL.search(past_reasoning(output))
        action = self._called(*read_call(line[1]), size) if line else parse_action(output, size)
        if action and action.complete:
            return action.to_json()
        # As it stands, its points might pass for ours.
        return json.dumps(({"action_type": action.type.value} if action else {}) | {"answer": output})

    def _called(self, verb: str, given: dict[Any, Any], size: Size) -> Action | None:
        if (kind := _VERBS.get(verb)) is None:
            return None
        start = _centre(given.get("start_box") or given.get("start_point") or given.get("point"))
        end = _centre(given.get("end_box") or given.get("end_point"))
        fields = {"coordinate": start, "start_coordinate": start, "end_coordinate": end}
        fields |= {"text": given.get("content")}
        if kind == ActionType.KEY:
            keys = re.split(r"[ +]+", str(given.get("key", "")).lower().strip())
            fields["keys"] = "+".join(_KEYS.get(own, own.title() if own[1:] else own) for own in keys)
        if kind == ActionType.SCROLL and (way := _HEADINGS.get(str(given.get("direction")))):
            return self._scroll(read_fields(ActionType.TAP, fields, size).point or (500, 500), way)
        if kind in (ActionType.DRAG, ActionType.SCROLL) and start and end:
            moved = end[0] - start[0], end[1] - start[1]
            kind = kind if kind == ActionType.DRAG and self.web else swipe_type(*moved)
        return read_fields(kind, fields, size)

    def _scroll(self, point: tuple[int, int], way: tuple[int, int]) -> Action:
        """The direction is the content's, so a finger goes the other way."""
        if self.web:
            return Action(ActionType.SCROLL, point, by=(STRIDE * way[0], STRIDE * way[1]))
        return Action(kind := swipe_type(-way[0], -way[1]), *SWIPES[kind])


def dialect_of(model: str) -> DialectName:
    plain = re.sub(r"[\W_]", "", model.lower())
    if "uitars" in plain:
        return "ui-tars-1.5" if "uitars15" in plain else "ui-tars"
    return "qwen2.5-vl" if "qwen25vl" in plain else "json"


def _centre(text: object) -> Any:
    """Of a point or a box."""
    values = numbers(text)
    return [(values[0] + values[-2]) / 2, (values[1] + values[-1]) / 2] if len(values) in (2, 4) else None
