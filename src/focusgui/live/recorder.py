"""Turn what a person does on a device into a demonstration."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from queue import Empty
from typing import Any

from focusgui.core.actions import SWIPES, ActionType
from focusgui.core.episodes import Gold
from focusgui.core.errors import FocusError
from focusgui.core.media import audible, differ
from focusgui.datasets.writer import EpisodeWriter
from focusgui.devices import open_device
from focusgui.devices.base import WAIT, Capture, Deed, Device, LiveDevice
from focusgui.system.progress import note

REACTION = 1.5  # seconds before a deed in which its cue may have come; they belong to its step
ECHO = 1.0  # seconds after a deed in which the screen and sound are only its answer
MOST_WAITS = 12  # kept before one deed; a longer wait teaches nothing more
DOUBLE_TAP, SAME_SCROLL = 0.35, 0.3  # seconds within which two deeds are one


def record(
    out: str | Path,
    goal: str,
    device: str | Device,
    person: Callable[[], ActionType | None] | None = None,
    **options: Any,
) -> str:
    """Add one demonstration to the dataset in `out`, and return its episode id.

    Recording lasts as long as `person` runs, which may return TASK_IMPOSSIBLE. By default it waits for Enter.
    `options` go to `open_device`.
    """
    if not goal.strip():
        raise FocusError("the goal is empty")
    if isinstance(device, str):
        EpisodeWriter(Path(out), "")  # a bad folder is found before a window opens
        with open_device(device, headless=False, **options) as opened:
            return record(out, goal, opened, person)
    if not isinstance(device, LiveDevice):
        raise FocusError("nobody can touch the sandbox; `focusgui sandbox` records its scripted expert")
    recorder, over = Recorder(EpisodeWriter(Path(out), device.name), device, goal), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(recorder.follow, over)
        following.add_done_callback(lambda _: None if over.is_set() else note("Recording has stopped early"))
        try:
            ending = (person or _ask)() or ActionType.TASK_COMPLETE
            device.catch_up()
        finally:
            over.set()
        following.result()
    recorder.finish(ending)
    return recorder.writer.id


def _ask() -> ActionType:
    note("Recording. Do the task, then press Enter here; or type `impossible` and Enter.")
    return ActionType.TASK_IMPOSSIBLE if input().strip().lower().startswith("i") else ActionType.TASK_COMPLETE


class Recorder:
    def __init__(self, writer: EpisodeWriter, device: LiveDevice, goal: str) -> None:
        self.writer, self.device, self.deeds = writer, device, device.watch()
        device.begin(goal)
        self.cursor = self.acted = time.monotonic()  # where the last step's clip ended, and its deed

    def follow(self, over: threading.Event) -> None:
        """Save each deed as soon as nothing more can join it."""
        held: Deed | None = None
        while not (over.is_set() and self.deeds.empty()):
            try:
                deed = self.deeds.get(timeout=0.05)
            except Empty:
                if self.device.tape.fault:
                    break
                if held and time.monotonic() - held.ended > _open_for(held):
                    self._save(held)
                    held = None
                continue
            joined = held and _join(held, deed)
            if held and not joined:
                self._save(held)
            held = joined or deed
        if held:
            self._save(held)

    def finish(self, ending: ActionType) -> None:
        self.device.tape.require_running()
        now = time.monotonic()
        self._step(now, Gold(ending, self.device.tape.screen_at(now).size))

    def _save(self, deed: Deed) -> None:
        began = max(deed.began, self.cursor)
        if deed.gold is None:
            note("Some typing was left out, with its clip and sound: a password is never stored")
            self.cursor = deed.ended
        elif deed.gold.text != "":
            if self._cued(began):
                waits = int((began - REACTION - self.cursor) / WAIT)
                self.cursor += WAIT * max(0, waits - MOST_WAITS)
                for _ in range(min(waits, MOST_WAITS)):
                    self._step(self.cursor + WAIT, None)
            self._step(began, deed.gold)
        self.acted = deed.ended

    def _cued(self, moment: float) -> bool:
        """A pause is a wait only if something was heard or seen as it ended. Otherwise it was thought."""
        start = max(self.acted + ECHO, moment - REACTION - WAIT)
        if start >= moment:
            return False
        clip, sound = self.device.tape.between(start, moment)
        # The last frames show the pointer's own hover.
        frames = clip.frames[:-4] if clip else ()
        return audible(sound) or any(differ(frames[0], frame) for frame in frames)

    def _step(self, end: float, gold: Gold | None) -> None:
        tape = self.device.tape
        screenshot = tape.screen_at(end)
        gold = gold or Gold(ActionType.NONE, screenshot.size)
        self.writer.add(self.device.in_context(Capture(screenshot, *tape.between(self.cursor, end))), gold)
        self.device.history.append(gold.action.to_history())
        note(f"Step {len(self.device.history) - 1}: {self.device.history[-1]}")
        self.cursor = end


def _open_for(deed: Deed) -> float:
    """Typing goes on until another deed, or a long pause."""
    return 30 if deed.gold is None or deed.gold.type == ActionType.INPUT else DOUBLE_TAP + 0.2


def _join(first: Deed, second: Deed) -> Deed | None:
    """The one deed that two make, if they do."""
    one, two, gap = first.gold, second.gold, second.began - first.ended
    if one is None or two is None:
        return replace(second, began=first.began) if one is two else None
    if one.type != two.type:
        return None
    if one.type == ActionType.INPUT:
        return replace(second, began=first.began)
    if one.type in SWIPES and one == two and gap < SAME_SCROLL:
        return replace(first, ended=second.ended)
    if (
        one.type == ActionType.TAP
        and gap < DOUBLE_TAP
        and math.dist(one.action.point or (), two.action.point or ()) < 30
    ):
        return Deed(first.began, second.ended, replace(one, type=ActionType.DOUBLE_TAP))
    return None
