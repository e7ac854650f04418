"""Steps' media, in forms that every browser plays."""

import shutil
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from focusgui.core.episodes import Step
from focusgui.core.media import open_container, read_clip, read_image, read_sound, write_clip, write_sound
from focusgui.datasets.steps import read_media

LONGER_SIDE = 1400  # pixels: a larger screenshot is halved until it fits
SECONDS, CLIP_PIXELS = 30, 360 * 800  # of media that browsers cannot play as they are


class Media:
    """Gives each file a name under `folder`. It is written there only when its job is called."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.jobs = folder, dict[str, Callable[[], None]]()
        self._numbers, self._count = dict[tuple[Path, str, int], int](), count()
        (folder / "media").mkdir()

    def of(self, step: Step) -> dict[str, str | None]:
        return {
            "image": self._name(step, step.screenshot, "jpg", _picture),
            "video": step.video and self._name(step, step.video, "mp4", _clip),
            "audio": step.audio and self._name(step, step.audio, "wav", _sound),
        }

    def _name(self, step: Step, source: str, suffix: str, convert: Callable[[Path, Path], None]) -> str:
        try:
            written = (step.root / source).stat().st_mtime_ns  # a run's folder may be made anew
        except OSError:  # its job will say so
            written = 0
        name = f"media/{self._numbers.setdefault((step.root, source, written), next(self._count))}.{suffix}"
        self.jobs[name] = partial(read_media, step, source, partial(convert, self.folder / name))
        return name


def _picture(target: Path, source: Path) -> None:
    image = read_image(source)
    image.reduce(-(-max(image.size) // LONGER_SIDE)).save(target, quality=85)


def _clip(target: Path, source: Path) -> None:
    with open_container(source) as container:
        form, codecs = container.format.name, [s.codec_context.name for s in container.streams.video]
    if "mp4" in form and codecs == ["h264"]:
        shutil.copyfile(source, target)
    else:
        write_clip(target, read_clip(source, SECONDS, CLIP_PIXELS))


def _sound(target: Path, source: Path) -> None:
    """As the model heard it."""
    if (sound := read_sound(source, SECONDS)) is None:
        raise ValueError("it has no sound")
    write_sound(target, sound)
