"""A stream of sound and frames as the events in it. Each piece is looked at once, and memory stays flat."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from PIL import Image
from torch import Tensor

from focusgui.core.media import CLIP_RATE, SAMPLE_RATE, SILENCE, Sound
from focusgui.senses.marks import Listener
from focusgui.senses.overlays import Overlays

BEAT = SAMPLE_RATE // 20  # samples whose loudness is taken together
HUSH, BEFORE = 6, 60  # beats of quiet, and of the sound before it
LOUD = 2.5  # times the amplitude of the loudest of those beats: 8 dB more
FAINT = 0.02  # of that sound's amplitude: 34 dB less


class Happening(IntEnum):
    MARK = 0
    HUSH = 1  # the sound has ended
    SAID = 2
    CUT = 3
    SHOWN = 4  # a line of text has appeared
    ONSET = 5  # any sound that stands out; it is never learned as a cue


HEARD = Happening.MARK, Happening.HUSH, Happening.SAID, Happening.ONSET


class Event(NamedTuple):
    kind: Happening
    at: float  # seconds of the stream
    mark: int = 0
    text: str = ""


class Stream:
    """It gives only these kinds of event, and never `SAID`, which takes a speech model."""

    def __init__(self, marks: Tensor, kinds: Collection[Happening]) -> None:
        self.kinds, self.listener, self.overlays = kinds, Listener(marks), Overlays()
        self.rest, self.levels = np.zeros(0, np.float32), deque[float](maxlen=BEFORE + HUSH)
        self.beats = self.frames = self.onset = 0

    def take(self, sound: Sound | None, frames: Sequence[Image.Image]) -> list[Event]:
        events = list[Event]()
        if sound is not None and Happening.MARK in self.kinds:
            events += [Event(Happening.MARK, at, mark) for at, mark in self.listener.hear(sound)]
        if sound is not None and (Happening.HUSH in self.kinds or Happening.ONSET in self.kinds):
            events += [own for own in self._changes(sound) if own.kind in self.kinds]
        for frame in frames if Happening.CUT in self.kinds or Happening.SHOWN in self.kinds else ():
            lines, cut = self.overlays.see(frame, Happening.SHOWN in self.kinds)
            at, self.frames = self.frames / CLIP_RATE, self.frames + 1
            events += [Event(Happening.SHOWN, at, text=line) for line in lines]
            events += [Event(Happening.CUT, at)] * cut
        return events

    def _changes(self, sound: Sound) -> Iterator[Event]:
        sound = np.concatenate([self.rest, sound])
        whole, self.rest = np.split(sound, [len(sound) // BEAT * BEAT])
        for level in whole.reshape(-1, BEAT).std(1).tolist():
            settled = min(len(self.levels), self.beats - self.onset) > HUSH  # a sound that swells counts once
            if settled and level > max(SILENCE, LOUD * max(list(self.levels)[:-1])):
                self.onset = self.beats
                yield Event(Happening.ONSET, self.beats * BEAT / SAMPLE_RATE)
            self.levels.append(level)
            self.beats += 1
            before, last = np.split(np.array(self.levels), [-HUSH])
            # A lone chime has an end too, but nobody waits for that.
            usual = np.median(before) if len(before) > 2 * HUSH else 0
            if usual > SILENCE and last.max() < FAINT * usual:
                self.levels.clear()
                yield Event(Happening.HUSH, (self.beats - HUSH) * BEAT / SAMPLE_RATE)
