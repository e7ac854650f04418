"""An observation as a chat-completions user turn, in OmniGUI's order, and back."""

import base64
import io
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, BinaryIO

from pydantic import BaseModel

from focusgui.core import limits
from focusgui.core.errors import FocusError, explain
from focusgui.core.media import (
    CLIP_RATE,
    SAMPLE_RATE,
    UNREADABLE,
    Clip,
    differ,
    read_image,
    within,
    write_clip,
    write_sound,
)
from focusgui.core.observation import Observation
from focusgui.core.prompt import HISTORY_LABEL, user_text
from focusgui.core.settings import Inputs
from focusgui.datasets.steps import readers
from focusgui.serving.providers import PROVIDERS, Provider

MOST_FRAMES = 240  # of a clip that is sent as a list of images
FRAMES = 6  # that we send of a clip, where a provider takes no video
FRAMES_LABEL, SCREEN_LABEL = "[Frames since the last action]:", "[Screenshot]:"


def to_parts(
    seen: Observation, video: bytes | None = None, provider: Provider = PROVIDERS["vllm"], heard: str = ""
) -> list[dict[str, Any]]:
    """`video` is the clip's own file, if it has one. Only frames are compressed with loss.

    `heard` stands for the sound, where the provider takes none.
    """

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
    frames = seen.clip.frames if seen.clip else ()
    if seen.clip and provider.video and (video or len(frames) > 1):  # Qwen's processors need two frames
        parts.append(link("video_url", "video/mp4", video or written(partial(write_clip, clip=seen.clip))))
    elif seen.clip and any(differ(frames[0], frame) for frame in frames):
        parts.append({"type": "text", "text": FRAMES_LABEL})
        for frame in seen.clip.sample(FRAMES)[0]:
            parts.append(link("image_url", "image/jpeg", written(partial(frame.save, format="jpeg"))))
    if seen.sound is not None and provider.audio:
        data = base64.b64encode(written(partial(write_sound, sound=seen.sound))).decode()
        parts.append({"type": "input_audio", "input_audio": {"data": data, "format": "wav"}})
    if not provider.video and parts:
        parts.append({"type": "text", "text": SCREEN_LABEL})
    text = user_text(seen.goal, seen.step, seen.history, heard).text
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
    """The last image is the screenshot. Before it may come the history's, and a clip's frames."""
    found: dict[str, list[Any]] = {"text": [], "image": [], "audio": [], "video": []}
    for part in parts:
        value = getattr(part, part.type) if part.type in Part.model_fields.keys() - {"type"} else None
        if value is None:
            raise FocusError(f"a part of type {part.type[:40]!r} is not understood")
        if part.type == "input_audio":
            value = value.data if value.data.startswith("data:") else f"data:;base64,{value.data}"
        found[part.type.removeprefix("input_").removesuffix("_url")].append(getattr(value, "url", value))
    images, sounds, videos = found["image"], found["audio"], found["video"]
    if not images:
        raise FocusError("the request has no screenshot; send the screenshot as its last image_url part")
    text, labelled = _unwrapped(found["text"])
    *before, last = images
    earlier = before[:1] if labelled or (len(before) == 1 and FRAMES_LABEL not in found["text"]) else []
    videos += [before[len(earlier) :]] * (len(before) > len(earlier))
    if len(sounds) > 1 or len(videos) > 1:
        raise FocusError("send at most one sound, and one video or its frames")
    _, to_clip, to_sound = readers(inputs)
    track = next((own for own in sounds + videos if isinstance(own, str)), None)
    sound = _inline("audio" if sounds else "video", track, to_sound) if track else None
    if videos and isinstance(videos[0], list):
        # Loose frames were sampled from a clip that is as long as the sound.
        ticks = 0 if sound is None or not before[len(earlier) :] else len(sound) * CLIP_RATE // SAMPLE_RATE
        clip: Clip | None = _frames(videos[0], inputs, ticks)
    else:
        clip = _inline("video", videos[0], to_clip) if videos else None
    goal, step, history = read_text(text)
    screenshot, *past = (_inline("image", url, read_image) for url in (last, *earlier))
    return Observation(goal, screenshot, step, history, next(iter(past), None), clip, sound)


def _frames(urls: Sequence[str], inputs: Inputs, ticks: int) -> Clip:
    if not 1 <= len(urls) <= MOST_FRAMES:
        raise FocusError(f"a video sent as images has 1 to {MOST_FRAMES} of them")
    frames = [within(_inline("frame", url, read_image), inputs.frame_pixels) for url in urls]
    return Clip(tuple(frame for frame in frames for _ in range(max(1, ticks // len(frames)))))


def _unwrapped(texts: Sequence[str]) -> tuple[str, bool]:
    """The text without labels, and whether it announces a history screenshot.

    OmniGUI's clients repeat the system prompt in the user's turn, and join the rest after a `[User]:`.
    """
    text = "\n\n".join(own for own in texts if own.strip() not in (HISTORY_LABEL, FRAMES_LABEL, SCREEN_LABEL))
    if text.startswith("[System Instructions]"):
        _, marker, text = text.partition("[User]:")
        if not marker:
            raise FocusError("the text has [System Instructions], but no [User]: before the goal")
    elif not text.startswith("[User]:"):
        return text, HISTORY_LABEL in map(str.strip, texts)
    text = text.removeprefix("[User]:").lstrip()
    return text.removeprefix(HISTORY_LABEL).lstrip(), text.startswith(HISTORY_LABEL)


def _inline[T](kind: str, url: str, read: Callable[[BinaryIO], T]) -> T:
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
