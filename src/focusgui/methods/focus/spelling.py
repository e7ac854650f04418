"""Where two texts say the same, though one was misread or misheard."""

import re
import zlib
from collections.abc import Sequence
from itertools import pairwise
from unicodedata import normalize

import numpy as np
from rapidfuzz import fuzz, process

LONGEST_RUN = 12  # words
ALIKE = 0.72  # below this, spellings are unrelated
FAINTLY = 0.4  # likewise for what was heard
SKETCH = 96
_CONFUSED = str.maketrans("l1|0qτοικν", "iiiogtoikv")  # the last are Greek


def fold(text: str) -> str:
    """Without case, accents, spaces and punctuation, unless that is all. Look-alike letters are one."""
    letters = re.sub(r"[\W_]", "", normalize("NFKD", text.casefold()))
    return letters if letters.isdigit() else (letters or text.strip()).translate(_CONFUSED)


def likeness(first: Sequence[str], second: Sequence[str], least: float = ALIKE) -> np.ndarray:
    """(first, second) of folded texts: 1 for the same spelling, and 0 for unrelated ones."""
    ratios = process.cdist(first, second, scorer=fuzz.ratio, score_cutoff=100 * least) / 100
    return ((ratios - least) / (1 - least)).clip(0) * np.array(list(map(bool, first)), bool)[:, None]


def sketches(texts: Sequence[str]) -> np.ndarray:
    """(texts, SKETCH) unit vectors that are close for like spellings. Numbers count only by their length."""
    rows = np.zeros((len(texts), SKETCH), np.float32)
    for row, text in zip(rows, texts, strict=True):
        for pair in pairwise(f" {fold(re.sub('[0-9]', '2', text))} "):
            code = zlib.crc32("".join(pair).encode())
            row[code // 2 % SKETCH] += code % 2 - 0.5
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)


class Runs:
    """Every run of a sentence's words that starts and ends with more than punctuation."""

    def __init__(self, words: Sequence[str]) -> None:
        real = [place for place, word in enumerate(words) if word[0].isalnum()]
        pairs = [(a, b) for i, a in enumerate(real) for b in real[i : i + LONGEST_RUN]]
        pairs += [(place, place) for place, word in enumerate(words) if not word[0].isalnum()]
        self.texts = [fold("".join(words[a : b + 1])) for a, b in pairs]
        first, last = np.array(pairs, int).reshape(-1, 2).T[..., None]
        self.covers = (first <= np.arange(len(words))) & (np.arange(len(words)) <= last)  # (runs, words)

    def quoted(self, texts: Sequence[str], least: float = ALIKE) -> np.ndarray:
        """(texts, words): how well each whole, folded text matches the best run that has this word."""
        scores = likeness(texts, self.texts, least)
        best = scores.max(1, keepdims=True, initial=0)
        return best * ((scores >= best.clip(1e-6)) @ self.covers)
