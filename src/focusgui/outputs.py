"""Output folders that appear whole, and never replace a user's files."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from focusgui.errors import FocusError


def require_unused(folder: Path) -> None:
    """Call before long work, so that a bad destination is found before the work is spent."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise FocusError(f"{folder} already exists; choose another folder, or remove it first")
    folder.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` if the block ends without an error."""
    require_unused(folder)
    folder = folder.resolve()
    scratch = folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:8]}")
    scratch.mkdir()
    try:
        yield scratch
    except BaseException:
        shutil.rmtree(scratch)
        raise
    scratch.replace(folder)
