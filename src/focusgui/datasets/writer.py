"""Write episodes in the OmniGUI layout."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from focusgui.actions import SWIPES, TOUCHES
from focusgui.datasets.omnigui import INDEX, MEDIA
from focusgui.episodes import Gold
from focusgui.media import write_clip, write_sound
from focusgui.observation import Observation
from focusgui.outputs import new_folder


@dataclass(frozen=True)
class Demonstration:
    """An episode in memory, ready to be written."""

    app: str
    id: str
    steps: Sequence[tuple[Observation, Gold, str | None]]  # the last is the step's cue, if known
    dimension: str | None = None


def write(folder: Path, demonstrations: Iterable[Demonstration]) -> None:
    with new_folder(folder) as scratch:
        rows = [row for episode in demonstrations for row in _write_episode(scratch / MEDIA, episode)]
        (scratch / INDEX).write_text(json.dumps(rows, ensure_ascii=False, indent=1), encoding="utf-8")


def _write_episode(root: Path, episode: Demonstration) -> Iterable[dict[str, Any]]:
    media = f"{episode.app}/media/{episode.id}"
    (root / media).mkdir(parents=True)
    for index, (seen, gold, cue) in enumerate(episode.steps):
        image, video, audio = (f"{media}/{index + 1}.{kind}" for kind in ("png", "mp4", "wav"))
        seen.screenshot.save(root / image, compress_level=1)
        if seen.clip is not None:
            write_clip(root / video, seen.clip)
        if seen.sound is not None:
            write_sound(root / audio, seen.sound)
        corners = [[box[:2], box[2:]] for box in (gold.box, gold.end) if box]
        yield {
            "app": episode.app,
            "episode_id": episode.id,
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
            "task_category_full": episode.dimension or "",
            "cue": cue or "",
        }
