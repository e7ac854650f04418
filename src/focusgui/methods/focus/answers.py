"""Actions in the model's terms: a form, a token to act on, and a run of tokens to type."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from focusgui.core.actions import POINTED, SCALE, SWIPES, Action, ActionType, Point
from focusgui.core.boxes import Box, Pair, centre
from focusgui.core.episodes import Gold
from focusgui.core.secrets import MENTION
from focusgui.methods.focus.elements import Elements
from focusgui.methods.focus.spelling import fold, likeness
from focusgui.methods.focus.tokens import Tokens
from focusgui.senses.screen import Kind

AIMED = (*POINTED, ActionType.DRAG, ActionType.ATTACH)  # each is chosen together with its element
SLIVER = 0.4  # of the text's height: ink no wider is a caret or a piece of a border
TRAVELS = (*SWIPES, ActionType.SCROLL)


class Form(NamedTuple):
    """All of an action that is not pointed at or copied. It holds no word of a goal or a screen."""

    type: int
    keys: str | None
    pointed: bool
    source: Literal["", "copied", "written"]  # of its text; only a backbone writes what stands nowhere
    text: str | None  # what follows that; or alone, a secret's name or nothing
    heading: tuple[int, int]  # of a scroll


def usual_ways(forms: Iterable[Form], golds: Iterable[Gold]) -> dict[Form, Point]:
    """Each form that occurs, and how far its scrolls or swipes go."""
    ways = defaultdict[Form, list[Point]](list)
    for form, taken in zip(forms, (gold.action for gold in golds), strict=True):
        (x1, y1), (x2, y2) = taken.point or (0, 0), taken.end or (0, 0)
        ways[form].append((x2 - x1, y2 - y1) if taken.type in SWIPES else taken.by or (0, 0))
    return {form: _pair(np.median(own, 0)) for form, own in ways.items()}


def _pair(numbers: np.ndarray) -> Point:
    return round(float(numbers[0])), round(float(numbers[1]))


class Aim(NamedTuple):
    rows: np.ndarray  # of the screen's elements: any of them is right
    offsets: np.ndarray | None  # (rows, 2) from their centres, where the target has no ink of its own


@dataclass
class Answer:
    form: Form
    aims: np.ndarray  # (E, 2): the elements that are right for the start, and for a drag's end
    offsets: np.ndarray  # (E, 2, 2): zero unless the target has no ink of its own
    copies: np.ndarray  # of `Tokens.spans`: those that say the text
    named: np.ndarray  # (W,): the words that name the target
    typed: np.ndarray  # (W,)


def answer(tokens: Tokens, gold: Gold) -> Answer:
    elements, text = tokens.elements, gold.text or ""
    body = "" if MENTION.fullmatch(text.removesuffix("\n")) else text.removesuffix("\n")
    copies = _find(tokens, body) if body else np.zeros(len(tokens.spans), bool)
    right, down = gold.by or (0, 0)
    heading = (int(np.sign(right)), 0) if abs(right) > abs(down) else (0, int(np.sign(down)))
    rest = None if gold.text is None else text[len(body) :]
    source: Literal["", "copied", "written"] = "copied" if copies.any() else "written" if body else ""
    form = Form(int(gold.type), gold.keys, gold.box is not None, source, rest, heading)
    aims = np.zeros((len(elements.texts), 2), bool)
    offsets = np.zeros((*aims.shape, 2), np.float32)
    start = _aim(elements, gold, gold.box, gold.point, gold.type in TRAVELS)
    end = _aim(elements, gold, gold.end, None, False) if gold.type == ActionType.DRAG else None
    for which, aim in enumerate((start, end)):
        if aim:
            aims[aim.rows, which], offsets[aim.rows, which] = True, 0 if aim.offsets is None else aim.offsets
    named, typed = np.zeros((2, len(tokens.words)), bool)
    named[~tokens.heard] = _naming(tokens, np.flatnonzero(aims[:, 0] & (gold.type in AIMED)))
    for first, last in tokens.spans[copies]:
        typed[first : last + 1] = True
    return Answer(form, aims, offsets, copies, named, typed)


def _naming(tokens: Tokens, targets: np.ndarray) -> np.ndarray:
    """The goal's words that quote a target, or else the label to its left, or else the one above it."""
    elements = tokens.elements
    for rows in targets, *elements.labels[targets].T:
        quotes = tokens.runs.quoted([elements.folded[row] for row in rows if row >= 0])
        if (named := quotes.max(0, initial=0) > 0.8).any():
            break
    return named


def _aim(elements: Elements, gold: Gold, box: Box | None, point: Pair | None, loose: bool) -> Aim | None:
    if box is None or not len(elements.boxes):
        return None
    scale = elements.size / gold.size
    low, high, spot = box[:2] * scale, box[2:] * scale, (point or centre(box)) * scale
    distances = np.hypot(*(elements.centres - spot).T)
    if loose:  # a pane scrolls wherever the pointer is in it
        return Aim(np.flatnonzero(distances <= distances.min() + 0.15 * elements.size.min()), None)
    if (high - low).min() <= 0:
        nearest = np.arange(len(distances)) == elements.at(spot)
        hits = nearest & (elements.gaps(spot) < 0.6) & (elements.sides[:, 1] < 4)
    else:
        overlap = (np.minimum(elements.boxes[:, 2:], high) - np.maximum(elements.boxes[:, :2], low)).clip(0)
        hits = ((low <= elements.centres) & (elements.centres <= high)).all(1)
        if (within := hits & (overlap.prod(1) > 0.4 * elements.sides.prod(1))).any():
            hits = within
    # An icon away from the touch, such as a text area's grip, may do something else.
    hits &= (elements.kinds != Kind.ICON) | (elements.gaps(spot) < 2) & (elements.sides[:, 0] > SLIVER)
    if hits.any():
        return Aim(np.flatnonzero(hits), None)
    # A target without ink is found from what is beside it, such as its label, and not from a whole pane.
    across, down = np.maximum(elements.boxes[:, :2] - high, low - elements.boxes[:, 2:]).clip(0).T
    gaps = across + 3 * down + 0.2 * distances + elements.sides[:, 1].clip(4)
    rows = np.flatnonzero(gaps <= gaps.min() + 1)
    return Aim(rows, ((low + high) / 2 - elements.centres[rows]) / _reach(elements)[rows])


def _reach(elements: Elements) -> np.ndarray:
    return elements.sides / 2 + 2


def _find(tokens: Tokens, text: str) -> np.ndarray:
    """In the goal if it is there, since only that is never misread."""
    spans = tokens.spans
    quotes = [tokens.quote(*span).casefold() for span in spans.tolist()]
    exact = np.array([own == text.strip().casefold() for own in quotes], bool)
    for found in (exact & (spans[:, 0] < len(tokens.percept.goal.spans)), exact):
        if found.any():
            return found
    alike = likeness([fold(text)], list(map(fold, quotes)))[0]
    return alike >= alike.max(initial=0.3)


def point(elements: Elements, row: int, offset: np.ndarray) -> Point:
    return scaled(elements, (elements.centres + offset * _reach(elements))[row])


def scaled(elements: Elements, place: np.ndarray) -> Point:
    return _pair((place / elements.size * SCALE).clip(0, SCALE))


def action(form: Form, way: Point, start: Point, end: Point, copied: str) -> Action:
    kind, text = ActionType(form.type), None if form.text is None else copied + form.text
    if kind in SWIPES:  # all of its path stays on the screen
        room = np.maximum(np.negative(way), 0), SCALE - np.maximum(way, 0)
        first = np.clip(start if form.pointed else SWIPES[kind][0], *room)
        return Action(kind, _pair(first), _pair(first + way))
    by, dropped = way if kind == ActionType.SCROLL else None, end if kind == ActionType.DRAG else None
    return Action(kind, start if form.pointed else None, dropped, text, form.keys, by)
