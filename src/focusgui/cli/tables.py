"""Results as text."""

from typing import Any

COLUMNS = {
    "type_match": "Type",
    "exact_match": "Exact",
    "grounding": "Grounding",
    "success_rate": "Success",
    "goal_progress": "Progress",
}


def scores(metrics: dict[str, Any]) -> None:
    print("{episodes} episodes, rule {rule}, {invalid_outputs} invalid outputs".format_map(metrics))
    depths = {f"step {depth}": row for depth, row in metrics["by_depth"].items()}
    _table({"overall": metrics}, metrics["by_dimension"], depths, metrics["by_action"])


def comparison(results: dict[str, dict[str, Any]]) -> None:
    first = next(iter(results.values()))
    print(f"\n{first['episodes']} unseen synthetic episodes, rule {first['rule']}")
    _table({f"{name} ({row['settings']['decoding']})": row for name, row in results.items()})


def _table(*sections: dict[str, dict[str, Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(name, justify="right") for name in ("Steps", *COLUMNS.values()))
    table = Table("Per cent", *columns, box=box.HORIZONTALS, padding=(0, 0, 0, 1))
    for section in sections:
        for name, row in section.items():
            cells = ("-" if row.get(key) is None else f"{100 * row[key]:.1f}" for key in COLUMNS)
            table.add_row(name, str(row["steps"]), *cells)
        table.add_section()
    Console(markup=False, emoji=False).print(table)


def inspection(report: dict[str, Any]) -> str:
    lines = [f"{report['episodes']} episodes, {report['steps']} steps"]
    for name in ("split", "modalities", "actions", "dimensions"):
        lines.append(f"{name}: " + ", ".join(f"{key} {count}" for key, count in report[name].items()))
    return "\n".join([*lines, f"{len(report['problems'])} problems", *report["problems"]])
