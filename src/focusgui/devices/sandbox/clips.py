"""Two-second clips of a screen. Each event is over before the screenshot is taken."""

from collections.abc import Callable, Sequence
from random import Random

from PIL import Image, ImageDraw

from focusgui.core.actions import SWIPES, ActionType
from focusgui.core.media import CLIP_RATE, Clip
from focusgui.devices.sandbox.screens import Rect, colour

FRAMES = 2 * CLIP_RATE
SHRINK = 2  # clips are recorded at half the screen's size
HUES = {"red": 0.0, "green": 0.33, "blue": 0.62}
Event = Callable[[ImageDraw.ImageDraw, int], None]  # draws itself on frame number n


def film(screen: Image.Image, *events: Event) -> Clip:
    small = screen.reduce(SHRINK)
    frames = tuple(small.copy() for _ in range(FRAMES))
    for number, frame in enumerate(frames[:-1]):
        for event in events:
            event(ImageDraw.Draw(frame, "RGBA"), number)
    return Clip(frames)


def flashes(rng: Random, boxes: Sequence[Rect]) -> Event:
    """The boxes light up, one after another."""
    tint, start, length = colour(rng.random(), 0.9, 0.95), rng.randint(0, 3), rng.randint(4, 6)

    def draw(pen: ImageDraw.ImageDraw, number: int) -> None:
        turn = (number - start) // length
        if 0 <= turn < len(boxes):
            pen.rectangle([edge / SHRINK for edge in boxes[turn]], (*tint, 170))

    return draw


def moving_dot(rng: Random, direction: ActionType) -> Event:
    (x1, y1), (x2, y2) = SWIPES[direction]
    x, y, radius = rng.randint(110, 160), rng.randint(150, 400), rng.randint(14, 24)
    fill, reach = colour(rng.random(), 0.9, 0.85), rng.uniform(0.18, 0.28)

    def draw(pen: ImageDraw.ImageDraw, number: int) -> None:
        along = reach * (number / FRAMES - 0.5)
        pen.circle((x + (x2 - x1) * along, y + (y2 - y1) * along), radius, fill)

    return draw


def banner(rng: Random, hue: str) -> Event:
    top, height, start = rng.randint(20, 440), rng.randint(36, 70), rng.randint(0, 8)
    fill = colour(HUES[hue] + rng.uniform(-0.03, 0.03), rng.uniform(0.7, 1), rng.uniform(0.7, 1))

    def draw(pen: ImageDraw.ImageDraw, number: int) -> None:
        if start <= number < start + 6:
            pen.rounded_rectangle((10, top, 260, top + height), 10, fill)

    return draw
