"""From a finger's or a mouse's path to one of our actions."""

import math

from focusgui.core.actions import SCALE, ActionType, swipe_type
from focusgui.core.boxes import Box, Pair, on_screen
from focusgui.core.episodes import Gold

SLOP = 0.03  # of the screen's shorter side: a touch that travels further is a swipe
HELD = 0.5  # seconds after which a touch is a long press


def stroke(start: Pair, end: Pair, seconds: float, size: tuple[int, int], target: Box | None) -> Gold:
    """Everything is in the screen's pixels. `target` is the element under `start`, if it is known."""
    start, end = ((min(max(x, 0), size[0]), min(max(y, 0), size[1])) for x, y in (start, end))
    if math.dist(start, end) > SLOP * min(size):
        return Gold(swipe_type(end[0] - start[0], end[1] - start[1]), size, start * 2, end * 2)
    return aimed(ActionType.LONG_PRESS if seconds > HELD else ActionType.TAP, start, size, target)


def aimed(kind: ActionType, point: Pair, size: tuple[int, int], target: Box | None = None) -> Gold:
    """An action at a point, in the box of the element there if that is known."""
    box = on_screen(target[:2], target[2:], size) if target else (0, 0, *size)
    # A touch covers a whole pixel and is rounded to the 0-1000 scale, so at an edge it could leave its box.
    margins = (min(1 + side / SCALE, (box[i + 2] - box[i]) / 2) for i, side in enumerate(size))
    x, y = (min(max(point[i], box[i] + margin), box[i + 2] - margin) for i, margin in enumerate(margins))
    return Gold(kind, size, box if target else (x, y, x, y), point=(x, y), recorded=True)


def added_text(before: str, after: str) -> str:
    """What was typed into a field."""
    head = next((i for i, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), len(before))
    if not after.endswith(before[head:]):
        return after  # the old text was replaced
    return after[head : len(after) - len(before[head:])]
