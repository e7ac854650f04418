"""A recorded step's media, as an observation and as a digest."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from focusgui.core.episodes import Step
from focusgui.core.errors import FocusError, explain
from focusgui.core.media import UNREADABLE, Source, read_clip, read_image, read_sound
from focusgui.core.observation import Observation
from focusgui.core.settings import Inputs
from focusgui.system.files import digest, inside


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
    named = zip((step.history_screenshot, step.video, step.audio or step.video), readers(inputs), strict=True)
    earlier, clip, sound = (read_media(step, name, read) if name else None for name, read in named)
    return Observation(step.goal, read_screenshot(step), step.index, step.history, earlier, clip, sound)


def observe_all(step: Step, inputs: Inputs) -> Observation:
    """With the earlier screens too, which only `focus` looks at."""
    return replace(
        observe(step, inputs), earlier=tuple(read_media(step, name, read_image) for name in step.earlier)
    )


def readers(inputs: Inputs) -> tuple[Callable[[Source], Any], ...]:
    """For a history screenshot, a clip and a sound, within the budgets."""
    clip = partial(read_clip, seconds=inputs.seconds, pixels=inputs.frame_pixels)
    return read_image, clip, partial(read_sound, seconds=inputs.seconds)


def read_media[T](step: Step, name: str, read: Callable[[Path], T]) -> T:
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
