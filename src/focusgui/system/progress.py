"""Progress and notes, on standard error."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import length_hint
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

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


class Listener(Protocol):
    def advanced(self, label: str, done: int, total: int) -> None:
        """It may raise, to stop the work."""

    def noted(self, message: str) -> None: ...


_listeners: list[Listener] = []  # for the whole process, since a device speaks from threads of its own


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def track[T](items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield `items` under a progress bar that shows the time left; in a log file, a line now and then."""
    columns = TextColumn(label), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden, refresh_per_second=2) as bar:
        task_id = bar.add_task(label, total=(total := total or length_hint(items)))
        logged = time.monotonic()
        for done, item in enumerate(items):
            for listener in _listeners:
                listener.advanced(label, done, total)
            yield item
            bar.advance(task_id)
            if hidden and time.monotonic() - logged > LOG_EVERY:
                [task], logged = bar.tasks, time.monotonic()
                left = (task.elapsed or 0) / task.completed * (task.remaining or 0)
                note(f"{label}: {task.completed:.0f}/{task.total:.0f}, {left:.0f} s left")


def note(message: str) -> None:
    console.print(message)
    for listener in _listeners:
        listener.noted(message)
