"""A dataset's rows by episode. Each change replaces the index whole, and can be taken back."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel

from focusgui.core.errors import FocusError, explain
from focusgui.datasets.omnigui import INDEX
from focusgui.datasets.rows import tidy
from focusgui.datasets.writer import LOCK, write_index
from focusgui.system.files import read_rows
from focusgui.system.outputs import write_json

UNDO = ".undo"
FORGOTTEN = ".forgotten"  # notes that are past undoing; they tell a purge which files to erase
Rows = list[dict[str, Any]]


class Change(BaseModel):
    what: str  # such as "delete browser/T0003"
    episode: str
    place: int  # among the episodes
    before: Rows
    after: Rows


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder, self.index = folder, folder / INDEX
        self._read: tuple[object, dict[str, Rows]] = None, {}

    def lock(self) -> FileLock:
        """The recorder takes it too."""
        return FileLock(self.folder / LOCK)

    def episodes(self) -> dict[str, Rows]:
        """Each one's rows as they stand in the file, by `app/id`. Do not change them."""
        if not self.index.exists():
            return {}
        stamp, (known, episodes) = self._stamp(), self._read
        if stamp != known:
            groups = defaultdict[str, Rows](list)
            for number, row in read_rows(self.index, self.folder):
                if not isinstance(row, dict) or "episode_id" not in (fields := plain(row)):
                    raise FocusError(f"{self.index}, row {number}: it names no episode")
                groups[f"{fields.get('app', 'app')}/{fields['episode_id']}"].append(row)
            self._read = stamp, (episodes := dict(groups))
        return episodes

    def change(self, what: str, name: str, edit: Callable[[], Rows]) -> None:
        """Give an episode the rows that `edit` returns. It runs while nobody else can write."""
        with self.lock():
            self._read = None, {}  # a file's times are too coarse to rest a write on
            episodes, after = self.episodes(), edit()
            if after != episodes[name]:
                # The note comes first. If the index then stays as it was, `_last` passes over it.
                self.note(what, name, episodes[name], after)
                self._write((episodes | {name: after}).items())

    def note(self, what: str, name: str, before: Rows, after: Rows) -> None:
        """With the lock held."""
        (self.folder / UNDO).mkdir(exist_ok=True)
        place = list(self.episodes()).index(name)
        change = Change(what=what, episode=name, place=place, before=before, after=after)
        number = max((int(path.stem) for path in self.notes()), default=0) + 1
        write_json(self.folder / UNDO / f"{number:06d}.json", change.model_dump())

    def last(self) -> str | None:
        """What `undo` would take back."""
        return found[1].what if (found := self._last()) else None

    def undo(self) -> str:
        with self.lock():
            self._read = None, {}
            if not (found := self._last()):
                raise FocusError("there is nothing to undo")
            (path, change), episodes = found, dict(self.episodes())
            if episodes.pop(change.episode, []) != change.after:
                raise FocusError(
                    f"{change.episode} has been changed by other means, so that cannot be undone"
                )
            rows = list(episodes.items())
            rows.insert(change.place, (change.episode, change.before))
            self.forget(*(later for later in self.notes() if later > path))
            self._write(rows)
            self.forget(path)
            return change.what

    def forget(self, *notes: Path) -> None:
        """With the lock held."""
        (self.folder / FORGOTTEN).mkdir(exist_ok=True)
        for path in notes:
            path.replace(self.folder / FORGOTTEN / f"{uuid.uuid4().hex}.json")

    def notes(self) -> list[Path]:
        return sorted(path for path in (self.folder / UNDO).glob("*.json") if path.stem.isdecimal())

    def _last(self) -> tuple[Path, Change] | None:
        for path in reversed(self.notes()):
            with suppress(FileNotFoundError):  # it was undone meanwhile
                change = read_change(path)
                if self.episodes().get(change.episode, []) != change.before:
                    return path, change
        return None

    def _write(self, named: Iterable[tuple[str, Rows]]) -> None:
        episodes = {name: rows for name, rows in named if rows}
        write_index(self.index, (row for rows in episodes.values() for row in rows))
        self._read = self._stamp(), episodes

    def _stamp(self) -> object:
        status = self.index.stat()
        return status.st_ino, status.st_ctime_ns, status.st_size


def read_change(path: Path) -> Change:
    try:
        return Change.model_validate_json(path.read_bytes())
    except ValueError as error:
        raise FocusError(f"{path} is damaged ({explain(error)}); remove it to go on") from error


def plain(row: dict[str, Any]) -> dict[str, Any]:
    """Our own rows are tidy already, and there may be many."""
    return row if "format_version" in row and "episode_id" in row else tidy(row)
