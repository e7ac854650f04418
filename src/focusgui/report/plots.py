"""The report's plots, as SVG files."""

import base64
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from focusgui.report.sources import Found
from focusgui.report.tables import Table
from focusgui.scoring.metrics import DEPTHS

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's
BLUES = LinearSegmentedColormap.from_list("", ["#ffffff", "#0060a0"])
MOST = len(COLOURS)  # runs that are plotted; the tables have all
EPISODES = 40  # in the probe's strip
STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.parse_math": False,  # a run's name is only text
}
Rows = Sequence[list[Any]]


def draw(found: Found, tables: dict[str, Table], folder: Path) -> dict[str, dict[str, str]]:
    """By section, each file's name and its content as an address: a page on disk can download only that."""
    files = defaultdict[str, dict[str, str]](dict)
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the viewer's own fonts draw the text
        for section, figure in _figures(found, {name: table.rows for name, table in tables.items()}):
            path = folder / f"{section}-{len(files[section]) + 1}.svg"
            figure.savefig(path, metadata={"Date": None, "Creator": None})
            files[section][path.name] = (
                f"data:image/svg+xml;base64,{base64.b64encode(path.read_bytes()).decode()}"
            )
    return dict(files)


def _figures(found: Found, rows: dict[str, list[list[Any]]]) -> Iterator[tuple[str, Figure]]:
    def by_run(table: str) -> Sequence[tuple[str, Rows]]:
        return [(name, list(own)) for name, own in groupby(rows.get(table, []), lambda row: row[0])][:MOST]

    if depths := by_run("depth"):
        yield from (("depth", _depth(depths, column, label)) for column, label in ((3, "Type"), (4, "Exact")))
    for name, own in by_run("priorities"):
        for by, part in groupby(own, lambda row: row[1]):
            cells = {(row[2].replace("_", " "), row[4]): row[5] for row in part}
            yield "priorities", _heatmap(cells, f"{name}: priority by {by} (%)")
    for name, own in by_run("confusion"):
        yield "confusion", _confusion(name, own)
    for _, own in by_run("ablation"):
        if len(own) > 1:
            yield "ablation", _gains([row for row in own if row[-1]])
        if any(row[2] == "grid" for row in own):
            yield "ablation", _grid([row for row in own if row[2] in ("baseline", "grid")])
    for name, probe in found.probes.items():
        yield "probe", _dominance(name, probe)


def _axes(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def _depth(runs: Sequence[tuple[str, Rows]], column: int, label: str) -> Figure:
    figure, axes = _axes(5, 3.2)
    marks = []
    for place, ((_, own), colour) in enumerate(zip(runs, COLOURS, strict=False)):
        x = [DEPTHS.index(row[1]) + 0.05 * (place - (len(runs) - 1) / 2) for row in own]
        value, low, high = np.array([row[column] for row in own]).T
        marks += axes.plot(x, value, "o-", color=colour, markersize=4, linewidth=1.3, clip_on=False)
        axes.vlines(x, low, high, colour, linewidth=1)
    axes.set(xlabel="Step", ylabel=f"{label} match (%)", ylim=(0, 100), xticks=range(4), xticklabels=DEPTHS)
    axes.grid(axis="y", color="#e8e8e8")
    names = [name for name, _ in runs]
    figure.legend(marks, names, loc="outside upper center", ncols=max(1, 60 // (8 + max(map(len, names)))))
    return figure


def _heatmap(cells: dict[Any, float], title: str, columns: Sequence[str] = ()) -> Figure:
    """`cells` are by row and column. Given its columns, it is shaded row by row."""
    by_row = bool(columns)
    rows = list(dict.fromkeys(row for row, _ in cells))
    columns = list(dict.fromkeys([*columns, *(column for _, column in cells)]))
    values = np.array([[cells.get((row, column), 0) for column in columns] for row in rows], float)
    shades = values / (values.sum(1, keepdims=True) if by_row else values.max())
    figure, axes = _axes(5, (1.6 if by_row else 0.9) + 0.26 * len(rows))
    axes.pcolormesh(shades, cmap=BLUES, vmin=0, vmax=1, edgecolors="#f0f0f0", linewidth=0.5)
    for (y, x), value in np.ndenumerate(values):
        if (rows[y], columns[x]) in cells:
            ink = "white" if shades[y, x] > 0.6 else "#222"
            axes.text(x + 0.5, y + 0.5, f"{value:.0f}", ha="center", va="center", color=ink, size=8)
    tilted: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if by_row else {}
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, size=8, **tilted)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows, size=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    figure.suptitle(title, size=10)
    return figure


def _confusion(name: str, rows: Rows) -> Figure:
    cells = {(gold, predicted): count for _, gold, predicted, count in rows}
    golds = list(dict.fromkeys(gold for gold, _ in cells))
    figure = _heatmap(cells, name, golds)
    figure.axes[0].set(xlabel="Predicted", ylabel="Gold")
    return figure


def _gains(rows: Rows) -> Figure:
    figure, axes = _axes(5, 0.8 + 0.21 * len(rows))
    studies = list(dict.fromkeys(row[2] for row in rows))
    for y, row in enumerate(rows):
        (value, low, high), colour = row[-1], COLOURS[studies.index(row[2])]
        axes.hlines(y, low, high, colour, linewidth=1.3)
        axes.plot(value, y, "o", color=colour, markersize=4)
    axes.axvline(0, color="#888", linewidth=0.8)
    axes.set_yticks(range(len(rows)), [row[1] for row in rows])
    axes.set(xlabel="Exact match less the baseline's (points)", ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="y", color="#f0f0f0")
    return figure


def _grid(rows: Rows) -> Figure:
    """Measured points only: nothing is drawn between them."""
    figure, axes = _axes(5, 3.2)
    ks, latents = (sorted({row[column] for row in rows}) for column in (3, 4))
    for place, (latent, colour) in enumerate(zip(latents, COLOURS * len(latents), strict=False)):
        own = [row for row in rows if row[4] == latent]
        x = [ks.index(row[3]) + 0.12 * (place - (len(latents) - 1) / 2) for row in own]
        value, low, high = np.array([row[6] for row in own]).T
        axes.plot(x, value, "o", color=colour, markersize=4, label=f"d_z = {latent}")
        axes.vlines(x, low, high, colour, linewidth=1)
    axes.set(xlabel="K", ylabel="Exact match (%)", xlim=(-0.5, len(ks) - 0.5))
    axes.set_xticks(range(len(ks)), ks)
    axes.grid(axis="y", color="#e8e8e8")
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def _dominance(name: str, probe: dict[str, Any]) -> Figure:
    kinds = list(probe["dominant"])
    episodes = [
        list(own) for _, own in groupby(probe["by_step"], lambda row: (row["app"], row["episode_id"]))
    ]
    strip = np.full((max(map(len, episodes[:EPISODES])), len(episodes[:EPISODES])), np.nan)
    for x, own in enumerate(episodes[:EPISODES]):
        strip[: len(own), x] = [kinds.index(row["dominant"]) for row in own]
    figure, axes = _axes(5, 2.6)
    colours = ListedColormap(COLOURS[: len(kinds)])
    axes.pcolormesh(
        np.ma.masked_invalid(strip), cmap=colours, vmin=-0.5, vmax=len(kinds) - 0.5, edgecolors="white"
    )
    axes.set(xlabel=f"Episodes of {name}", ylabel="Step", xticks=[])
    axes.set_yticks(np.arange(len(strip)) + 0.5, map(str, range(len(strip))))
    marks = [Patch(color=colour) for colour in COLOURS[: len(kinds)]]
    labels = [f"{kind} {100 * share:.0f}%" for kind, share in probe["dominant"].items()]
    figure.legend(marks, labels, loc="outside upper center", ncols=4, handlelength=1)
    return figure
