"""OmniGUI's 13 actions, eight more for the web, and their text forms. Points are (x, y) in 0-1000."""

import ast
import json
import re
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import Any, NamedTuple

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
    HOVER = 12
    RIGHT_CLICK = 13
    KEY = 14
    DRAG = 15
    SCROLL = 16
    REPLACE = 17  # all of a field's text
    ACCEPT = 18  # a dialog; the Escape key dismisses one
    ATTACH = 19

    @classmethod
    def read(cls, value: object) -> ActionType:
        """Take a number or a name in any case; raise ValueError for anything else."""
        kind = _SPELLINGS.get(str(value).strip().upper().removesuffix(".0"))
        if kind is None or value is None:
            raise ValueError(f"unknown action {value!r}; use -1 to 19, or a name such as TAP")
        return kind

    @property
    def label(self) -> str:
        """What people are shown."""
        return _LABELS.get(self.name, self.name.lower().replace("_", " "))


_LABELS = {"NONE": "wait", "INPUT": "type", "KEY": "press"}
_SPELLINGS = {spelling: kind for kind in ActionType for spelling in (kind.name, str(kind.value))}

TYPES = list(ActionType)[:13]  # OmniGUI's, in the order of scores over types
WEB_TYPES = list(ActionType)[13:]
TOUCHES = (ActionType.TAP, ActionType.DOUBLE_TAP, ActionType.LONG_PRESS)
# Each swipe's path where only its direction is known.
SWIPES: dict[ActionType, tuple[Point, Point]] = {
    ActionType.SWIPE_UP: ((500, 750), (500, 250)),
    ActionType.SWIPE_DOWN: ((500, 250), (500, 750)),
    ActionType.SWIPE_LEFT: ((850, 500), (150, 500)),
    ActionType.SWIPE_RIGHT: ((150, 500), (850, 500)),
}
POINTED = (*TOUCHES, ActionType.HOVER, ActionType.RIGHT_CLICK)  # each is aimed at one element
IDLE = (ActionType.NONE, ActionType.SCROLL, ActionType.HOVER)  # these get no part of a goal done
FARTHEST = 1000 * SCALE  # of one scroll
_MODIFIER = "(?:Control|Alt|Shift|Meta)"
_CHORD = rf"(?:{_MODIFIER}\+)*(?:[!-~]|[A-Z][A-Za-z0-9]+)"
_KEYS, _HELD = re.compile(rf"{_CHORD}(?: {_CHORD})*"), re.compile(rf"{_MODIFIER}(?:\+{_MODIFIER})*")


class Form(NamedTuple):
    """How a type of action is written, and which of `Action`'s fields it has."""

    verb: str
    needs: tuple[str, ...] = ()
    may: tuple[str, ...] = ()


FORMS = {
    ActionType.NONE: Form("wait"),
    ActionType.TAP: Form("click", ("point",), ("keys",)),
    ActionType.DOUBLE_TAP: Form("double_click", ("point",), ("keys",)),
    ActionType.LONG_PRESS: Form("long_press", ("point",), ("keys",)),
    **dict.fromkeys(SWIPES, Form("swipe", ("point", "end"))),
    ActionType.INPUT: Form("type", ("text",), ("point",)),
    ActionType.BACK: Form("back"),
    ActionType.HOME: Form("home"),
    ActionType.TASK_COMPLETE: Form("finished"),
    ActionType.TASK_IMPOSSIBLE: Form("impossible"),
    ActionType.HOVER: Form("hover", ("point",)),
    ActionType.RIGHT_CLICK: Form("right_click", ("point",), ("keys",)),
    ActionType.KEY: Form("press", ("keys",)),
    ActionType.DRAG: Form("drag", ("point", "end"), ("keys",)),
    ActionType.SCROLL: Form("scroll", ("point", "by")),
    ActionType.REPLACE: Form("replace", ("text",), ("point",)),
    ActionType.ACCEPT: Form("accept", (), ("text",)),
    ActionType.ATTACH: Form("attach", ("point", "text")),
}


@dataclass(frozen=True, slots=True)
class Action:
    type: ActionType
    point: Point | None = None  # where a touch lands or a path starts; for text, what to touch first
    end: Point | None = None
    text: str | None = None  # to type; for ATTACH, a file's name on each line
    keys: str | None = None  # to press, as in "Control+a Delete"; with a touch, to hold, as in "Shift"
    by: Point | None = None  # how far a scroll goes right and down; 1000 is one screen

    @property
    def complete(self) -> bool:
        """Whether the action has every argument that a device needs to carry it out."""
        return all(getattr(self, name) is not None for name in FORMS[self.type].needs)

    @property
    def for_the_web(self) -> bool:
        """Whether OmniGUI's 13 actions cannot say it."""
        return self.type in WEB_TYPES or self.keys is not None

    def to_json(self) -> str:
        """The compact JSON that models are trained to write."""
        _, needs, may = FORMS[self.type]
        names = [*needs, *(name for name in may if getattr(self, name) is not None)]
        fields = {json_name(self.type, name): getattr(self, name) for name in names}
        return json.dumps(
            {"action_type": self.type.value} | fields, separators=(",", ":"), ensure_ascii=False
        )

    def to_history(self) -> str:
        """The wording of OmniGUI's action history, such as click(start_box='(402,75)')."""
        points = {"start_box": self.point, "end_box": self.end, "by": self.by}
        arguments = [f"{name}='({point[0]},{point[1]})'" for name, point in points.items() if point]
        texts = {"text": self.text, "keys": self.keys}
        arguments += [f"{name}={text!r}" for name, text in texts.items() if text is not None]
        return f"{FORMS[self.type].verb}({', '.join(arguments)})"

    def in_words(self) -> str:
        """For people, such as `tap at (402, 75)`."""
        text = None if self.text is None else json.dumps(self.text, ensure_ascii=False)
        keys = self.keys and (self.keys if self.type == ActionType.KEY else f"with {self.keys}")
        places = {"from" if self.end else "at": self.point, "to": self.end, "by": self.by}
        where = (f"{word} ({place[0]}, {place[1]})" for word, place in places.items() if place)
        return " ".join(filter(None, (self.type.label, text, *where, keys)))


def json_name(kind: ActionType, field: str) -> str:
    start = "start_coordinate" if "end" in FORMS[kind].needs else "coordinate"
    return {"point": start, "end": "end_coordinate"}.get(field, field)


def valid_keys(kind: ActionType, keys: str) -> bool:
    return bool((_KEYS if kind == ActionType.KEY else _HELD).fullmatch(keys))


def swipe_type(right: float, down: float) -> ActionType:
    """By the longer side of the finger's travel; a tie is vertical."""
    if abs(right) > abs(down):
        return ActionType.SWIPE_RIGHT if right > 0 else ActionType.SWIPE_LEFT
    return ActionType.SWIPE_DOWN if down > 0 else ActionType.SWIPE_UP


_DECODER = json.JSONDecoder()
_OBJECT_START = re.compile(r'\{\s*"')
# Some chat templates write the opening tag themselves. A tag inside an action's own text is only text.
_REASONING = re.compile(r"\s*<think>.*?(?:</think>|\Z)|.*?^</think>", re.DOTALL | re.MULTILINE)
CALL = re.compile(r"^Action:[ \t]*(\w+\(.*\))", re.MULTILINE)
_MOST_OBJECTS = 100  # each failed try costs a pass over the text


def parse_action(output: str, size: Point = (SCALE, SCALE)) -> Action | None:
    """Read the first action in a model's answer, past any reasoning, prose or fences.

    An argument that is absent, off the screen or in fractions of it is left as None: the type can still
    be scored, as the benchmark does, but the action is not `complete`. `size` is the screen's, in the
    answer's units.
    """
    output = past_reasoning(output)
    for start in islice(_OBJECT_START.finditer(output), _MOST_OBJECTS):
        try:
            fields = _DECODER.raw_decode(output, start.start())[0]
            return read_fields(ActionType.read(fields["action_type"]), fields, size)
        except ValueError, KeyError, RecursionError:
            continue
    if "\xa0" in output:  # pasted answers have non-breaking spaces, which only text may hold
        return parse_action(output.replace("\xa0", " "), size)
    return read_history(line[1], size) if (line := CALL.search(output)) else None


def past_reasoning(output: str) -> str:
    return output[reasoning.end() :] if (reasoning := _REASONING.match(output)) else output


def read_call(text: str) -> tuple[str, dict[Any, Any]]:
    """The verb and the named arguments. Both are empty for any other text."""
    try:
        call: Any = ast.parse(text, mode="eval").body
        return call.func.id, {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    except SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError:
        return "", {}


def read_history(text: str, size: Point = (SCALE, SCALE)) -> Action | None:
    """An action in the history's wording."""
    verb, given = read_call(text)
    if (kind := next((kind for kind, form in FORMS.items() if form.verb == verb), None)) is None:
        return None
    start, end, by = (numbers(given.get(name)) for name in ("start_box", "end_box", "by"))
    if kind in SWIPES and len(start) == len(end) == 2:
        kind = swipe_type(end[0] - start[0], end[1] - start[1])
    places = {json_name(kind, "point"): start or None, "end_coordinate": end, "by": by}
    return read_fields(kind, given | places, size)


def numbers(text: object) -> list[float]:
    return list(map(float, re.findall(r"-?\d+\.?\d*", str(text))))


def read_fields(kind: ActionType, fields: dict[Any, Any], size: Point = (SCALE, SCALE)) -> Action:
    """From the arguments by their names in JSON."""
    _, needs, may = FORMS[kind]
    given = {name: fields.get(json_name(kind, name)) for name in (*needs, *may)}
    read = {name: _argument(kind, name, value, size) for name, value in given.items()}
    # Without a bad optional argument it would be another action, such as typing into the wrong field.
    spoiled = any(given[name] not in (None, "", []) and read[name] is None for name in may)
    return Action(kind, **read | dict.fromkeys(needs[:1] if spoiled else ()))


def _argument(kind: ActionType, name: str, value: Any, size: Point) -> Any:
    if name in ("text", "keys"):
        return value if isinstance(value, str) and (name == "text" or valid_keys(kind, value)) else None
    if not (isinstance(value, list) and len(value) == 2 and all(type(own) in (int, float) for own in value)):
        return None
    if name == "by":
        return (int(value[0]), int(value[1])) if all(abs(own) <= FARTHEST for own in value) else None
    if not all(0 <= own <= side for own, side in zip(value, size, strict=True)):
        return None
    fractions = max(value) <= 1 and any(own % 1 for own in value)
    return None if fractions else (int(value[0] * SCALE / size[0]), int(value[1] * SCALE / size[1]))
