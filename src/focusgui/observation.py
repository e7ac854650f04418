"""Everything that a policy may know at one step, and nothing that it may not."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from PIL import Image

from focusgui.episodes import Step
from focusgui.errors import FocusError, explain
from focusgui.files import digest, inside
from focusgui.media import UNREADABLE, Clip, Sound, read_clip, read_image, read_sound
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


def read_screenshot(step: Step) -> Image.Image:
    screenshot = read_media(step, step.screenshot, read_image)
    if screenshot.size != step.gold.size:
        raise FocusError(
            f"{step.root / step.screenshot} ({step}) is {screenshot.width}x{screenshot.height}, but its row "
            f"says {step.gold.size[0]}x{step.gold.size[1]}, so its boxes are ambiguous"
        )
    return screenshot


def observe(step: Step, inputs: Inputs) -> Observation:
    """Read a recorded step's media. Without a sound file, the clip's own track is the sound."""
    earlier, video, track = step.history_screenshot, step.video, step.audio or step.video
    return Observation(
        step.goal,
        read_screenshot(step),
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
    try:
        return read(inside(step.root, name))
    except UNREADABLE as error:
        raise FocusError(f"cannot read {step.root / name} ({step}): {explain(error)}") from error


def content(step: Step) -> str:
    """Stands for all that a policy gets of a step, wherever its files are."""
    names = step.screenshot, step.history_screenshot, step.video, step.audio
    media = [name and read_media(step, name, digest) for name in names]
    return json.dumps([step.goal, step.index, step.history, step.gold.size, media])


def data_digest(steps: Iterable[Step]) -> str:
    """Changes with any step's name, content or answer."""
    total = hashlib.sha256()
    for step in steps:
        total.update(f"{step} {content(step)} {step.gold}".encode())
    return total.hexdigest()[:16]
