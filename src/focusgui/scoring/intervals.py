"""90% bootstrap intervals. Episodes are resampled whole, since their steps are not independent."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from focusgui.core.episodes import Step
from focusgui.core.errors import FocusError
from focusgui.scoring.metrics import HEADLINE, Run, counts, tally

RESAMPLES = 1000
Intervals = dict[str, list[float]]  # for each metric: its value, and the interval's ends


def intervals(runs: Sequence[Run], keep: Callable[[Step], bool] | None = None) -> Intervals:
    """For the mean over runs (seeds) on the same episodes. `keep` picks steps, for the step metrics."""
    if keep is None:
        return _summary(resampled_ratios(np.sum([counts(run) for run in runs], 0)))
    kept = [[tally([v for v in episode if keep(v.step)]) for episode in run] for run in runs]
    return _summary(resampled_ratios(np.sum(kept, 0, float)))


def differences(runs: Sequence[Run], baseline: Sequence[Run]) -> Intervals:
    """`runs` less `baseline`, with the same episodes drawn for both."""
    if not comparable(runs[0], baseline[0]):
        raise FocusError("a paired difference needs predictions for the same episodes")
    first, second = (resampled_ratios(np.sum([counts(run) for run in own], 0)) for own in (runs, baseline))
    return _summary(first - second)


def comparable(first: Run, second: Run) -> bool:
    steps, others = (
        [(v.step.key, v.step.gold) for episode in run for v in episode] for run in (first, second)
    )
    return steps == others


def resampled_ratios(flat: NDArray[np.float64]) -> NDArray[np.float64]:
    """Numerators and denominators (episodes, 2 M) give ratios (1 + RESAMPLES, M), the data's first."""
    size, rng = len(flat), np.random.default_rng(0)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    totals = np.array([flat.sum(0), *(draw @ flat for draw in draws)]).reshape(1 + RESAMPLES, -1, 2)
    with np.errstate(invalid="ignore"):
        return totals[..., 0] / totals[..., 1]


def _summary(ratios: NDArray[np.float64]) -> Intervals:
    return {
        name: [float(column[0]), *np.nanquantile(column[1:], [0.05, 0.95]).tolist()]
        for name, column in zip(HEADLINE, ratios.T, strict=False)
        if not np.isnan(column[0])
    }
