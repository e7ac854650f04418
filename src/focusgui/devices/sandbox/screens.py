"""Draw app screens with Pillow, and say where each label is."""

import colorsys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from focusgui.devices.sandbox.pools import Pool

Colour = tuple[int, int, int]
Rect = tuple[int, int, int, int]
WIDTH = 540
_FONTS = ("default", "default", "DejaVuSans", "DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif")


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    if name == "default":
        return ImageFont.load_default(size)
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"), size)


def colour(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, saturation, value))
    return red, green, blue


@dataclass(frozen=True)
class Theme:
    """The look of one app, kept for a whole episode."""

    height: int
    font: str
    paper: Colour
    panel: Colour
    ink: Colour
    accent: Colour

    @classmethod
    def draw(cls, rng: Random) -> Theme:
        hue, dark = rng.random(), rng.random() < 0.3
        paper, panel, ink = (0.1, 0.22, 0.95) if dark else (1.0, 0.91, 0.15)
        height, font = rng.choice((1080, 1140, 1200)), rng.choice(_FONTS)
        paper_colour, panel_colour, ink_colour = (
            colour(hue, rng.uniform(0, 0.1), value) for value in (paper, panel, ink)
        )
        return cls(height, font, paper_colour, panel_colour, ink_colour, colour(hue, 0.7, 0.65))


class Screen:
    """A random page: a title, perhaps tabs and a bottom bar, and a body in one of the pool's layouts."""

    def __init__(self, rng: Random, pool: Pool, theme: Theme, avoid: str = "", extra: str = "") -> None:
        """No label shares a word with `avoid`. `extra` is added as the label of some body element."""
        self.rng, self.pool, self.theme = rng, pool, theme
        self.image = Image.new("RGB", (WIDTH, theme.height), theme.paper)
        self.pen = ImageDraw.Draw(self.image)
        self.targets: dict[str, Rect] = {}
        self._case: Callable[[str], str] = rng.choice((str.title, str.title, str.capitalize, str.upper))
        self._nouns = [noun for noun in pool.nouns if noun not in avoid.lower()]
        rng.shuffle(self._nouns)
        self._due = [extra] if extra else []
        top, bottom = self._bars()
        self._due_in = rng.randrange(3)
        getattr(self, f"_{rng.choice(pool.layouts)}")(top, bottom, rng.randint(18, 26))

    def field(self, hint: str) -> Rect:
        """Lay a text field over the title."""
        box = (24, 44, WIDTH - 24, 96)
        self.pen.rectangle((0, 36, WIDTH, 104), self.theme.paper)
        self.pen.rounded_rectangle(box, 24, self.theme.panel)
        self._text(48, 70, hint, 22)
        return box

    def keyboard(self) -> None:
        top = self.theme.height - 300
        self.pen.rectangle((0, top, WIDTH, self.theme.height), self.theme.panel)
        for row, keys in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm")):
            for column, key in enumerate(keys):
                x, y = 270 + round(52 * (column - (len(keys) - 1) / 2)), top + 50 + 76 * row
                self.pen.rounded_rectangle((x - 22, y - 30, x + 22, y + 30), 6, self.theme.paper)
                self._text(x, y, key, 24, "mm")

    def dialog(self, title: str, message: str) -> None:
        self.image.paste(self.image.point(lambda level: level // 2))
        top = self.rng.randint(300, 600)
        self.pen.rounded_rectangle((40, top, WIDTH - 40, top + 200), 20, self.theme.panel)
        self._text(68, top + 50, title, 28)
        self._text(68, top + 110, message, 20)

    def _text(
        self, x: int, y: int, text: str, size: int, anchor: str = "lm", ink: Colour | None = None
    ) -> Rect:
        font = _font(self.theme.font, size)
        self.pen.text((x, y), text, ink or self.theme.ink, font, anchor)
        left, _, right, _ = self.pen.textbbox((x, y), text, font, anchor)
        half = round(0.75 * size)
        return max(round(left) - 6, 0), y - half, min(round(right) + 6, WIDTH), y + half

    def _label(self, room: int, size: int, body: bool = True) -> tuple[str, int]:
        """A new label, and the largest font size up to `size` at which it fits in `room` pixels."""
        text = self._nouns.pop()
        if room > 200 and self.rng.random() < 0.4:
            text = f"{self.rng.choice(self.pool.adjectives)} {text}"
        if body and self._due:
            self._due_in -= 1
            text = self._due.pop() if self._due_in < 0 else text
        text = self._case(text)
        return text, min(size, int(size * room / _font(self.theme.font, size).getlength(text)))

    def _link(self, x: int, y: int, room: int, size: int, anchor: str = "lm", body: bool = True) -> None:
        """A target that is no larger than its text."""
        text, size = self._label(room, size, body)
        self.targets[text] = self._text(x, y, text, size, anchor)

    def _button(self, box: Rect, size: int, filled: bool) -> None:
        text, size = self._label(box[2] - box[0] - 16, size)
        self.pen.rounded_rectangle(box, 14, self.theme.accent if filled else self.theme.panel)
        centre = (box[0] + box[2]) // 2, (box[1] + box[3]) // 2
        self._text(*centre, text, size, "mm", (255, 255, 255) if filled else None)
        self.targets[text] = box

    def _icon(self, x: int, y: int, radius: int) -> None:
        fill = colour(self.rng.random(), 0.55, 0.8)
        self.pen.regular_polygon((x, y, radius), self.rng.choice((3, 4, 6, 24)), fill=fill)

    def _detail(self) -> str:
        number, unit = self.rng.randint(2, 59), self.rng.choice(("items", "min ago", "MB used", "unread"))
        return f"{number} {unit}"

    def _lines(self, top: int, bottom: int, low: int, high: int) -> Iterator[int]:
        """The centres of evenly spaced lines, at most 12."""
        pitch = self.rng.randint(low, high)
        return iter(range(top + pitch // 2, bottom - pitch // 2, pitch)[:12])

    def _bars(self) -> tuple[int, int]:
        rng, top, bottom = self.rng, 112, self.theme.height - 12
        self._text(20, 18, f"{rng.randint(1, 12)}:{rng.randint(10, 59)}", 16)
        self.pen.rounded_rectangle((490, 11, 520, 25), 3, self.theme.ink)
        self._text(28, 70, self._nouns.pop().title(), 30)
        if rng.random() < 0.4:
            for x in (90, 270, 450):
                self._link(x, 132, 160, rng.randint(18, 20), "mm", body=False)
            self.pen.line((0, 160, WIDTH, 160), self.theme.accent, 2)
            top = 168
        if rng.random() < 0.5:
            bottom -= 88
            self.pen.rectangle((0, bottom, WIDTH, self.theme.height), self.theme.panel)
            for x in (68, 203, 338, 473):
                self._icon(x, bottom + 28, 16)
                self._link(x, bottom + 68, 120, 17, "mm", body=False)
        return top + rng.randint(0, 60), bottom

    def _rows(self, top: int, bottom: int, size: int) -> None:
        x = self.rng.randint(76, 110)
        for y in self._lines(top, bottom, 60, 100):
            self._icon(x - 40, y, 18)
            self._link(x, y, 380, size)

    def _details(self, top: int, bottom: int, size: int) -> None:
        x = self.rng.randint(24, 100)
        for y in self._lines(top, bottom, 88, 130):
            self._link(x, y - 16, 340, size)
            self._text(x, y + 16, self._detail(), 16, ink=(135, 135, 135))
            self._icon(496, y, 14)

    def _icons(self, top: int, bottom: int, size: int) -> None:
        columns = self.rng.choice((3, 4))
        for y in list(self._lines(top, bottom, 140, 190))[:5]:
            for column in range(columns):
                x = round((column + 0.5) * WIDTH / columns)
                self._icon(x, y - 20, 34)
                self._link(x, y + 38, WIDTH // columns - 16, min(size, 20), "mm")

    def _buttons(self, top: int, bottom: int, size: int) -> None:
        columns, half = self.rng.choice((1, 2)), self.rng.randint(22, 32)
        reach = self.rng.randint(90, 120) if columns == 2 else self.rng.randint(110, 220)
        for y in list(self._lines(top, bottom, 90, 170))[:7]:
            for column in range(columns):
                x = round((column + 0.5) * WIDTH / columns)
                self._button((x - reach, y - half, x + reach, y + half), size, self.rng.random() < 0.5)

    def _links(self, top: int, bottom: int, size: int) -> None:
        for y in self._lines(top, bottom, 50, 95):
            self._link(self.rng.randint(140, 400), y, 260, size + self.rng.randint(-2, 4), "mm")

    def _cards(self, top: int, bottom: int, size: int) -> None:
        for y in self._lines(top, bottom, 200, 250):
            for x in (20, 280):
                self.pen.rounded_rectangle(
                    (x, y - 92, x + 240, y + 24), 12, colour(self.rng.random(), 0.4, 0.7)
                )
                self._link(x + 6, y + 48, 228, size)
                self._text(x + 6, y + 78, self._detail(), 15, ink=(135, 135, 135))

    def _form(self, top: int, bottom: int, size: int) -> None:
        for y in self._lines(top, bottom, 70, 110):
            self._link(28, y, 290, size)
            self._button((350, y - 22, 516, y + 22), 19, self.rng.random() < 0.3)

    def _chips(self, top: int, bottom: int, size: int) -> None:
        for y in list(self._lines(top, bottom, 66, 120))[:8]:
            x = self.rng.randint(12, 60)
            while x + (width := self.rng.randint(140, 230)) < WIDTH - 8:
                self._button((x, y - 22, x + width, y + 22), min(size, 22), filled=False)
                x += width + 14

    def _table(self, top: int, bottom: int, size: int) -> None:
        for y in self._lines(top, bottom, 64, 100):
            self._link(24, y, 220, size)
            self._link(WIDTH - 24, y, 220, size, "rm")
            self.pen.line((16, y + 30, WIDTH - 16, y + 30), self.theme.panel, 2)
