"""An observation as a chat-completions user turn, in OmniGUI's order, and back."""

import base64
import io
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel

from focusgui.core import limits
from focusgui.core.errors import FocusError, explain
from focusgui.core.media import (
    UNREADABLE,
    Clip,
    read_image,
    within,
    write_clip,
    write_sound,
)
from focusgui.core.observation import Observation
from focusgui.core.prompt import HISTORY_LABEL, user_text
from focusgui.core.settings import Inputs
from focusgui.datasets.steps import readers

T = TypeVar("T")
MOST_FRAMES = 240  # of a clip that is sent as a list of images


def to_parts(seen: Observation, video: bytes | None = None, bare_audio: bool = True) -> list[dict[str, Any]]:
    """`video` is the clip's own file, if it has one. Nothing else is compressed with loss."""

    def written(write: Callable[[BinaryIO], object]) -> bytes:
        write(buffer := io.BytesIO())
        return buffer.getvalue()

    def link(kind: str, media_type: str, data: bytes) -> dict[str, Any]:
        return {"type": kind, kind: {"url": f"data:{media_type};base64,{base64.b64encode(data).decode()}"}}

    def picture(image: Any) -> dict[str, Any]:
        return link("image_url", "image/png", written(lambda file: image.save(file, "png", compress_level=1)))

    parts = []
    if seen.history_screenshot is not None:
        parts += [{"type": "text", "text": HISTORY_LABEL}, picture(seen.history_screenshot)]
    if seen.clip is not None:
        parts.append(link("video_url", "video/mp4", video or written(partial(write_clip, clip=seen.clip))))
    if seen.sound is not None:
        data = base64.b64encode(written(partial(write_sound, sound=seen.sound))).decode()
        audio = {"data": data if bare_audio else f"data:;base64,{data}", "format": "wav"}
        parts.append({"type": "input_audio", "input_audio": audio})
    text = user_text(seen.goal, seen.step, seen.history, "").text
    return [*parts, picture(seen.screenshot), {"type": "text", "text": text}]


class _Link(BaseModel):
    url: str


class _Audio(BaseModel):
    data: str


class Part(BaseModel):
    type: str
    text: str | None = None
    image_url: _Link | None = None
    audio_url: _Link | None = None
    video_url: _Link | None = None
    input_audio: _Audio | None = None
    video: list[str] | None = None


def from_parts(parts: Sequence[Part], inputs: Inputs) -> Observation:
    """The last image is the screenshot, and one before it the history's. Media must be inline."""
    found: dict[str, list[Any]] = {"text": [], "image": [], "audio": [], "video": []}
    for part in parts:
        value = getattr(part, part.type) if part.type in Part.model_fields.keys() - {"type"} else None
        if value is None:
            raise FocusError(f"a part of type {part.type[:40]!r} is not understood")
        if part.type == "input_audio":
            value = value.data if value.data.startswith("data:") else f"data:;base64,{value.data}"
        found[part.type.removeprefix("input_").removesuffix("_url")].append(getattr(value, "url", value))
    images, sounds, videos = found["image"], found["audio"], found["video"]
    if not 1 <= len(images) <= 2 or len(sounds) > 1 or len(videos) > 1:
        raise FocusError("send the screenshot, and at most a history screenshot, one video and one sound")
    _, to_clip, to_sound = readers(inputs)
    if videos and isinstance(videos[0], list):
        clip: Clip | None = _frames(videos.pop(), inputs)
    else:
        clip = _inline("video", videos[0], to_clip) if videos else None
    track = next(iter(sounds + videos), None)
    goal, step, history = read_text("\n\n".join(t for t in found["text"] if t.strip() != HISTORY_LABEL))
    *earlier, screenshot = (_inline("image", url, read_image) for url in images)
    sound = _inline("audio", track, to_sound) if track else None
    return Observation(goal, screenshot, step, history, next(iter(earlier), None), clip, sound)


def _frames(urls: Sequence[str], inputs: Inputs) -> Clip:
    if not 1 <= len(urls) <= MOST_FRAMES:
        raise FocusError(f"a video sent as images has 1 to {MOST_FRAMES} of them")
    return Clip(tuple(within(_inline("frame", url, read_image), inputs.frame_pixels) for url in urls))


def _inline(kind: str, url: str, read: Callable[[BinaryIO], T]) -> T:
    header, _, data = url.partition(",")
    if not (header.startswith("data:") and header.endswith(";base64")):
        raise FocusError(f"send the {kind} inline, as a base64 data URL; this server opens no URL or path")
    try:
        return read(io.BytesIO(base64.b64decode(data)))
    except UNREADABLE as error:
        raise FocusError(f"cannot read the {kind}: {explain(error)}") from error


def read_text(text: str) -> tuple[str, int, tuple[str, ...]]:
    """The goal, step and history. Text in no such form is the goal of a first step."""
    if len(text) > limits.TEXT_CHARACTERS:
        raise FocusError(f"the text is longer than {limits.TEXT_CHARACTERS:,} characters")
    # The goal takes all that it can, so words inside it that look like the form stay its own.
    if form := re.fullmatch(r"\s*Goal: (.*)\r?\n\r?\nStep: (\d{1,6})(\s.*)?", text, re.DOTALL):
        listed = (form[3] or "").replace("\r\n", "\n").partition("Action History:")[2].partition("\n\n")[0]
        return form[1].removesuffix("\r"), int(form[2]), tuple(re.split(r"\nStep \d+: ", listed)[1:])
    if not (goal := text.strip().removeprefix("Goal: ")):
        raise FocusError("send the goal as text")
    return goal, 0, ()
