"""What is true of each token by itself: how it is written, how large it is, where it stands in its list."""

import numpy as np

from focusgui.methods.focus.relations import Matrices
from focusgui.methods.focus.spelling import FAINTLY, Runs, fold
from focusgui.methods.focus.tokens import Tokens
from focusgui.senses.clauses import names, quoted
from focusgui.senses.meaning import Sentence
from focusgui.senses.screen import Kind

OF_WORD, OF_ELEMENT = 24, 51
BELLS = 8  # across the screen, and down it
SCROLLED = slice(BELLS, 2 * BELLS), slice(OF_ELEMENT - 2, OF_ELEMENT)  # the columns that a scroll changes


def of_words(tokens: Tokens) -> np.ndarray:
    """(words, OF_WORD). The last says how well a word of the goal was heard."""
    columns = list(map(_in_sentence, tokens.sentences))
    words, echo = tokens.words, np.zeros(len(tokens.words))
    if heard := tokens.percept.heard:
        echo[~tokens.heard] = (
            Runs(heard.words).quoted(list(map(fold, tokens.percept.goal.words)), FAINTLY).max(1, initial=0)
        )
    lengths = _one_hot(np.array([len(word) - 1 for word in words], int), 5)
    return np.column_stack([_spelling(words), lengths, np.concatenate(columns), tokens.heard, echo])


def of_elements(tokens: Tokens, holds: np.ndarray, repeats: Matrices) -> np.ndarray:
    """(elements, OF_ELEMENT)."""
    elements, kin = tokens.elements, repeats["kin"]
    x, y = elements.centres.T[..., None]
    beside, stacked = kin & (np.abs(y - y.T) < 0.4), kin & (np.abs(y - y.T) >= 0.4)
    places = (elements.centres / elements.size)[..., None] - np.linspace(0, 1, BELLS)
    return np.column_stack(
        [
            0.7 * np.exp(-np.square(places * BELLS)).reshape(-1, 2 * BELLS),
            _one_hot(elements.kinds, len(Kind)),
            _spelling(elements.texts),
            np.log(elements.sides + 0.3) / 2,
            elements.sides[:, 1] > 4,
            elements.share < 0.8,
            np.log1p(repeats["twin"].sum(1)) / 2,
            _one_hot((stacked & (y > y.T)).sum(1), 6),
            _one_hot((beside & (x > x.T)).sum(1), 5),
            ~(stacked & (y < y.T)).any(1),
            ~(beside & (x < x.T)).any(1),
            elements.labels >= 0,
            (elements.kinds == Kind.FRAME) & ~(holds[:, elements.kinds == Kind.PHRASE] > 0).any(1),
            holds.max(0, initial=0),
            elements.size[1] - elements.boxes[:, 3] < 1.5,  # the page may go on
            novelty(tokens),
        ]
    )


def novelty(tokens: Tokens) -> np.ndarray:
    """(elements, 2): whether each was missing from the last screen, and from its place on that screen."""
    elements = tokens.elements
    if not (tokens.past and (before := tokens.past[-1].on)):
        return np.zeros((len(elements.texts), 2), bool)
    same = elements.twins(before)
    shift = np.abs(elements.centres[:, None] - before.centres * before.screen.unit / elements.screen.unit)
    return ~np.column_stack([same.any(1), (same & (shift.max(2) < 0.5)).any(1)])


def _spelling(texts: list[str]) -> np.ndarray:
    rows = [
        [
            bool(text),
            text[:1].isupper(),
            any(map(str.isdigit, text)),
            text.isdigit(),
            bool(text) and not any(map(str.isalnum, text)),
            np.log1p(len(text)) / 3,
            " " in text,
        ]
        for text in map(str.strip, texts)
    ]
    return np.array(rows).reshape(-1, 7)


def _in_sentence(own: Sentence) -> np.ndarray:
    count, named = len(own.spans), names(own.text, own.spans)
    real = np.flatnonzero([word.isalnum() for word in own.words])
    edges = np.zeros((count, 4), bool)  # the first and last word of a name, and of a clause
    edges[:, 0], edges[:, 1] = named & ~np.pad(named, (1, 0))[:-1], named & ~np.pad(named, (0, 1))[1:]
    edges[real, 2] = np.diff(own.parts[real], prepend=-1) > 0
    edges[real, 3] = np.diff(own.parts[real], append=count) > 0
    ends, nearness = np.arange(count)[:, None] == [0, count - 1], np.exp(-np.arange(count)[::-1] / 3)
    return np.column_stack([named, edges, own.rarity, quoted(own.text, own.spans), ends, nearness])


def _one_hot(numbers: np.ndarray, count: int) -> np.ndarray:
    return np.eye(count)[numbers.clip(0, count - 1)]
