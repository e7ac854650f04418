"""How tokens stand to each other. In row i and column j, `right` says that j is to the right of i."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from focusgui.methods.focus.elements import Elements
from focusgui.methods.focus.spelling import FAINTLY, Runs, fold, likeness
from focusgui.methods.focus.tokens import Tokens
from focusgui.senses.meaning import WORD, phrases
from focusgui.senses.screen import STAMP, Kind

TEXT = ("quotes", "shares", "exact", "starts", "ends", "means", "resembles", "suits")
PLACE = (
    "right",
    "left",
    "below",
    "above",
    "next right",
    "next left",
    "next below",
    "next above",
    "holds",
    "within",
    "near",
    "later",
    "band",
)
REPEATS = ("twin", "kin", "owns nearest", "owns above", "owns below")
# By their meanings they stand for those of any language.
ORDINALS = ["last bottom", "first 1st top", "second 2nd", "third 3rd", "fourth 4th", "fifth 5th", "sixth 6th"]
ORDINALS += ["seventh 7th", "eighth 8th", "ninth 9th"]
COUNTING = 0.85  # the cosine from which a word is one of them
Matrices = dict[str, np.ndarray]


def meant[Array: (np.ndarray, Tensor)](cosines: Array) -> Array:
    """From a phrase's cosine with a word, to 0 for unrelated ones and 1 for the same."""
    return ((cosines - 0.35) / 0.65).clip(0, 1)


def suiting[Array: (np.ndarray, Tensor)](cosines: Array) -> Array:
    """Likewise with a clause."""
    return ((cosines - 0.15) / 0.6).clip(0, 1)


def of_texts(texts: Sequence[str], meanings: np.ndarray, tokens: Tokens) -> np.ndarray:
    """(texts, TEXT, words): from phrases to the step's words."""
    words, heard, folded = tokens.words, tokens.heard, list(map(fold, texts))
    found = {name: np.zeros((len(texts), len(words)), np.float32) for name in TEXT}
    found["quotes"][:, ~heard] = tokens.runs.quoted(folded)
    if heard.any():
        runs = Runs(words[(~heard).sum() :])
        found["quotes"][:, heard], found["resembles"][:, heard] = (
            runs.quoted(folded),
            runs.quoted(folded, FAINTLY),
        )
    real = np.array([word.isalnum() for word in words], bool)
    if parts := [
        (row, fold(word)) for row, text in enumerate(texts) for word in WORD.findall(text) if word.isalnum()
    ]:
        owners, own = zip(*parts, strict=True)
        np.maximum.at(found["shares"], np.array(owners), likeness(own, list(map(fold, words))) * real)
    lower = [(column, word.casefold()) for column, word in enumerate(words) if real[column]]
    for row, text in enumerate(own.casefold().strip(" .…\n") for own in texts):
        for column, word in (pair for pair in lower if pair[1] in text):
            whole = found["shares"][row, column] > 0.99
            found["exact"][row, column] = whole and words[column] in texts[row]
            found["starts"][row, column] = len(word) > 1 and not whole and text.startswith(word)
            found["ends"][row, column] = len(word) > 1 and not whole and text.endswith(word)
    found["means"] = meant(meanings.astype(np.float32) @ tokens.alone.T) * real
    goal = tokens.percept.goal  # "throw it away" is nearer to "Delete" than any of its words is
    suited = meanings.astype(np.float32) @ goal.clauses.astype(np.float32).T
    found["suits"][:, ~heard] = suiting(suited)[:, goal.parts]
    return np.stack(list(found.values()), 1)


def of_ordinals(elements: Elements, kin: np.ndarray, tokens: Tokens) -> np.ndarray:
    """(E, 2, words): whether each has the place that a word names, in its column and in its row."""
    cosines = tokens.alone @ phrases([word for own in ORDINALS for word in own.split()]).astype(np.float32).T
    places = np.repeat(range(len(ORDINALS)), [len(own.split()) for own in ORDINALS])
    named = np.where(cosines.max(1) > COUNTING, places[cosines.argmax(1)], np.nan)  # 0 for "last"
    x, y = elements.centres.T[..., None]
    found = []
    for others, along in (kin & (np.abs(y - y.T) >= 0.4), y), (kin & (np.abs(y - y.T) < 0.4), x):
        before, after = ((others & side).sum(1, keepdims=True) for side in (along.T < along, along.T > along))
        found.append(((before + 1 == named) | (after + named == 0)) & (before + after > 0))
    return np.stack(found, 1)


def of_places(boxes: np.ndarray, solid: np.ndarray, rules: np.ndarray) -> Matrices:
    """Only `solid` tokens count as somebody's next neighbour. `rules` are the screen's horizontal lines."""
    left, top, right, bottom = boxes.T[..., None]
    other = ~np.eye(len(boxes), dtype=bool)
    across, down = np.maximum(left.T - right, left - right.T), np.maximum(top.T - bottom, top - bottom.T)
    x, y = (left + right) / 2, (top + bottom) / 2
    holds = (left <= x.T) & (x.T <= right) & (top <= y.T) & (y.T <= bottom)
    holds &= (right - left + 0.3 >= (right - left).T) & (bottom - top + 0.3 >= (bottom - top).T) & other
    apart = ~(holds | holds.T) & other
    row, column = (down < -0.3 * np.minimum(bottom - top, (bottom - top).T)) & apart, (across < 0) & apart
    sides = {"right": row & (x.T > x), "left": row & (x.T < x), "below": column & ~row & (y.T > y)}
    sides["above"] = column & ~row & (y.T < y)
    for name, gap in zip(list(sides), (across, across, down, down), strict=True):
        sides[f"next {name}"] = _least(np.where(sides[name] & solid, gap, np.inf), 0.3)
    over = (rules[:, 0] <= x) & (x <= rules[:, 2]) & (rules[:, 1] <= y)
    ceiling = np.where(over, rules[:, 1], 0).max(1, keepdims=True, initial=0)
    return sides | {
        "holds": holds * np.exp(-(bottom - top) / 8),  # a card says less than a button
        "within": holds.T * np.exp(-(bottom - top).T / 8),
        "near": np.exp(-np.hypot(across.clip(0), down.clip(0)) / 2) * apart,
        "later": np.where(row, x.T > x, y.T > y) & apart,
        "band": (np.abs(ceiling - ceiling.T) < 0.5) & other,
    }


def of_repeats(elements: Elements) -> Matrices:
    """Lists repeat a layout. Of an element's twins, one belongs to each row: it owns that row's elements."""
    left, top, right, bottom = elements.boxes.T[..., None]
    x, y = elements.centres.T[..., None]
    other, kinds = ~np.eye(len(x), dtype=bool), elements.kinds[:, None]
    twin = elements.twins(elements)
    colours = elements.looks[:, STAMP**2 : -1]
    styled = (kinds == kinds.T) & (np.abs(colours[:, None] - colours).max(2) < 0.13)
    styled &= np.abs(np.log((bottom - top + 0.5) / (bottom - top + 0.5).T)) < 0.3
    stacked = (np.abs(left - left.T) < 0.4) | (np.abs(x - x.T) < 0.4)
    column = twin & (np.abs(x - x.T) < 1 + (right - left) / 2) & (np.abs(y - y.T) > 0.8)
    # Halfway to the twins before and after it, and all the way to them.
    before = np.where(column & (y.T < y), y - y.T, np.inf).min(1, keepdims=True, initial=np.inf)
    after = np.where(column & (y.T > y), y.T - y, np.inf).min(1, keepdims=True, initial=np.inf)
    pitch = np.minimum(np.minimum(before, after), 12) * (kinds != Kind.FRAME)
    lower, listed = y.T - y, (pitch > 0) & other
    return {
        "twin": twin & other,
        "kin": styled & (stacked | (np.abs(lower) < 0.4)) & other,
        "owns nearest": listed & (np.abs(lower) < pitch / 2),
        "owns above": listed & (lower < 0.6) & (lower > 0.6 - np.minimum(before, 1.2 * pitch)),
        "owns below": listed & (lower > -0.6) & (lower < np.minimum(after, 1.2 * pitch) - 0.6),
    }


def _least(gaps: np.ndarray, margin: float) -> np.ndarray:
    return np.isfinite(gaps) & (gaps <= gaps.min(1, keepdims=True, initial=np.inf) + margin)
