"""How far a score can be trusted."""

from collections.abc import Sequence

import numpy as np

from focusgui.scoring.metrics import HEADLINE, Verdict, episode_metrics


def intervals(runs: Sequence[Sequence[Sequence[Verdict]]], resamples: int = 1000) -> dict[str, list[float]]:
    """For each headline metric: its mean over runs on the same episodes, and a 90% bootstrap interval.

    Episodes are resampled whole, since their steps are not independent.
    """
    count = len(runs[0])
    draws = [range(count), *np.random.default_rng(0).integers(count, size=(resamples, count))]
    samples = [episode_metrics([run[index] for run in runs for index in draw]) for draw in draws]
    return {
        name: [
            samples[0][name],
            *np.quantile([s[name] for s in samples[1:] if s[name] is not None], [0.05, 0.95]),
        ]
        for name in HEADLINE
        if samples[0][name] is not None
    }
