"""What a dataset holds, and everything that is wrong with it."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from focusgui import datasets
from focusgui.core.episodes import Step, steps_of
from focusgui.core.errors import FocusError
from focusgui.core.prompt import user_text
from focusgui.core.settings import Inputs
from focusgui.datasets.rows import Problems
from focusgui.datasets.splits import split_episodes
from focusgui.datasets.steps import read_media, read_screenshot, readers
from focusgui.system.progress import track

CHUNK = 64  # steps that a thread takes at once
# For an estimate of a prompt's length on `compact`, with no model.
PIXELS_A_TOKEN, BYTES_A_TOKEN = 64 * 64, 3
_GLANCE = Inputs.model_construct(seconds=0.1, frame_pixels=64)  # all is decoded, and little is kept


def inspect(data: str | Path) -> dict[str, Any]:
    """Counts and problems. Every media file is decoded."""
    problems = Problems()
    episodes = datasets.read(data, problems)
    steps = steps_of(episodes)
    problems += media_problems(steps)
    split = {} if problems else split_episodes(episodes)  # it depends on every episode, and on their media
    return {
        "episodes": len(episodes),
        "steps": len(steps),
        "split": {name: len(part) for name, part in split.items() if name != "all"},
        "modalities": {
            name: sum(getattr(step, name) is not None for step in steps)
            for name in ("screenshot", "history_screenshot", "video", "audio")
        },
        "actions": {kind.name: n for kind, n in sorted(Counter(step.gold.type for step in steps).items())},
        "left_out": datasets.left_out(episodes),
        "dimensions": dict(sorted(Counter(e.steps[0].dimension or "unlabelled" for e in episodes).items())),
        "longest_prompt": longest_prompt(steps, Inputs()) if steps else None,
        "problems": problems,
    }


def longest_prompt(steps: Sequence[Step], inputs: Inputs) -> dict[str, Any]:
    """The transcript is not counted."""

    def tokens(step: Step) -> int:
        text = inputs.system + user_text(step.goal, step.index, step.history, "").text
        pixels = inputs.screen_pixels + inputs.history_pixels * bool(step.history_screenshot)
        pixels += inputs.frames * inputs.frame_pixels * bool(step.video)
        return len(text.encode()) // BYTES_A_TOKEN + pixels // PIXELS_A_TOKEN

    longest = max(steps, key=tokens)
    return {"step": str(longest), "estimated_tokens": tokens(longest)}


def media_problems(steps: Sequence[Step]) -> Problems:
    # A history screenshot is nearly always an earlier step's own, and is checked there.
    own = {(step.root, step.screenshot) for step in steps}
    steps = [
        replace(s, history_screenshot=None) if (s.root, s.history_screenshot) in own else s for s in steps
    ]
    chunks = [steps[start : start + CHUNK] for start in range(0, len(steps), CHUNK)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = pool.map(lambda chunk: [problem for step in chunk for problem in _problems(step)], chunks)
        return Problems(problem for chunk in track(found, "Checking media", len(chunks)) for problem in chunk)


def _problems(step: Step) -> Iterator[str]:
    checks: list[Any] = [partial(read_screenshot, step)]
    named = zip((step.history_screenshot, step.video, step.audio), readers(_GLANCE), strict=True)
    checks += [partial(read_media, step, name, read) for name, read in named if name]
    for check in checks:
        try:
            check()
        except FocusError as error:
            yield str(error)
