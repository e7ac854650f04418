"""A screenshot as a list of elements: phrases, icons and frames, each with its box and look."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from functools import cache
from itertools import pairwise
from typing import NamedTuple
from unicodedata import category

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from focusgui.core.media import within
from focusgui.senses import ocr
from focusgui.senses.layout import Boxes, Layout, Mask, analyse, around, sides
from focusgui.senses.ocr import Pixels

MOST_PIXELS = 2_200_000  # a larger screen has larger text too
SMALL = 400  # a screen that is narrower than this was shrunk, and its text is too small to part
MOST_ELEMENTS = 600
STAMP = 10  # pixels along the side of a look
LOOK = STAMP**2 + 8
_ALONE = re.compile(r"[^\w&]|\W?\d{3,}\W?")
Floats = np.ndarray


class Kind(IntEnum):
    PHRASE = 0  # words in one style, on one line
    ICON = 1
    FRAME = 2


class Element(NamedTuple):
    kind: Kind
    box: Boxes
    text: str = ""
    edges: tuple[float, ...] = ()  # where each character starts, and the last one ends
    line: int = -1


class Screen(NamedTuple):
    """Lengths are in the pixels of `size`, which may be fewer than the screenshot's."""

    size: tuple[int, int]
    unit: float  # the height of its text
    elements: list[Element]  # line by line
    looks: Floats  # (elements, LOOK): the shape of each one's ink, and then its colours
    rules: Boxes


_pool = cache(ThreadPoolExecutor)  # kept, since each new thread would load the networks again


def read_screen(screenshot: Image.Image, threads: int = 1) -> Screen:
    image = within(screenshot.convert("RGB"), MOST_PIXELS)
    pixels = np.asarray(
        ImageOps.scale(image, 2) if max(image.size) < SMALL * 2 and min(image.size) < SMALL else image
    )
    layout = analyse(pixels)
    lines = layout.lines + [
        box[None] for picture in layout.pictures for box in _over(picture, pixels, layout)
    ]
    lines.sort(key=lambda line: (around(line)[1::2].sum() // (2 * layout.unit), line[:, 0].min()))
    parted = (_pool(threads).map if threads > 1 else map)(
        lambda line: list(_elements(line, pixels, layout)), lines[:MOST_ELEMENTS]
    )
    elements = [element._replace(line=number) for number, own in enumerate(parted) for element in own]
    elements += [Element(Kind.ICON, box) for box in layout.pictures]
    known = np.array([element.box for element in elements]).reshape(-1, 4)
    for box in layout.frames:  # the inside of a letter or an icon is no frame
        if not ((known[:, :2] <= box[:2] + 2) & (known[:, 2:] >= box[2:] - 2)).all(1).any():
            elements.append(Element(Kind.FRAME, box))
    elements = elements[:MOST_ELEMENTS]
    page = _paper(pixels[::16, ::16]).mean() / 255
    looks = np.array([_look(pixels, element, page) for element in elements], np.float32).reshape(-1, LOOK)
    return Screen((pixels.shape[1], len(pixels)), layout.unit, elements, looks, layout.rules)


def _cut(pixels: Pixels, box: Boxes, margin: int = 0) -> Pixels:
    left, top = np.maximum(box[:2] - margin, 0)
    return pixels[top : box[3] + margin, left : box[2] + margin]


def _paper(crop: Pixels) -> Pixels:
    rim = np.concatenate([crop[0], crop[-1], crop[:, 0], crop[:, -1]])
    return np.sort(rim, 0)[len(rim) // 2]


def _distance(crop: Pixels, paper: Pixels) -> Mask:
    return (np.maximum(crop, paper) - np.minimum(crop, paper)).max(2)


def _over(picture: Boxes, pixels: Pixels, layout: Layout) -> Boxes:
    """The lines of text on it that have not been found by their ink."""
    found = ocr.detect(_cut(pixels, picture), min(1, 12 / layout.unit)) + np.tile(picture[:2], 2)
    return found[[_cut(layout.ink, box).any(0).mean() < 0.3 for box in found]]


def _elements(blots: Boxes, pixels: Pixels, layout: Layout) -> Iterator[Element]:
    """Read a line, and part it into icons and phrases."""
    box = around(blots)
    width, height = sides(box)
    crop, paper = _cut(pixels, box), _paper(_cut(pixels, box, 1))
    legible = height >= max(6, 0.45 * layout.unit) and (height < 2.5 * layout.unit or width > 1.5 * height)
    reading = ocr.read(crop, paper) if legible else ocr.Reading("", np.zeros(0), np.zeros(0))
    ink, foot = _cut(layout.ink, box), _foot(crop, paper)
    gaps = _gaps(ink[:foot])
    reading = _spaced(reading, _gaps(ink) if foot < height else gaps[:0], height)
    edges = _edges(reading, gaps, width, height)
    words: list[tuple[int, int, Floats]] = []
    for found in re.finditer(r"\S+", reading.text):
        start, stop = found.span()
        if _is_word(found[0], float(reading.certainty[start:stop].mean())):
            words.append((start, stop, _colour(crop[:, int(edges[start]) : int(edges[stop]) + 1], paper)))
    breaks = [i + 1 for i, (a, b) in enumerate(pairwise(words)) if _parted(a, b, reading.text, edges, height)]
    unread = np.ones(len(blots), bool)
    for first, last in pairwise([0, *breaks, len(words)]) if words else ():
        start, stop = words[first][0], words[last - 1][1]
        own = edges[start : stop + 1] + box[0]
        unread &= (blots[:, 2] <= own[0] + 1) | (blots[:, 0] >= own[-1] - 1)
        left = min(own[0], box[2] - 1)
        place = np.array([left, box[1], max(own[-1], left + 1), box[3]], int)
        yield Element(Kind.PHRASE, place, reading.text[start:stop], tuple(own.tolist()))
    yield from (Element(Kind.ICON, own) for own in _icons(blots[unread], layout.unit))


def _is_word(text: str, certainty: float) -> bool:
    """The reader takes icons for symbols and for Chinese characters, but is seldom sure of them."""
    if len(text) > 2 and not any(category(character) == "So" for character in text[:2]):
        return certainty > 0.5
    return certainty > (0.6 if text.isascii() else 0.95) and "So" not in map(category, text)


def _foot(crop: Pixels, paper: Pixels) -> int:
    """The row where the letters end, above any underline."""
    cover, start = (_distance(crop, paper) > 50).mean(1), int(0.65 * len(crop))
    clear = np.flatnonzero((cover < 0.15) & (np.maximum.accumulate(cover[::-1])[::-1] > 0.4))
    return int(next(iter(clear[clear >= start]), len(crop)))


def _gaps(ink: Mask) -> Boxes:
    """(n, 2): where each run of blank columns starts and stops."""
    return np.diff(~ink.any(0), prepend=False, append=False).nonzero()[0].reshape(-1, 2)


def _spaced(reading: ocr.Reading, breaks: Boxes, height: int) -> ocr.Reading:
    """With two spaces at each break in an underline, which parts links, and for each bar: a border."""
    bars = reading.places[[own == "|" for own in reading.text]]
    places = np.concatenate([breaks[np.diff(breaks)[:, 0] > 0.12 * height].mean(1).repeat(2), bars])
    order = np.concatenate([reading.places, places]).argsort(kind="stable")
    text = reading.text.replace("|", " ") + " " * len(places)
    certainty = np.pad(reading.certainty, (0, len(places)))
    return ocr.Reading(
        "".join(text[i] for i in order), np.concatenate([reading.places, places])[order], certainty[order]
    )


def _edges(reading: ocr.Reading, gaps: Boxes, width: int, reach: int) -> Floats:
    """The reader places a character only roughly, so the ends of words are moved to the gaps in the ink.

    No character is wider than `reach`, so ink beyond that is an icon.
    """
    text, places = reading.text, reading.places
    if not text:
        return np.zeros(1, np.float32)
    edges = np.concatenate([[0], (places[1:] + places[:-1]) / 2, [width]]).clip(0, width)

    def widest(left: float, right: float) -> NDArray[np.int64] | None:
        between = gaps[(gaps[:, 1] > left) & (gaps[:, 0] < right)]
        return between[np.diff(between).argmax()] if len(between) else None

    for space in re.finditer(r"(?<=\S) +(?=\S)", text):
        if (gap := widest(places[space.start() - 1], places[space.end()])) is not None:
            edges[space.start()], edges[space.end()] = gap
    if places[0] > reach and (gap := widest(places[0] - reach, places[0])) is not None:
        edges[0] = gap[1]
    if places[-1] < width - reach and (gap := widest(places[-1], places[-1] + reach)) is not None:
        edges[-1] = gap[0]
    return np.maximum.accumulate(edges).astype(np.float32)


def _parted(
    a: tuple[int, int, Floats], b: tuple[int, int, Floats], text: str, edges: Floats, height: int
) -> bool:
    """At a wide gap, an icon, a change of colour or a separator; after a colon; and around numbers."""
    first, second = text[a[0] : a[1]], text[b[0] : b[1]]
    apart = b[0] - a[1] > 1 or edges[b[0]] - edges[a[1]] > 0.7 * height
    alone = _ALONE.fullmatch(first) or _ALONE.fullmatch(second) or (first + second).isdigit()
    return bool(apart or alone or first[-1] in ":：" or np.abs(a[2] - b[2]).max() > 0.28)


def _icons(blots: Boxes, unit: float) -> Iterator[Boxes]:
    """Blots that share columns are one icon."""
    blots = blots[blots[:, 0].argsort()]
    starts = np.flatnonzero(blots[1:, 0] > np.maximum.accumulate(blots[:-1, 2])) + 1
    for own in np.split(blots, starts) if len(blots) else ():
        if sides(box := around(own)).max() >= 0.5 * unit:
            yield box


def _colour(crop: Pixels, paper: Pixels) -> Floats:
    """Of the ink, from 0 to 1."""
    flat = crop.reshape(-1, 3).astype(np.float32)
    if not len(flat):
        return paper / np.float32(255)
    distance = np.abs(flat - paper).sum(1)
    return flat[distance >= 0.7 * distance.max()].mean(0) / 255


def _look(pixels: Pixels, element: Element, page: float) -> Floats:
    """The same in dark mode: only differences in brightness count."""
    framed = element.kind == Kind.FRAME
    crop = _cut(pixels, element.box, 3 if framed else 0)
    paper = _paper(_cut(pixels, element.box, 0 if framed else 1))
    if framed:  # its border, whatever its size and content
        inner = _cut(pixels, element.box + np.array([1, 1, -1, -1]))
        crop = np.concatenate([crop[:4, crop.shape[1] // 2], crop[len(crop) // 2, :4]])[None]
        paper, stamp = _paper(inner), np.zeros((STAMP, STAMP), np.float32)
    else:
        distance = _distance(crop, paper)
        stamp = np.asarray(cv2.resize(distance, (STAMP, STAMP), interpolation=cv2.INTER_AREA), np.float32)
        stamp /= max(distance.max(), 1)
    ink, ground = _colour(crop[:: 1 + len(crop) // 40, :: 1 + crop.shape[1] // 200], paper), paper / 255
    contrasts = [abs(ink.mean() - ground.mean()), abs(ground.mean() - page)]
    return np.concatenate([stamp.ravel(), ink - ink.mean(), ground - ground.mean(), contrasts])
