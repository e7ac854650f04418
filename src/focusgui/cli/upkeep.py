"""The commands that look after the machine and share adapters."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import focusgui
from focusgui.cli import options as o
from focusgui.cli import tables

app = typer.Typer()


@app.command()
@o.grouped
def doctor(
    budgeted: o.Budgeted,
    backbone: Annotated[str | None, Option(help="Load this backbone, and check the engine on it.")] = None,
) -> None:
    """Check models, device, disk, browser, adb and scrcpy. Exits with 1 if something needed fails."""
    failed = False
    for check in focusgui.doctor(backbone, **budgeted):
        print(f"{check.status:8}{check.name:22}{check.detail}", flush=True)
        failed |= check.status == "failed"
    raise typer.Exit(failed)


@app.command()
def backbones() -> None:
    """List the backbones, with their memory and how far each has been verified."""
    from focusgui.backbones.catalogue import CATALOGUE

    tables.backbones(CATALOGUE)


@app.command("store")
def show_store(
    store: o.StoreFolder = None, clear: Annotated[bool, Option("--clear", help="Delete every entry.")] = False
) -> None:
    """Show or clear the store of encoded steps."""
    opened = focusgui.Store(store)
    if clear:
        opened.clear()
    entries, size = opened.usage()
    print(f"{opened.folder}: {entries} entries, {size / 1e9:.1f} GB of {opened.disk_budget / 1e9:.1f}")


@app.command()
def push(
    adapter: Annotated[Path, Argument(help="A folder that train wrote.")],
    repo: Annotated[str, Argument(help="OWNER/NAME on the Hugging Face hub.")],
    scores: Annotated[Path | None, Option(help="A folder that eval wrote, for the model card.")] = None,
    public: Annotated[bool, Option("--public", help="Otherwise the repository must be private.")] = False,
    goal_words: Annotated[
        bool, Option("--goal-words", help="Send a format-1 focus adapter, which holds words of your goals.")
    ] = False,
) -> None:
    """Upload an adapter to the Hugging Face hub."""
    from focusgui.methods import checkpoint
    from focusgui.scoring import results

    metrics = results.read_summary(scores / results.METRICS) if scores else None
    print(checkpoint.push(adapter, repo, metrics, private=not public, goal_words=goal_words))
