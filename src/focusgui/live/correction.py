"""A person takes over from the agent, and the run becomes a demonstration."""

import select
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Literal, Self

from focusgui.core.actions import Action, ActionType
from focusgui.core.episodes import Gold
from focusgui.core.errors import FocusError
from focusgui.core.media import audible, differ
from focusgui.core.observation import Observation
from focusgui.datasets.omnigui import ENDINGS as LAST
from focusgui.datasets.writer import Draft, rows_of
from focusgui.devices.base import Capture, Device, LiveDevice
from focusgui.live.recorder import ENDINGS, Ending, Recorder, choose
from focusgui.system.progress import note

Answer = Ending | Literal["resume"]


class Teacher:
    """The person who corrects a run, and the dataset that gets the result. This one is at the terminal."""

    def __init__(self, dataset: str | Path) -> None:
        self.dataset = Path(dataset)
        rows_of(self.dataset)  # a bad folder is found before a window opens

    def steps_in(self, action: Action) -> bool:
        """Whether to take over before the agent does this. Here, whether Enter has been pressed."""
        if not sys.stdin.isatty():
            return False
        if sys.platform == "win32":
            import msvcrt

            pressed = msvcrt.kbhit()
        else:
            pressed = bool(select.select([sys.stdin], [], [], 0)[0])
        if pressed:
            input()
        return pressed

    def take_over(self, reason: str) -> Answer:
        """The person's steps are recorded while this runs. To resume without any lets the agent's stand."""
        how = "Press Enter to let the agent go on, or type `done`, `impossible` or `discard`."
        note(
            f"Your turn: {reason}. Take one step or more on the screen, or none if the agent is right.\n{how}"
        )
        answers: dict[str, Answer] = {"": "resume", **ENDINGS}
        return choose(answers, how)


class Lesson:
    """The steps of one run, the agent's and the teacher's."""

    def __init__(self, teacher: Teacher, device: Device) -> None:
        if not isinstance(device, LiveDevice):
            raise FocusError("only a run in a browser or on a phone can be corrected")
        self.teacher, self.device, self._scratch = teacher, device, tempfile.TemporaryDirectory()
        self.draft = Draft(teacher.dataset, Path(self._scratch.name))
        self.golds, self.left_out, self.helped = list[Gold](), list[str](), False
        self._called = False

    def is_called(self) -> bool:
        """Whether the teacher steps in during a wait. If so, the next `consult` is their turn."""
        self._called = self.teacher.steps_in(Action(ActionType.NONE))
        return self._called

    def consult(
        self, seen: Observation, action: Action | None, objection: str | None
    ) -> list[tuple[Observation, Action]] | None:
        """The steps that the person took instead of `action`, if any. None if they stopped the run."""
        if reason := objection or self._reason(action):
            captures: dict[int, Observation] = {}
            recorder = Recorder(captures.__setitem__, self.device)
            while (answer := recorder.during(partial(self.teacher.take_over, reason))) == "resume":
                if action or recorder.deeds:
                    break
            if answer == "discard":
                return None
            self.left_out += recorder.left_out
            agrees = not recorder.deeds and action is not None and answer in ("resume", action.type)
            self.helped |= bool(objection) or not agrees
            if not agrees:
                if answer != "resume":
                    recorder.finish(ActionType(answer))
                steps = [(captures[i], gold) for i, gold in enumerate(recorder.golds)]
                # If none of it can be saved, as with a PIN, the agent has waited, and gets no clip of it.
                return self._adopt(seen, steps or [(seen, Gold(ActionType.NONE, seen.screenshot.size))])
            if self.golds and self.golds[-1].type == ActionType.HOVER:  # the pause took the pointer away
                self.device.send(self.golds[-1].action)
        assert action is not None
        self._keep(seen, Gold.of(action, seen.screenshot.size))
        return []

    def save(self) -> str | None:
        """The new episode's id. A run that needed no help teaches nothing."""
        device = self.device
        return self.draft.commit(device.name, device.goal, self.golds, self.left_out) if self.helped else None

    def _reason(self, action: Action | None) -> str | None:
        if action and action.type in LAST:  # its word alone should not make a demonstration
            word = "done" if action.type == ActionType.TASK_COMPLETE else "impossible"
            return f"the agent says that the task is {word}"
        called, self._called = self._called, False
        if action and (called or self.teacher.steps_in(action)):
            return f"the agent would now {action.in_words()}"
        return None

    def _adopt(
        self, failed: Observation, steps: list[tuple[Observation, Gold]]
    ) -> list[tuple[Observation, Action]]:
        first, gold = steps[0]
        # The cue for the person's first step came before they took over, unless they waited for another.
        if not (
            gold.type == ActionType.NONE
            or audible(first.sound)
            or differ(first.screenshot, failed.screenshot)
        ):
            steps[0] = failed, gold
        taken = []
        for own, gold in steps:
            seen = self.device.witness(Capture(own.screenshot, own.clip, own.sound), gold.action)
            self._keep(seen, gold)
            taken.append((seen, gold.action))
        return taken

    def _keep(self, seen: Observation, gold: Gold) -> None:
        self.draft.put(len(self.golds), seen)
        self.golds.append(gold)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()
