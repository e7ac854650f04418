"""What a dataset holds, and everything that is wrong with it."""

from collections import Counter
from collections.abc import Iterator, Sequence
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
COMPACT_TOKENS, SPARE_TOKENS = 8192, 400  # the spare ones are for markup, the transcript and the answer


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
        "problems": [*problems.messages, *problems.doubts, *_too_long(steps)],
    }


def longest_prompt(steps: Sequence[Step], inputs: Inputs) -> dict[str, Any]:
    """The transcript is not counted."""
    longest = max(steps, key=lambda step: _tokens(step, inputs, BYTES_A_TOKEN))
    return {"step": str(longest), "estimated_tokens": _tokens(longest, inputs, BYTES_A_TOKEN)}


def _too_long(steps: Sequence[Step]) -> Iterator[str]:
    """Digits and rare scripts take a token a byte, so only that bound is sure without the tokeniser."""
    inputs = Inputs()
    for step in steps:
        if (most := _tokens(step, inputs, 1) + SPARE_TOKENS) > COMPACT_TOKENS:
            yield (
                f"{step}: its goal and history may be too long; the prompt has up to {most:,} tokens, "
                f"and compact takes {COMPACT_TOKENS:,}"
            )


def _tokens(step: Step, inputs: Inputs, bytes_a_token: int) -> int:
    text = inputs.system + user_text(step.goal, step.index, step.history, "").text
    pixels = inputs.screen_pixels + inputs.history_pixels * bool(step.history_screenshot)
    pixels += inputs.frames * inputs.frame_pixels * bool(step.video)
    return len(text.encode(errors="replace")) // bytes_a_token + pixels // PIXELS_A_TOKEN
