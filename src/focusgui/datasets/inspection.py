"""What a dataset holds, and everything that is wrong with it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from focusgui import datasets
from focusgui.core.episodes import Step, steps_of
from focusgui.core.prompt import user_text
from focusgui.core.settings import Inputs
from focusgui.datasets.problems import Problems, media_problems
from focusgui.datasets.splits import split_episodes

# For an estimate of a prompt's length on `compact`, with no model.
PIXELS_A_TOKEN, BYTES_A_TOKEN = 64 * 64, 3


def inspect(data: str | Path) -> dict[str, Any]:
    """Counts and problems. Every media file is decoded."""
    problems = Problems()
    episodes = datasets.read(data, problems)
    steps = steps_of(episodes)
    media_problems(steps, problems)
    split = {} if problems.messages else split_episodes(episodes)  # it needs all episodes and their media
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
        "problems": problems.messages,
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
