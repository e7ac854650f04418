"""Write episodes in the OmniGUI layout."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from focusgui.core.actions import SWIPES, TOUCHES
from focusgui.core.episodes import Gold
from focusgui.core.media import write_clip, write_sound
from focusgui.core.observation import Observation
from focusgui.datasets.omnigui import FORMAT_VERSION, INDEX, MEDIA
from focusgui.system.files import read_rows
from focusgui.system.outputs import new_folder, replace_file, require_unused

LOCK = ".lock"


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
            _write_step(scratch, episode.app, episode.id, seen, gold)
            | {"task_category_full": episode.dimension or "", "cue": cue or ""}
            for episode in demonstrations
            for seen, gold, cue in episode.steps
        ]
        _write_index(scratch, rows)


class EpisodeWriter:
    """Adds one episode to a new or existing dataset. The dataset is whole after every step."""

    def __init__(self, folder: Path, app: str) -> None:
        if not (folder / MEDIA).is_dir():
            require_unused(folder)
        self.folder, self.app = folder, app
        self.id = ""  # given with the first step
        self._rows()  # a broken index is found before any work is spent

    def add(self, seen: Observation, gold: Gold) -> None:
        media = self.folder / MEDIA / self.app / "media"
        media.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / LOCK):  # several people may record into one folder
            rows = self._rows()
            if not self.id:
                taken = {path.name for path in media.iterdir()} | {row.get("episode_id") for row in rows}
                self.id = next(name for n in range(len(taken) + 1) if (name := f"T{n + 1:04d}") not in taken)
            _write_index(self.folder, [*rows, _write_step(self.folder, self.app, self.id, seen, gold)])

    def _rows(self) -> list[Any]:
        index = self.folder / INDEX
        return [row for _, row in read_rows(index)] if index.exists() else []


def _write_index(folder: Path, rows: Iterable[Any]) -> None:
    lines = ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    replace_file(folder / INDEX, f"[\n{lines}\n]\n".encode())


def _write_step(folder: Path, app: str, episode: str, seen: Observation, gold: Gold) -> dict[str, Any]:
    root, media, index = folder / MEDIA, f"{app}/media/{episode}", seen.step
    (root / media).mkdir(parents=True, exist_ok=True)
    image, video, audio = (f"{media}/{index + 1}.{kind}" for kind in ("png", "mp4", "wav"))
    seen.screenshot.save(root / image, compress_level=1)
    if seen.clip is not None:
        write_clip(root / video, seen.clip)
    if seen.sound is not None:
        write_sound(root / audio, seen.sound)
    corners = [[box[:2], box[2:]] for box in (gold.box, gold.end) if box]
    return {
        "format_version": FORMAT_VERSION,
        "app": app,
        "episode_id": episode,
        "step_index": index,
        "instruction": seen.goal,
        "instruction_en": seen.goal,
        "image_path": image,
        "video_path": "" if seen.clip is None else video,
        "audio_path": "" if seen.sound is None else audio,
        "image_width": gold.size[0],
        "image_height": gold.size[1],
        "history_screenshot_path": f"{media}/{index - 1}.png" if index >= 2 else "",
        "action_history": [
            {"step_index": i, "action_text": text, "image_path": f"{media}/{i + 1}.png"}
            for i, text in enumerate(seen.history)
        ],
        "result_action_type": gold.type.value,
        "result_touch_xy": json.dumps(corners[0]) if gold.type in TOUCHES else "",
        "result_lift_xy": json.dumps(corners) if gold.type in SWIPES and corners else "",
        "result_action_text": gold.text or "",
    }
