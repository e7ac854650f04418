"""Progress and notes, on standard error."""

import os
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")
# Of several launched processes, only the first speaks.
console = Console(
    stderr=True,
    quiet=os.environ.get("RANK", "0") != "0",
    markup=False,
    highlight=False,
    emoji=False,
    soft_wrap=True,
)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield `items` under a progress bar that shows the time left."""
    columns = TextColumn(label), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden, refresh_per_second=2) as bar:
        yield from bar.track(items, total=total)


def note(message: str) -> None:
    console.print(message)
