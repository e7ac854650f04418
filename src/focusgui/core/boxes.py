"""Boxes and points in pixels, and the 0-1000 scale of actions."""

import json
import math
from collections.abc import Iterable, Sequence

from focusgui.core.actions import SCALE

Pair = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, right, bottom
# AgentCPM-GUI's scorer grows each element, and on AndroidControl takes only the nearest.
GROWTH, NEAREST = 1.2, 5


def to_pixels(point: Pair, size: tuple[int, int]) -> Pair:
    return point[0] * size[0] / SCALE, point[1] * size[1] / SCALE


def pixel_at(point: Pair, size: tuple[int, int]) -> tuple[int, int]:
    """Where a device touches: the nearest whole pixel, since a browser would round down."""
    x, y = to_pixels(point, size)
    return min(round(x), size[0] - 1), min(round(y), size[1] - 1)


def to_scale(pixels: Pair | Box, size: tuple[int, int]) -> list[float]:
    return [value / side * SCALE for value, side in zip(pixels, size * 2, strict=False)]


def on_screen(first: Pair, second: Pair, size: tuple[int, int]) -> Box:
    """The box between two corners, clipped to the screen."""
    (x1, y1), (x2, y2) = first, second
    left, top, right, bottom = min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)
    if right < 0 or bottom < 0 or left > size[0] or top > size[1]:
        raise ValueError(f"the box {json.dumps([first, second])} is off the {size[0]}x{size[1]} screen")
    return max(left, 0), max(top, 0), min(right, size[0]), min(bottom, size[1])


def near(point: Pair, elements: Sequence[Box], size: tuple[int, int]) -> tuple[Box, ...]:
    """The elements that any rule may ask about, for a touch at `point`."""
    grown = [grow(box, size) for box in elements]
    nearest = by_distance(point, grown, size)[:NEAREST]
    return tuple(
        box for box, big in zip(elements, grown, strict=True) if big in nearest or contains(big, point)
    )


def contains(box: Box, point: Pair) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def smallest(boxes: Iterable[Box]) -> Box | None:
    return min(boxes, key=lambda box: (box[2] - box[0]) * (box[3] - box[1]), default=None)


def grow(box: Box, size: tuple[int, int]) -> Box:
    width, height = box[2] - box[0], box[3] - box[1]
    left, top = max(0, box[0] - (GROWTH - 1) * width / 2), max(0, box[1] - (GROWTH - 1) * height / 2)
    return left, top, left + min(GROWTH * width, size[0]), top + min(GROWTH * height, size[1])


def by_distance(point: Pair, boxes: Iterable[Box], size: tuple[int, int]) -> list[Box]:
    def distance(box: Box) -> float:
        x, y = centre(box)
        return math.hypot((x - point[0]) / size[0], (y - point[1]) / size[1])

    return sorted(boxes, key=distance)


def centre(box: Box) -> Pair:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
