"""90% bootstrap intervals. Episodes are resampled whole, since their steps are not independent."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from focusgui.actions import TOUCHES
from focusgui.episodes import Step
from focusgui.errors import FocusError
from focusgui.scoring.metrics import HEADLINE, Verdict, progress

RESAMPLES = 1000
Run = Sequence[Sequence[Verdict]]
Intervals = dict[str, list[float]]  # for each metric: its value, and the interval's ends


def intervals(runs: Sequence[Run], keep: Callable[[Step], bool] | None = None) -> Intervals:
    """For the mean over runs (seeds) on the same episodes. `keep` picks steps, for the step metrics."""
    counts = sum(_counts(run, keep) for run in runs)
    return _summary(resampled_ratios(np.asarray(counts)), HEADLINE[: 3 if keep else None])


def differences(runs: Sequence[Run], baseline: Sequence[Run]) -> Intervals:
    """`runs` less `baseline`, with the same episodes drawn for both."""
    if not comparable(runs[0], baseline[0]):
        raise FocusError("a paired difference needs predictions for the same episodes")
    first, second = (np.asarray(sum(map(_counts, group))) for group in (runs, baseline))
    return _summary(resampled_ratios(first) - resampled_ratios(second), HEADLINE)


def comparable(first: Run, second: Run) -> bool:
    steps, others = (
        [(v.step.key, v.step.gold) for episode in run for v in episode] for run in (first, second)
    )
    return steps == others


def resampled_ratios(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Numerators and denominators (episodes, M, 2) give ratios (1 + RESAMPLES, M), the data's first."""
    size, rng = len(counts), np.random.default_rng(0)
    flat = counts.reshape(size, -1)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    totals = np.array([flat.sum(0), *(draw @ flat for draw in draws)]).reshape(1 + RESAMPLES, -1, 2)
    with np.errstate(invalid="ignore"):
        return totals[..., 0] / totals[..., 1]


def _counts(run: Run, keep: Callable[[Step], bool] | None = None) -> NDArray[np.float64]:
    """In the order of HEADLINE."""
    rows = []
    for episode in run:
        steps = [verdict for verdict in episode if keep(verdict.step)] if keep else episode
        touches, share = [v.exact for v in steps if v.step.gold.type in TOUCHES], progress(episode)
        typed, exact = sum(v.type_match for v in steps), sum(v.exact for v in steps)
        rows.append(
            [typed, len(steps), exact, len(steps), sum(touches), len(touches), share == 1, 1, share, 1]
        )
    return np.array(rows, float).reshape(len(rows), -1, 2)


def _summary(ratios: NDArray[np.float64], names: Sequence[str]) -> Intervals:
    return {
        name: [float(column[0]), *np.nanquantile(column[1:], [0.05, 0.95]).tolist()]
        for name, column in zip(names, ratios.T, strict=False)
        if not np.isnan(column[0])
    }
