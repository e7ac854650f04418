"""AITZ and CAGUI: a folder for each episode, with a JSON file of its steps. Points are [y, x] in 0-1."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

from focusgui.core.actions import ActionType, swipe_type
from focusgui.core.boxes import Box, Pair, near, on_screen
from focusgui.core.choices import Split
from focusgui.core.episodes import Episode, Gold
from focusgui.datasets.problems import Problems
from focusgui.datasets.rows import FromText, Relative, Row, Text, assemble, in_order, screen_size
from focusgui.system.files import read_rows

LONG_PRESS, TYPE, TOUCH = 0, 3, 4
PLAIN = {
    1: ActionType.NONE,
    5: ActionType.BACK,
    6: ActionType.HOME,
    10: ActionType.TASK_COMPLETE,
    11: ActionType.TASK_IMPOSSIBLE,
}
OUTSIDE = {7: "enter"}
LONGEST_TAP = 0.04  # of the screen, from touch to lift
SPLITS: dict[str, Split] = {"train": "train", "test": "test"}


class _Row(Row):
    episode_id: str
    step_id: int
    instruction: Text
    image_path: Relative
    image_width: int | None = Field(default=None, gt=0)
    image_height: int | None = Field(default=None, gt=0)
    result_action_type: int
    result_action_text: Text = ""
    result_touch_yx: Annotated[Pair, FromText] = (-1, -1)
    result_lift_yx: Annotated[Pair, FromText] = (-1, -1)
    ui_positions: Annotated[tuple[Box, ...], FromText] = ()  # y, x, height, width


def find(folder: Path) -> Iterator[Path]:
    """The episodes' files, each of which is named for its folder."""
    name = folder.resolve().name
    for pattern in ("*.json", "*/*.json", "*/*/*.json", "*/*/*/*.json"):
        for path in sorted(folder.glob(pattern)):
            if path.stem == (name if path.parent == folder else path.parent.name):
                yield path


def read(source: Path, problems: Problems) -> list[Episode]:
    root = source if source.is_dir() else source.parent
    episodes = []
    for path in find(root) if source.is_dir() else [source]:
        with problems.at(str(path), str(path)):
            episodes += _episode(path, root, problems)
    return episodes


def _episode(path: Path, root: Path, problems: Problems) -> list[Episode]:
    """The file's one episode, unless a step is at fault."""
    moves = []
    for number, fields in read_rows(path, root):
        with problems.at(f"{path}, row {number}", str(path)):
            row = _Row.model_validate(fields)
            name = (path.parent.relative_to(root) / Path(row.image_path).name).as_posix()
            size = screen_size(root, name, row.image_width, row.image_height)
            moves.append((row.step_id, (name, _gold(row, size))))
    if str(path) in problems.spoiled:
        return []
    if not moves:
        raise ValueError("it has no steps")
    _, subset, split, *_ = (*(folder.name for folder in path.absolute().parents), "", "")
    return [assemble(subset, row.episode_id, row.instruction, root, in_order(moves), SPLITS.get(split))]


def _gold(row: _Row, size: tuple[int, int]) -> Gold | str:
    code = row.result_action_type
    if code in PLAIN:
        return Gold(PLAIN[code], size)
    if code == TYPE:
        return Gold(ActionType.INPUT, size, text=row.result_action_text)
    if code not in (TOUCH, LONG_PRESS):
        return OUTSIDE.get(code, f"type {code}")
    (y, x), (lift_y, lift_x), (width, height) = row.result_touch_yx, row.result_lift_yx, size
    point, lift = (x * width, y * height), (lift_x * width, lift_y * height)
    box = on_screen(point, point, size)
    if code == TOUCH and math.dist((x, y), (lift_x, lift_y)) > LONGEST_TAP:
        return Gold(swipe_type(lift_x - x, lift_y - y), size, box, on_screen(lift, lift, size))
    # Raw AITZ has its elements in whole pixels. Others have fractions, past 1 for what is off the screen.
    values = [value for element in row.ui_positions for value in element]
    sx, sy = (1, 1) if max(values, default=0) > 2 and not any(value % 1 for value in values) else size
    elements = [(x * sx, y * sy, (x + w) * sx, (y + h) * sy) for y, x, h, w in row.ui_positions]
    kind = ActionType.TAP if code == TOUCH else ActionType.LONG_PRESS
    return Gold(kind, size, box, point=point, elements=near(point, elements, size))
