"""Pictures, clips and sound, to and from files or buffers."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import av
import av.filter
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from focusgui.core import limits

SAMPLE_RATE = 16_000
CLIP_RATE = 8  # frames per second: an event of an eighth of a second is never missed
SILENCE = 0.003  # a peak below this, 50 dB under full scale, is no sound
Sound = NDArray[np.float32]  # mono, at SAMPLE_RATE, in -1..1
Source = Path | BinaryIO
UNREADABLE = (OSError, ValueError, SyntaxError, av.FFmpegError, Image.DecompressionBombError)

_PICTURES = ("PNG", "JPEG", "WEBP", "GIF", "BMP")
# FFmpeg also reads playlists, which name other files and URLs for it to open.
_CONTAINED = {
    "format_whitelist": "mov,matroska,avi,mpegts,gif,wav,aiff,mp3,ogg,flac,aac",
    "protocol_whitelist": "none",
}


@dataclass(frozen=True)
class Clip:
    frames: tuple[Image.Image, ...]  # at CLIP_RATE

    def __post_init__(self) -> None:
        if not self.frames:
            raise ValueError("a clip needs a frame; pass None where there is no clip")
        size = self.frames[-1].size  # the screen may have turned
        object.__setattr__(
            self, "frames", tuple(f if f.size == size else f.resize(size) for f in self.frames)
        )

    def last(self, seconds: float) -> Clip:
        return Clip(self.frames[-math.ceil(seconds * CLIP_RATE) :])

    def sample(self, most: int) -> tuple[list[Image.Image], float]:
        """At most `most` evenly spaced frames, and their rate per second."""
        count = min(most, len(self.frames))
        stride = len(self.frames) / count
        return [self.frames[int((i + 0.5) * stride)] for i in range(count)], CLIP_RATE / stride


def audible(sound: Sound | None) -> bool:
    return sound is not None and bool((np.abs(sound) > SILENCE).any())


def differ(first: Image.Image, second: Image.Image) -> bool:
    """Whether two screens differ by more than compression would explain."""
    if first is second:
        return False
    a, b = (np.asarray(image.resize((96, 96), Image.Resampling.BOX), np.int16) for image in (first, second))
    return bool(np.abs(a - b).max() > 16)


def fitted(size: tuple[int, int], pixels: int) -> tuple[int, int]:
    """The largest size of this shape within a budget. Nothing is enlarged."""
    scale = min(1.0, math.sqrt(pixels / (size[0] * size[1])))
    return max(1, int(size[0] * scale)), max(1, int(size[1] * scale))


def within(image: Image.Image, pixels: int) -> Image.Image:
    return image.resize(fitted(image.size, pixels))


def latest(sound: Sound, seconds: float, least: int = SAMPLE_RATE // 4) -> Sound:
    """Its end, padded to `least` samples: audio towers fail on less, or give no token."""
    sound = sound[-round(seconds * SAMPLE_RATE) :]
    return np.pad(sound, (0, max(0, least - len(sound))))


def read_image(source: Source) -> Image.Image:
    """Upright, and on white where it is transparent."""
    with Image.open(source, formats=_PICTURES) as file:
        _require_size(*file.size)
        image = ImageOps.exif_transpose(file)
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to white
        levels = np.asarray(image)
        alpha = 255 * (levels != image.info.get("transparency", -1))
        image = Image.fromarray(np.dstack([levels >> 8, alpha]).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def image_size(source: Source) -> tuple[int, int]:
    """The size that `read_image` gives, from the header alone."""
    with Image.open(source, formats=_PICTURES) as file:
        turned = "exif" in file.info and file.getexif().get(ExifTags.Base.Orientation, 1) > 4
        return (file.height, file.width) if turned else file.size


def _require_size(width: int, height: int) -> None:
    if width * height > limits.PIXELS:
        raise ValueError(f"it is {width}x{height}, past the limit of {limits.PIXELS:,} pixels")


def _require_length(seconds: float, frames: int = 0) -> None:
    if seconds > limits.MEDIA_SECONDS or frames > limits.MEDIA_FRAMES:
        raise ValueError(
            f"it is past the limit of {limits.MEDIA_SECONDS} s or {limits.MEDIA_FRAMES:,} frames"
        )


@contextmanager
def open_container(source: Source) -> Iterator[InputContainer]:
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
        file.seek(0)
        with av.open(file, "r", container_options=_CONTAINED) as container:
            _require_length((container.duration or 0) / av.time_base)
            yield container


def read_clip(source: Source, seconds: float, pixels: int) -> Clip:
    """The last `seconds` of a video, at no more than `pixels` a frame.

    Screen recorders write nothing while the screen is still, so frames are chosen by timestamp
    and each is held until the next.
    """
    most = math.ceil(seconds * CLIP_RATE)
    ticks: deque[Image.Image] = deque(maxlen=most)
    with open_container(source) as container:
        if not container.streams.video:
            raise ValueError("it has no video track")
        stream = container.streams.video[0]
        _require_size(stream.codec_context.width, stream.codec_context.height)
        stream.codec_context.thread_count = 1  # files are read side by side
        frames = container.decode(stream)
        held = next(frames, None)
        if held is None or held.time is None:
            raise ValueError("it has no frames with timestamps")
        start, done = held.time, 0
        for count, frame in enumerate(frames):
            elapsed = (frame.time or 0) - start
            _require_length(elapsed, count)
            if (due := math.ceil(elapsed * CLIP_RATE - 1e-3)) > done:
                ticks.extend([to_picture(held, pixels)] * min(due - done, most))
                done = due
            held = frame
        length = float((stream.duration or 0) * (stream.time_base or 0))
        ticks.extend(
            [to_picture(held, pixels)] * min(max(math.ceil(length * CLIP_RATE - 1e-3) - done, 1), most)
        )
    return Clip(tuple(ticks))


def to_picture(frame: av.VideoFrame, pixels: int) -> Image.Image:
    _require_size(frame.width, frame.height)
    width, height = fitted((frame.width, frame.height), pixels)
    picture = frame.to_image(width=width, height=height, interpolation="AREA", threads=1)
    return picture.rotate(frame.rotation, expand=True)


class Resampler:
    """Turns the frames of one stream into Sound."""

    def __init__(self) -> None:
        # A graph is freed only by the garbage collector, and av.AudioResampler's has a thread for each core.
        self._graph = av.filter.Graph()
        self._graph.threads = 1

    def __call__(self, frame: av.AudioFrame | None) -> list[Sound]:
        """None ends the stream."""
        graph, pieces = self._graph, list[Sound]()
        if not graph.configured:
            if frame is None:
                return pieces
            source = graph.add_abuffer(
                None, frame.sample_rate, frame.format, frame.layout.name, time_base=frame.time_base
            )
            # To floats, stereo would be summed at -3 dB; to integers it is averaged, and agrees with mono.
            form = graph.add(
                "aformat", sample_fmts="s16", channel_layouts="mono", sample_rates=str(SAMPLE_RATE)
            )
            graph.link_nodes(source, form, graph.add("abuffersink")).configure()
        graph.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                pieces.append(graph.pull().to_ndarray()[0].astype(np.float32) / 32768)
        return pieces


def read_sound(source: Source, seconds: float) -> Sound | None:
    """The last `seconds` of a file's first sound track, or None if it has no sound."""
    most, resample = round(seconds * SAMPLE_RATE), Resampler()
    chunks: deque[Sound] = deque()
    kept = total = 0
    with open_container(source) as container:
        if not container.streams.audio:
            return None
        for chunk in chain.from_iterable(map(resample, chain(container.decode(audio=0), [None]))):
            chunks.append(chunk)
            kept, total = kept + len(chunk), total + len(chunk)
            _require_length(total / SAMPLE_RATE)
            while kept - len(chunks[0]) >= most:
                kept -= len(chunks.popleft())
    return np.concatenate(chunks)[-most:] if chunks else None


def write_clip(target: Source, clip: Clip) -> None:
    with av.open(target, "w", "mp4") as container:
        width, height = (side // 2 * 2 for side in clip.frames[0].size)  # 4:2:0 needs even
        options = {"preset": "ultrafast", "qp": "20", "threads": "1"}  # the same bytes on any number of cores
        stream = container.add_stream("libx264", CLIP_RATE, options, width=width, height=height)
        for frame in clip.frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), format="rgb24")))
        container.mux(stream.encode(None))


def write_sound(target: Source, sound: Sound) -> None:
    frame = av.AudioFrame.from_ndarray(sound[None], format="flt", layout="mono")
    frame.sample_rate = SAMPLE_RATE
    with av.open(target, "w", "wav") as container:
        stream = container.add_stream("pcm_s16le", SAMPLE_RATE, layout="mono")
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
