"""Pictures, clips and sound, to and from files."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

SAMPLE_RATE = 16_000
CLIP_RATE = 8  # frames per second: an event of an eighth of a second is never missed
Sound = NDArray[np.float32]  # mono, at SAMPLE_RATE, in -1..1


@dataclass(frozen=True)
class Clip:
    frames: tuple[Image.Image, ...]  # at CLIP_RATE

    def __post_init__(self) -> None:
        if not self.frames:
            raise ValueError("a clip needs a frame; pass None where there is no clip")

    def last(self, seconds: float) -> "Clip":
        return Clip(self.frames[-math.ceil(seconds * CLIP_RATE) :])

    def sample(self, most: int) -> tuple[list[Image.Image], float]:
        """At most `most` evenly spaced frames, and their rate per second."""
        count = min(most, len(self.frames))
        stride = len(self.frames) / count
        return [self.frames[int((i + 0.5) * stride)] for i in range(count)], CLIP_RATE / stride


def read_image(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return ImageOps.exif_transpose(image).convert("RGB")


def read_clip(path: Path, seconds: float, pixels: int) -> Clip:
    """The last `seconds` of a video, at no more than `pixels` a frame.

    Screen recorders write nothing while the screen is still, so frames are chosen by timestamp
    and each is held until the next.
    """
    most = math.ceil(seconds * CLIP_RATE)
    ticks: deque[av.VideoFrame] = deque(maxlen=most)
    with av.open(path) as container:
        if not container.streams.video:
            raise ValueError("it has no video track")
        stream = container.streams.video[0]
        frames = container.decode(stream)
        held = next(frames, None)
        if held is None or held.pts is None:
            raise ValueError("it has no frames with timestamps")
        start, done = held.time, 0
        for frame in frames:
            due = max(done, math.ceil((frame.time - start) * CLIP_RATE - 1e-3))
            ticks.extend([held] * min(due - done, most))
            held, done = frame, due
        length = float((stream.duration or 0) * (stream.time_base or 0))
        ticks.extend([held] * min(max(math.ceil(length * CLIP_RATE - 1e-3) - done, 1), most))
    pictures = {key: _picture(frame, pixels) for key, frame in {id(f): f for f in ticks}.items()}
    return Clip(tuple(pictures[id(frame)] for frame in ticks))


def _picture(frame: av.VideoFrame, pixels: int) -> Image.Image:
    scale = min(1.0, math.sqrt(pixels / (frame.width * frame.height)))
    width, height = (max(1, int(side * scale)) for side in (frame.width, frame.height))
    picture = frame.to_image(width=width, height=height, interpolation="AREA")
    return picture.rotate(frame.rotation, expand=True)


def read_sound(path: Path, seconds: float) -> Sound | None:
    """The last `seconds` of a file's first sound track, or None if it has no sound."""
    most = round(seconds * SAMPLE_RATE)
    chunks: deque[Sound] = deque()
    kept = 0
    # Resampling to floats would sum stereo at -3 dB; to integers it averages, so mono and stereo agree.
    resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE)
    with av.open(path) as container:
        if not container.streams.audio:
            return None
        for frame in chain(container.decode(audio=0), [None]):
            for piece in resampler.resample(frame):
                chunks.append(piece.to_ndarray()[0].astype(np.float32) / 32768)
                kept += piece.samples
                while kept - len(chunks[0]) >= most:
                    kept -= len(chunks.popleft())
    return np.concatenate(chunks)[-most:] if chunks else None


def write_clip(path: Path, clip: Clip) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", CLIP_RATE, options={"preset": "ultrafast", "qp": "20"})
        stream.width, stream.height = (side // 2 * 2 for side in clip.frames[0].size)  # 4:2:0 needs even
        stream.thread_count = 1  # the same bytes whatever the number of cores
        for frame in clip.frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), format="rgb24")))
        container.mux(stream.encode(None))


def write_sound(path: Path, sound: Sound) -> None:
    frame = av.AudioFrame.from_ndarray(sound[None], format="flt", layout="mono")
    frame.sample_rate = SAMPLE_RATE
    with av.open(path, "w") as container:
        stream = container.add_stream("pcm_s16le", SAMPLE_RATE, layout="mono")
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
