"""The OmniGUI layout: one row a step, with the media in `benchmark/` or beside the index."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

from focusgui.core import limits
from focusgui.core.actions import FORMS, SWIPES, ActionType, valid_keys
from focusgui.core.boxes import Box, Pair, on_screen
from focusgui.core.episodes import Episode, Gold, Step, episode_key, with_history
from focusgui.datasets.problems import Problems
from focusgui.datasets.rows import FromText, Relative, Row, Text, screen_size
from focusgui.system.files import read_rows

INDEX = "merged_sorted.json"
MEDIA = "benchmark"
UNTAKEN = "untaken.json"  # beside a run's index: its last step, if that was not carried out
FORMAT_VERSION = 2  # of the rows that we write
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


class _Name(Row):
    app: str = "app"
    episode_id: str


class _Row(_Name):
    format_version: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION)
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
    result_point_xy: Annotated[Pair | None, FromText] = None
    result_scroll_xy: Annotated[Pair | None, FromText] = None
    result_keys: Text | None = None
    left_out: Annotated[tuple[Text, ...], FromText] = ()
    task_category_full: str | None = None
    cue: str | None = None


def read(index: Path, problems: Problems) -> list[Episode]:
    root = index.parent
    prefix = f"{MEDIA}/" if (root / MEDIA).is_dir() else ""
    groups: dict[tuple[str, str], dict[int, Step]] = defaultdict(dict)
    with_own_history, left_out = set(), defaultdict[tuple[str, str], tuple[str, ...]](tuple)
    for number, fields in read_rows(index):
        try:
            row = _Row.model_validate(fields)
            step = _step(row, root, prefix)
            if groups[row.app, row.episode_id].setdefault(step.index, step) is not step:
                raise ValueError("this step is listed twice")
            left_out[row.app, row.episode_id] += row.left_out
            if row.action_history:
                with_own_history.add((row.app, row.episode_id))
        except (ValueError, RecursionError) as error:
            problems.note(f"{index}, row {number}{_whose(fields)}", error, _episode_of(fields))
    episodes = []
    for key, numbered in sorted(groups.items()):
        steps = tuple(numbered[number] for number in sorted(numbered))
        steps = steps if key in with_own_history else _implied_history(steps)
        episodes.append(Episode(*key, steps, left_out=left_out[key]))
    return episodes


def _implied_history(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    return tuple(
        replace(implied, history_screenshot=step.history_screenshot or implied.history_screenshot)
        for step, implied in zip(steps, with_history(steps), strict=True)
    )


def _episode_of(row: Any) -> str | None:
    try:
        name = _Name.model_validate(row)
    except ValueError:
        return None
    return episode_key(name.app, name.episode_id)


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
    kind, keys, text = row.result_action_type, row.result_keys, row.result_action_text
    _, needs, may = FORMS[kind]
    fields: dict[str, Any] = {}
    if "end" in needs:
        if row.result_lift_xy:
            fields["box"], fields["end"] = (_box(row, region, size) for region in row.result_lift_xy)
        elif kind not in SWIPES:
            raise ValueError(f"{kind.name} needs a start and an end in result_lift_xy")
    elif "point" in (*needs, *may) and row.result_touch_xy:
        fields["box"] = _box(row, row.result_touch_xy, size)
    elif "point" in needs:
        raise ValueError(f"{kind.name} needs a box in result_touch_xy")
    if fields and row.result_point_xy:
        fields |= {"point": _box(row, row.result_point_xy, size)[:2], "recorded": True}
    if kind == ActionType.REPLACE:
        text = text or ""  # it clears the field
    if keys and "keys" in (*needs, *may) and not valid_keys(kind, keys):
        raise ValueError(
            f"result_keys: {keys!r:.80} should look like 'Control+a Delete', or 'Shift' on a touch"
        )
    columns = ("text", "result_action_text", text), ("keys", "result_keys", keys)
    for name, column, value in (*columns, ("by", "result_scroll_xy", row.result_scroll_xy)):
        if name in needs and value is None:
            raise ValueError(f"{kind.name} needs {column}")
        fields[name] = value if name in (*needs, *may) else None
    return Gold(kind, size, **fields)


def _box(row: _Row, region: Any, size: tuple[int, int]) -> Box:
    first, second = region if isinstance(region[0], tuple) else (region[:2], region[-2:])
    fractions = 0 < max(*first, *second) <= 1 and any(value % 1 for value in (*first, *second))
    if fractions and "format_version" not in row.model_fields_set:  # ours are pixels, even in the very corner
        raise ValueError(f"the box {list(region)} looks like fractions of the screen; give pixels")
    return on_screen(first, second, size)
