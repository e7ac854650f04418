"""The commands that drive a device or serve a model."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import focusgui
from focusgui.cli import options as o
from focusgui.cli import tables
from focusgui.core.choices import PhoneSound

app = typer.Typer()

Device = Annotated[str, Option(help="sandbox[:SEED], browser:URL or android[:SERIAL].")]


def _device(
    allow: Annotated[
        list[str] | None, Option(help="Another host that the browser may go to, or '*' for all.")
    ] = None,
    viewport: Annotated[
        str | None, Option(metavar="WIDTHxHEIGHT", help="The browser's. Default: 500x900.")
    ] = None,
    sound: Annotated[PhoneSound | None, Option(help="The phone's audio source.")] = None,
) -> o.Keywords:
    return {"allow": allow or (), "viewport": _size(viewport), "sound": sound}


DeviceOptions = Annotated[o.Keywords, _device]


@app.command()
@o.grouped
def run(
    device: Device,
    policy: o.Policy,
    options: DeviceOptions,
    running: o.Running,
    goal: Annotated[str | None, Argument(help="The task. The sandbox brings its own.")] = None,
    out: Annotated[Path | None, Option(help="Default: a new folder in runs/.")] = None,
    max_steps: Annotated[int, Option(min=1, help="Waits count.")] = 50,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the next action, and do not take it.")] = False,
    confirm: Annotated[
        bool | None, Option("--confirm/--yes", help="Ask before each action. Default: on a phone.")
    ] = None,
    show: Annotated[bool, Option("--show", help="Show the browser's window.")] = False,
) -> None:
    """Let an agent do a task. Exit status: 0 done, 3 impossible, 4 stuck, 5 invalid output, 6 declined,
    7 step limit, 8 handed over, 9 wrong (sandbox), 130 interrupted."""
    from focusgui.policies.opening import Named
    from focusgui.system.outputs import require_unused

    require_unused(out := out or Path("runs", f"run-{datetime.now():%Y%m%d-%H%M%S}"))
    agent = Named(**policy, **running).open()  # first, so that a page's sound does not play unheard meanwhile
    with focusgui.open_device(device, headless=not show, **options) as opened:
        if not goal and opened.goal:
            print(f"Goal: {opened.goal}")
        result = focusgui.run(
            goal, agent, opened, out, max_steps=max_steps, dry_run=dry_run, confirm=confirm, show=tables.turn
        )
    print(": ".join(filter(None, (result.outcome.label.capitalize(), result.reason))))
    if result.turns:
        print(f"Saved the run to {out}")
    raise typer.Exit(result.outcome.status)


@app.command()
@o.grouped
def record(
    out: Annotated[Path, Argument(help="A new folder, or a dataset to add to.")],
    device: Device,
    goal: Annotated[str, Option(help="The task, as you would tell it to the agent.")],
    options: DeviceOptions,
) -> None:
    """Do a task yourself, in the browser or on the phone, and save it as a demonstration."""
    print(f"Saved episode {focusgui.record(out, goal, device, **options)} to {out}")


@app.command()
@o.grouped
def serve(
    adapter: Annotated[str, Option(help="A folder that train wrote, or a hub id.")],
    running: o.Running,
    host: Annotated[str, Option(help="Any but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    api_key: Annotated[str | None, Option(help="Default: FOCUSGUI_API_KEY, which `ps` cannot show.")] = None,
    queue: Annotated[int, Option(min=1, help="Requests in hand; further ones are told `busy`.")] = 8,
    backbone: Annotated[str | None, Option(help="Where the adapter's backbone is, if it has moved.")] = None,
) -> None:
    """Serve an adapter behind OpenAI's chat-completions interface."""
    focusgui.serve(adapter, host, port, api_key, queue, backbone=backbone, **running)


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"([1-9]\d{2,3})x([1-9]\d{2,3})", text)):
        raise focusgui.FocusError(f"the viewport {text!r} should look like 1280x800")
    return int(sides[1]), int(sides[2])
