"""The report's figures, as tables. The plots are drawn from these, and each is saved as CSV."""

import csv
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from focusgui.core.actions import TOUCHES, parse_action
from focusgui.core.episodes import Step
from focusgui.report.sources import Found, Result
from focusgui.scoring.intervals import Intervals, comparable, differences, intervals
from focusgui.scoring.metrics import DEPTHS, HEADLINE, NAMES, depth_of
from focusgui.scoring.overlap import stated
from focusgui.scoring.results import PROBE_FIGURES

PHASES = {
    "initial (0)": range(1),
    "early (1-2)": range(1, 3),
    "middle (3-4)": range(3, 5),
    "late (5+)": range(5, 10**9),
}
METRICS = [NAMES[name] for name in HEADLINE]
BASIS = ["Episodes", "Steps", "Touches", "Seeds", "Rule", "Decoding", "Skipped"]
HEADERS = {
    "comparison": ["Run", *METRICS, *BASIS, "Overlap with training"],
    "differences": ["Run", "Less", *METRICS],
    "live": ["Run", "Goal", "Checks", "Outcome", "Steps", "Why"],
    "depth": ["Run", "Step", "Steps", *METRICS[:3], "Retention"],
    "priorities": ["Run", "By", "Group", "Steps", "Channel", "Priority"],
    "confusion": ["Run", "Gold", "Predicted", "Steps"],
    "ablation": ["Ablation", "Variant", "Study", "K", "d_z", *METRICS[:4], "By seed", "Baseline", "Gain"],
    "probe": ["Probe", "Figure", "Per cent"],
    "settings": ["Run", "Setting", "Value"],
    "steps": ["Run", "App", "Episode", "Step", "Goal", "Gold", "Output", "Type match", "Exact"],
}


class Estimate(NamedTuple):
    """Per cent, with a 90% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Table:
    name: str
    header: Sequence[str]
    rows: list[list[Any]]  # text, numbers, Estimates, and None for what is undefined

    def save(self, folder: Path) -> None:
        wide = [any(isinstance(row[i], Estimate) for row in self.rows) for i in range(len(self.header))]
        header = [
            (name, f"{name} low", f"{name} high") if w else name
            for name, w in zip(self.header, wide, strict=True)
        ]
        # The byte-order mark tells spreadsheets that this is UTF-8.
        with (folder / f"{self.name}.csv").open(
            "w", encoding="utf-8-sig", errors="replace", newline=""
        ) as file:
            for row in [header, *self.rows]:
                cells = ((cell or [None] * 3) if w else [cell] for cell, w in zip(row, wide, strict=True))
                csv.writer(file).writerow(_inert(part) for cell in cells for part in cell)


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return round(cell, 3) if isinstance(cell, float) else cell


def build(found: Found) -> dict[str, Table]:
    """Those that have rows, by name."""
    scored = found.scored
    rows: dict[str, Iterable[list[Any]]] = {
        "comparison": map(_scores, scored),
        "differences": _differences(scored),
        "live": map(_live, found.live),
        "depth": chain(*map(_depths, scored)),
        "priorities": chain(*map(_priorities, scored)),
        "confusion": chain(*map(_confusion, scored)),
        "ablation": _variants(found),
        "probe": _probes(found),
        "settings": ([result.name, *pair] for result in found.results for pair in _flat(result.settings)),
        "steps": _steps(scored),
    }
    tables = (Table(name, HEADERS[name], list(own)) for name, own in rows.items())
    return {table.name: table for table in tables if table.rows}


def _estimates(found: Intervals, count: int = len(HEADLINE)) -> list[Estimate | None]:
    return [Estimate(*(100 * x for x in found[name])) if name in found else None for name in HEADLINE[:count]]


def _scores(result: Result) -> list[Any]:
    steps = [verdict.step for verdict, _ in result.answers(1)]
    counts = len(result.runs[0]), len(steps), sum(s.gold.type in TOUCHES for s in steps), len(result.runs)
    scores = _estimates(intervals(result.runs))
    basis = result.rule, result.settings.get("decoding"), result.skipped, stated(result.overlap)
    return [result.name, *scores, *counts, *basis]


def _rivals(first: Result, second: Result) -> bool:
    return first.rule == second.rule and comparable(first.runs[0], second.runs[0])


def _differences(results: Sequence[Result]) -> Iterator[list[Any]]:
    for other, result in combinations(results, 2):
        if _rivals(result, other):
            yield [result.name, other.name, *_estimates(differences(result.runs, other.runs))]


def best(results: Sequence[Result]) -> set[str]:
    """The runs that beat another on the same episodes and rule, in exact match, and that none beats."""
    exact = {r.name: np.mean([verdict.exact for verdict, _ in r.answers()]) for r in results}
    pairs = [
        (a.name, b.name) for a in results for b in results if exact[a.name] > exact[b.name] and _rivals(a, b)
    ]
    return {winner for winner, _ in pairs} - {loser for _, loser in pairs}


def _live(result: Result) -> list[Any]:
    summary, steps = result.live or {}, [verdict.step for verdict, _ in result.answers()]
    why = "; ".join(filter(None, [*summary.get("failures", ()), summary.get("reason")]))
    goal = summary.get("goal") or (steps[0].goal if steps else "")
    return [result.name, goal, summary.get("checks", ""), summary["outcome"], len(steps), why]


def _depths(result: Result) -> Iterator[list[Any]]:
    counts, first = Counter(depth_of(verdict.step) for verdict, _ in result.answers(1)), None
    for depth, count in sorted(counts.items()):
        found = intervals(result.runs, lambda step: depth_of(step) == depth)  # noqa: B023 (called at once)
        exact = found["exact_match"][0]
        first = exact if depth == 0 else first
        retention = 100 * exact / first if first else None
        yield [result.name, DEPTHS[depth], count, *_estimates(found, 3), retention]


def _priorities(result: Result) -> Iterator[list[Any]]:
    groupings: dict[str, Callable[[Step], str]] = {
        "phase": lambda step: next(name for name, steps in PHASES.items() if step.index in steps),
        "dimension": lambda step: step.dimension or "unlabelled",
    }
    for by, name_of in groupings.items():
        groups = defaultdict(list)
        for verdict, line in result.answers():
            if line and line.priorities:
                groups[name_of(verdict.step)].append(line.priorities)
        for group in [name for name in PHASES if name in groups] if by == "phase" else sorted(groups):
            own = groups[group]
            for channel in own[0]:
                share = 100 * float(np.mean([priorities.get(channel, 0) for priorities in own]))
                yield [result.name, by, group, len(own) // len(result.runs), channel, share]


def _confusion(result: Result) -> Iterator[list[Any]]:
    actions = ((v.step.gold.type, parse_action(line.output if line else "")) for v, line in result.answers())
    pairs = Counter((gold, action.type.label if action else "invalid") for gold, action in actions)
    yield from ([result.name, gold.label, predicted, n] for (gold, predicted), n in sorted(pairs.items()))


def _variants(found: Found) -> Iterator[list[Any]]:
    for title, ablation in found.ablations.items():
        for name, row in ablation["variants"].items():
            seeds = ", ".join(f"{100 * exact:.1f}" for exact in row["exact_match_by_seed"])
            gain = _estimates(row["differences"])[1] if name != row["baseline"] else None
            variant, scores = (row["study"], row["positions"], row["latent"]), _estimates(row["intervals"], 4)
            yield [title, name, *variant, *scores, seeds, row["baseline"], gain]


def _probes(found: Found) -> Iterator[list[Any]]:
    for name, probe in found.probes.items():
        yield from (
            [name, label, 100 * probe[key]] for key, label in PROBE_FIGURES.items() if probe[key] is not None
        )


def _flat(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, value if isinstance(value, str) else json.dumps(value)


def _steps(results: Sequence[Result]) -> Iterator[list[Any]]:
    for result in results:
        for verdict, line in result.answers(1):
            step, marks = verdict.step, map(int, (verdict.type_match, verdict.exact))
            gold = step.gold.action.to_json()
            yield [result.name, *step.key, step.goal, gold, line and line.output, *marks]
