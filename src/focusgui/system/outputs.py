"""Outputs that appear whole, never replace a user's folder, and can be continued after a crash."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from focusgui.core.errors import FocusError


def require_unused(folder: Path) -> None:
    """Call before long work, so that a bad destination is found before the work is spent."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise FocusError(f"{folder} already exists; choose another folder, or remove it first")
    folder.parent.mkdir(parents=True, exist_ok=True)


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
        yield scratch
    except BaseException:
        shutil.rmtree(scratch)
        raise
    scratch.replace(folder)


def replace_file(path: Path, content: bytes) -> None:
    """A reader sees the old content or the new, whenever the writer dies."""
    scratch = _scratch(path)
    try:
        with scratch.open("wb") as file:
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
    if changed := list(_changes(json.loads(path.read_bytes()), json.loads(json.dumps(settings)))):
        raise FocusError(
            f"{path.parent} holds a job with other settings ({', '.join(changed)}); "
            "repeat its command to continue it, or remove that folder to start again"
        )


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
        require_settings(self.folder / "settings.json", settings)

    def keep(self, name: str) -> Path:
        """The place for a piece of progress. A job that fails before its first leaves nothing behind."""
        if not (self.folder / "settings.json").exists():
            self.folder.mkdir(exist_ok=True)
            write_json(self.folder / "settings.json", self.settings)
        return self.folder / name

    def finish(self) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder.replace(_scratch(self.folder)))  # so that it is never half there
