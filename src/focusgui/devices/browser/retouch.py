"""Take the effects of a person's travelling pointer out of the tape.

An agent's pointer jumps, so it never sees the next target lit up. Here a block of the screen that changes
just after the pointer enters or leaves an element keeps its earlier look, unless the page says that it
changed that place itself, or the block was moving already.
"""

import io
import math
import threading
import time
from collections import deque
from collections.abc import Iterable
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from focusgui.core.boxes import Box
from focusgui.core.media import read_image
from focusgui.devices.browser.events import Event
from focusgui.devices.tape import Tape

BLOCK = 16  # pixels; JPEG codes each such block alone, so one that did not change has no noise
NOISE = 3  # grey levels, from the colour that neighbouring blocks share
FADE = 0.6  # seconds that a hover's transition may take to reach the tape
DRAWN = 0.3  # likewise for the page's own change
STILL = 0.18  # seconds without a change, after which a block is not moving
EARLY = 0.03  # seconds by which a frame may be stamped before the event that it shows
GLOW = 12  # pixels by which a shadow or an enlargement passes an element's box
MOST_MARKS = 20_000  # far above a minute's; pages go on reporting after a recording ends
Blocks = NDArray[np.bool_]


class Retoucher:
    def __init__(self, tape: Tape, size: tuple[int, int]) -> None:
        self.tape, self.size, self._lock = tape, size, threading.Lock()
        self._shape = math.ceil(size[1] / BLOCK), math.ceil(size[0] / BLOCK)
        self._marks = deque[Event](maxlen=MOST_MARKS)
        self._releases: list[float] = []
        self._done = self._released = time.monotonic()
        [self._jpeg] = tape.held([self._done])  # the last frame as it came
        self._raw = self._clean = self._pixels(self._jpeg)
        self._held: Blocks = np.zeros(self._shape, bool)
        self._moved = np.zeros((2, *self._shape))  # the last two times that each block changed in the result

    def mark(self, event: Event) -> None:
        with self._lock:
            self._marks.append(event)

    def release(self, at: float, revealing: bool = False) -> None:
        """From here on the agent's pointer is where the person's was, and what that reveals is to show."""
        with self._lock:
            self._releases.append(at)
        if revealing:
            self.redrawn(at)

    def redrawn(self, at: float, wholly: bool = True) -> None:
        self.mark(Event(kind="change", at=at - STILL / 2, boxes=[(0, 0, *self.size)] * wholly))

    def apply(self, until: float) -> None:
        if until <= self._done:
            return
        with self._lock:
            marks = sorted(
                (mark for mark in self._marks if mark.at <= until + EARLY), key=lambda mark: mark.at
            )
            self._marks = deque((mark for mark in self._marks if mark.at > until - FADE), MOST_MARKS)
            releases = [(max(at, self._done + 1e-6), b"") for at in self._releases if at <= until]
            self._releases = [at for at in self._releases if at > until]
        times, frames = np.array([mark.at for mark in marks]), []
        for at, jpeg in sorted(self.tape.frames(self._done, until) + releases, key=itemgetter(0)):
            if jpeg:
                self._add(at, jpeg, marks[slice(*times.searchsorted([at - FADE, at + EARLY]))])
            else:
                self._released, self._clean, self._held = at, self._raw, np.zeros_like(self._held)
            frames.append((at, self._encoded() if self._held.any() else self._jpeg))
        self.tape.rewrite(self._done, until, frames)
        self._done = until

    def _add(self, at: float, jpeg: bytes, marks: list[Event]) -> None:
        raw = self._pixels(jpeg)
        rows, columns = self._shape
        gaps = (np.maximum(raw, self._raw) - np.minimum(raw, self._raw)).reshape(rows, BLOCK, columns, -1)
        changed = gaps.max(1).max(2) > NOISE
        held = changed & self._hover_zone(at, marks)
        self._moved = np.where(changed & ~held, [np.full(self._shape, at), self._moved[0]], self._moved)
        self._held = held | (self._held & ~changed)
        kept = self._held.repeat(BLOCK, 0).repeat(BLOCK, 1)[..., None]
        self._jpeg, self._raw, self._clean = (
            jpeg,
            raw,
            np.where(kept, self._clean, raw) if kept.any() else raw,
        )

    def _hover_zone(self, at: float, marks: list[Event]) -> Blocks:
        """While the page itself is quiet, a hover may have changed anything. Otherwise, only its elements."""
        hovers = [mark for mark in marks if mark.kind == "hover" and mark.at > self._released]
        changes = [mark for mark in marks if mark.kind == "change" and mark.at > at - DRAWN]
        zone = self._blocks((box for mark in hovers for box in mark.boxes), GLOW)
        if hovers and not changes:
            zone |= ~self._blocks(box for mark in hovers for box in mark.live)
        last, before = self._moved
        still = last < at - STILL
        for mark in changes:  # a block is free again once it has shown the change, and come to rest
            zone &= ~self._blocks(mark.boxes) | ((last > mark.at) & still)
        return zone & (still | (before < last - STILL))  # one change alone is no movement

    def _blocks(self, boxes: Iterable[Box], margin: int = 0) -> Blocks:
        blocks = np.zeros(self._shape, bool)
        for box in set(boxes):
            left, top = (max(0, math.floor((edge - margin) / BLOCK)) for edge in box[:2])
            right, bottom = (max(0, math.ceil((edge + margin) / BLOCK)) for edge in box[2:])
            blocks[top:bottom, left:right] = True
        return blocks

    def _pixels(self, jpeg: bytes) -> NDArray[np.uint8]:
        """Padded to whole blocks."""
        pixels = np.asarray(read_image(io.BytesIO(jpeg)).resize(self.size))
        return np.pad(pixels, [(0, -side % BLOCK) for side in self.size[::-1]] + [(0, 0)])

    def _encoded(self) -> bytes:
        Image.fromarray(self._clean[: self.size[1], : self.size[0]]).save(
            file := io.BytesIO(), "jpeg", quality=92
        )
        return file.getvalue()
