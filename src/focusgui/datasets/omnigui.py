"""The OmniGUI layout: one row a step, with the media in `benchmark/` or beside the index."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

from focusgui.core import limits
from focusgui.core.actions import SWIPES, TOUCHES, ActionType
from focusgui.core.boxes import Box, Pair, on_screen
from focusgui.core.episodes import Episode, Gold, Step, with_history
from focusgui.datasets.rows import FromText, Problems, Relative, Row, Text, screen_size
from focusgui.system.files import read_rows

INDEX = "merged_sorted.json"
MEDIA = "benchmark"
FORMAT_VERSION = 1  # of the rows that we write
# The benchmark prompts in English for these apps, and with `instruction` for all others.
ENGLISH_APPS = frozenset(
    "amazon duolingo googletranslate imdb instagram redbulltv snapchat spotify tasty ted tiktok vimeo x "
    "youtube".split()
)
Region = tuple[Pair, Pair] | tuple[float, float, float, float] | Pair  # two corners, or a bare point


def _named(*names: str, **options: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **options)


class _Past(BaseModel):
    action_text: str


class _Row(Row):
    format_version: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION)
    app: str = "app"
    episode_id: str
    step_index: int = _named("step_index", "step_id", ge=0)
    instruction: Text = ""
    instruction_en: Text = ""
    image_path: Relative = _named("image_path", "current_image", "image")
    video_path: Relative | None = _named("video_path", "current_video", "video", default=None)
    audio_path: Relative | None = _named("audio_path", "current_audio", "audio", default=None)
    history_screenshot_path: Relative | None = None
    image_width: int | None = Field(default=None, gt=0)
    image_height: int | None = Field(default=None, gt=0)
    action_history: Annotated[tuple[_Past, ...] | None, FromText] = None
    result_action_type: Annotated[ActionType, BeforeValidator(ActionType.read)]
    result_touch_xy: Annotated[Region | None, FromText] = None
    result_lift_xy: Annotated[tuple[Region, Region] | None, FromText] = None
    result_action_text: Text | None = None
    task_category_full: str | None = None
    cue: str | None = None


def read(index: Path, problems: Problems) -> list[Episode]:
    root = index.parent
    prefix = f"{MEDIA}/" if (root / MEDIA).is_dir() else ""
    groups: dict[tuple[str, str], dict[int, Step]] = defaultdict(dict)
    with_own_history = set()
    for number, fields in read_rows(index):
        try:
            row = _Row.model_validate(fields)
            step = _step(row, root, prefix)
            if groups[row.app, row.episode_id].setdefault(step.index, step) is not step:
                raise ValueError("this step is listed twice")
            if row.action_history:
                with_own_history.add((row.app, row.episode_id))
        except (ValueError, RecursionError) as error:
            problems.note(f"{index}, row {number}{_whose(fields)}", error)
    episodes = []
    for key, numbered in sorted(groups.items()):
        steps = tuple(numbered[number] for number in sorted(numbered))
        episodes.append(Episode(*key, steps if key in with_own_history else _implied_history(steps)))
    return episodes


def _implied_history(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    return tuple(
        replace(implied, history_screenshot=step.history_screenshot or implied.history_screenshot)
        for step, implied in zip(steps, with_history(steps), strict=True)
    )


def _whose(row: Any) -> str:
    if not isinstance(row, dict):
        return ""
    step = row.get("step_index", row.get("step_id"))
    return f" ({row.get('app', 'app')!s:.80}/{row.get('episode_id')!s:.80} step {step!s:.20})"


def _step(row: _Row, root: Path, prefix: str) -> Step:
    english = row.instruction_en if row.app in ENGLISH_APPS else ""
    goal = english or row.instruction or row.instruction_en
    if not goal:
        raise ValueError("instruction: the goal is missing")
    history = tuple(past.action_text for past in row.action_history or ())
    if len(goal) + sum(map(len, history)) > limits.TEXT_CHARACTERS:
        raise ValueError(f"the goal and history are longer than {limits.TEXT_CHARACTERS:,} characters")
    # People write paths from the index's folder as often as from `benchmark/`.
    names = row.image_path, row.history_screenshot_path, row.video_path, row.audio_path
    image, earlier, video, audio = (name and prefix + name.removeprefix(prefix) for name in names)
    assert image is not None
    return Step(
        app=row.app,
        episode_id=row.episode_id,
        index=row.step_index,
        goal=goal,
        history=history,
        gold=_gold(row, screen_size(root, image, row.image_width, row.image_height)),
        root=root,
        screenshot=image,
        history_screenshot=earlier,
        video=video,
        audio=audio,
        dimension=row.task_category_full,
        cue=row.cue,
    )


def _gold(row: _Row, size: tuple[int, int]) -> Gold:
    kind = row.result_action_type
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
    first, second = region if isinstance(region[0], tuple) else (region[:2], region[-2:])
    if 0 < max(*first, *second) <= 1 and any(value % 1 for value in (*first, *second)):
        raise ValueError(f"the box {list(region)} looks like fractions of the screen; give pixels")
    return on_screen(first, second, size)
