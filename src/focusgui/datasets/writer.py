"""Write episodes in the OmniGUI layout."""

import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from focusgui.core.episodes import Gold, Step
from focusgui.core.media import write_clip, write_sound
from focusgui.core.observation import Observation
from focusgui.datasets.omnigui import FORMAT_VERSION, INDEX, MEDIA
from focusgui.datasets.steps import read_media
from focusgui.system.files import read_rows
from focusgui.system.outputs import new_folder, replace_file, require_unused

LOCK = ".lock"
_KINDS = "png", "mp4", "wav"


@dataclass(frozen=True)
class Demonstration:
    """An episode in memory, ready to be written."""

    app: str
    id: str
    steps: Sequence[tuple[Observation, Gold, str | None]]  # the last is the step's cue, if known
    dimension: str | None = None


def write(folder: Path, demonstrations: Iterable[Demonstration]) -> None:
    """A new dataset, which appears whole."""
    with new_folder(folder) as scratch:
        rows = [
            write_step(scratch, episode.app, episode.id, seen, gold)
            | {"task_category_full": episode.dimension or "", "cue": cue or ""}
            for episode in demonstrations
            for seen, gold, cue in episode.steps
        ]
        write_index(scratch / INDEX, rows)


class Draft:
    """One episode for a new or existing dataset. Nothing of it is there until `commit`."""

    def __init__(self, dataset: Path, scratch: Path) -> None:
        self.dataset, self.scratch = dataset, scratch
        rows_of(dataset)  # a bad folder is found before any work is spent

    def put(self, index: int, seen: Observation) -> None:
        _write_media(self.scratch, index, seen)

    def copy(self, index: int, step: Step) -> None:
        """The media of a step that we wrote elsewhere."""
        for kind, name in zip(_KINDS, (step.screenshot, step.video, step.audio), strict=True):
            if name:
                read_media(step, name, partial(shutil.copyfile, dst=self.scratch / f"{index + 1}.{kind}"))

    def commit(self, app: str, goal: str, golds: Sequence[Gold], left_out: Sequence[str]) -> str:
        """Add the steps whose media were put, and return the episode's id."""
        media, history = self.dataset / MEDIA / app / "media", [gold.action.to_history() for gold in golds]
        media.mkdir(parents=True, exist_ok=True)
        with FileLock(self.dataset / LOCK):  # several people may record into one folder
            rows = rows_of(self.dataset)
            taken = {path.name for path in media.iterdir()} | {row.get("episode_id") for row in rows}
            episode = next(name for n in count(1) if (name := f"T{n:04d}") not in taken)
            with new_folder(media / episode) as folder:
                for path in self.scratch.iterdir():
                    if int(path.stem) <= len(golds):
                        shutil.move(path, folder)
            rows += [
                _row(self.dataset, app, episode, goal, i, history[:i], gold) for i, gold in enumerate(golds)
            ]
            rows[-1]["left_out"] = left_out
            write_index(self.dataset / INDEX, rows)
        return episode


def rows_of(dataset: Path) -> list[Any]:
    """Of a dataset that is being added to."""
    if not (dataset / MEDIA).is_dir():
        require_unused(dataset)
    return [row for _, row in read_rows(dataset / INDEX)] if (dataset / INDEX).exists() else []


def write_index(path: Path, rows: Iterable[Any]) -> None:
    lines = ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    replace_file(path, f"[\n{lines}\n]\n".encode())


def write_step(folder: Path, app: str, episode: str, seen: Observation, gold: Gold) -> dict[str, Any]:
    """Write its media, and return its row."""
    _write_media(folder / MEDIA / app / "media" / episode, seen.step, seen)
    return _row(folder, app, episode, seen.goal, seen.step, seen.history, gold)


def _write_media(folder: Path, index: int, seen: Observation) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    image, video, audio = (folder / f"{index + 1}.{kind}" for kind in _KINDS)
    seen.screenshot.save(image, compress_level=1)
    write_clip(video, seen.clip) if seen.clip else video.unlink(missing_ok=True)
    write_sound(audio, seen.sound) if seen.sound is not None else audio.unlink(missing_ok=True)


def _row(
    folder: Path, app: str, episode: str, goal: str, index: int, history: Sequence[str], gold: Gold
) -> dict[str, Any]:
    media = f"{app}/media/{episode}"
    names = (f"{media}/{index + 1}.{kind}" for kind in _KINDS)
    image, video, audio = (name if (folder / MEDIA / name).exists() else "" for name in names)
    return {
        "format_version": FORMAT_VERSION,
        "app": app,
        "episode_id": episode,
        **goal_fields(goal),
        "image_path": image,
        "video_path": video,
        "audio_path": audio,
        **history_fields(index, history, [f"{media}/{i + 1}.png" for i in range(index)]),
        **answer_fields(gold),
    }


def goal_fields(goal: str) -> dict[str, Any]:
    return {"instruction": goal, "instruction_en": goal}


def history_fields(index: int, actions: Sequence[str], screens: Sequence[str]) -> dict[str, Any]:
    """`actions` and `screens` are those of the steps before this one."""
    return {
        "step_index": index,
        "history_screenshot_path": screens[-2] if len(screens) >= 2 else "",
        "action_history": [
            {"step_index": i, "action_text": text, "image_path": screen}
            for i, (text, screen) in enumerate(zip(actions, screens, strict=False))
        ],
    }


def answer_fields(gold: Gold) -> dict[str, Any]:
    corners = [[box[:2], box[2:]] for box in (gold.box, gold.end) if box]
    return {
        "image_width": gold.size[0],
        "image_height": gold.size[1],
        "result_action_type": gold.type.value,
        "result_touch_xy": json.dumps(corners[0]) if len(corners) == 1 else "",
        "result_lift_xy": json.dumps(corners) if len(corners) == 2 else "",
        "result_point_xy": json.dumps(gold.point) if gold.recorded else "",
        "result_scroll_xy": json.dumps(gold.by) if gold.by else "",
        "result_action_text": gold.text or "",
        "result_keys": gold.keys or "",
    }
