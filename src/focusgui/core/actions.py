"""OmniGUI's 13 actions, and their text forms. Points are (x, y) on a 0-1000 scale."""

import json
import re
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import Any

SCALE = 1000
Point = tuple[int, int]


class ActionType(IntEnum):
    """Swipes are named for the direction of the finger, not of the content."""

    NONE = -1
    TAP = 0
    DOUBLE_TAP = 1
    LONG_PRESS = 2
    SWIPE_UP = 3
    SWIPE_DOWN = 4
    SWIPE_LEFT = 5
    SWIPE_RIGHT = 6
    INPUT = 7
    BACK = 8
    HOME = 9
    TASK_COMPLETE = 10
    TASK_IMPOSSIBLE = 11

    @classmethod
    def read(cls, value: object) -> "ActionType":
        """Take a number or a name in any case; raise ValueError for anything else."""
        kind = _SPELLINGS.get(str(value).strip().upper().removesuffix(".0"))
        if kind is None or value is None:
            raise ValueError(f"unknown action {value!r}; use -1 to 11, or a name such as TAP")
        return kind


_SPELLINGS = {spelling: kind for kind in ActionType for spelling in (kind.name, str(kind.value))}

TYPES = list(ActionType)  # the order of scores over types
TOUCHES = (ActionType.TAP, ActionType.DOUBLE_TAP, ActionType.LONG_PRESS)
# Each swipe's path where only its direction is known.
SWIPES: dict[ActionType, tuple[Point, Point]] = {
    ActionType.SWIPE_UP: ((500, 750), (500, 250)),
    ActionType.SWIPE_DOWN: ((500, 250), (500, 750)),
    ActionType.SWIPE_LEFT: ((850, 500), (150, 500)),
    ActionType.SWIPE_RIGHT: ((150, 500), (850, 500)),
}
_VERBS = {
    ActionType.NONE: "wait",
    ActionType.TAP: "click",
    ActionType.DOUBLE_TAP: "double_click",
    ActionType.LONG_PRESS: "long_press",
    ActionType.INPUT: "type",
    ActionType.BACK: "back",
    ActionType.HOME: "home",
    ActionType.TASK_COMPLETE: "finished",
    ActionType.TASK_IMPOSSIBLE: "impossible",
} | dict.fromkeys(SWIPES, "swipe")


@dataclass(frozen=True, slots=True)
class Action:
    type: ActionType
    point: Point | None = None  # where a touch lands or a swipe starts
    end: Point | None = None
    text: str | None = None

    @property
    def complete(self) -> bool:
        """Whether the action has every argument that a device needs to carry it out."""
        if self.type in SWIPES:
            return self.point is not None and self.end is not None
        if self.type in TOUCHES:
            return self.point is not None
        return self.type != ActionType.INPUT or self.text is not None

    def to_json(self) -> str:
        """The compact JSON that models are trained to write."""
        fields: dict[str, object] = {"action_type": self.type.value}
        if self.type in TOUCHES:
            fields["coordinate"] = self.point
        elif self.type in SWIPES:
            fields |= {"start_coordinate": self.point, "end_coordinate": self.end}
        elif self.type == ActionType.INPUT:
            fields["text"] = self.text
        return json.dumps(fields, separators=(",", ":"), ensure_ascii=False)

    def to_history(self) -> str:
        """The wording of OmniGUI's action history, such as click(start_box='(402,75)')."""
        points = {"start_box": self.point, "end_box": self.end}
        arguments = [f"{name}='({point[0]},{point[1]})'" for name, point in points.items() if point]
        if self.text is not None:
            arguments.append(f"text={self.text!r}")
        return f"{_VERBS[self.type]}({', '.join(arguments)})"


def swipe_type(right: float, down: float) -> ActionType:
    """By the longer side of the finger's travel; a tie is vertical."""
    if abs(right) > abs(down):
        return ActionType.SWIPE_RIGHT if right > 0 else ActionType.SWIPE_LEFT
    return ActionType.SWIPE_DOWN if down > 0 else ActionType.SWIPE_UP


_DECODER = json.JSONDecoder()
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_OBJECTS = 100  # each failed try costs a pass over the text


def parse_action(output: str) -> Action | None:
    """Read the first action object in a model's output, whatever prose or fences surround it.

    An argument that is absent or off the screen is left as None: the type can still be scored,
    as the benchmark does, but the action is not `complete`.
    """
    for start in islice(_OBJECT_START.finditer(output), _MOST_OBJECTS):
        try:
            fields = _DECODER.raw_decode(output, start.start())[0]
            kind = ActionType.read(fields["action_type"])
        except (ValueError, KeyError, RecursionError):
            continue
        if kind in TOUCHES:
            return Action(kind, _point(fields.get("coordinate")))
        if kind in SWIPES:
            return Action(kind, _point(fields.get("start_coordinate")), _point(fields.get("end_coordinate")))
        text = fields.get("text")
        return Action(kind, text=text if kind == ActionType.INPUT and isinstance(text, str) else None)
    return None


def _point(value: Any) -> Point | None:
    pair = isinstance(value, list) and len(value) == 2
    if pair and all(type(number) in (int, float) and 0 <= number <= SCALE for number in value):
        return int(value[0]), int(value[1])
    return None
