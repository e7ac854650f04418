"""Turn what a person does on a device into a demonstration."""

import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import Empty
from typing import Any, Literal

from focusgui.core.actions import ActionType
from focusgui.core.episodes import Gold
from focusgui.core.errors import FocusError
from focusgui.core.media import audible, differ
from focusgui.core.observation import Observation
from focusgui.datasets.writer import Draft, rows_of
from focusgui.devices import open_device
from focusgui.devices.base import WAIT, Deed, Device, LiveDevice
from focusgui.system.progress import note

REACTION = 1.5  # seconds before a deed in which its cue may have come; they belong to its step
ECHO = 1.0  # seconds after a deed in which the screen and sound are only its answer
MOST_WAITS = 12  # kept before one deed; a longer wait teaches nothing more
LATE = 0.3  # seconds by which a frame may reach the tape after it was shown
QUIET = 1.0  # seconds without a deed, after which the steps so far are printed
MEMORY = 60  # seconds after which a hover can no longer turn out to be a step
Ending = ActionType | Literal["discard"]
ENDINGS: dict[str, Ending] = {
    "done": ActionType.TASK_COMPLETE,
    "impossible": ActionType.TASK_IMPOSSIBLE,
    "discard": "discard",
}


def record(
    out: str | Path,
    goal: str,
    device: str | Device,
    person: Callable[[], Ending | None] | None = None,
    **options: Any,
) -> str | None:
    """Add one whole demonstration to the dataset in `out`, and return its episode id.

    Recording lasts as long as `person` runs; by default it waits for Enter. It may return TASK_IMPOSSIBLE,
    or "discard". After that or any error, nothing is saved. `options` go to `open_device`.
    """
    if not goal.strip():
        raise FocusError("the goal is empty")
    if isinstance(device, str):
        rows_of(Path(out))  # a bad folder is found before a window opens
        with open_device(device, headless=False, **options) as opened:
            return record(out, goal, opened, person)
    if not isinstance(device, LiveDevice):
        raise FocusError("nobody can touch the sandbox; `focusgui sandbox` records its scripted expert")
    with tempfile.TemporaryDirectory() as scratch:
        draft = Draft(Path(out), Path(scratch))
        device.begin(goal)
        recorder = Recorder(draft.put, device)
        if (ending := recorder.during(person or _ask) or ActionType.TASK_COMPLETE) == "discard":
            return None
        recorder.finish(ActionType(ending))
        return draft.commit(device.name, device.goal, recorder.golds, recorder.left_out)


def _ask() -> Ending:
    note("Recording. Do the task, then press Enter here. Or type `impossible` or `discard`, and Enter.")
    again = "Still recording. Press Enter alone if the task is done, or type `impossible` or `discard`."
    return choose({"": ActionType.TASK_COMPLETE} | ENDINGS, again)


def choose[T](answers: Mapping[str, T], again: str) -> T:
    """What the person types in the terminal. The start of a word is enough."""
    while True:
        try:
            answer = input().strip().lower()
        except EOFError:
            raise FocusError("nobody said that the task was done, so nothing was saved") from None
        meant = [word for word in answers if word.startswith(answer)] if answer else [""]
        if len(meant) == 1:
            return answers[meant[0]]
        note(again)


class Recorder:
    """Finds a person's steps from now on, and gives `put` each one's number and what it saw."""

    def __init__(self, put: Callable[[int, Observation], object], device: LiveDevice) -> None:
        self.put, self.device, self.tape, self.reported = put, device, device.tape, device.watch()
        self.started = time.monotonic()
        self.deeds: list[Deed] = []  # waits too
        self.printed: list[str] = []

    @property
    def golds(self) -> list[Gold]:
        return [deed.gold for deed in self.deeds if deed.gold]

    @property
    def left_out(self) -> list[str]:
        return [deed.why for deed in self.deeds if deed.why]

    def during[T](self, person: Callable[[], T]) -> T:
        """Record until `person` returns, and pass on its answer."""
        with ThreadPoolExecutor(1) as pool:
            following = pool.submit(self._follow, over := threading.Event())
            following.add_done_callback(
                lambda _: None if over.is_set() else note("Recording has stopped early")
            )
            try:
                if (answer := person()) == "discard":
                    return answer
                self.device.catch_up()
            finally:
                over.set()
            following.result()
        self.tape.require_running()
        self._print()
        return answer

    def _follow(self, over: threading.Event) -> None:
        while not (over.is_set() and self.reported.empty()) and not self.tape.fault:
            try:
                self._take(self.reported.get(timeout=0.05))
            except Empty:
                self.device.retouch(time.monotonic() - MEMORY)
                if self.deeds and time.monotonic() - self.deeds[-1].ended > QUIET:
                    self._print()

    def finish(self, ending: ActionType) -> None:
        now = time.monotonic()
        self._step(Deed(now, now, Gold(ending, self.tape.screen_at(now).size)))
        self._print()

    def _take(self, deed: Deed) -> None:
        replaced = [old for old in self.deeds if old.began >= deed.began]
        del self.deeds[len(self.deeds) - len(replaced) :]
        if deed.why and deed.why not in (old.why for old in replaced):
            note(f"Not saved: {deed.why}. Discard this recording if the task needs it.")
        if deed.gold is None or (replaced and replaced[0].gold and replaced[0].began == deed.began):
            self.deeds.append(deed)  # it needs no media, or has them already
            return
        time.sleep(max(0, deed.began + LATE - time.monotonic()))
        self.device.retouch(deed.began)
        if self._cued(deed.began):
            waits = int((deed.began - REACTION - (cursor := self._cursor())) / WAIT)
            for number in range(max(0, waits - MOST_WAITS), waits):
                end = cursor + WAIT * (number + 1)
                self._step(Deed(end, end, Gold(ActionType.NONE, deed.gold.size)), end - WAIT)
        self._step(deed)

    def _cursor(self) -> float:
        """Where the next step's clip starts."""
        for deed in reversed(self.deeds):
            if deed.secret or deed.gold:
                return deed.ended + LATE if deed.secret else deed.began
        return self.started

    def _cued(self, moment: float) -> bool:
        """A pause is a wait only if something was heard or seen as it ended. Otherwise it was thought."""
        start = max((self.deeds[-1].ended if self.deeds else self.started) + ECHO, moment - REACTION - WAIT)
        if start >= moment:
            return False
        clip, sound = self.tape.between(start, moment)
        frames = clip.frames if clip else ()
        return audible(sound) or any(differ(frames[0], frame) for frame in frames)

    def _step(self, deed: Deed, start: float | None = None) -> None:
        self.device.retouch(deed.began)
        clip, sound = self.tape.between(min(start or self._cursor(), deed.began), deed.began)
        seen = Observation("", self.tape.screen_at(deed.began), clip=clip, sound=sound)
        self.put(len(self.golds), seen)
        self.deeds.append(deed)

    def _print(self) -> None:
        lines = [
            f"Step {i}: {gold.action.in_words()}"
            for i, gold in enumerate(self.golds, len(self.device.history))
        ]
        for index, line in enumerate(lines):
            if [line] != self.printed[index : index + 1]:
                note(line)
        self.printed = lines
