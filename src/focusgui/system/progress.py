"""Progress and notes, on standard error."""

import os
import time
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")
LOG_EVERY = 30  # seconds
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
    """Yield `items` under a progress bar that shows the time left; in a log file, a line now and then."""
    columns = TextColumn(label), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden, refresh_per_second=2) as bar:
        task_id = bar.add_task(label, total=total or length_hint(items))
        logged = time.monotonic()
        for item in items:
            yield item
            bar.advance(task_id)
            if hidden and time.monotonic() - logged > LOG_EVERY:
                [task], logged = bar.tasks, time.monotonic()
                left = (task.elapsed or 0) / task.completed * (task.remaining or 0)
                note(f"{label}: {task.completed:.0f}/{task.total:.0f}, {left:.0f} s left")


def note(message: str) -> None:
    console.print(message)
