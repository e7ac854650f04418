"""The commands that list and mend recordings."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import focusgui
from focusgui.cli import options as o
from focusgui.cli import tables

app = typer.Typer()

Folder = Annotated[Path, Argument(help="A folder of recordings.")]
Name = Annotated[str, Argument(help="The episode's id, or APP/ID.")]
StepNumber = Annotated[int | None, Option(min=0, help="As `episodes FOLDER NAME` numbers them.")]
ActionText = Annotated[
    str | None, Option(help="That step's right action, as `episodes FOLDER NAME` writes one.")
]


@app.command()
def episodes(
    folder: Folder,
    name: Annotated[str | None, Argument(help="An episode, whose steps are then listed.")] = None,
    search: Annotated[str, Option(help="Words in the goal or the name.")] = "",
    as_json: o.Json = False,
) -> None:
    """List recordings, or the steps of one."""
    recordings = focusgui.Recordings(folder)
    if name and as_json:
        print(json.dumps([json.loads(s.gold.action.to_json()) for s in recordings.episode(name).steps]))
    elif name:
        tables.episode(recordings.episode(name))
    elif as_json:
        print(json.dumps([own._asdict() for own in recordings.episodes(search)], indent=1))
    else:
        tables.episodes(recordings.episodes(search))


@app.command()
def relabel(
    folder: Folder,
    name: Name,
    goal: Annotated[str | None, Option(help="The new goal.")] = None,
    wording: Annotated[list[str] | None, Option(help="Another way to say the goal, to add.")] = None,
    step: StepNumber = None,
    action: ActionText = None,
) -> None:
    """Change an episode's goal, add wordings of it, or fix a step's action."""
    recordings, fix = focusgui.Recordings(folder), _fix(step, action)
    if bool(fix) == (goal is not None or bool(wording)):
        raise focusgui.FocusError("give either --goal and --wording, or --step and --action")
    if fix:
        recordings.set_action(name, *fix)
    else:
        old = recordings.episode(name)
        recordings.set_goal(
            name, old.steps[0].goal if goal is None else goal, [*old.wordings, *(wording or ())]
        )
    tables.episode(recordings.episode(name))


@app.command()
def delete(folder: Folder, name: Name, step: StepNumber = None) -> None:
    """Delete an episode, or one step of it. Its files stay until `purge`."""
    recordings = focusgui.Recordings(folder)
    recordings.delete(name) if step is None else recordings.delete_step(name, step)
    print(f"Deleted {name if step is None else f'step {step} of {name}'}; `focusgui undo` brings it back")


@app.command("add")
def add_run(
    folder: Folder,
    run: Annotated[Path, Argument(help="A folder that run or test wrote.")],
    step: StepNumber = None,
    action: ActionText = None,
) -> None:
    """Add a saved run to the recordings: whole, or up to a step that you fix."""
    recordings = focusgui.Recordings(folder)
    tables.episode(recordings.episode(recordings.add_run(run, _fix(step, action))))


@app.command()
def undo(folder: Folder) -> None:
    """Take back the latest change to the recordings."""
    print(f"Undone: {focusgui.Recordings(folder).undo()}")


@app.command()
def purge(folder: Folder) -> None:
    """Erase the files of deleted episodes and steps. No earlier change can be undone after it."""
    print(f"Erased {focusgui.Recordings(folder).purge()} files")


def _fix(step: int | None, action: str | None) -> tuple[int, str] | None:
    if (step is None) != (action is None):
        raise focusgui.FocusError("--step and --action go together")
    return None if step is None or action is None else (step, action)
