"""Wait for an event on a live stream, with only the senses that it takes."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from focusgui.core.actions import SCALE, Action
from focusgui.core.media import SAMPLE_RATE, Sound, differ
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision, Vigil
from focusgui.engine.sensing import SPEECH, Percept, Senses
from focusgui.methods.focus.cues import Watch
from focusgui.senses.events import Event, Happening, Stream

LEAST_HOP = 0.4  # seconds between two transcripts
OVERLAP = 1.5  # seconds that they share
SHARE = 0.36  # of a core, that transcripts may take
AROUND = 2  # heights of text around a target, that must look as they did


class Lookout:
    def __init__(self, senses: Senses, marks: Tensor, watch: Watch) -> None:
        self.senses, self.watch, self.stream = senses, watch, Stream(marks, watch.kinds)
        self.speech, self.unheard, self.hop, self.said = np.zeros(0, np.float32), 0.0, LEAST_HOP, ""

    def notices(self, sound: Sound | None, frames: Sequence[Image.Image]) -> bool:
        # The device needs the other cores, and threads that wait for each other burn time.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            self.watch.take(self.stream.take(sound, frames))
            if sound is not None and Happening.SAID in self.watch.kinds and not self.watch.met:
                self._listen(sound)
        finally:
            torch.set_num_threads(threads)
        return self.watch.met is not None

    def _listen(self, sound: Sound) -> None:
        """Each stretch overlaps the last by more than a phrase, so none is cut in two."""
        self.speech = np.concatenate([self.speech, sound])
        self.unheard += len(sound) / SAMPLE_RATE
        if self.unheard >= self.hop:
            started = time.thread_time()
            self.said = self.senses.spotted(self.speech, [self.watch.words])
            self.watch.take([Event(Happening.SAID, 0, text=self.said)] if self.said else [])
            # One slow transcript must not leave a long gap, so its cost is spread over the next few.
            self.hop += (min(max(LEAST_HOP, (time.thread_time() - started) / SHARE), SPEECH) - self.hop) / 4
            self.speech, self.unheard = self.speech[-round(OVERLAP * SAMPLE_RATE) :], 0


class EventVigil(Lookout, Vigil):
    def __init__(
        self,
        senses: Senses,
        marks: Tensor,
        watch: Watch,
        began: Observation,
        decide: Callable[[Percept], Decision],
    ) -> None:
        """`began` has the wait in its history. `decide` takes the watch as it then stands."""
        super().__init__(senses, marks, watch)
        self.decide, self.screenshot, self.percept = decide, began.screenshot, senses.perceive(began)

    def act(self, observation: Observation) -> Decision:
        """Reading a screen takes longest, so the old one serves if the target has not changed."""
        heard = self.senses.sentence(self.said, False) if self.said else None
        if self.watch.met and self.watch.met.kind != Happening.SHOWN:
            decision = self.decide(self.percept._replace(heard=heard))
            if decision.action and self._unchanged(observation.screenshot, decision.action):
                return decision
        percept = self.senses.perceive(replace(observation, sound=None, clip=None))
        return self.decide(percept._replace(heard=heard))

    def _unchanged(self, screenshot: Image.Image, action: Action) -> bool:
        screen, size = self.percept.screen, np.array(screenshot.size)
        reach = AROUND * screen.unit * size[0] / screen.size[0] * np.array([-2, -0.5, 2, 0.5])
        boxes = (
            tuple(np.tile(size * point / SCALE, 2) + reach) for point in (action.point, action.end) if point
        )
        return screenshot.size == self.screenshot.size and not any(
            differ(screenshot.crop(box), self.screenshot.crop(box)) for box in boxes
        )
