"""What a dataset holds, and everything that is wrong with it."""

import os
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from focusgui.datasets import find_index, omnigui
from focusgui.episodes import Step, split_episodes, steps_of
from focusgui.errors import FocusError
from focusgui.observation import observe, read_media
from focusgui.progress import track
from focusgui.settings import Inputs


def inspect(data: str | Path) -> dict[str, Any]:
    """Counts and problems. Every media file is decoded."""
    problems: list[str] = []
    episodes = omnigui.read(find_index(data), problems)
    steps = steps_of(episodes)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        problems += filter(None, track(pool.map(_problem, steps), "Checking media", len(steps)))
    return {
        "episodes": len(episodes),
        "steps": len(steps),
        "split": {name: len(part) for name, part in split_episodes(episodes).items() if name != "all"},
        "modalities": {
            name: sum(getattr(step, name) is not None for step in steps)
            for name in ("screenshot", "history_screenshot", "video", "audio")
        },
        "actions": {kind.name: n for kind, n in sorted(Counter(step.gold.type for step in steps).items())},
        "dimensions": dict(sorted(Counter(e.steps[0].dimension or "unlabelled" for e in episodes).items())),
        "problems": problems,
    }


def _problem(step: Step) -> str | None:
    try:
        observe(step, Inputs())
    except FocusError as error:
        return str(error)
    return None


def require_media(steps: Iterable[Step]) -> None:
    """Find a missing file before a model is loaded."""
    for step in steps:
        for name in filter(None, (step.screenshot, step.history_screenshot, step.video, step.audio)):
            read_media(step, name, Path.stat)
