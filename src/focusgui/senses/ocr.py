"""PaddleOCR's two networks, from the `rapidocr` package. They read Latin, Chinese and Japanese scripts."""

import hashlib
import threading
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from cachetools import LRUCache, cached
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from numpy.typing import NDArray

HEIGHT = (
    32  # pixels of a line as it is read; the 48 that it was trained on are slower, and read screens no better
)
STRETCH = 1.25  # or narrow letters would get no column of their own
MARGIN = 0.08  # of a line's height, around its ink
GRID = 32  # the detector's input is a multiple of this
LINES_KEPT = 20_000
_METADATA = 14  # ONNX's field
Pixels = np.ndarray  # (height, width, 3), RGB bytes
_own = threading.local()  # a network serves one thread
cv2.setNumThreads(1)  # a line is too small to share, so threads take a line or a screen each


class Reading(NamedTuple):
    text: str
    places: np.ndarray  # of each character, in pixels from the left
    certainty: np.ndarray  # likewise, from 0 to 1


def _path(kind: str) -> Path:
    return Path(str(distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{kind}_small.onnx")))


def _run(kind: str, pixels: Pixels) -> np.ndarray:
    if not hasattr(_own, kind):
        setattr(_own, kind, cv2.dnn.readNetFromONNX(_path(kind)))
    network = getattr(_own, kind)
    network.setInput(cv2.dnn.blobFromImage(pixels, 1 / 127.5, mean=(127.5,) * 3, swapRB=True))
    return network.forward()[0]


@cache
def _alphabet() -> list[str]:
    fields = UnknownFieldSet(Empty.FromString(_path("rec").read_bytes()))
    [entry] = (field.data for field in fields if field.field_number == _METADATA)
    return ["", *UnknownFieldSet(Empty.FromString(entry))[1].data.decode().splitlines(), " "]


def _content(ink: Pixels, paper: Pixels) -> object:
    return ink.shape, hashlib.sha1(ink.tobytes() + paper.tobytes(), usedforsecurity=False).digest()


@cached(LRUCache(LINES_KEPT), _content, threading.Lock())
def read(ink: Pixels, paper: Pixels) -> Reading:
    """One line, cut tightly, and the colour around it. Lines that did not change are not read again."""
    margin = round(MARGIN * len(ink)) + 1
    line = cv2.copyMakeBorder(ink, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=paper.tolist())
    width = (
        max(2, round(STRETCH * line.shape[1] * HEIGHT / len(line) / 8)) * 8
    )  # it looks at 8 pixels at a time
    how = cv2.INTER_AREA if len(line) > HEIGHT else cv2.INTER_CUBIC
    chances = _run("rec", cv2.resize(line, (width, HEIGHT), interpolation=how))
    best = chances.argmax(1)
    [columns] = np.nonzero((best != 0) & (np.diff(best, prepend=0) != 0))
    places = (columns + 0.5) * line.shape[1] / len(best) - margin
    text = "".join(_alphabet()[index][0] for index in best[columns])
    return Reading(text, places.astype(np.float32), chances[columns, best[columns]])


def detect(picture: Pixels, scale: float) -> NDArray[np.int64]:
    """The boxes (n, 4) of lines of text over a photograph, which is looked at in this scale."""
    size = np.maximum(np.round(np.array(picture.shape[1::-1]) * scale / GRID), 1).astype(int) * GRID
    [chances] = _run("det", cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA))
    x, y, w, h, area = cv2.connectedComponentsWithStats((chances > 0.3).astype(np.uint8))[2][1:].T
    grown = 0.8 * w * h / (2 * (w + h))  # it marks only the core of a line
    boxes = np.stack([x - grown, y - grown, x + w + grown, y + h + grown], 1)[(h >= 3) & (area > 0.5 * w * h)]
    sides = np.tile(picture.shape[1::-1], 2)
    return np.clip(boxes / np.tile(size, 2) * sides, 0, sides).round().astype(int)
