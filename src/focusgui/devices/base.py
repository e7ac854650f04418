"""The one interface of all devices: observe, and act."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import takewhile
from queue import SimpleQueue
from typing import NamedTuple, Self

from PIL import Image

from focusgui.core.actions import Action, ActionType
from focusgui.core.episodes import Gold
from focusgui.core.errors import DeviceError
from focusgui.core.media import CLIP_RATE, Clip, Sound
from focusgui.core.observation import REMEMBERED, Observation
from focusgui.core.secrets import Secrets
from focusgui.devices.tape import LONGEST, Tape

WAIT = 2.0  # seconds that a waiting step lasts, in recordings and in runs alike
LONG_PRESS = 0.8  # seconds that we hold one


class Capture(NamedTuple):
    screenshot: Image.Image
    clip: Clip | None = None
    sound: Sound | None = None


@dataclass(frozen=True)
class Deed:
    """Something that a person did, between two times of the monotonic clock.

    It replaces every deed that began at the same time or later. So typing is reported again as it grows.
    """

    began: float
    ended: float
    gold: Gold | None  # None where it cannot be saved
    why: str = ""  # what could not be
    secret: bool = False  # its picture and sound are not kept


class Device(ABC):
    name: str  # the app of its episodes
    confirms = False  # whether a run asks before each action, unless told not to
    failed = False  # only the sandbox can tell that an action was wrong
    goal = ""

    def __init__(self) -> None:
        self.history: list[str] = []
        self.secrets = Secrets()
        self._screens: dict[int, Image.Image] = {}  # of the latest steps

    def begin(self, goal: str) -> None:
        """Start an episode."""
        self.goal, self.history = self.secrets.hide(goal), []
        self._screens.clear()

    def observe(self) -> Observation:
        """The screen now, with the clip and sound since the last observation."""
        return self.in_context(self.capture())

    def act(self, action: Action) -> None:
        if not action.complete:
            raise DeviceError(f"{action.type.name} lacks an argument")
        self.perform(action)
        self.history.append(action.to_history())

    def witness(self, capture: Capture, action: Action) -> Observation:
        """Add a step that a person took to the episode, and return what the agent would have seen."""
        seen = self.in_context(capture)
        self.history.append(action.to_history())
        return seen

    def in_context(self, capture: Capture) -> Observation:
        step = len(self.history)
        self._screens[step] = capture.screenshot
        self._screens.pop(step - REMEMBERED - 1, None)
        earlier = takewhile(self._screens.__contains__, range(step - 1, -1, -1))
        screens = tuple(map(self._screens.__getitem__, earlier))[::-1]
        history = tuple(self.history), self._screens.get(step - 2)
        return Observation(self.goal, capture.screenshot, step, *history, *capture[1:], screens)

    @abstractmethod
    def capture(self) -> Capture: ...

    @abstractmethod
    def perform(self, action: Action) -> None: ...

    def close(self) -> None:  # noqa: B027 (not every device holds anything)
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class LiveDevice(Device):
    """A device on which time passes. Its tape runs on while the model thinks, so that no cue is lost."""

    def __init__(self) -> None:
        super().__init__()
        self.tape = Tape()
        self.seen = time.monotonic()  # the tape has been looked at up to here

    def begin(self, goal: str) -> None:
        super().begin(goal)
        self.seen = time.monotonic()

    def capture(self) -> Capture:
        self.tape.require_running()
        screenshot = self.screenshot()
        start, self.seen = self.seen, time.monotonic()
        return Capture(screenshot, *self.tape.between(start, self.seen))

    def news(self) -> tuple[Sound | None, tuple[Image.Image, ...]]:
        """The sound and frames since the last look, however short that is. It takes no screenshot."""
        self.tape.require_running()
        start, self.seen = max(self.seen, time.monotonic() - LONGEST), time.monotonic()
        ticks = range(int(start * CLIP_RATE) + 1, int(self.seen * CLIP_RATE) + 1)
        return self.tape.sound(start, self.seen), self.tape.clip([tick / CLIP_RATE for tick in ticks])

    def witness(self, capture: Capture, action: Action) -> Observation:
        self.seen = time.monotonic()  # or the next step would hear the person's steps again
        return super().witness(capture, action)

    def perform(self, action: Action) -> None:
        if action.type == ActionType.NONE:
            time.sleep(max(0, self.seen + WAIT - time.monotonic()))
        elif action.type not in (ActionType.TASK_COMPLETE, ActionType.TASK_IMPOSSIBLE):
            self.send(action)

    @abstractmethod
    def screenshot(self) -> Image.Image: ...

    @abstractmethod
    def send(self, action: Action) -> None:
        """A touch, a swipe, text or a key. It returns when the screen has had time to answer."""

    @abstractmethod
    def watch(self) -> SimpleQueue[Deed]:
        """Start to report what a person does."""

    def retouch(self, until: float) -> None:
        """Take the person's pointer out of the tape, once all deeds before `until` are reported."""

    def catch_up(self) -> None:
        """Return when all that the person has done so far is reported."""
        time.sleep(0.1)
