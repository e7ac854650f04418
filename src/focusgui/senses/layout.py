"""The parts of a screenshot, from its edges alone. A box is left, top, right and bottom, in pixels."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from focusgui.senses.ocr import Pixels

INK, FAINT, FLAT = 26, 7, 3  # steps in level: of a glyph's edge, of the faintest border, and of codec noise
WHITE, SHARP = 200, 60  # the level of a glyph over a photograph, and the step at its edge
MOST_BLOTS = 2_000  # a full desktop screen of small print has about 1,500 words
_STEP = np.ones((2, 2), np.uint8)
Boxes = NDArray[np.int64]
Mask = np.ndarray  # (height, width), of 0 and 1


class Layout(NamedTuple):
    unit: float  # the height of this screen's text, which all other lengths are measured in
    ink: Mask
    lines: list[Boxes]  # blots of ink side by side: words, and icons
    frames: Boxes  # plain rectangles, such as fields, buttons, rows and cards
    pictures: Boxes
    rules: Boxes  # horizontal lines and edges


def analyse(pixels: Pixels) -> Layout:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    spread = cv2.split(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, _STEP))
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _STEP)
    # JPEG blurs colour, so an edge of colour alone must be stronger.
    ink = _mask((edges > INK) | (cv2.max(cv2.max(spread[0], spread[1]), spread[2]) > 4 * INK))
    busy = _busy(edges, unit := _unit(ink))
    drawn = _drawn(pixels, edges, busy, unit)
    if busy.any():
        unit = _unit((ink := ink & 1 - busy) | drawn)
    across, down = (own & 1 - busy for own in (_strokes(grey, unit, 4), _strokes(grey.T, unit, 2.2).T))
    ink = _without_borders(ink, across | down, unit) | drawn
    blots = components(cv2.morphologyEx(ink, cv2.MORPH_CLOSE, _kernel(0.3 * unit, 1)))
    rules = components(across)
    return Layout(
        unit,
        ink,
        _lines(blots[np.argsort(-sides(blots)[:, 1], kind="stable")[:MOST_BLOTS]], down, unit),
        _frames(_mask(edges > FAINT) | across | down | busy, unit),
        components(busy),
        rules[sides(rules)[:, 0] > 7 * unit],
    )


def sides(boxes: Boxes) -> Boxes:
    return boxes[..., 2:] - boxes[..., :2]


def around(boxes: Boxes) -> Boxes:
    return np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])


def components(mask: Mask) -> Boxes:
    x, y, w, h, _ = cv2.connectedComponentsWithStats(mask)[2][1:].T.astype(int)
    return np.stack([x, y, x + w, y + h], 1)


def _mask(where: NDArray[np.bool_]) -> Mask:
    return np.ascontiguousarray(where).view(np.uint8)


def _kernel(width: float, height: float) -> Mask:
    """With odd sides, so that opening and closing shift nothing."""
    return np.ones((int(height) | 1, int(width) | 1), np.uint8)


def _unit(ink: Mask) -> float:
    width, height = sides(components(ink)).T
    glyphs = (height >= 6) & (height <= 90) & (width <= 8 * height) & (4 * width >= height)
    return float(np.percentile(height[glyphs], 65)) if glyphs.sum() > 2 else 16.0


def _strokes(grey: Mask, unit: float, least: float) -> Mask:
    """Where a step from one row to the next keeps its sign for `least` units. Letters never do."""
    step = cv2.subtract(grey, np.roll(grey, 1, 0), dtype=cv2.CV_16S)
    step[0] = 0
    up, down = (
        cv2.morphologyEx(_mask(side > FLAT), cv2.MORPH_OPEN, _kernel(least * unit, 1), borderValue=0)
        for side in (step, -step)
    )
    return cv2.bitwise_or(up, down)


def _without_borders(ink: Mask, strokes: Mask, unit: float) -> Mask:
    """Nor what clings to them, such as round corners, nor a caret."""
    ink &= 1 - cv2.dilate(strokes, _kernel(3, 3))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(ink)
    close = cv2.dilate(strokes, _kernel(0.6 * unit, 0.6 * unit)) & ink
    *_, width, height, area = stats.T
    clinging = np.bincount(labels[close.view(bool)], minlength=count) > 0.85 * area
    dropped = clinging | (height > 1.3 * unit) & (height > 7 * width)
    for label in np.flatnonzero(dropped[1:]) + 1:
        x, y, w, h, _ = stats[label]
        ink[y : y + h, x : x + w] &= labels[y : y + h, x : x + w] != label
    return ink


def _busy(edges: Mask, unit: float) -> Mask:
    """Photographs: areas of a few lines' height with no plain ground."""
    cell = max(2, round(unit / 2))
    size = [max(1, round(side / cell)) for side in edges.shape[::-1]]
    rough = cv2.resize(_mask(edges > 0) * 255, size, interpolation=cv2.INTER_AREA)
    steep = cv2.resize(_mask(edges > FLAT) * 255, size, interpolation=cv2.INTER_AREA)
    rough = cv2.blur(rough, (3, 3))
    sure = _mask((rough > 225) & (cv2.blur(steep, (5, 5)) > 60))
    sure = cv2.morphologyEx(sure, cv2.MORPH_OPEN, _kernel(9, 9))
    # Its blurred and dark parts are smoother, and count where they adjoin such an area.
    _, labels = cv2.connectedComponents(cv2.morphologyEx(_mask(rough > 150), cv2.MORPH_OPEN, _kernel(5, 5)))
    busy = _mask(np.isin(labels, labels[sure > 0]))
    return cv2.resize(cv2.dilate(busy, _kernel(3, 3)), edges.shape[::-1], interpolation=cv2.INTER_NEAREST)


def _drawn(pixels: Pixels, edges: Mask, busy: Mask, unit: float) -> Mask:
    """The ink of icons and words that lie over a photograph. They are white, and sharp all round."""
    if not busy.any():
        return busy
    white = _mask(cv2.inRange(pixels, (WHITE,) * 3, (255,) * 3) > 0)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(white)
    rim = (white > cv2.erode(white, _kernel(3, 3))) & (cv2.dilate(busy, _kernel(unit, unit)) > 0)
    sharp = rim & (cv2.dilate(edges, _kernel(3, 3)) > SHARP)
    crisp, whole = (np.bincount(labels[own].astype(int), minlength=count) for own in (sharp, rim))
    kept = crisp > 0.8 * whole
    kept &= (stats[:, 2:4].max(1) < 4 * unit) & (stats[:, 4] > 2)
    return cv2.dilate(_mask(np.isin(labels, np.flatnonzero(kept))), _STEP)


def _lines(blots: Boxes, walls: Mask, unit: float) -> list[Boxes]:
    """Join neighbours of like height, and give dots, accents and the strokes of a character to their line."""
    left, top, right, bottom = blots.T[:, :, None].astype(np.float32)
    height = bottom - top
    apart = np.maximum(left - right.T, left.T - right)
    shared = np.minimum(bottom, bottom.T) - np.maximum(top, top.T)
    low, high = np.minimum(height, height.T), np.maximum(height, height.T)
    alike = (shared > 0.6 * low) & (high < 2.1 * low) & (apart < 0.75 * np.minimum(high, 1.3 * low))
    x, y = (blots[:, :2] + blots[:, 2:]).T // 2
    crossed = walls[y].cumsum(1, np.int16)[:, x]  # from the left edge to each blot, at each blot's height
    alike &= crossed == crossed.diagonal()[:, None]
    group = _groups(alike & alike.T & (low > 0.35 * unit))
    lines = [blots[group == number] for number in np.unique(group)]
    boxes = np.array([around(line) for line in lines]).reshape(-1, 4)
    left, top, right, bottom = boxes.T[:, :, None].astype(np.float32)
    height = bottom - top
    # Row i is a mark of the line in column j.
    apart = np.maximum(left - right.T, left.T - right)
    beyond = np.maximum(top.T - top, bottom - bottom.T)
    near = (apart < 0.5 * height.T) & (beyond < 0.45 * height.T) & (height.T < 2.2 * unit)
    marks = near & (height < 0.5 * height.T) | (apart < 0) & (beyond <= 0) & (height.T < 2.2 * unit)
    owner = np.where(marks, np.maximum(apart, 0) + 2 * np.maximum(beyond, 0), np.inf)
    np.fill_diagonal(owner, 1e6)
    joined = np.eye(len(boxes), dtype=bool)[owner.argmin(1)] if len(boxes) else marks
    group = _groups(joined | joined.T)
    merged = (
        np.concatenate([lines[i] for i in np.flatnonzero(group == number)]) for number in np.unique(group)
    )
    return [line for line in merged if _solid(sides(around(line)), unit)]


def _solid(size: Boxes, unit: float) -> bool:
    """Not the corner of a border, or a speck."""
    return bool(size.max() >= 0.6 * unit and size.min() >= 0.2 * unit)


def _groups(linked: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each row, the first of those that it is connected to."""
    first, second = np.nonzero(linked)
    group = np.arange(len(linked))
    while (group[first] != group[second]).any():
        np.minimum.at(group, first, group[second])
        group = group[group]
    return group


def _frames(walls: Mask, unit: float) -> Boxes:
    contours, kin = cv2.findContours(1 - walls, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    found = []
    for contour, (*_, parent) in zip(contours, kin[0] if contours else (), strict=True):
        x, y, w, h = cv2.boundingRect(contour)
        sized = min(w, h) >= 0.9 * unit and max(w, h) >= 1.5 * unit and w * h < 0.8 * walls.size
        if parent < 0 and sized and cv2.contourArea(cv2.convexHull(contour)) > 0.8 * (w - 1) * (h - 1):
            found.append((x, y, x + w, y + h))
    return np.array(found, int).reshape(-1, 4)
