"""List and mend a folder of recordings."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from focusgui.core.actions import POINTED, SWIPES, Action, parse_action, swipe_type
from focusgui.core.episodes import Episode, Gold, Step
from focusgui.core.errors import FocusError
from focusgui.datasets import omnigui
from focusgui.datasets.ledger import FORGOTTEN, Ledger, Rows, plain, read_change
from focusgui.datasets.omnigui import ENDINGS, FORMAT_VERSION, INDEX, MEDIA, UNTAKEN
from focusgui.datasets.problems import Problems
from focusgui.datasets.rows import lines_of, spaced
from focusgui.datasets.writer import Draft, answer_fields, goal_fields, history_fields
from focusgui.system.files import inside, relative

_SUPERSEDED = ("step_id", "pixel_ratio")  # by the fields that we write


class Listed(NamedTuple):
    name: str  # app/id
    goal: str
    steps: int
    wordings: tuple[str, ...]


class Recordings:
    """A folder in the layout that `record` writes. Each change is whole or absent, and can be undone.

    An episode is named `app/id`, or by its id alone. Steps have the numbers that the dataset gives them.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        if not (self.folder / INDEX).exists() and not (self.folder / MEDIA).is_dir():
            raise FocusError(f"{folder} is not a folder of recordings: it has no {INDEX}")
        self._ledger = Ledger(self.folder)

    def episodes(self, search: str = "") -> list[Listed]:
        """Those whose name, goal or wordings have each word of `search`. Faulty ones are listed too."""
        listed = (_listed(name, rows) for name, rows in self._ledger.episodes().items())
        words = search.casefold().split()
        return [
            own
            for own in listed
            if all(word in " ".join((own.name, own.goal, *own.wordings)).casefold() for word in words)
        ]

    def episode(self, name: str) -> Episode:
        return self._parse(self._ledger.episodes()[self._find(name)])

    def set_goal(self, name: str, goal: str, wordings: Iterable[str] | None = None) -> None:
        """`wordings` are other ways to say it, which training learns too. None keeps those that it has."""
        if not (goal := goal.strip()):
            raise FocusError("the goal is empty")
        given = [wordings] if isinstance(wordings, str) else wordings

        def edit(rows: Rows) -> Rows:
            others = map(str.strip, _listed(name, rows).wordings if given is None else given)
            kept = [other for other in dict.fromkeys(others) if other not in ("", goal)]
            bare = ({key: value for key, value in plain(row).items() if key != "wordings"} for row in rows)
            first, *rest = (row | goal_fields(goal) for row in bare)
            return [first | ({"wordings": kept} if kept else {}), *rest]

        self._change("change the goal of", name, edit)

    def set_action(self, name: str, step: int, action: Action | str) -> None:
        """`action` may be text, such as `click(start_box='(402,75)')`. Later steps' histories follow."""

        def edit(rows: Rows) -> Rows:
            steps = self._steps(rows)
            row, old = steps[place := _place([own for _, own in steps], step)]
            steps[place] = row, replace(old, gold=_relabelled(old.gold, action))
            return _rewritten(steps, rows)

        self._change(f"change step {step} of", name, edit)

    def delete_step(self, name: str, step: int) -> None:
        """The later steps move up."""

        def edit(rows: Rows) -> Rows:
            steps = self._steps(rows)
            del steps[_place([own for _, own in steps], step)]
            if not steps:
                raise FocusError("that is the episode's only step; delete the episode instead")
            return _rewritten(steps, rows)

        self._change(f"delete step {step} of", name, edit)

    def delete(self, name: str) -> None:
        """Its files stay until `purge`, so that this can be undone."""
        self._change("delete", name, lambda _: [])

    def add_run(self, run: str | Path, fix: tuple[int, Action | str] | None = None) -> str:
        """Add a saved run as a demonstration, and return its name.

        `fix` is a step and its right action. The steps after it followed from the mistake, and are left out.
        """
        if not (episode := omnigui.read_run(Path(run))):
            raise FocusError(f"{run} is not a run with any steps")
        if not re.fullmatch(r"\w[\w .-]*", episode.app):
            raise FocusError(f"the app of {run}, {episode.app!r:.80}, cannot name a folder")
        steps = list(episode.steps)
        if fix:
            del steps[_place(steps, fix[0]) + 1 :]
            steps[-1] = replace(steps[-1], gold=_relabelled(steps[-1].gold, fix[1]))
        elif Path(run, UNTAKEN).exists() and steps[-1].gold.type not in ENDINGS:
            del steps[-1]
        if not steps:
            raise FocusError("this run took no action; fix its first step")
        with tempfile.TemporaryDirectory() as scratch:
            draft = Draft(self.folder, Path(scratch))
            for index, step in enumerate(steps):
                draft.copy(index, step)
            added = draft.commit(episode.app, steps[0].goal, [step.gold for step in steps], ())
        with self._ledger.lock():
            name = f"{episode.app}/{added}"
            self._ledger.note(f"add {name}", name, [], self._ledger.episodes()[name])
        return name

    @property
    def last_change(self) -> str | None:
        return self._ledger.last()

    def undo(self) -> str:
        """Take back the latest change, whoever made it, and say what it was."""
        return self._ledger.undo()

    def purge(self) -> int:
        """Erase the files of deleted steps, and all that `undo` keeps. Return the number of files."""
        with self._ledger.lock():
            # Forgetting comes first, so that no undo can lead to an erased file.
            self._ledger.forget(*self._ledger.notes())
            changes = map(read_change, (self.folder / FORGOTTEN).glob("*.json"))
            unused = self._files(row for change in changes for row in (*change.before, *change.after))
            unused -= self._files(row for rows in self._ledger.episodes().values() for row in rows)
            for path in unused:
                path.unlink()
            shutil.rmtree(self.folder / FORGOTTEN)
        return len(unused)

    def _files(self, rows: Iterable[dict[str, object]]) -> set[Path]:
        """Even a faulty row's."""
        root, prefix, found = self.folder, omnigui.media_prefix(self.folder), set[Path]()
        for row in map(plain, rows):
            for name in filter(None, map(row.get, omnigui.MEDIA_KEYS)):
                with suppress(OSError, ValueError):  # it is gone already, or is not the dataset's own
                    found.add(inside(root, omnigui.media_name(relative(str(name)), prefix)))
        return {path for path in found if path.is_relative_to(root.resolve())}

    def _find(self, name: str) -> str:
        episodes = self._ledger.episodes()
        found = [name] if name in episodes else [own for own in episodes if own.partition("/")[2] == name]
        if len(found) != 1:
            hint = f"; use {' or '.join(found[:3])}" if found else ""
            raise FocusError(f"{self.folder} has {len(found) or 'no'} episodes named {name}{hint}")
        return found[0]

    def _parse(self, rows: Rows) -> Episode:
        episodes = omnigui.from_rows(self.folder / INDEX, enumerate(rows, 1), problems := Problems())
        problems.require_none()
        return episodes[0]

    def _steps(self, rows: Rows) -> list[tuple[dict[str, object], Step]]:
        steps = self._parse(rows).steps
        if any(len(step.history) != place for place, step in enumerate(steps)):
            raise FocusError("this episode lacks some of its steps, so their histories cannot be rewritten")
        ordered = sorted(
            map(plain, rows), key=lambda row: float(row.get("step_index", row.get("step_id", 0)))
        )
        return list(zip(ordered, steps, strict=True))

    def _change(self, verb: str, name: str, edit: Callable[[Rows], Rows]) -> None:
        def checked() -> Rows:
            if rows := edit(self._ledger.episodes()[self._find(name)]):
                self._parse(rows)
            return rows

        name = self._find(name)
        self._ledger.change(f"{verb} {name}", name, checked)


def _listed(name: str, rows: Rows) -> Listed:
    first = plain(rows[0])
    texts = (str(first.get(key, "")) for key in ("app", "instruction", "instruction_en"))
    wordings = dict[str, None]()
    for given in filter(None, (plain(row).get("wordings") for row in rows)):
        with suppress(ValueError, TypeError):  # opening the episode names the fault
            wordings |= dict.fromkeys(map(str, lines_of(given)))
    return Listed(name, spaced(omnigui.goal_of(*texts)), len(rows), tuple(wordings))


def _place(steps: Sequence[Step], number: int) -> int:
    numbers = [step.key[2] for step in steps]
    if number not in numbers:
        raise FocusError(f"there is no step {number}; the steps are {numbers[0]} to {numbers[-1]}")
    return numbers.index(number)


def _relabelled(old: Gold, given: Action | str) -> Gold:
    text = given.to_json() if isinstance(given, Action) else given.strip()
    action = parse_action(text if text.startswith("{") else f"Action: {text}")
    if not (action and action.complete):
        raise FocusError(
            f"{text!r:.200} is not a whole action; write it like click(start_box='(402,75)'), "
            "with points from 0 to 1000"
        )
    if action.type in SWIPES and action.point and action.end:  # its name must agree with its path
        way = (b - a for a, b in zip(action.point, action.end, strict=True))
        action = replace(action, type=swipe_type(*(n * side for n, side in zip(way, old.size, strict=True))))
    if action == old.action:
        return old
    if action.type in POINTED and old.type in POINTED and action.point == old.action.point:
        return replace(old, type=action.type, keys=action.keys)  # the element's box still holds
    return Gold.of(action, old.size)


def _rewritten(steps: Sequence[tuple[dict[str, object], Step]], before: Rows) -> Rows:
    """With their numbers and histories made anew. Keys that we do not know stay."""
    actions = [step.gold.action.to_history() for _, step in steps]
    screens = [step.screenshot.removeprefix(f"{MEDIA}/") for _, step in steps]
    rows = [
        {key: value for key, value in row.items() if key not in _SUPERSEDED}
        | {"format_version": FORMAT_VERSION}
        | history_fields(i, actions[:i], screens[:i])
        | {"step_index": step.first + i}
        | answer_fields(step.gold)
        for i, (row, step) in enumerate(steps)
    ]
    # These belong to the episode, whichever row held them.
    for key in ("wordings", "left_out"):
        held = [row[key] for row in map(plain, before) if row.get(key)]
        if held and not any(row.get(key) for row in rows):
            rows[0][key] = held[0]
    return rows
