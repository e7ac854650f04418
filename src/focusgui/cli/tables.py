"""Results as text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from focusgui.backbones.catalogue import Entry
    from focusgui.core.episodes import Episode
    from focusgui.datasets.editing import Listed
    from focusgui.live.waiting import Turn
    from focusgui.suites.junit import TaskResult

COLUMNS = {
    "type_match": "Type",
    "exact_match": "Exact",
    "grounding": "Grounding",
    "success_rate": "Success",
    "goal_progress": "Progress",
}


def scores(metrics: dict[str, Any]) -> None:
    print("{episodes} episodes, rule {rule}, {invalid_outputs} invalid outputs".format_map(metrics))
    print(_basis(metrics))
    overall = [*_rows({"overall": metrics}), ["90% interval", "", *_spans(metrics["intervals"])]]
    if gains := metrics.get("differences"):
        overall += [["gain", "", *_values(gains, "+")], ["90% interval", "", *_spans(gains)]]
    depths = {f"step {depth}": row for depth, row in metrics["by_depth"].items()}
    groups = metrics["by_dimension"], depths, metrics["by_action"]
    _table(["Per cent", "Steps", *COLUMNS.values()], overall, *map(_rows, groups))


def comparison(results: dict[str, dict[str, Any]]) -> None:
    first = next(iter(results.values()))
    print(f"\n{first['episodes']} unseen synthetic episodes, rule {first['rule']}")
    named = {f"{name} ({row['settings']['decoding']})": row for name, row in results.items()}
    _table(["Per cent", "Steps", *COLUMNS.values()], _rows(named))


def ablation(found: dict[str, Any]) -> None:
    print("{episodes} episodes, rule {rule}, seeds {seeds}; {encoded_steps} steps encoded".format_map(found))
    print(_basis(found))
    studies: dict[str, list[list[str]]] = {}
    for name, row in found["variants"].items():
        own, gains = row["intervals"], row["differences"]
        gain = [_values(gains, "+")[1], _spans(gains)[1], row["baseline"]] if name != row["baseline"] else []
        studies.setdefault(row["study"], []).append([name, *_values(own)[:2], _spans(own)[1], *gain])
    _table(["Per cent", "Type", "Exact", "90% interval", "Gain", "90% interval", "Over"], *studies.values())


def probe(found: dict[str, Any]) -> str:
    from focusgui.scoring.results import PROBE_FIGURES

    lines = ["{steps} steps of {episodes} episodes; gains are in nats".format_map(found), _basis(found)]
    for name, gain in found["mean_gain"].items():
        if gain is not None:
            lines.append(f"{name:8} dominant in {found['dominant'][name]:6.1%}, mean gain {gain:+.3f}")
    figures = (f"{label}: {found[key]:.2%}" for key, label in PROBE_FIGURES.items() if found[key] is not None)
    return "\n".join([*lines, *figures])


def inspection(report: dict[str, Any]) -> str:
    lines = [f"{report['episodes']} episodes, {report['steps']} steps"]
    for name in filter(report.get, ("split", "modalities", "actions", "left_out", "dimensions")):
        counts = ", ".join(f"{key} {count}" for key, count in report[name].items())
        lines.append(f"{name.replace('_', ' ')}: {counts}")
    if longest := report["longest_prompt"]:
        lines.append("longest prompt: {step}, about {estimated_tokens} tokens on compact".format_map(longest))
    return "\n".join([*lines, f"{len(report['problems'])} problems", *report["problems"]])


def turn(taken: Turn) -> None:
    action, priorities = taken.decision.action, taken.decision.priorities or {}
    weights = " ".join(
        f"{name} {share:.0%}" for name, share in sorted(priorities.items(), key=lambda p: -p[1])[:3]
    )
    words = action.in_words() if action else f"invalid: {taken.decision.output[:60]!r}"
    heard = "sound" if taken.audible else "silence"
    sure = "" if taken.decision.confidence is None else f"{taken.decision.confidence:4.0%} sure  "
    sure = "asked      " if "advice" in taken.seconds else sure
    seconds = sum(taken.seconds.values())
    print(f"{taken.step:3}  {words:40} {sure}{seconds:5.2f} s  {heard:8} {weights}", flush=True)


def suite(results: Sequence[TaskResult]) -> None:
    def row(own: TaskResult) -> list[str]:
        outcome, steps = (own.run.outcome.label, str(len(own.run.turns))) if own.run else ("", "")
        return [own.name, own.verdict, outcome, steps, f"{own.seconds:.1f}", "; ".join(own.failures)]

    _table(["Task", "Checks", "Outcome", "Steps", "Seconds", "Why"], map(row, results), words=(1, 2, 5))
    print(f"{sum(own.verdict == 'passed' for own in results)} of {len(results)} tasks passed")


def episodes(listed: Sequence[Listed]) -> None:
    """One line each, for grep."""
    width = max((len(own.name) for own in listed), default=0)
    for own in listed:
        print(f"{own.name:{width}} {own.steps:3} steps  {' '.join(own.goal.split())}")


def episode(shown: Episode) -> None:
    print("\n  or ".join([f"{shown.app}/{shown.id}: {shown.steps[0].goal}", *shown.wordings]))
    for step in shown.steps:
        print(f"{step.key[2]:3}  {step.gold.action.to_history()}")


def review(found: dict[str, list[dict[str, Any]]], most: int) -> None:
    weak = [row for row in found["goals"] if row["wrong"]]
    print(f"The model repeats {len(found['goals']) - len(weak)} of {len(found['goals'])} goals, held out")
    if weak:
        _table(
            ["Weakest goals", "Wrong steps"],
            ([r["goal"], "{wrong} of {steps}".format_map(r)] for r in weak[:most]),
        )
        columns = "{episode}", "{step}", "{recorded}", "{predicted}", "{suspicion:.0%}"
        rows = ([column.format_map(row) for column in columns] for row in found["steps"][:most])
        _table(["Likely mistakes", "Step", "Recorded", "The model would", "Suspicion"], rows, words=(2, 3))


def backbones(entries: Iterable[Entry]) -> None:
    for entry in entries:
        print(f"{entry.name:18}{entry.source}")
        print(f"{'':18}{entry.modalities}; about {entry.gigabytes:g} GB of weights in bfloat16")
        print(f"{'':18}verified: {entry.verified}")


def _basis(result: dict[str, Any]) -> str:
    from focusgui.scoring.overlap import stated

    skipped = f"\nSkipped as faulty: {count} episodes" if (count := result["skipped_episodes"]) else ""
    return f"Overlap with training: {stated(result['overlap'])}{skipped}"


def _rows(groups: dict[str, dict[str, Any]]) -> list[list[str]]:
    def cell(share: float | None) -> str:
        return "-" if share is None else f"{100 * share:.1f}"

    return [[name, str(row["steps"]), *map(cell, map(row.get, COLUMNS))] for name, row in groups.items()]


def _values(found: dict[str, list[float]], sign: str = "") -> list[str]:
    return [f"{100 * found[key][0]:{sign}.1f}" if key in found else "-" for key in COLUMNS]


def _spans(found: dict[str, list[float]]) -> list[str]:
    return [
        f"{100 * found[key][1]:.0f}..{100 * found[key][2]:.0f}" if key in found else "-" for key in COLUMNS
    ]


def _table(header: Sequence[str], *sections: Iterable[Sequence[str]], words: Sequence[int] = ()) -> None:
    """The first column and those in `words` hold text, and the others numbers."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = (
        Column(name, justify="left" if place in (0, *words) else "right", overflow="fold")
        for place, name in enumerate(header)
    )
    table = Table(*columns, box=box.HORIZONTALS, padding=(0, 0, 0, 1))
    for section in sections:
        for row in section:
            table.add_row(*row)
        table.add_section()
    Console(markup=False, emoji=False).print(table)
