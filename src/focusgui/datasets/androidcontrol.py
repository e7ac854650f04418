"""AndroidControl: its TFRecord shards, or their JSON export. Points are pixels."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from focusgui.core.actions import SWIPES, Action, ActionType
from focusgui.core.boxes import Box, contains, near, on_screen, smallest
from focusgui.core.choices import Split
from focusgui.core.episodes import Episode, Gold
from focusgui.datasets.problems import Problems
from focusgui.datasets.rows import FromText, Relative, Row, Text, assemble
from focusgui.system.files import read_rows

SHARDS = "android_control*"
SPLITS = "splits.json"
PLAIN = {"navigate_home": ActionType.HOME, "navigate_back": ActionType.BACK, "wait": ActionType.NONE}
TOUCHES = {"click": ActionType.TAP, "long_press": ActionType.LONG_PRESS}
# A scroll is named for the view's direction, so the finger goes the other way.
SCROLLS = {
    "down": ActionType.SWIPE_UP,
    "up": ActionType.SWIPE_DOWN,
    "right": ActionType.SWIPE_LEFT,
    "left": ActionType.SWIPE_RIGHT,
}
_BACK = re.compile(r"\bback\b", re.IGNORECASE)


class _Action(Row):
    action_type: str
    x: float | None = None
    y: float | None = None
    direction: str = ""
    text: Text = ""


class _Bounds(Row):
    x_min: float
    y_min: float
    x_max: float
    y_max: float

    @property
    def box(self) -> Box:
        return self.x_min, self.y_min, self.x_max, self.y_max


class _Element(Row):
    text: str = ""
    content_description: str = ""
    bbox_pixels: _Bounds | None = None
    is_visible: bool = True


class _Screen(Row):
    elements: list[_Element]


class _Episode(Row):
    episode_id: str
    goal: Text
    screenshots: list[Relative] = Field(min_length=1)
    screenshot_widths: list[PositiveInt]
    screenshot_heights: list[PositiveInt]
    accessibility_trees: list[Any]  # large, so each is checked only if its action needs it
    actions: list[Annotated[_Action, FromText]]


class _Splits(Row):
    train: tuple[str, ...] = ()
    validation: tuple[str, ...] = ()
    test: tuple[str, ...] = ()


def shards(folder: Path) -> list[Path]:
    return sorted(p for p in folder.glob(SHARDS) if p.is_file() and p.suffix not in (".json", ".jsonl"))


def read(source: Path, problems: Problems, media: bool = True) -> list[Episode]:
    """`source` is a folder of shards, one shard, or the export's JSON file."""
    folder = source if source.is_dir() else source.parent
    splits: dict[str, Split] = {}
    if (folder / SPLITS).exists():
        with problems.at(str(folder / SPLITS)):
            [listed] = (_Splits.model_validate(fields) for _, fields in read_rows(folder / SPLITS, folder))
            splits |= dict.fromkeys(listed.train, "train")
            splits |= dict.fromkeys(listed.validation, "dev")
            splits |= dict.fromkeys(listed.test, "test")
    episodes = []
    for path in shards(source) if source.is_dir() else [source]:
        with problems.at(str(path)):
            root, prefix, rows = _open(path, folder, media)
            for number, fields in rows:
                with problems.at(place := f"{path}, episode {number}", place):
                    raw = _Episode.model_validate(fields)
                    split = splits.get(raw.episode_id, "all") if splits else None
                    moves = ((prefix + name, gold) for name, gold in _moves(raw))
                    episodes.append(assemble("androidcontrol", raw.episode_id, raw.goal, root, moves, split))
    return episodes


def _open(path: Path, folder: Path, media: bool) -> tuple[Path, str, Iterator[tuple[int, Any]]]:
    """The screenshots' folder, the start of their names there, and the episodes in the export's form."""
    if path.suffix in (".json", ".jsonl"):
        prefix = next((f"{found.name}/" for found in folder.glob("*screenshots")), "")
        return folder, prefix, read_rows(path)
    from focusgui.datasets import tfrecord

    root, rows = tfrecord.unpack(path, folder, media)
    return root, "", rows


def _moves(raw: _Episode) -> Iterator[tuple[str, Gold | str]]:
    # The dataset has a last screenshot and no closing action.
    actions = [*raw.actions, _Action(action_type="complete")]
    columns = raw.screenshots, raw.screenshot_widths, raw.screenshot_heights, raw.accessibility_trees, actions
    if len({len(column) for column in columns}) > 1:
        raise ValueError("it needs a size and a tree for each screenshot, and an action for all but the last")
    for number, (name, width, height, tree, action) in enumerate(zip(*columns, strict=True)):
        try:
            yield name, _gold(action, (width, height), tree)
        except ValueError as error:
            raise ValueError(f"step {number}: {error}") from error


def _gold(action: _Action, size: tuple[int, int], tree: Any) -> Gold | str:
    name = action.action_type.lower()
    if name == "complete":
        return Gold(ActionType.TASK_COMPLETE, size)
    if name in PLAIN:
        elements = _Screen(elements=tree).elements if name == "navigate_back" else []
        buttons = (e for e in elements if _BACK.search(f"{e.text} {e.content_description}"))
        return Gold(PLAIN[name], size, elements=tuple(_shown(buttons)))
    if name == "input_text":
        return Gold(ActionType.INPUT, size, text=action.text)
    if name == "scroll":
        if (kind := SCROLLS.get(action.direction.lower())) is None:
            raise ValueError(f"unknown scroll direction {action.direction!r}")
        return Gold.of(Action(kind, *SWIPES[kind]), size)
    if name not in TOUCHES:
        return name
    if action.x is None or action.y is None:
        raise ValueError(f"{name} needs x and y")
    point, elements = (action.x, action.y), _Screen(elements=tree).elements
    box = smallest(box for box in _shown(elements) if contains(box, point)) or point * 2
    nodes = near(point, [e.bbox_pixels.box for e in elements if e.bbox_pixels], size)  # hidden ones too
    return Gold(TOUCHES[name], size, on_screen(box[:2], box[2:], size), point=point, elements=nodes)


def _shown(elements: Iterable[_Element]) -> Iterator[Box]:
    boxes = (element.bbox_pixels.box for element in elements if element.bbox_pixels and element.is_visible)
    return (box for box in boxes if box[2] > box[0] and box[3] > box[1])
