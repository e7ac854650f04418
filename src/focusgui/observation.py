"""Everything that a policy may know at one step, and nothing that it may not."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import av
from PIL import Image

from focusgui.episodes import Step
from focusgui.errors import FocusError
from focusgui.media import Clip, Sound, read_clip, read_image, read_sound
from focusgui.settings import Inputs

T = TypeVar("T")


@dataclass(frozen=True)
class Observation:
    goal: str
    screenshot: Image.Image
    step: int = 0
    history: tuple[str, ...] = ()  # earlier actions, oldest first, as Action.to_history words them
    history_screenshot: Image.Image | None = None  # from two steps back
    clip: Clip | None = None  # since the last action
    sound: Sound | None = None  # likewise


def observe(step: Step, inputs: Inputs) -> Observation:
    """Read a recorded step's media. Without a sound file, the clip's own track is the sound."""
    screenshot = read_media(step, step.screenshot, read_image)
    if screenshot.size != step.gold.size:
        raise FocusError(
            f"{step.root / step.screenshot} ({step}) is {screenshot.width}x{screenshot.height}, but its row "
            f"says {step.gold.size[0]}x{step.gold.size[1]}, so its boxes are ambiguous"
        )
    earlier, video, track = step.history_screenshot, step.video, step.audio or step.video
    return Observation(
        step.goal,
        screenshot,
        step.index,
        step.history,
        read_media(step, earlier, read_image) if earlier else None,
        read_media(step, video, lambda path: read_clip(path, inputs.seconds, inputs.frame_pixels))
        if video
        else None,
        read_media(step, track, lambda path: read_sound(path, inputs.seconds)) if track else None,
    )


def read_media(step: Step, name: str, read: Callable[[Path], T]) -> T:
    """Read one of a step's files; a failure names the file and the step."""
    path = step.root / name
    try:
        return read(path)
    except (OSError, ValueError, SyntaxError, av.FFmpegError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or error
        raise FocusError(f"cannot read {path} ({step}): {reason}") from error
