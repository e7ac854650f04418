"""A live device's latest picture and sound, stamped with the monotonic clock."""

import io
import threading
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from functools import cache
from itertools import takewhile
from operator import itemgetter

import av
import numpy as np
from PIL import Image

from focusgui.core.errors import DeviceError, explain
from focusgui.core.media import CLIP_RATE, Clip, Resampler, Sound

SECONDS = 120  # kept; a recorder looks back this far for the start of some typing
LONGEST = 30  # seconds of one step's clip and sound, which is the most that a backbone takes
SHRINK = 2  # clips have half the screen's width and height


class Tape:
    def __init__(self) -> None:
        self._frames: deque[tuple[float, bytes]] = deque()
        self._sounds: deque[tuple[float, Sound]] = deque()
        self._lock, self._resample, self._rate = threading.Lock(), Resampler(), 0
        self.started = threading.Event()  # set by the first frame
        self.fault: Exception | None = None  # why the device stopped sending

    def add_frame(self, jpeg: bytes, stamp: float | None = None) -> None:
        with self._lock:
            now = stamp or time.monotonic()
            self._frames.append((max(now, self._frames[-1][0]) if self._frames else now, jpeg))
            # A still screen sends nothing, so one old frame stays.
            while len(self._frames) > 1 and self._frames[1][0] < now - SECONDS:
                self._frames.popleft()
        self.started.set()

    def add_sound(self, pcm: bytes, rate: int, layout: str) -> None:
        """`pcm` has 16-bit samples, with the channels interleaved."""
        frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm, "<i2")[None], "s16", layout)
        frame.sample_rate = rate
        if rate != self._rate:
            self._resample, self._rate = Resampler(), rate
        pieces = self._resample(frame)
        with self._lock:
            now = time.monotonic()
            self._sounds.extend((now, piece) for piece in pieces)
            while self._sounds and self._sounds[0][0] < now - SECONDS:
                self._sounds.popleft()

    def follow(self, work: Callable[[], None]) -> None:
        """Run a part of the device in the background. If it fails, so does the tape."""

        def guarded() -> None:
            try:
                work()
            except (DeviceError, OSError, EOFError, av.FFmpegError) as error:
                self.fault = DeviceError(f"the device stopped sending: {explain(error)}")

        threading.Thread(target=guarded, daemon=True).start()

    def require_running(self) -> None:
        if self.fault:
            raise self.fault

    def frames(self, start: float, end: float) -> list[tuple[float, bytes]]:
        with self._lock:
            return [frame for frame in self._frames if start < frame[0] <= end]

    def rewrite(self, start: float, end: float, frames: list[tuple[float, bytes]]) -> None:
        with self._lock:
            kept = [frame for frame in self._frames if not start < frame[0] <= end]
            self._frames = deque(sorted(kept + frames, key=itemgetter(0)))

    def screen_at(self, moment: float) -> Image.Image:
        return Image.open(io.BytesIO(self.held([moment])[0])).convert("RGB")

    def between(self, start: float, end: float) -> tuple[Clip | None, Sound | None]:
        """Spans that adjoin share no sample and miss none."""
        start = max(start, end - LONGEST)
        frames = self.clip([end - tick / CLIP_RATE for tick in range(int((end - start) * CLIP_RATE), -1, -1)])
        return Clip(frames) if frames else None, self.sound(start, end)

    def sound(self, start: float, end: float) -> Sound | None:
        with self._lock:
            recent = takewhile(lambda piece: piece[0] > start, reversed(self._sounds))
            pieces = [piece for stamp, piece in recent if stamp <= end]
        return np.concatenate(pieces[::-1]) if pieces else None

    def clip(self, moments: list[float]) -> tuple[Image.Image, ...]:
        return tuple(map(cache(_small), self.held(moments))) if moments and self.started.is_set() else ()

    def held(self, moments: list[float]) -> list[bytes]:
        with self._lock:
            frames = list(self._frames)
        return [frames[max(0, bisect_right(frames, moment, key=itemgetter(0)) - 1)][1] for moment in moments]


def _small(jpeg: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(jpeg))
    image.draft("RGB", (image.width // SHRINK, image.height // SHRINK))  # decodes at that size
    return image.convert("RGB")
