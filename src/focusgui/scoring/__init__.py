"""Scores from saved predictions, with no media and no model."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from focusgui.choices import Rule
from focusgui.datasets import Data, load_episodes
from focusgui.errors import FocusError
from focusgui.scoring.metrics import Metrics, judge, summarise
from focusgui.scoring.predictions import Outputs, read_predictions


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Scoring makes millions of objects and no cycles, so sweeps only slow it, by a third."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def score(data: Data, predictions: str | Path | Outputs, rule: Rule = "default") -> Metrics:
    """Score the episodes that the predictions name; `dataset_episodes` says how many the data has."""
    require_rule(rule)
    episodes = load_episodes(data, media=False)
    outputs = read_predictions(Path(predictions)) if isinstance(predictions, str | Path) else predictions
    return summarise(judge(episodes, outputs, rule), rule) | {"dataset_episodes": len(episodes)}


def require_rule(rule: str) -> None:
    if rule not in get_args(Rule):
        raise FocusError(f"unknown rule {rule!r}; use {', '.join(get_args(Rule))}")
