"""The commands. Each imports what it needs when it runs."""

import json
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import focusgui
from focusgui.choices import Decoding, Method, PoolName, Precision, Rule, Split
from focusgui.cli import tables

if TYPE_CHECKING:
    from focusgui.settings import Inputs

app = typer.Typer(
    help="Teach a frozen multimodal model to operate a phone by sight and sound.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[str, Argument(help="A dataset folder, its index file or a hub dataset id.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
RuleOption = Annotated[Rule, Option(help="What counts as an exact match.")]
PrecisionOption = Annotated[Precision, Option(help="auto is bfloat16 where the hardware has it.")]
InputOption = Annotated[
    list[str] | None, Option("--input", metavar="NAME=VALUE", help="An input budget, such as frames=8.")
]
StoreFolder = Annotated[Path | None, Option("--store", help="Where encoded steps are kept.")]
MemoryBudget = Annotated[float | None, Option(min=0, help="The store's memory budget.")]
DiskBudget = Annotated[float | None, Option(min=0, help="The store's disk budget.")]
BACKBONES = "compact, qwen2.5-omni-3b, qwen2.5-omni-7b, a hub id or a folder."


@app.command()
def demo(out: Annotated[Path | None, Option(help="Default: a new folder in runs/.")] = None) -> None:
    """Write sandbox episodes, train, and compare methods on unseen ones."""
    out = out or Path("runs", f"demo-{datetime.now():%Y%m%d-%H%M%S}")
    tables.comparison(focusgui.demo(out))
    print(f"Episodes, adapters and predictions are in {out}")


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
def inspect(data: Data, as_json: Json = False) -> None:
    """Count episodes and modalities, and list every problem. Exits with 1 if there is one."""
    report = focusgui.inspect(data)
    print(json.dumps(report, indent=1) if as_json else tables.inspection(report))
    raise typer.Exit(bool(report["problems"]))


@app.command()
def train(
    data: Data,
    out: Annotated[Path, Option(help="A new folder for the adapter.")],
    backbone: Annotated[str, Option(help=BACKBONES)] = "compact",
    method: Method = "focus",
    dev: Annotated[str | None, Option(help="Dev episodes; all of DATA is then for training.")] = None,
    epochs: Annotated[int | None, Option(help="Default: by method.")] = None,
    learning_rate: Annotated[float | None, Option(help="Default: by method.")] = None,
    seed: int = 0,
    paper_settings: Annotated[
        bool, Option("--paper-settings", help="The paper's 3 epochs at a constant rate of 2e-4.")
    ] = False,
    inputs: InputOption = None,
    precision: PrecisionOption = "auto",
    store: StoreFolder = None,
    memory_gb: MemoryBudget = None,
    disk_gb: DiskBudget = None,
) -> None:
    """Train an adapter on a frozen backbone."""
    focusgui.train(
        data,
        backbone,
        out,
        method=method,
        dev=dev,
        paper_settings=paper_settings,
        inputs=_inputs(inputs),
        precision=precision,
        store=focusgui.Store(store, memory_gb, disk_gb),
        epochs=epochs,
        learning_rate=learning_rate,
        seed=seed,
    )
    if _is_main_process():
        print(f"Saved the adapter to {out}")


@app.command("eval")
def evaluate(
    data: Data,
    out: Annotated[Path, Option(help="A new folder for predictions.jsonl and metrics.json.")],
    adapter: Annotated[Path | None, Option(help="A folder that train wrote.")] = None,
    backbone: Annotated[str | None, Option(help=f"Alone, it is evaluated frozen. {BACKBONES}")] = None,
    split: Split = "test",
    limit: Annotated[int | None, Option(min=1, help="Only the split's first N episodes.")] = None,
    rule: RuleOption = "default",
    decoding: Annotated[Decoding | None, Option(help="For a frozen backbone. Default: free.")] = None,
    inputs: InputOption = None,
    precision: PrecisionOption = "auto",
    store: StoreFolder = None,
    memory_gb: MemoryBudget = None,
    disk_gb: DiskBudget = None,
) -> None:
    """Predict each step's action, and score the predictions."""
    metrics = focusgui.evaluate(
        data,
        adapter,
        out,
        backbone=backbone,
        split=split,
        limit=limit,
        rule=rule,
        decoding=decoding,
        inputs=_inputs(inputs),
        precision=precision,
        store=focusgui.Store(store, memory_gb, disk_gb),
    )
    if _is_main_process():
        tables.scores(metrics)


@app.command()
def score(
    data: Data,
    predictions: Annotated[Path, Argument(help="predictions.jsonl, or the folder that holds it.")],
    rule: RuleOption = "default",
    as_json: Json = False,
) -> None:
    """Score saved predictions. Needs no media and no model."""
    metrics = focusgui.score(data, predictions, rule)
    if metrics["episodes"] < metrics["dataset_episodes"]:
        covered = f"{metrics['episodes']} of the data's {metrics['dataset_episodes']} episodes"
        typer.echo(f"The predictions cover {covered}", err=True)
    if metrics["missing_outputs"]:
        typer.echo(f"{metrics['missing_outputs']} steps have no prediction and count as misses", err=True)
    if as_json:
        print(json.dumps(metrics, indent=1))
    else:
        tables.scores(metrics)


@app.command("store")
def show_store(
    store: StoreFolder = None, clear: Annotated[bool, Option("--clear", help="Delete every entry.")] = False
) -> None:
    """Show or clear the store of encoded steps."""
    opened = focusgui.Store(store)
    if clear:
        opened.clear()
    entries, size = opened.usage()
    print(f"{opened.folder}: {entries} steps, {size / 1e9:.1f} GB of {opened.disk_budget / 1e9:.1f}")


def _inputs(assignments: list[str] | None) -> "Inputs | None":
    from focusgui.settings import Inputs, checked

    if not assignments:
        return None
    pairs = (assignment.partition("=") for assignment in assignments)
    return checked(Inputs, {name: value or None for name, _, value in pairs})


def _is_main_process() -> bool:
    from focusgui import processes

    return processes.state().is_main_process
