"""What happens over playing video, frame by frame: words that appear, and cuts to another scene."""

from collections import deque

import cv2
import numpy as np
from PIL import Image

from focusgui.senses import ocr
from focusgui.senses.layout import Boxes, components, sides

EDGE, STEADY, CHANGED = 50, 10, 30  # grey levels
DENSE = 0.12  # the share of new, steady edges in a patch that has new text
PATCH = 25, 7  # pixels of a clip, which has half the screen's
REACH = np.array([-40, -6, 40, 6])  # around such a patch, since part of a line may not have changed
MOST_PATCHES = 2  # a frame
LEGIBLE = 0.8
MOVING = 0.05  # grey levels, on average, by which a frame of video differs from the last
CELL, CUT_AREA, CUT_JUMP = 8, 0.05, 2.2  # pixels; of the screen; times the change in any recent frame
CUT_SHARE = 0.45  # of the picture; sudden movement changes less of it


class Overlays:
    def __init__(self) -> None:
        self.last: np.ndarray = np.zeros((0, 0), np.uint8)
        self.settled = self.cells = self.last
        self.changes = deque[float](maxlen=8)

    def see(self, frame: Image.Image, reading: bool = True) -> tuple[list[str], bool]:
        """The lines that came to rest in this frame, and whether it is a cut."""
        pixels = np.asarray(frame.convert("RGB"))
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        cells = np.asarray(frame.reduce(CELL).convert("RGB"))
        if grey.shape != self.last.shape:  # the first frame, or the screen has turned
            self.last, self.settled, self.cells = grey, grey, cells
        boxes = self._patches(grey) if reading else ()
        return [line for box in boxes for line in _lines(pixels, box)], self._is_cut(cells)

    def _patches(self, grey: np.ndarray) -> list[Boxes]:
        """Text holds still while video moves, so look where sharp edges have changed and then stayed."""
        edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > EDGE
        steady = cv2.absdiff(grey, self.last) < STEADY
        new = edges & steady & (cv2.absdiff(grey, self.settled) > CHANGED)
        self.last, self.settled = grey, np.where(steady, grey, self.settled)
        fresh, moving = (cv2.blur(own.astype(np.float32), PATCH) for own in (new, edges & ~steady))
        dense = ((fresh > DENSE) & (moving < fresh)).astype(np.uint8)
        boxes = components(cv2.morphologyEx(dense, cv2.MORPH_CLOSE, np.ones((9, 41), np.uint8)))
        boxes = boxes[(sides(boxes) >= (12, 3)).all(1)]
        return list(boxes[np.argsort(-sides(boxes).prod(1))[:MOST_PATCHES]])

    def _is_cut(self, cells: np.ndarray) -> bool:
        steps, self.cells = cv2.absdiff(cells, self.cells).max(2), cells
        playing = np.count_nonzero(np.array(self.changes) > MOVING) > 2  # a still page has no cuts
        usual = max(self.changes) if playing else np.inf
        self.changes.append(change := float(steps.mean()))
        changed, (*_, width, height) = steps > CHANGED, cv2.boundingRect((steps > STEADY).astype(np.uint8))
        whole = changed.sum() > CUT_SHARE * width * height
        return bool(whole and changed.mean() > CUT_AREA and change > CUT_JUMP * usual)


def _lines(pixels: np.ndarray, patch: Boxes) -> list[str]:
    left, top, right, bottom = (patch + REACH).clip(0)
    crop = cv2.resize(pixels[top:bottom, left:right], None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    lines = []
    for x1, y1, x2, y2 in ocr.detect(crop, 1):
        if x2 > 2 * (patch[0] - left) and x1 < 2 * (patch[2] - left) and x2 - x1 > y2 - y1 > 5:
            line = crop[y1:y2, x1:x2]
            reading = ocr.read(line, np.median(line[[0, -1]], (0, 1)))
            if len(reading.text.strip()) > 1 and reading.certainty.mean() > LEGIBLE:
                lines.append(reading.text.strip())
    return lines
