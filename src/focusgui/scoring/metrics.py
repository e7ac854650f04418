"""From model outputs to scores."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from focusgui.core.actions import TOUCHES, WEB_TYPES, parse_action
from focusgui.core.choices import Rule
from focusgui.core.episodes import Episode, Step
from focusgui.core.errors import FocusError
from focusgui.scoring.predictions import Outputs
from focusgui.scoring.rules import is_exact, same_type

Metrics = dict[str, Any]
NAMES = {
    "type_match": "Type match",
    "exact_match": "Exact match",
    "grounding": "Grounding",
    "success_rate": "Success rate",
    "goal_progress": "Goal progress",
}
HEADLINE = tuple(NAMES)
DEPTHS = ("0", "1", "2", "3+")


class Verdict(NamedTuple):
    step: Step
    answered: bool
    valid: bool
    type_match: bool
    exact: bool


Run = Sequence[Sequence[Verdict]]  # by episode


def judge(episodes: Sequence[Episode], outputs: Outputs, rule: Rule = "default") -> list[list[Verdict]]:
    """Verdicts for each episode that the outputs name. A step with no output is a miss."""
    unused, judged = dict(outputs), []
    for episode in episodes:
        texts = [unused.pop(step.key, None) for step in episode.steps]
        if any(text is not None for text in texts):
            judged.append(
                [_verdict(step, text, rule) for step, text in zip(episode.steps, texts, strict=True)]
            )
    for app, episode_id, index in unused:
        raise FocusError(f"the predictions name {app}/{episode_id} step {index}, which is not in the data")
    return judged


def _verdict(step: Step, output: str | None, rule: Rule) -> Verdict:
    action, gold = parse_action(output or ""), step.gold
    if rule != "default" and (gold.type in WEB_TYPES or gold.keys):
        raise FocusError(f"{step} is {gold.action.to_history()}, which only the `default` rule can score")
    if action is None or (rule != "default" and action.type in WEB_TYPES):
        return Verdict(step, output is not None, False, False, False)
    return Verdict(step, True, action.complete, same_type(action, gold, rule), is_exact(action, gold, rule))


def depth_of(step: Step) -> int:
    return min(step.index, len(DEPTHS) - 1)


def tally(steps: Sequence[Verdict]) -> list[float]:
    """A numerator and a denominator for each of the first three HEADLINE metrics."""
    touches = [v.exact for v in steps if v.step.gold.type in TOUCHES]
    typed, exact = sum(v.type_match for v in steps), sum(v.exact for v in steps)
    return [typed, len(steps), exact, len(steps), sum(touches), len(touches)]


def counts(run: Run) -> NDArray[np.float64]:
    """Each episode's numerators and denominators, for all of HEADLINE: (episodes, 10)."""
    shares = (len(list(takewhile(lambda verdict: verdict.exact, steps))) / len(steps) for steps in run)
    rows = [[*tally(steps), share == 1, 1, share, 1] for steps, share in zip(run, shares, strict=True)]
    return np.array(rows, float).reshape(len(run), 2 * len(HEADLINE))


def step_metrics(verdicts: Sequence[Verdict]) -> Metrics:
    return _ratios(tally(verdicts))


def episode_metrics(run: Run) -> Metrics:
    return {"episodes": len(run), **_ratios(counts(run).sum(0).tolist())}


def _ratios(totals: list[float]) -> Metrics:
    pairs = zip(HEADLINE, totals[::2], totals[1::2], strict=False)
    return {"steps": int(totals[1])} | {name: part / whole if whole else None for name, part, whole in pairs}


def summarise(episodes: Run, rule: Rule) -> Metrics:
    verdicts = [verdict for steps in episodes for verdict in steps]
    dimensions = _group(episodes, lambda steps: steps[0].step.dimension or "unlabelled")
    depths = _group(verdicts, lambda v: depth_of(v.step))
    actions = _group(verdicts, lambda v: v.step.gold.type)
    return {
        "rule": rule,
        **episode_metrics(episodes),
        "invalid_outputs": sum(v.answered and not v.valid for v in verdicts),
        "missing_outputs": sum(not v.answered for v in verdicts),
        "by_dimension": {name: episode_metrics(group) for name, group in dimensions},
        "by_depth": {DEPTHS[depth]: step_metrics(group) for depth, group in depths},
        "by_action": {kind.name: step_metrics(group) for kind, group in actions},
    }


def _group(items: Sequence[Any], key: Callable[[Any], Any]) -> list[tuple[Any, list[Any]]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return sorted(groups.items())
