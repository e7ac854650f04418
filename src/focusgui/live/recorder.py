"""Turn what a person does on a device into a demonstration."""

import tempfile
import threading
import time
from collections.abc import Callable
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
_ENDINGS: dict[str, Ending] = {
    "": ActionType.TASK_COMPLETE,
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
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as pool:
        recorder, over = Recorder(Draft(Path(out), Path(scratch)), device, goal), threading.Event()
        following = pool.submit(recorder.follow, over)
        following.add_done_callback(lambda _: None if over.is_set() else note("Recording has stopped early"))
        try:
            if (ending := (person or _ask)() or ActionType.TASK_COMPLETE) == "discard":
                return None
            device.catch_up()
        finally:
            over.set()
        following.result()
        return recorder.finish(ActionType(ending))


def _ask() -> Ending:
    note("Recording. Do the task, then press Enter here. Or type `impossible` or `discard`, and Enter.")
    while True:
        try:
            answer = input().strip().lower()
        except EOFError:
            raise FocusError("nobody said that the task was done, so nothing was saved") from None
        meant = [word for word in _ENDINGS if word.startswith(answer)] if answer else [""]
        if len(meant) == 1:
            return _ENDINGS[meant[0]]
        note("Still recording. Press Enter alone if the task is done, or type `impossible` or `discard`.")


class Recorder:
    def __init__(self, draft: Draft, device: LiveDevice, goal: str) -> None:
        self.draft, self.device, self.tape, self.reported = draft, device, device.tape, device.watch()
        device.begin(goal)
        self.started = time.monotonic()
        self.deeds: list[Deed] = []  # waits too
        self.printed: list[str] = []

    @property
    def golds(self) -> list[Gold]:
        return [deed.gold for deed in self.deeds if deed.gold]

    def follow(self, over: threading.Event) -> None:
        while not (over.is_set() and self.reported.empty()) and not self.tape.fault:
            try:
                self._take(self.reported.get(timeout=0.05))
            except Empty:
                self.device.retouch(time.monotonic() - MEMORY)
                if self.deeds and time.monotonic() - self.deeds[-1].ended > QUIET:
                    self._print()

    def finish(self, ending: ActionType) -> str:
        self.tape.require_running()
        now = time.monotonic()
        self._step(Deed(now, now, Gold(ending, self.tape.screen_at(now).size)))
        self._print()
        left_out = [deed.why for deed in self.deeds if deed.why]
        return self.draft.commit(self.device.name, self.device.goal, self.golds, left_out)

    def _take(self, deed: Deed) -> None:
        replaced = [old for old in self.deeds if old.began >= deed.began]
        del self.deeds[len(self.deeds) - len(replaced) :]
        if deed.why and deed.why not in (old.why for old in replaced):
            note(f"Not saved: {deed.why}. To start again, type `discard`.")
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
        self.draft.put(len(self.golds), seen)
        self.deeds.append(deed)

    def _print(self) -> None:
        lines = [f"Step {index}: {gold.action.to_history()}" for index, gold in enumerate(self.golds)]
        for index, line in enumerate(lines):
            if [line] != self.printed[index : index + 1]:
                note(line)
        self.printed = lines
