"""The commands that explain results."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import focusgui
from focusgui.cli import options as o
from focusgui.cli import tables
from focusgui.core.choices import Split

app = typer.Typer()


@app.command()
@o.grouped
def probe(
    data: o.Data,
    loading: o.Loading,
    adapter: o.Adapter = None,
    backbone: o.Frozen = None,
    out: Annotated[Path | None, Option(help="A new folder for probe.json, which report reads.")] = None,
    split: Split = "test",
    limit: o.Limit = None,
    skip_bad: o.SkipBad = False,
    as_json: o.Json = False,
) -> None:
    """Drop one input at a time, to find which decides each step."""
    found = focusgui.probe(
        data, adapter, out, backbone=backbone, split=split, limit=limit, skip_bad=skip_bad, **loading
    )
    if o.is_main_process():
        print(json.dumps(found, indent=1) if as_json else tables.probe(found))


@app.command()
@o.grouped
def ablate(
    data: o.Data,
    out: Annotated[Path, Option(help="A new folder, or that of an ablation to continue.")],
    fitting: o.Fitting,
    loading: o.Loading,
    test: Annotated[str | None, Option(help="Test episodes. Default: DATA's test split.")] = None,
    seeds: Annotated[int, Option(min=1, help="How many.")] = 3,
    only: Annotated[
        list[str] | None, Option(help="controls, components, grid, senses or a variant's name.")
    ] = None,
    k: Annotated[list[int] | None, Option("--k", help="A K of the grid. Default: 1, 4, 8.")] = None,
    dz: Annotated[list[int] | None, Option(help="A d_z of the grid. Default: 16, 64, 256.")] = None,
    rule: o.RuleOption = "default",
    skip_bad: o.SkipBad = False,
) -> None:
    """Train and compare variants of the adapter, on one encoding of the data."""
    grid: dict[str, Any] = {name: values for name, values in (("positions", k), ("latents", dz)) if values}
    options: o.Keywords = grid | fitting | loading | {"skip_bad": skip_bad}
    found = focusgui.ablate(data, out, test=test, seeds=range(seeds), only=only or (), rule=rule, **options)
    if o.is_main_process():
        tables.ablation(found)


@app.command()
def review(
    data: o.Data,
    most: Annotated[int, Option(min=1, help="Rows of each table.")] = 15,
    as_json: o.Json = False,
) -> None:
    """Find weak goals, and recorded steps that may be mistakes. It trains three times."""
    found = focusgui.review(data)
    print(json.dumps(found, indent=1)) if as_json else tables.review(found, most)


@app.command()
def report(
    folders: Annotated[
        list[Path], Argument(help="Results of eval, run, test, probe or ablate, or folders of them.")
    ],
    out: Annotated[Path, Option(help="The page. Its media go in a folder beside it.")],
    data: Annotated[str | None, Option(help="The dataset, if it has moved.")] = None,
) -> None:
    """Write an HTML page with scores, plots and an episode viewer. Needs no model."""
    print(f"Wrote {focusgui.write_report(folders, out, data)}")
