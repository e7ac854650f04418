"""The OmniGUI layout: `merged_sorted.json`, one row a step, beside `benchmark/<app>/media/`."""

import json
import posixpath
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from focusgui.actions import SWIPES, TOUCHES, ActionType
from focusgui.episodes import Box, Episode, Gold, Step
from focusgui.errors import FocusError, explain

INDEX = "merged_sorted.json"
MEDIA = "benchmark"
# The benchmark prompts in English for these apps, and with `instruction` for all others.
ENGLISH_APPS = frozenset(
    "amazon duolingo googletranslate imdb instagram redbulltv snapchat spotify tasty ted tiktok vimeo x "
    "youtube".split()
)

Pair = tuple[float, float]
Region = tuple[Pair, Pair] | Pair  # two corners, or a bare point
FromText = BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value)


def _named(*names: str, **options: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **options)


class _Past(BaseModel):
    action_text: str


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    app: str
    episode_id: str
    step_index: int = _named("step_index", "step_id", ge=0)
    instruction: str = ""
    instruction_en: str = ""
    image_path: str = _named("current_image", "image", "image_path")
    video_path: str | None = _named("current_video", "video", "video_path", default=None)
    audio_path: str | None = _named("current_audio", "audio", "audio_path", default=None)
    history_screenshot_path: str | None = None
    image_width: int = Field(gt=0)
    image_height: int = Field(gt=0)
    action_history: tuple[_Past, ...] = ()
    result_action_type: Annotated[ActionType, BeforeValidator(ActionType.read)]
    result_touch_xy: Annotated[Region | None, FromText] = None
    result_lift_xy: Annotated[tuple[Region, Region] | None, FromText] = None
    result_action_text: str | None = None
    task_category_full: str | None = None
    cue: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, row: Any) -> Any:
        return {k: v for k, v in row.items() if v is not None and v != ""} if isinstance(row, dict) else row


def read(index: Path, problems: list[str] | None = None) -> list[Episode]:
    """Read an index, opening no media. A bad row raises, unless there is a list to note it in."""
    try:
        rows = json.loads(index.read_bytes())
    except (ValueError, RecursionError) as error:
        raise FocusError(f"{index} is not valid JSON: {error}") from error
    if not isinstance(rows, list) or not rows:
        raise FocusError(f"{index} must hold a JSON array with one object for each step")
    root = index.parent / MEDIA
    groups: dict[tuple[str, str], dict[int, Step]] = defaultdict(dict)
    for number, row in enumerate(rows, 1):
        try:
            step = _step(_Row.model_validate(row), root)
            if groups[step.app, step.episode_id].setdefault(step.index, step) is not step:
                raise ValueError("this step is listed twice")
        except ValueError as error:
            message = f"{index}, row {number}{_whose(row)}: {explain(error)}"
            if problems is None:
                raise FocusError(message) from error
            problems.append(message)
    return [Episode(*key, tuple(steps[i] for i in sorted(steps))) for key, steps in sorted(groups.items())]


def _whose(row: Any) -> str:
    if not isinstance(row, dict):
        return ""
    return f" ({row.get('app')}/{row.get('episode_id')} step {row.get('step_index', row.get('step_id'))})"


def _step(row: _Row, root: Path) -> Step:
    english = row.instruction_en if row.app in ENGLISH_APPS else ""
    goal = english or row.instruction or row.instruction_en
    if not goal:
        raise ValueError("instruction: the goal is missing")
    others = row.history_screenshot_path, row.video_path, row.audio_path
    earlier, video, audio = (name and _inside(name) for name in others)
    return Step(
        app=row.app,
        episode_id=row.episode_id,
        index=row.step_index,
        goal=goal,
        history=tuple(past.action_text for past in row.action_history),
        gold=_gold(row),
        root=root,
        screenshot=_inside(row.image_path),
        history_screenshot=earlier,
        video=video,
        audio=audio,
        dimension=row.task_category_full,
        cue=row.cue,
    )


def _inside(name: str) -> str:
    path = posixpath.normpath(name.replace("\\", "/"))
    if path.startswith(("/", "../")) or path[1:2] == ":":
        raise ValueError(f"{name} is outside the dataset's {MEDIA} folder")
    return path


def _gold(row: _Row) -> Gold:
    kind, size = row.result_action_type, (row.image_width, row.image_height)
    if kind in TOUCHES:
        if row.result_touch_xy is None:
            raise ValueError(f"{kind.name} needs a box in result_touch_xy")
        return Gold(kind, size, _box(row.result_touch_xy, size))
    if kind in SWIPES and row.result_lift_xy:
        return Gold(kind, size, _box(row.result_lift_xy[0], size), _box(row.result_lift_xy[1], size))
    if kind == ActionType.INPUT:
        if row.result_action_text is None:
            raise ValueError("INPUT needs result_action_text")
        return Gold(kind, size, text=row.result_action_text)
    return Gold(kind, size)


def _box(region: Any, size: tuple[int, int]) -> Box:
    """Sort the corners and clip them to the screen."""
    (x1, y1), (x2, y2) = region if isinstance(region[0], tuple) else (region, region)
    left, top, right, bottom = min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)
    if right < 0 or bottom < 0 or left > size[0] or top > size[1]:
        raise ValueError(f"the box {json.dumps(region)} is off the {size[0]}x{size[1]} screen")
    return max(left, 0), max(top, 0), min(right, size[0]), min(bottom, size[1])
