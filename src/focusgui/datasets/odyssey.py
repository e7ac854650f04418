"""GUI-Odyssey: `annotations/`, `screenshots/` and `splits/`. Points are [x, y] in 0-1000."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from focusgui.core.actions import ActionType, swipe_type
from focusgui.core.boxes import Box, Pair, on_screen, to_pixels
from focusgui.core.choices import Split
from focusgui.core.episodes import Episode, Gold
from focusgui.core.errors import FocusError
from focusgui.datasets.problems import Problems
from focusgui.datasets.rows import FromText, Relative, Row, Text, assemble, in_order
from focusgui.system.files import read_rows

ANNOTATIONS, SCREENSHOTS = "annotations", "screenshots"
DEFAULT_SPLIT = "splits/random_split.json"
PLAIN = {
    "KEY_HOME": ActionType.HOME,
    "KEY_BACK": ActionType.BACK,
    "COMPLETE": ActionType.TASK_COMPLETE,
    "INCOMPLETE": ActionType.TASK_IMPOSSIBLE,
}
TOUCHES = {"CLICK": ActionType.TAP, "LONG_PRESS": ActionType.LONG_PRESS}
_POINTS: TypeAdapter[list[Pair]] = TypeAdapter(Annotated[list[Pair], Field(min_length=1), FromText])


class _Step(Row):
    step: int
    screenshot: Relative
    action: str
    info: Any = ""
    sam2_bbox: Annotated[Box | tuple[()], FromText] = ()


class _Device(Row):
    w: int = Field(gt=0)
    h: int = Field(gt=0)


class _Task(Row):
    instruction: Text


class _Episode(Row):
    episode_id: str
    device_info: _Device
    task_info: _Task
    steps: list[_Step]


class _Splits(Row):
    train: list[str]
    test: list[str]


def read(source: Path, problems: Problems) -> list[Episode]:
    """`source` is the dataset's folder, or one of the files in `splits/`."""
    root, split_file = (source, source / DEFAULT_SPLIT) if source.is_dir() else (source.parent / "..", source)
    splits: dict[str, Split] = {}
    if split_file.exists():
        with problems.at(str(split_file)):
            [listed] = (_Splits.model_validate(fields) for _, fields in read_rows(split_file, root))
            splits |= dict.fromkeys(listed.train, "train")
            splits |= dict.fromkeys(listed.test, "test")
    # The hub keeps the screenshots in subfolders, which the authors' script then empties into one.
    nested = {path.name: f"{path.parent.name}/{path.name}" for path in root.glob(f"{SCREENSHOTS}/*/*")}
    episodes = []
    for path in sorted((root / ANNOTATIONS).glob("*.json")):
        with problems.at(str(path), str(path)):
            [raw] = (_Episode.model_validate(fields) for _, fields in read_rows(path, root))
            size, moves = (raw.device_info.w, raw.device_info.h), []
            for step in raw.steps:
                with problems.at(f"{path}, step {step.step}", str(path)):
                    name = f"{SCREENSHOTS}/{nested.get(step.screenshot, step.screenshot)}"
                    moves.append((step.step, (name, _gold(step, size))))
            split = splits.get(path.name, "all") if splits else None
            goal = raw.task_info.instruction
            if str(path) not in problems.spoiled:
                episodes.append(assemble("odyssey", raw.episode_id, goal, root, in_order(moves), split))
    if source.is_file() and not episodes and not problems.messages:
        raise FocusError(f"{source} lists splits, but there is no {ANNOTATIONS} folder beside its own")
    return episodes


def _gold(step: _Step, size: tuple[int, int]) -> Gold | str:
    def pixels(x: float, y: float) -> Pair:
        return to_pixels((x, y), size)

    name = step.action.upper()
    if name == "CLICK" and str(step.info).startswith("KEY_"):
        name = step.info
    if name in PLAIN:
        return Gold(PLAIN[name], size)
    if name in ("TEXT", "TYPE"):
        return Gold(ActionType.INPUT, size, text=str(step.info))
    if name not in ("SCROLL", *TOUCHES):
        return name.lower()
    points = _POINTS.validate_python(step.info)
    start, end = pixels(*points[0]), pixels(*points[-1])
    if name == "SCROLL":
        kind = swipe_type(points[-1][0] - points[0][0], points[-1][1] - points[0][1])
        return Gold(kind, size, on_screen(start, start, size), on_screen(end, end, size))
    box = step.sam2_bbox
    corners = (pixels(box[0], box[1]), pixels(box[2], box[3])) if box else (start, start)
    return Gold(TOUCHES[name], size, on_screen(*corners, size), point=start)
