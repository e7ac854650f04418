"""From model outputs to scores."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from focusgui.actions import TOUCHES, parse_action
from focusgui.choices import Rule
from focusgui.episodes import Episode, Step
from focusgui.errors import FocusError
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
    action = parse_action(output or "")
    if action is None:
        return Verdict(step, output is not None, False, False, False)
    gold = step.gold
    return Verdict(step, True, action.complete, same_type(action, gold, rule), is_exact(action, gold, rule))


def progress(episode: Sequence[Verdict]) -> float:
    """The leading run of exact steps, as a share of the episode."""
    return len(list(takewhile(lambda verdict: verdict.exact, episode))) / len(episode)


def step_metrics(verdicts: Sequence[Verdict]) -> Metrics:
    return {
        "steps": len(verdicts),
        "type_match": _mean([v.type_match for v in verdicts]),
        "exact_match": _mean([v.exact for v in verdicts]),
        "grounding": _mean([v.exact for v in verdicts if v.step.gold.type in TOUCHES]),
    }


def episode_metrics(episodes: Sequence[Sequence[Verdict]]) -> Metrics:
    shares = list(map(progress, episodes))
    return {
        "episodes": len(episodes),
        **step_metrics([verdict for steps in episodes for verdict in steps]),
        "success_rate": _mean([share == 1 for share in shares]),
        "goal_progress": _mean(shares),
    }


def summarise(episodes: Sequence[Sequence[Verdict]], rule: Rule) -> Metrics:
    verdicts = [verdict for steps in episodes for verdict in steps]
    dimensions = _group(episodes, lambda steps: steps[0].step.dimension or "unlabelled")
    depths = _group(verdicts, lambda v: min(v.step.index, 3))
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


def _mean(values: Sequence[float]) -> float | None:
    return sum(values) / len(values) if values else None
