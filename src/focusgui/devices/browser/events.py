"""What the scripts in a recording's pages report."""

from typing import Self

from pydantic import BaseModel, ConfigDict

from focusgui.core.boxes import Box, Pair
from focusgui.devices.browser.tab import monotonic


class Event(BaseModel):
    """Places are in the frame's pixels until `moved` makes them the page's."""

    model_config = ConfigDict(allow_inf_nan=False)

    kind: str = "hovered"
    at: float  # milliseconds since 1970, and then our monotonic seconds
    text: str = ""
    keys: list[str] = []  # the modifiers that are held, and then any key
    # The pointer:
    x: float = 0
    y: float = 0
    box: Box | None = None  # of the element there
    surface: bool = False  # each of its places does something else, as on a canvas
    canvas: bool = False  # the whole path of a drag may matter
    button: int = 0
    finger: bool = False
    count: int = 0  # of clicks in a row
    path: list[Pair] = []  # since the button went down
    by: Pair = (0, 0)
    hovers: list[Event] = []  # those that revealed the element
    shown_at: float = 0  # when such a hover had its effect
    # The keyboard:
    field: str | None = None  # names the focused element, if it takes text
    secret: bool = False
    whole: bool = False  # all of its text is selected
    part: bool = False  # only some is
    single: bool = False  # that text is one character
    last: str = ""  # the character before the caret
    filled: bool = False  # by the browser, not by keys
    files: list[tuple[str, int]] = []  # each name and size
    # Marks:
    boxes: list[Box] = []
    live: list[Box] = []  # of canvases and videos, which change without telling

    def moved(self, left: float, top: float, scale: float) -> Self:
        def shift(pixels: tuple[float, ...]) -> tuple[float, ...]:
            return tuple(scale * value + (left, top)[i % 2] for i, value in enumerate(pixels))

        x, y = shift((self.x, self.y))
        changes: dict[str, object] = {"x": x, "y": y, "at": monotonic(self.at / 1000)}
        changes["box"] = self.box and shift(self.box)
        changes |= {name: list(map(shift, getattr(self, name))) for name in ("path", "boxes", "live")}
        changes["hovers"] = [hover.moved(left, top, scale) for hover in self.hovers]
        return self.model_copy(update=changes | {"shown_at": monotonic(self.shown_at / 1000)})
