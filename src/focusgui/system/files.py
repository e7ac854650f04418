"""A dataset's files. It may come from anywhere, so it can name nothing outside its folder."""

import hashlib
import json
import posixpath
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from focusgui.core import limits
from focusgui.core.errors import FocusError, explain

OnFault = Callable[[FocusError], None]
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)  # pandas writes NaN for an empty field


def could_be_hub_id(name: str) -> bool:
    """For a name that is no file. One whose folder exists is taken as a mistyped path."""
    return bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", name)) and not Path(name).parent.is_dir()


def relative(name: str) -> str:
    """A path as any system writes it, in one spelling."""
    path = posixpath.normpath(name.replace("\\", "/"))
    if path.startswith(("/", "../")) or path[1:2] == ":":
        raise ValueError(f"{name} is outside the dataset's folder; give paths relative to it")
    return path


def inside(root: Path, name: str | Path) -> Path:
    """The file `name` of a dataset, with its links followed."""
    path, root = (root / name).resolve(strict=True), root.resolve()
    # In the hub's cache, a file of <repo>/snapshots/<commit> links into <repo>/blobs, or the cache's blobs.
    blobs = (
        up / "blobs" for folder in root.parents if folder.name == "snapshots" for up in folder.parents[:2]
    )
    if not any(path.is_relative_to(allowed) for allowed in chain([root], blobs)):
        raise ValueError("it links to a file outside the dataset's folder")
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError("it is not a plain file")
    return path


def digest(path: Path) -> str:
    status = path.stat()
    return _digest(path, status.st_size, status.st_ctime_ns)


@lru_cache(2**18)
def _digest(path: Path, _size: int, _changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def refuse(error: FocusError) -> None:
    raise error


@contextmanager
def open_text(path: Path, root: Path | None = None) -> Iterator[TextIO]:
    """A file of rows. With `root`, it must be inside that."""
    try:
        source = inside(root, path.absolute()) if root else path
        if source.stat().st_size > limits.INDEX_BYTES:
            raise ValueError(f"it is larger than {limits.INDEX_BYTES:,} bytes; split it")
        with source.open("rb") as binary:
            encoding = json.detect_encoding(binary.read(4))
        with source.open(encoding=encoding) as file:
            yield file
    except RecursionError as error:
        raise FocusError(f"{path} is nested too deeply") from error
    except UnicodeError as error:
        raise FocusError(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from error
    except (OSError, ValueError) as error:
        raise FocusError(f"cannot read {path}: {explain(error)}") from error


def read_rows(path: Path, root: Path | None = None, on_fault: OnFault = refuse) -> Iterator[tuple[int, Any]]:
    """The numbered items of a JSON array, or the lines of JSON Lines, which are read as they are needed.

    One object alone is one row. Reading goes on past a line that is not JSON if `on_fault` returns.
    """
    with open_text(path, root) as file:
        lines = ((number, text.strip()) for number, text in enumerate(file, 1) if text.strip())
        for count, (line, text) in enumerate(lines):
            whole = count == 0 and not (text.startswith("{") and text.endswith("}"))
            try:
                # Files that were joined keep each one's byte-order mark.
                found = _DECODER.decode(f"{text}\n{file.read()}" if whole else text.lstrip("\ufeff"))
            except json.JSONDecodeError as error:
                on_fault(FocusError(f"{path}, line {line + error.lineno - 1}: not valid JSON: {error.msg}"))
            else:
                yield from enumerate(found, 1) if whole and isinstance(found, list) else [(line, found)]


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A JSON object that we wrote, unless a later release did."""
    try:
        fields = dict(json.loads(path.read_bytes()))
        if (version := fields.get("format_version", newest)) > newest:
            raise FocusError(f"{path} has format version {version}; upgrade FocusGUI to open it")
    except (OSError, ValueError, TypeError) as error:
        raise FocusError(f"cannot read {path}: {explain(error)}") from error
    return fields
