"""What the agent sees and decides while it waits on a live device."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from focusgui.core.actions import Action, ActionType
from focusgui.core.media import CLIP_RATE, SAMPLE_RATE, Clip, audible
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision, Policy, Vigil
from focusgui.devices.base import WAIT, Capture, Device, LiveDevice

POLL = 0.04  # seconds
KEPT = 4  # seconds of clip and sound, for the step that ends a wait
NONE = Action(ActionType.NONE)


@dataclass(frozen=True)
class Turn:
    step: int
    decision: Decision
    seconds: dict[str, float]  # spent to observe, in the model, and to act
    audible: bool

    @property
    def waits(self) -> bool:
        return self.decision.action == NONE


Looked = tuple[Observation, Turn]


def look(device: Device, policy: Policy | Vigil, kept: Capture | None = None) -> Looked:
    """`kept` has the clip and sound, where a vigil has taken them from the device already."""
    started = time.perf_counter()
    seen = device.observe()
    seen = replace(seen, clip=kept.clip, sound=kept.sound) if kept else seen
    observed = time.perf_counter()
    decision = policy.act(seen)
    seconds = {"observe": observed - started, "model": time.perf_counter() - observed}
    return seen, Turn(seen.step, decision, seconds, audible(seen.sound))


def looks(device: LiveDevice, policy: Policy, began: Observation) -> Iterator[Looked | Capture]:
    """After the policy chose to wait at `began`: its next decision every two seconds, without end.

    Of a policy that keeps a vigil, only the latest sound and clip, until the moment that it notices its cue.
    """
    if device.tape.started.is_set() and (vigil := policy.vigil(began)):
        yield from _kept(device, vigil, began)
    while True:
        device.perform(NONE)
        yield look(device, policy)


def _kept(device: LiveDevice, vigil: Vigil, began: Observation) -> Iterator[Looked | Capture]:
    sound, frames = began.sound, began.clip.frames if began.clip else ()
    heard, shown = np.zeros(0, np.float32), deque[Image.Image](maxlen=KEPT * CLIP_RATE)
    told = time.monotonic()

    def latest() -> Capture:
        return Capture(began.screenshot, Clip(tuple(shown)) if shown else None, heard if len(heard) else None)

    while True:
        heard = heard if sound is None else np.concatenate([heard, sound])[-KEPT * SAMPLE_RATE :]
        shown.extend(frames)
        if vigil.notices(sound, frames):
            break
        if time.monotonic() > told + WAIT:
            yield latest()
            told = time.monotonic()
        time.sleep(POLL)
        sound, frames = device.news()
    yield look(device, vigil, latest())
