"""Outputs that appear whole, never replace a user's folder, and can be continued after a crash."""

import errno
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from focusgui.core.errors import FocusError, explain

SETTINGS = "settings.json"


def require_unused(folder: Path) -> None:
    """Call before long work, so that a bad destination is found before the work is spent."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise FocusError(f"{folder} already exists; choose another folder, or remove it first")
    folder.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def claim(out: Path) -> Iterator[None]:
    """Keep other jobs from `out`. The system drops the claim of a job that is killed."""
    out.parent.mkdir(parents=True, exist_ok=True)
    path = out.resolve().with_name(f".{out.resolve().name}.lock")
    try:
        held = FileLock(path).acquire(timeout=0)
    except Timeout:
        raise FocusError(f"another job is writing {out}; wait for it, or choose another folder") from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows keeps an open file, which the lock then removes itself
                path.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """The system names no file when a write finds no room."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) and not error.filename:
            error.filename = str(path)
        raise


def _scratch(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` if the block ends without an error."""
    require_unused(folder)
    folder = folder.resolve()
    scratch = _scratch(folder)
    scratch.mkdir()
    try:
        with writing(folder):
            yield scratch
    except BaseException:
        shutil.rmtree(scratch)
        raise
    scratch.replace(folder)


def replace_file(path: Path, content: bytes) -> None:
    """A reader sees the old content or the new, whenever the writer dies."""
    scratch = _scratch(path)
    try:
        with writing(path), scratch.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    replace_file(path, json.dumps(value, ensure_ascii=False, indent=1).encode())


def require_settings(path: Path, settings: Mapping[str, Any]) -> None:
    """Refuse to continue a job that began with other settings, which it wrote to `path`."""
    if not path.exists():
        return
    try:
        began = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise damaged(path, error) from error
    if changed := list(_changes(began, json.loads(json.dumps(settings)))):
        raise FocusError(
            f"{path.parent} holds a job with other settings ({', '.join(changed)}); "
            "repeat its command to continue it, or remove that folder to start again"
        )


def damaged(path: Path, error: Exception) -> FocusError:
    """For a file of a job's progress."""
    return FocusError(f"{path} is damaged ({explain(error)}); remove {path.parent} to start again")


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for name in {**old, **new}:
        before, after = old.get(name), new.get(name)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _changes(before, after)
        elif before != after:
            yield name


class Unfinished:
    """A job's progress, kept in `OUT.unfinished` until `OUT` is whole."""

    def __init__(self, out: Path, settings: Mapping[str, Any]) -> None:
        out = out.resolve()
        self.folder, self.settings = out.with_name(f"{out.name}.unfinished"), settings
        if any(self.folder.glob("[!.]*")) and not (self.folder / SETTINGS).exists():
            raise FocusError(f"{self.folder} has lost its {SETTINGS}; remove that folder to start again")
        require_settings(self.folder / SETTINGS, settings)

    def keep(self, name: str) -> Path:
        """The place for a piece of progress. A job that fails before its first leaves nothing behind."""
        if not (self.folder / SETTINGS).exists():
            self.folder.mkdir(exist_ok=True)
            write_json(self.folder / SETTINGS, self.settings)
        return self.folder / name

    def append(self, name: str, text: str) -> None:
        with writing(self.folder / name), self.keep(name).open("a", encoding="utf-8") as file:
            file.write(text)

    def finish(self) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder.replace(_scratch(self.folder)))  # so that it is never half there
