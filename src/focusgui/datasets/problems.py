"""What is wrong with a dataset. The readers note each fault and go on, so that all are found at once."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from focusgui.core.episodes import Step, episode_key
from focusgui.core.errors import FocusError, explain
from focusgui.core.settings import Inputs
from focusgui.datasets.steps import read_media, read_screenshot, readers
from focusgui.system.progress import track

CHUNK = 64  # steps that a thread takes at once
_GLANCE = Inputs.model_construct(seconds=0.1, frame_pixels=64)  # all is decoded, and little is kept


class Problems:
    def __init__(self) -> None:
        self.messages: list[str] = []
        self.spoiled: set[str] = set()  # the episodes at fault, by key or else by their place in the files
        self.unplaced: list[str] = []  # the messages that no one episode is known to be behind
        self.doubts: list[str] = []  # what is likely wrong, though it may be meant

    def add(self, message: str, episode: str | None = None) -> None:
        self.messages.append(message)
        self.spoiled.add(episode) if episode else self.unplaced.append(message)

    def note(self, place: str, error: Exception, episode: str | None = None) -> None:
        reason = "it is nested too deeply" if type(error) is RecursionError else explain(error)
        self.add(str(error) if isinstance(error, FocusError) else f"{place}: {reason}", episode)

    def unreadable(self, error: FocusError) -> None:
        self.add(str(error))

    @contextmanager
    def at(self, place: str, episode: str | None = None) -> Iterator[None]:
        try:
            yield
        except (FocusError, ValueError, RecursionError) as error:
            self.note(place, error, episode)

    def require_none(self) -> None:
        if count := len(self.messages):
            more = f" (and {count - 1} more; `focusgui inspect` lists them)" if count > 1 else ""
            raise FocusError(self.messages[0] + more)


def media_problems(steps: Sequence[Step], problems: Problems | None = None) -> Problems:
    """Decode every file, and add what fails to `problems`."""
    problems = problems or Problems()
    # A history screenshot is nearly always an earlier step's own, and is checked there.
    own = {(step.root, step.screenshot) for step in steps}
    steps = [
        replace(s, history_screenshot=None) if (s.root, s.history_screenshot) in own else s for s in steps
    ]
    chunks = [steps[start : start + CHUNK] for start in range(0, len(steps), CHUNK)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = pool.map(lambda chunk: [(step, fault) for step in chunk for fault in _faults(step)], chunks)
        for chunk in track(found, "Checking media", len(chunks)):
            for step, fault in chunk:
                problems.add(fault, episode_key(step.app, step.episode_id))
    return problems


def _faults(step: Step) -> Iterator[str]:
    checks: list[Any] = [partial(read_screenshot, step)]
    named = zip((step.history_screenshot, step.video, step.audio), readers(_GLANCE), strict=True)
    checks += [partial(read_media, step, name, read) for name, read in named if name]
    for check in checks:
        try:
            check()
        except FocusError as error:
            yield str(error)
