"""Everything that a policy may know at one step, and nothing that it may not."""

from dataclasses import dataclass

from PIL import Image

from focusgui.core.media import Clip, Sound

REMEMBERED = 24  # of the latest actions, whose screens are kept


@dataclass(frozen=True)
class Observation:
    goal: str
    screenshot: Image.Image
    step: int = 0
    history: tuple[str, ...] = ()  # earlier actions, oldest first, as Action.to_history words them
    history_screenshot: Image.Image | None = None  # from two steps back
    clip: Clip | None = None  # since the last action
    sound: Sound | None = None  # likewise
    earlier: tuple[Image.Image, ...] = ()  # the screens that the last actions of `history` were taken on
