"""The commands that drive a device or serve a model."""

import os
import re
import sys
from contextlib import suppress
from datetime import datetime
from getpass import getpass
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import focusgui
from focusgui.cli import options as o
from focusgui.cli import tables
from focusgui.core.choices import PhoneSound
from focusgui.core.limits import MAX_STEPS, MAX_WAIT, MIN_CONFIDENCE

app = typer.Typer()

Device = Annotated[str, Option(help="sandbox[:SEED], browser:URL or android[:SERIAL].")]
Confirm = Annotated[
    bool | None, Option("--confirm/--yes", help="Ask before each action. Default: on a phone.")
]
Show = Annotated[bool, Option("--show", help="Show the browser's window.")]


def _device(
    allow: Annotated[
        list[str] | None, Option(help="Another host that the browser may go to, or '*' for all.")
    ] = None,
    viewport: Annotated[
        str | None, Option(metavar="WIDTHxHEIGHT", help="The browser's. Default: 500x900.")
    ] = None,
    sound: Annotated[PhoneSound | None, Option(help="The phone's audio source.")] = None,
    profile: Annotated[str | None, Option(help="Stay signed in under this name; see `login`.")] = None,
    attach: Annotated[str | None, Option(help="A running Chromium's debugging address.")] = None,
    files: Annotated[Path | None, Option(help="The folder whose files may be attached.")] = None,
    secret: Annotated[
        list[str] | None, Option(help="A name. Its value is in FOCUSGUI_SECRET_NAME, or is asked for.")
    ] = None,
) -> o.Keywords:
    browser = {"allow": allow or (), "viewport": _size(viewport), "profile": profile, "attach": attach}
    return browser | {
        "files": files,
        "secrets": {name: _secret(name) for name in secret or ()},
        "sound": sound,
    }


def _secret(name: str) -> str:
    from focusgui.core.secrets import NAME

    if not re.fullmatch(NAME, name):
        raise focusgui.FocusError("--secret takes only a name, since others can see a command line")
    variable = f"FOCUSGUI_SECRET_{name.upper().replace('-', '_')}"
    if variable not in os.environ and not sys.stdin.isatty():
        raise focusgui.FocusError(f"put the secret {name} in {variable}")
    return os.environ.get(variable) or getpass(f"Secret {name}: ")


DeviceOptions = Annotated[o.Keywords, _device]


@app.command()
@o.grouped
def run(
    device: Device,
    policy: o.Advised,
    options: DeviceOptions,
    running: o.Running,
    goal: Annotated[str | None, Argument(help="The task. The sandbox brings its own.")] = None,
    out: Annotated[Path | None, Option(help="Default: a new folder in runs/.")] = None,
    max_steps: Annotated[int, Option(min=1, help="Waits do not count.")] = MAX_STEPS,
    max_wait: Annotated[float, Option(min=0, help="Seconds that one wait may last.")] = MAX_WAIT,
    min_confidence: Annotated[
        float, Option(min=0, max=1, help="Stop rather than act when less sure.")
    ] = MIN_CONFIDENCE,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the next action, and do not take it.")] = False,
    confirm: Confirm = None,
    show: Show = False,
    correct: Annotated[
        Path | None, Option(help="Take over when it is unsure, and add the result to these recordings.")
    ] = None,
) -> None:
    """Let an agent do a task. Exit status: 0 done, 3 impossible, 4 stuck, 5 invalid output, 6 declined,
    7 step limit, 8 handed over, 9 wrong (sandbox), 10 unsure, 11 time limit, 130 interrupted."""
    from focusgui.policies.opening import Named
    from focusgui.system.outputs import require_unused

    require_unused(out := out or Path("runs", f"run-{datetime.now():%Y%m%d-%H%M%S}"))
    teacher = focusgui.Teacher(correct) if correct else None
    advisor = policy.pop("advisor")
    if not (policy["adapter"] or policy["backbone"]):
        policy["adapter"] = "starter"
    agent = Named(**policy, **running).open()  # first, so that a page's sound does not play unheard meanwhile
    if not goal and device.startswith("sandbox"):
        print(f"Goal: {focusgui.open_device(device).goal}")
    how: o.Keywords = {
        "max_steps": max_steps,
        "max_wait": max_wait,
        "min_confidence": min_confidence,
        "dry_run": dry_run,
        "confirm": confirm,
        "headless": not (show or teacher),
        "teacher": teacher,
        "advisor": advisor,
    } | options
    if teacher:
        print("Press Enter to take over before the agent's next step.")
    result = focusgui.run(goal, agent, device, out, show=tables.turn, **how)
    print(": ".join(filter(None, (result.outcome.label.capitalize(), result.reason))))
    print(f"Saved the run to {out}")
    if result.episode:
        print(f"Added it to {correct} as episode {result.episode}; train again to learn from it")
    elif result.outcome == focusgui.Outcome.UNSURE and not teacher:
        print("To show it what to do, run again with --correct and your folder of recordings")
    raise typer.Exit(result.outcome.status)


@app.command("test")
@o.grouped
def run_suite(
    suite: Annotated[Path, Argument(help="A TOML file of tasks and their checks.")],
    policy: o.Advised,
    options: DeviceOptions,
    running: o.Running,
    out: Annotated[Path | None, Option(help="Default: a new folder in runs/.")] = None,
    url: Annotated[str | None, Option(help="In place of the url at the top of the suite.")] = None,
    min_passed: Annotated[float, Option(min=0, max=1, help="The share of tasks that must pass.")] = 1,
    teach: Annotated[Path | None, Option(help="Add the runs that pass to these recordings.")] = None,
    show: Show = False,
) -> None:
    """Run a suite of tasks in the browser, and judge each by its page. Exit status: 0 passed, 1 a task
    could not run, 3 too few passed, 130 interrupted."""
    from focusgui.policies.opening import Named
    from focusgui.suites import JUNIT, REPORT, read_suite
    from focusgui.system.outputs import require_unused
    from focusgui.system.progress import note

    if options.pop("sound"):
        raise focusgui.FocusError("only a phone takes --sound, and a suite runs in the browser")
    read_suite(suite, url)  # its faults are found before a model loads
    require_unused(out := out or Path("runs", f"test-{datetime.now():%Y%m%d-%H%M%S}"))
    how: o.Keywords = {"url": url, "headless": not show, "advisor": policy.pop("advisor"), "teach": teach}
    agent = Named(**policy, **running).open()
    results = focusgui.run_suite(
        suite, agent, out, show=lambda own: note(f"{own.verdict:8}{own.name}"), **how | options
    )
    tables.suite(results)
    print(f"Wrote {out / REPORT} and {out / JUNIT}")
    if teach:
        print(f"Added {sum(result.exemplary for result in results)} runs that ended as done to {teach}")
    verdicts = [result.verdict for result in results]
    enough = verdicts.count("passed") / len(verdicts) >= min_passed
    raise typer.Exit(130 if "skipped" in verdicts else 1 if "error" in verdicts else 0 if enough else 3)


@app.command()
@o.grouped
def studio(
    folder: Annotated[Path, Argument(help="Your recordings, or a new folder.")],
    options: DeviceOptions,
    device: Annotated[
        str | None, Option(help="browser:URL or android[:SERIAL], to record and try goals on.")
    ] = None,
    adapter: Annotated[
        str | None, Option(help="To try. Default: the last one trained in the studio.")
    ] = None,
    runs: Annotated[Path, Option(help="Where it finds saved runs, and keeps adapters and runs.")] = Path(
        "runs"
    ),
    port: Annotated[int, Option(min=0, max=65535, help="Default: any free one.")] = 0,
) -> None:
    """See, fix, record, train and try, in a local web page."""
    with focusgui.open_studio(folder, device, adapter=adapter, runs=runs, port=port, **options) as opened:
        print(f"The studio is at {opened.url}\nKeep that address to yourself. Ctrl-C closes it.", flush=True)
        with suppress(KeyboardInterrupt):
            opened.wait()


@app.command()
@o.grouped
def record(
    out: Annotated[Path, Argument(help="A new folder, or a dataset to add to.")],
    device: Device,
    goal: Annotated[str, Option(help="The task, as you would tell it to the agent.")],
    options: DeviceOptions,
) -> None:
    """Do a task yourself, in the browser or on the phone, and save it as a demonstration."""
    episode = focusgui.record(out, goal, device, **options)
    print(f"Saved episode {episode} to {out}" if episode else "Discarded; nothing was saved")


@app.command()
def login(
    url: Annotated[str, Argument(help="The page on which you sign in.")],
    profile: Annotated[str, Option(help="A name for record and run to use.")],
) -> None:
    """Sign in by hand, with nothing recorded, and keep the cookies under a profile's name."""
    print(f"Saved the profile to {focusgui.login(url, profile)}")


@app.command()
@o.grouped
def serve(
    adapter: Annotated[str, Option(help="A folder that train wrote, a hub id, or starter.")],
    running: o.Running,
    host: Annotated[str, Option(help="Any but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    api_key: Annotated[str | None, Option(help="Default: FOCUSGUI_API_KEY, which `ps` cannot show.")] = None,
    queue: Annotated[int, Option(min=1, help="Requests in hand; further ones are told `busy`.")] = 8,
    backbone: Annotated[str | None, Option(help="Where the adapter's backbone is, if it has moved.")] = None,
) -> None:
    """Serve an adapter behind OpenAI's chat-completions interface."""
    focusgui.serve(adapter, host, port, api_key, queue, backbone=backbone, **running)


@app.command()
@o.grouped
def mcp(
    device: Annotated[str, Option(help="browser:URL or android[:SERIAL].")],
    options: DeviceOptions,
    running: o.Running,
    adapter: o.Adapter = None,
    out: Annotated[Path | None, Option(help="Where the adapter's runs are saved. Default: nowhere.")] = None,
    confirm: Confirm = None,
    show: Show = False,
) -> None:
    """Let another agent see, hear and operate a device, over MCP on standard input and output."""
    agent = focusgui.Agent.from_pretrained(adapter, **running) if adapter else None
    focusgui.serve_mcp(device, agent, out, confirm, headless=not show, **options)


def _size(text: str | None) -> tuple[int, int] | None:
    from focusgui.devices import read_size

    try:
        return None if text is None else read_size(text)
    except ValueError as error:
        raise focusgui.FocusError(str(error)) from error
