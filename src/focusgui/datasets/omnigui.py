"""The OmniGUI layout: one row a step, with the media in `benchmark/` or beside the index."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

from focusgui.core import limits
from focusgui.core.actions import FORMS, SWIPES, ActionType, valid_keys
from focusgui.core.boxes import Box, Pair, on_screen
from focusgui.core.episodes import Episode, Gold, Step, episode_key, steps_of, with_history
from focusgui.datasets.problems import Problems
from focusgui.datasets.rows import FromText, Relative, Row, Text, Verbatim, lines_of, screen_size, spaced
from focusgui.datasets.spreadsheets import read_steps

INDEX = "merged_sorted.json"
MEDIA = "benchmark"
UNTAKEN = "untaken.json"  # beside a run's index: its last step, if that was not carried out
FORMAT_VERSION = 2  # of the rows that we write
ENDINGS = ActionType.TASK_COMPLETE, ActionType.TASK_IMPOSSIBLE
TELLING = 10  # different boxes; fewer may keep to one quarter of the screen by chance
# The benchmark prompts in English for these apps, and with `instruction` for all others.
ENGLISH_APPS = frozenset(
    "amazon duolingo googletranslate imdb instagram redbulltv snapchat spotify tasty ted tiktok vimeo x "
    "youtube".split()
)
_IMAGE, _VIDEO, _AUDIO = ((f"{kind}_path", f"current_{kind}", kind) for kind in ("image", "video", "audio"))
MEDIA_KEYS = (*_IMAGE, *_VIDEO, *_AUDIO, "history_screenshot_path")
Region = tuple[Pair, Pair] | tuple[float, float, float, float] | Pair  # two corners, or a bare point


def _named(*names: str, **options: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **options)


class _Past(BaseModel):
    action_text: Text


class _Name(Row):
    app: str = "app"
    episode_id: str


class _Row(_Name):
    format_version: int | None = Field(default=None, le=FORMAT_VERSION)
    step_index: int = _named("step_index", "step_id", ge=0)
    instruction: Text = ""
    instruction_en: Text = ""
    wordings: Annotated[tuple[Text, ...], BeforeValidator(lines_of)] = ()
    image_path: Relative = _named(*_IMAGE)
    video_path: Relative | None = _named(*_VIDEO, default=None)
    audio_path: Relative | None = _named(*_AUDIO, default=None)
    history_screenshot_path: Relative | None = None
    image_width: int | None = Field(default=None, gt=0)
    image_height: int | None = Field(default=None, gt=0)
    pixel_ratio: float | None = Field(default=None, gt=0)  # the screenshot's pixels to one of the row's
    action_history: Annotated[tuple[_Past, ...] | None, FromText] = None
    result_action_type: Annotated[ActionType, BeforeValidator(ActionType.read)]
    result_touch_xy: Annotated[Region | None, FromText] = None
    result_lift_xy: Annotated[tuple[Region, Region] | None, FromText] = None
    result_action_text: Verbatim | None = None
    result_point_xy: Annotated[Pair | None, FromText] = None
    result_scroll_xy: Annotated[Pair | None, FromText] = None
    result_keys: Text | None = None
    left_out: Annotated[tuple[Text, ...], FromText] = ()
    task_category_full: Text | None = None
    cue: str | None = None


class _OtherConvention(ValueError):
    """Rows that pass are then likely wrong too, so skipping this one would not help."""


def read(index: Path, problems: Problems) -> list[Episode]:
    return from_rows(index, read_steps(index, problems.unreadable), problems)


def read_run(folder: Path) -> Episode | None:
    """A live run, with its last step even if that was not carried out. None if it never saw a screen."""
    problems, files = Problems(), filter(Path.exists, (folder / INDEX, folder / UNTAKEN))
    parts = [episode for file in files for episode in read(file, problems)]
    problems.require_none()
    return replace(parts[0], steps=tuple(steps_of(parts))) if parts else None


def from_rows(index: Path, rows: Iterable[tuple[int, Any]], problems: Problems) -> list[Episode]:
    """`rows` are some or all of those in `index`, with their numbers."""
    root = index.parent
    prefix = media_prefix(root)
    groups: dict[tuple[str, str], dict[int, Step]] = defaultdict(dict)
    left_out, unscaled = defaultdict[tuple[str, str], tuple[str, ...]](tuple), list[Gold]()
    wordings = defaultdict[tuple[str, str], dict[str, None]](dict)
    for number, fields in rows:
        try:
            row = _Row.model_validate(fields)
            step = _step(row, root, prefix)
            if groups[row.app, row.episode_id].setdefault(step.index, step) is not step:
                raise ValueError("this step is listed twice, or two episodes share an id")
            left_out[row.app, row.episode_id] += row.left_out
            wordings[row.app, row.episode_id] |= dict.fromkeys(filter(str.strip, row.wordings))
            if not (row.format_version or row.pixel_ratio):
                unscaled.append(step.gold)
        except (ValueError, RecursionError) as error:
            episode = None if isinstance(error, _OtherConvention) else _episode_of(fields)
            problems.note(f"{index}, row {number}{_whose(fields)}", error, episode)
    if _in_one_quarter(unscaled):
        problems.doubts.append(
            f"{index}: every box is in the top-left quarter of its screenshot, as with CSS pixels or points; "
            "give each row a pixel_ratio, such as 2, or 1 if the boxes are right"
        )
    # An app's steps count from 1 if none is 0, and no episode's first row has actions before it.
    from_0 = {app for (app, _), own in groups.items() if 0 in own or own[min(own)].history}
    episodes, whole = [], not problems.unplaced
    for (app, name), numbered in sorted(groups.items()):
        key, first = episode_key(app, name), int(app not in from_0)
        steps = [numbered[number] for number in sorted(numbered)]
        if whole and key not in problems.spoiled:  # or a faulty row would show as a gap too
            with problems.at(f"{index} ({app}/{name})", key):
                _require_one_whole_episode(steps, first)
        steps = [replace(step, index=step.index - 1, first=1) for step in steps] if first else steps
        own = tuple(steps) if any(step.history for step in steps) else _implied_history(steps)
        episodes.append(Episode(app, name, own, None, left_out[app, name], tuple(wordings[app, name])))
    return episodes


def _require_one_whole_episode(steps: Sequence[Step], first: int) -> None:
    for before, step in zip([None, *steps], steps, strict=False):
        due = before.index + 1 if before else first
        if step.index > due and not step.history:  # a row with its own history needs no earlier one
            missing = f"steps {due} to {step.index - 1} are" if step.index > due + 1 else f"step {due} is"
            raise ValueError(
                f"{missing} missing; number each episode's steps from {first} without gaps, "
                "and spell its app and id alike in every row"
            )
        if before and before.gold.type in ENDINGS and step.goal.split() != before.goal.split():
            raise ValueError(
                f"step {step.index} has another goal, after {before.gold.type.name}, so two episodes share "
                "this id; give each its own"
            )


def _in_one_quarter(golds: Sequence[Gold]) -> bool:
    boxes = {(box, gold.size) for gold in golds for box in (gold.box, gold.end) if box}
    return len(boxes) >= TELLING and all(2 * box[2] <= w and 2 * box[3] <= h for box, (w, h) in boxes)


def _implied_history(steps: Sequence[Step]) -> tuple[Step, ...]:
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


def media_prefix(root: Path) -> str:
    return f"{MEDIA}/" if (root / MEDIA).is_dir() else ""


def media_name(name: str, prefix: str) -> str:
    """People write paths from the index's folder as often as from `benchmark/`."""
    return prefix + name.removeprefix(prefix)


def goal_of(app: str, instruction: str, english: str) -> str:
    return next(filter(str.strip, (english if app in ENGLISH_APPS else "", instruction, english)), "")


def _step(row: _Row, root: Path, prefix: str) -> Step:
    if not (goal := goal_of(row.app, row.instruction, row.instruction_en)):
        raise ValueError("instruction: the goal is missing")
    history = tuple(past.action_text for past in row.action_history or ())
    if len(goal) + sum(map(len, history)) > limits.TEXT_CHARACTERS:
        raise ValueError(f"the goal and history are longer than {limits.TEXT_CHARACTERS:,} characters")
    names = row.image_path, row.history_screenshot_path, row.video_path, row.audio_path
    image, earlier, video, audio = (name and media_name(name, prefix) for name in names)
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
    if text and not row.format_version:  # ours hold what was really typed
        text = spaced(text)
    if kind == ActionType.REPLACE:
        text = text or ""  # it clears the field
    if keys and "keys" in (*needs, *may) and not valid_keys(kind, keys):
        raise ValueError(
            f"result_keys: {keys!r:.80} should look like 'Control+a Delete', or 'Shift' on a touch"
        )
    columns = ("text", "result_action_text", text), ("keys", "result_keys", keys)
    by = row.result_scroll_xy and _pixels(row, row.result_scroll_xy)
    for name, column, value in (*columns, ("by", "result_scroll_xy", by)):
        if name in needs and value is None:
            raise ValueError(f"{kind.name} needs {column}")
        fields[name] = value if name in (*needs, *may) else None
    return Gold(kind, size, **fields)


def _box(row: _Row, region: Any, size: tuple[int, int]) -> Box:
    nested = isinstance(region[0], tuple)  # OmniGUI's own form, whose corners come in any order
    first, second = region if nested else (region[:2], region[-2:])
    # A fraction may overhang the screen. Our own rows are in pixels, even in the very corner.
    fractions = max(*first, *second) < 2 and any(value % 1 for value in (*first, *second))
    if fractions and not row.format_version:
        raise _OtherConvention(f"the box {list(region)} looks like fractions of the screen; give pixels")
    if not nested and (first[0] > second[0] or first[1] > second[1]):
        raise _OtherConvention(
            f"the corners of the box {list(region)} are out of order; give [left, top, right, bottom], "
            "and not a width and height"
        )
    return on_screen(_pixels(row, first), _pixels(row, second), size)


def _pixels(row: _Row, pair: Pair) -> Pair:
    return pair[0] * (row.pixel_ratio or 1), pair[1] * (row.pixel_ratio or 1)
