"""A screen's elements as one step sees them: what the goal quotes is cut out of its phrase."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from focusgui.core.boxes import Pair
from focusgui.engine.sensing import Seen
from focusgui.methods.focus.spelling import Runs, fold, likeness
from focusgui.senses.meaning import WORD, Sentence
from focusgui.senses.screen import STAMP, Kind

TELLING = 0.45  # the least rarity of words that are worth cutting out


@dataclass
class Elements:
    """E of them. Lengths are in heights of the screen's text, so that neither size nor zoom matters."""

    screen: Seen
    texts: list[str]
    boxes: np.ndarray  # (E, 4)
    whole: np.ndarray  # (E,): the screen's element that each is, or is a part of
    share: np.ndarray  # (E,): of that one's characters

    @classmethod
    def of(cls, screen: Seen, goal: Sentence, runs: Runs) -> Elements:
        words = list(map(fold, goal.words))
        quoted = runs.quoted(list(map(fold, screen.texts))).max(1, initial=0) > 0.7
        texts, boxes, whole = [], [], []
        for number, (text, edges, box) in enumerate(
            zip(screen.texts, screen.edges, screen.boxes, strict=True)
        ):
            parts = [] if quoted[number] or not text else list(_parts(text, words, goal.rarity))
            texts += [text[start:stop] for start, stop in parts] or [text]
            boxes += [(edges[start], box[1], edges[stop], box[3]) for start, stop in parts] or [box]
            whole += [number] * max(1, len(parts))
        share = [(len(text) + 1) / (len(screen.texts[n]) + 1) for text, n in zip(texts, whole, strict=True)]
        scaled = np.array(boxes, np.float32).reshape(-1, 4) / float(screen.unit)
        return cls(screen, texts, scaled, np.array(whole, int), np.array(share, np.float32))

    @cached_property
    def folded(self) -> list[str]:
        return list(map(fold, self.texts))

    @cached_property
    def kinds(self) -> np.ndarray:
        return self.screen.kinds[self.whole]

    @cached_property
    def looks(self) -> np.ndarray:
        """The shape of longer text says nothing that its words do not."""
        looks = self.screen.looks[self.whole].astype(np.float32)
        looks[[len(self.screen.texts[n]) > 2 for n in self.whole], : STAMP**2] = 0
        return looks

    @property
    def size(self) -> np.ndarray:
        return self.screen.size / self.screen.unit

    @property
    def centres(self) -> np.ndarray:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    @property
    def sides(self) -> np.ndarray:
        return self.boxes[:, 2:] - self.boxes[:, :2]

    @cached_property
    def meanings(self) -> np.ndarray:
        return self.screen.meanings[self.whole]

    @cached_property
    def labels(self) -> np.ndarray:
        """(E, 2): the nearest words to the left of each, and above it. -1 for none."""
        left, top, right, bottom = self.boxes.T[..., None]
        x, y = self.centres.T[..., None]
        worded = np.array([len(text) > 1 for text in self.texts], bool)
        beside = (np.abs(y - y.T) < 0.2 + (bottom - top).clip(max=3) / 2) & (right.T < left + 0.3)
        over = (left.T < right) & (left < right.T) & (bottom.T < top + 0.3) & (top - bottom.T < 3)
        gaps = np.stack(
            [np.where(beside & worded, x - right.T, np.inf), np.where(over & worded, y - y.T, np.inf)], 1
        )
        padded = np.pad(gaps, [(0, 0), (0, 0), (1, 0)], constant_values=1e6)
        return padded.argmin(2) - 1

    def gaps(self, point: Pair | np.ndarray) -> np.ndarray:
        return np.hypot(*np.maximum(self.boxes[:, :2] - point, point - self.boxes[:, 2:]).clip(0).T)

    def painted(self, chances: np.ndarray, cells: int) -> np.ndarray:
        """A map of the screen, with `cells` along its longer side. Each element's chance covers its box."""
        scale = cells / self.size.max()
        chart = np.full(np.ceil(self.size[::-1] * scale - 1e-6).astype(int), 1e-9, np.float32)
        for (left, top, right, bottom), chance in zip((self.boxes * scale).astype(int), chances, strict=True):
            own = chart[top : bottom + 1, left : right + 1]
            own += chance / max(1, own.size)
        return chart / chart.sum()

    def called(self, row: int) -> str:
        """Its text, or for an icon such as a checkbox the words right beside it."""
        gaps = np.where([len(text) > 1 for text in self.texts], self.gaps(self.centres[row]), np.inf)
        gaps[np.abs(self.centres[:, 1] - self.centres[row, 1]) > 1] = np.inf
        return self.texts[int(gaps.argmin())] if not self.texts[row] and gaps.min() < 3 else self.texts[row]

    def same_as(self, row: int) -> np.ndarray:
        """Those that a person would call the same target: a button or field, and what is written in it."""
        within = ((self.boxes[row, :2] <= self.centres) & (self.centres <= self.boxes[row, 2:])).all(1)
        small = (self.sides[:, 1] < 4) & (self.sides[row, 1] < 4)
        return (np.arange(len(self.texts)) == row) | small & (within | (self.gaps(self.centres[row]) == 0))

    def at(self, point: Pair | np.ndarray) -> int | None:
        """What a touch there was aimed at: the nearest ink, unless a small frame holds the point."""
        height = self.sides[:, 1]
        cost = self.gaps(point) + (self.kinds == Kind.FRAME) * (0.4 + 0.3 * height) + 0.01 * height
        return int(cost.argmin()) if len(cost) else None

    @cached_property
    def stamps(self) -> np.ndarray:
        centred = self.looks[:, : STAMP**2] - self.looks[:, : STAMP**2].mean(1, keepdims=True)
        return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-3)

    def twins(self, other: Elements, rows: Sequence[int] | None = None) -> np.ndarray:
        """(rows, the other's E): whether two have the same text, or the same shape and size."""
        own = np.arange(len(self.texts)) if rows is None else np.array(rows)
        sized = (np.abs(self.sides[own, None] - other.sides) < 0.25 + 0.12 * other.sides).all(2)
        framed = (self.kinds[own] == Kind.FRAME)[:, None] & (other.kinds == Kind.FRAME)
        spelt = likeness([self.folded[row] for row in own], other.folded) > 0.9
        return spelt | sized & (framed | (self.stamps[own] @ other.stamps.T > 0.8))


def _parts(text: str, goal: list[str], rarity: np.ndarray) -> Iterator[tuple[int, int]]:
    """Characters before, of and after the most telling run that the phrase shares with the goal."""
    found = list(WORD.finditer(text))
    best, first, last, ending = TELLING, 0, -1, dict[int, tuple[int, float]]()
    for place, word in enumerate(fold(own[0]) for own in found):
        begun = ((at, ending.get(at - 1, (place, 0.0))) for at, other in enumerate(goal) if other == word)
        ending = {at: (start, total + rarity[at] * word.isalnum()) for at, (start, total) in begun}
        for start, total in ending.values():
            if total > best:
                best, first, last = total, start, place
    for own in (found[:first], found[first : last + 1], found[last + 1 :]) if last >= 0 else ():
        if any(word[0].isalnum() for word in own):
            yield own[0].start(), own[-1].end()
