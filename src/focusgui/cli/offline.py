"""The commands that work on recorded episodes. Each imports what it needs when it runs."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import focusgui
from focusgui.cli import options as o
from focusgui.cli import tables
from focusgui.core.choices import Decoding, PoolName, Split
from focusgui.methods import METHODS

app = typer.Typer()


@app.command()
def demo(out: Annotated[Path | None, Option(help="Default: a new folder in runs/.")] = None) -> None:
    """Write sandbox episodes, train, and compare methods on unseen ones."""
    out = out or Path("runs", f"demo-{datetime.now():%Y%m%d-%H%M%S}")
    tables.comparison(focusgui.demo(out))
    print(f"Open {out / 'report.html'}. Episodes, adapters and predictions are beside it.")


@app.command()
def sandbox(
    out: Annotated[Path, Argument(help="A new folder.")],
    episodes: Annotated[int, Option(min=1)] = 200,
    seed: int = 0,
    pool: Annotated[PoolName, Option(help="Pools share no label, layout or voice.")] = "train",
) -> None:
    """Write synthetic episodes from the simulated phone."""
    focusgui.write_sandbox(out, episodes, seed, pool)
    print(f"Wrote {episodes} synthetic episodes to {out}")


@app.command()
def inspect(data: o.Data, as_json: o.Json = False) -> None:
    """Count episodes and modalities, and list every problem. Exits with 1 if there is one."""
    report = focusgui.inspect(data)
    print(json.dumps(report, indent=1) if as_json else tables.inspection(report))
    raise typer.Exit(bool(report["problems"]))


@app.command()
@o.grouped
def train(
    data: o.Data,
    out: Annotated[Path, Option(help="A new folder for the adapter.")],
    fitting: o.Fitting,
    loading: o.Loading,
    method: Literal[*METHODS] = "focus",  # type: ignore[valid-type]
    learning_rate: Annotated[float | None, Option(help="Default: by method.")] = None,
    seed: int = 0,
    starter: Annotated[bool, Option(help="Whether focus starts from the starter adapter.")] = True,
    skip_bad: o.SkipBad = False,
) -> None:
    """Train an adapter on a frozen backbone. The same command continues a job that was cut short."""
    options: o.Keywords = fitting | loading | {"learning_rate": learning_rate, "seed": seed}
    options["without"] = None if starter else ("starter",)
    focusgui.train(data, out=out, method=method, skip_bad=skip_bad, **options)
    if o.is_main_process():
        print(f"Saved the adapter to {out}")


@app.command("eval")
@o.grouped
def evaluate(
    data: o.Data,
    out: Annotated[Path, Option(help="A new folder for predictions.jsonl and metrics.json.")],
    policy: o.Policy,
    loading: o.Loading,
    split: Split = "test",
    limit: o.Limit = None,
    rule: o.RuleOption = "default",
    decoding: Annotated[Decoding | None, Option(help="For all but focus. Default: free.")] = None,
    skip_bad: o.SkipBad = False,
) -> None:
    """Predict each step's action, and score. The same command continues a job that was cut short."""
    options: o.Keywords = policy | loading | {"decoding": decoding, "skip_bad": skip_bad}
    metrics = focusgui.evaluate(data, out=out, split=split, limit=limit, rule=rule, **options)
    if o.is_main_process():
        tables.scores(metrics)


@app.command()
def score(
    data: o.Data,
    predictions: Annotated[Path, Argument(help="predictions.jsonl, or the folder that holds it.")],
    rule: o.RuleOption = "default",
    against: Annotated[Path | None, Option(help="Other predictions, for paired differences.")] = None,
    skip_bad: o.SkipBad = False,
    as_json: o.Json = False,
) -> None:
    """Score saved predictions. Needs no media and no model."""
    metrics = focusgui.score(data, predictions, rule, against, skip_bad=skip_bad)
    if metrics["episodes"] < metrics["dataset_episodes"]:
        covered = f"{metrics['episodes']} of the data's {metrics['dataset_episodes']} episodes"
        typer.echo(f"The predictions cover {covered}", err=True)
    if metrics["missing_outputs"]:
        typer.echo(f"{metrics['missing_outputs']} steps have no prediction and count as misses", err=True)
    if as_json:
        print(json.dumps(metrics, indent=1))
    else:
        tables.scores(metrics)
