"""Scores from saved predictions, with no media and no model."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from focusgui.core.choices import Rule
from focusgui.core.episodes import episode_key
from focusgui.core.errors import FocusError, require_choice
from focusgui.datasets import Data, load_episodes
from focusgui.scoring.intervals import differences, intervals
from focusgui.scoring.metrics import Metrics, Run, judge, summarise
from focusgui.scoring.predictions import PREDICTIONS, Outputs, read_predictions
from focusgui.scoring.results import METRICS, read_summary
from focusgui.scoring.scale import check_scale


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


def _summary(predictions: str | Path | Outputs) -> Metrics:
    """What `eval` saved beside these predictions, if it made them."""
    if not isinstance(predictions, str | Path):
        return {}
    path = Path(predictions)
    path = (path.parent if path.name == PREDICTIONS else path) / METRICS
    return read_summary(path) if path.exists() else {}


@_collector_paused()
def score(
    data: Data,
    predictions: str | Path | Outputs,
    rule: Rule = "default",
    against: str | Path | Outputs | None = None,
    *,
    skip_bad: bool = False,
) -> Metrics:
    """Score the episodes that the predictions name; `dataset_episodes` says how many the data has.

    With `against`, other predictions for the same episodes, `differences` has the paired gains over those.
    """
    require_choice("rule", rule, Rule)
    episodes = load_episodes(data, media=False, skip_bad=skip_bad)

    def judged(given: str | Path | Outputs) -> Run:
        outputs = read_predictions(Path(given)) if isinstance(given, str | Path) else given
        check_scale(outputs, foreign=outputs is not given and not _summary(given))
        if episodes.skipped:
            outputs = {k: text for k, text in outputs.items() if episode_key(*k[:2]) not in episodes.skipped}
        if not (run := judge(episodes, outputs, rule)):
            raise FocusError("the predictions name no episode that can be scored")
        return run

    run = judged(predictions)
    metrics = summarise(run, rule) | {"intervals": intervals([run]), "dataset_episodes": len(episodes)}
    metrics["skipped_episodes"] = len(episodes.skipped)
    saved = _summary(predictions)
    metrics["overlap"] = saved.get("overlap") if saved.get("episodes") == len(run) else None
    return metrics if against is None else metrics | {"differences": differences([run], [judged(against)])}
