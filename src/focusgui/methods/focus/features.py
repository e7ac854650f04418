"""A step's tokens as the arrays that the network takes, alone and in a batch."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from focusgui.core.actions import ActionType
from focusgui.methods.focus import relations, traits
from focusgui.methods.focus.history import Past
from focusgui.methods.focus.relations import PLACE, REPEATS, TEXT
from focusgui.methods.focus.spelling import fold, likeness
from focusgui.methods.focus.tokens import Tokens
from focusgui.senses.clauses import names
from focusgui.senses.clip import REGION
from focusgui.senses.meaning import WIDTH
from focusgui.senses.screen import LOOK, STAMP
from focusgui.senses.sound import STRETCH

NAME = 64  # numbers that are kept of a meaning, where it need only be told from others
STATE = 32  # likewise of a backbone's hidden state
_AXES = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, NAME)))[0]
SHORTER = _AXES.astype(np.float32) * (WIDTH / NAME) ** 0.5
TIES = len(TEXT) + 7 + len(PLACE) + len(REPEATS)
WORD = traits.OF_WORD + 12
USED, NAMED, NAME_LIKE, RARITY, ECHO = 0, 3, -12, -7, -1  # some of a word's columns
ELEMENT = LOOK + traits.OF_ELEMENT + STATE
SPENT = 4
TOUCHES, CHANGES = len(PLACE) + 5, 4
CUE = STRETCH + REGION + 4
MOST_CUES = 32  # events that an adapter can tell apart
CUED = 3 + MOST_CUES
DEED = len(ActionType) + 3 * NAME + LOOK + 3
ASKING = len(ActionType) + 3 * NAME  # of the history's columns: the last action, without its look
OUTCOME = 9  # its last columns: how many actions there were, and what the last one changed
HISTORY = 2 * DEED + 3 * NAME + OUTCOME


class Features[Array: (np.ndarray, Tensor)](NamedTuple):
    """Of W words in P clauses, E elements, C cues and K past actions."""

    sides: Array  # (W,): 1 for the goal's, 2 for those heard, 0 for padding
    alone: Array  # (W, WIDTH)
    in_context: Array  # (W, WIDTH)
    words: Array  # (W, WORD)
    whole: Array  # (2, WIDTH): the goal's meaning, and its outline's
    parts: Array  # (W,): each word's clause in the goal, from 1; otherwise 0
    clauses: Array  # (P, WIDTH)
    deeds: Array  # (K,): the types of the actions so far, from 1, without the idle ones
    spent: Array  # (K + 1, P, SPENT): how far each clause was used up before each of those, and now
    shown: Array  # (E,): 0 for padding
    names: Array  # (E, NAME)
    labels: Array  # (E, 2)
    elements: Array  # (E, ELEMENT)
    ties: Array  # (E, TIES, W): how an element stands to each word, and to the elements that quote it
    touches: Array  # (E, TOUCHES): and to what past actions touched
    changes: Array  # (E, CHANGES): and to the clip's regions
    kinds: Array  # (C,): 1 for a stretch of sound, 2 for a region of the clip, 0 for padding
    cues: Array  # (C, CUE)
    cued: Array  # (CUED,): whether it waits for an event; that has been heard; or seen; and which it is
    history: Array  # (HISTORY,)
    acted: Array  # (2,): actions so far, without the idle ones and with them
    state: Array  # (STATE,)


class Sight(NamedTuple):
    """What a backbone adds."""

    state: np.ndarray  # (STATE,)
    states: np.ndarray  # (E, STATE)
    gazes: np.ndarray  # (E, W) in 0-1


def features(
    tokens: Tokens, sight: Sight | None = None, without: Collection[str] = ()
) -> Features[np.ndarray]:
    percept, elements, past = tokens.percept, tokens.elements, tokens.past
    count, meant, related = len(elements.texts), "meanings" not in without, "relations" not in without
    sight = sight or Sight(np.zeros(STATE), np.zeros((count, STATE)), np.zeros((count, len(tokens.words))))
    touched = [box for own in past if (box := own.box(elements)) is not None]
    boxes = np.array([*elements.boxes, *touched], np.float32).reshape(-1, 4)
    solid = (np.arange(len(boxes)) < count) & (boxes[:, 3] - boxes[:, 1] < 5)
    places = relations.of_places(boxes, solid, elements.screen.rules / elements.screen.unit)
    repeats = relations.of_repeats(elements)
    texts = relations.of_texts(elements.texts, elements.meanings * meant, tokens)
    # A part of a phrase counts for less, and a long quote is an echo of the goal rather than a name.
    quotes = texts[:, TEXT.index("quotes")]
    share = np.bincount(elements.whole, elements.share * (quotes.max(1, initial=0) > 0.7))[elements.whole]
    quotes *= np.where(np.maximum(share, elements.share) > 0.8, 1, 0.6 + 0.3 * share)[:, None]
    naming = 1 / (1 + (_wrapped(quotes, elements.boxes).sum(1, keepdims=True) / 5) ** 4)
    named = quotes * naming
    labelled = np.pad(texts[:, [TEXT.index("means"), TEXT.index("suits")]], [(0, 1), (0, 0), (0, 0)])
    labelled = np.concatenate([labelled[rows] for rows in elements.labels.T], 1)
    beside = _beside([*(own[:count, :count] for own in places.values()), *repeats.values()], named)
    counted = relations.of_ordinals(elements, repeats["kin"], tokens)
    done = relations.of_texts([own.text for own in past], np.zeros((len(past), WIDTH)), tokens) * related
    shared = texts[:, TEXT.index("shares")] * naming
    uses = np.column_stack([*_uses(tokens, done, named, shared), *_fields(tokens)]) * related
    looks = look(elements.looks) * ("looks" not in without)
    kinds, cues = _cues(tokens)
    made = Features(
        sides=1 + tokens.heard,
        alone=tokens.alone * meant,
        in_context=np.concatenate([own.in_context for own in tokens.sentences]) * meant,
        words=np.column_stack([uses, traits.of_words(tokens)]),
        whole=np.stack([percept.goal.whole, percept.goal.outline]) * meant,
        parts=np.pad(percept.goal.parts + 1, (0, int(tokens.heard.sum()))),
        clauses=percept.goal.clauses * meant,
        deeds=np.array([own.action.type + 1 if own.action else 1 for own in past if not own.idle], int),
        spent=_spent(tokens, done),
        shown=np.ones(count, int),
        names=elements.meanings @ SHORTER * meant,
        labels=elements.labels,
        elements=np.column_stack(
            [looks, traits.of_elements(tokens, places["holds"][:count, :count], repeats), sight.states]
        ),
        ties=np.concatenate([texts, sight.gazes[:, None], labelled, beside, counted], 1) * related,
        touches=_touches(tokens, places) * related,
        changes=_changes(tokens),
        kinds=kinds,
        cues=cues,
        cued=np.zeros(CUED),
        history=_history(tokens),
        acted=np.array([sum(not own.idle for own in past), len(past)]),
        state=sight.state,
    )
    return Features._make(own.astype(np.float16) if own.dtype.kind == "f" else own for own in made)


def look(looks: np.ndarray) -> np.ndarray:
    stamps = looks[..., : STAMP**2] - looks[..., : STAMP**2].mean(-1, keepdims=True)
    return np.concatenate(
        [stamps / (np.linalg.norm(stamps, axis=-1, keepdims=True) + 0.1), 2 * looks[..., STAMP**2 :]], -1
    )


def out_of_sight(now: Features[np.ndarray], before: Features[np.ndarray]) -> Features[np.ndarray] | None:
    """`now`, as if the goal's words that came into sight since `before` had not. None if none did."""
    was, words, ties = before.words[before.sides == 1], now.words.copy(), now.ties.copy()
    [found] = np.nonzero(words[: len(was), NAMED] - was[:, NAMED] > 0.5)
    ties[..., found], words[found] = 0, was[found]
    return now._replace(words=words, ties=ties) if len(found) else None


def _wrapped(quotes: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(E, W): each element's quote, with those of the lines above that it continues."""
    whole, rows = quotes.copy(), np.flatnonzero(quotes.max(1, initial=0) > 0.7)
    for row in rows[boxes[rows, 1].argsort()]:
        (left, top, right, _), others = boxes[row], boxes[rows].T
        above = rows[(others[0] < right) & (left < others[2]) & (np.abs(top - others[3]) < 0.8)]
        for other in above[above != row]:
            if whole[other] @ quotes[row] < 0.5 * quotes[row].sum():
                whole[row] = np.maximum(whole[row], whole[other])
    return whole


def _beside(around: Sequence[np.ndarray], named: np.ndarray) -> np.ndarray:
    """(E, relations, W): how each element stands to the best of those that a word names."""
    stacked = np.stack(around, 1, dtype=np.float32)
    ties = np.zeros((*stacked.shape[:2], named.shape[1]), np.float32)
    for word in np.flatnonzero(named.any(0)):
        rows = np.flatnonzero(named[:, word])
        ties[..., word] = (stacked[..., rows] * named[rows, word]).max(2)
    return ties


def _uses(tokens: Tokens, done: np.ndarray, named: np.ndarray, shown: np.ndarray) -> list[np.ndarray]:
    """Whether an action used each word, the screen has it, and it follows all that were used."""
    marks = [own.max(0, initial=0) for own in (done[:, 0], done[:, 1], done[-1:, 0], named, shown)]
    return [*marks, np.cumsum(((marks[0] > 0.5) & ~tokens.heard)[::-1])[::-1] == 0]


def _fields(tokens: Tokens) -> list[np.ndarray]:
    """How well each word fits the last target's text and two labels, and how near it is to one that does.

    In "set the cost to 7", that says which words belong in the field called Price.
    """
    deeds = [own for own in tokens.past if not own.idle]
    cosines = deeds[-1].meanings @ tokens.alone.T if deeds else np.zeros((3, len(tokens.words)))
    fits, order = relations.meant(cosines), np.arange(len(tokens.words))
    ahead = order[:, None] - order
    near = fits.max(0) * 0.8 ** (np.abs(ahead) - 1.0)
    return [*fits, cosines.max(0), *((near * side).max(1, initial=0) for side in (ahead > 0, ahead < 0))]


def _spent(tokens: Tokens, done: np.ndarray) -> np.ndarray:
    """Whether the action before used a clause's words, any did, and its names or rare words are unused."""
    goal = tokens.percept.goal
    uses = np.pad(done[[not own.idle for own in tokens.past], 0, : len(goal.spans)], [(1, 0), (0, 0)])
    used = np.maximum.accumulate(uses)
    real = np.array([word.isalnum() for word in goal.words], bool)
    marks = np.stack([uses, used, (1 - used) * names(goal.text, goal.spans), (1 - used) * goal.rarity], -1)
    members = (goal.parts == np.arange(len(goal.clauses))[:, None]) & real
    return (marks[:, None] * members[..., None]).max(2, initial=0)


def _touches(tokens: Tokens, places: relations.Matrices) -> np.ndarray:
    """How each element stands to the last touch, and whether it or its twin was touched, or its text typed.

    In `places` the touches follow the elements.
    """
    elements, count = tokens.elements, len(tokens.elements.texts)
    last = [own[:count, count:][:, -1:].max(1, initial=0) for own in places.values()]
    on = np.maximum(places["holds"], places["within"])[:count, count:].max(1, initial=0)
    twins = [
        own.on.twins(elements, [own.touched])[0] for own in tokens.past if own.on and own.touched is not None
    ]
    same = np.array(twins, bool).reshape(len(twins), count)
    texts = [fold(own.action.text) for own in tokens.past if own.action and own.action.text]
    typed = likeness(texts, elements.folded).max(0, initial=0)
    filled = (places["holds"][:count, :count] * typed).max(1, initial=0)
    return np.column_stack([*last, on, same.any(0), same[-1:].any(0), typed, filled])


def _changes(tokens: Tokens) -> np.ndarray:
    """How well each element fills a region that changed: any, the first, the last, any but the last."""
    elements = tokens.elements
    boxes = tokens.percept.clip.boxes * np.tile(elements.size, 2)
    own, areas = elements.boxes[:, None], (boxes[:, 2:] - boxes[:, :2]).prod(1) + 1e-3
    shared = (np.minimum(own[..., 2:], boxes[:, 2:]) - np.maximum(own[..., :2], boxes[:, :2])).clip(0).prod(2)
    fits = shared / (elements.sides.prod(1)[:, None] + 1e-3) * (shared / areas) ** 0.15
    return np.column_stack([own.max(1, initial=0) for own in (fits, fits[:, :1], fits[:, -1:], fits[:, :-1])])


def _cues(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    sound, clip = tokens.percept.sound, tokens.percept.clip
    kinds = np.repeat([1, 2], [len(sound.looks), len(clip.looks)])
    cues = np.zeros((len(kinds), CUE))
    cues[kinds == 1, :STRETCH], cues[kinds == 2, STRETCH:-4] = sound.looks, clip.looks
    cues[:, -4:] = np.column_stack(
        [np.exp(-np.concatenate([sound.ago, clip.ago]) / 4), kinds == 1, kinds == 2]
    )
    return kinds, cues


def _deed(past: Past | None) -> np.ndarray:
    """Its type, and the name, labels and look of what it touched."""
    types, names, seen = np.zeros(len(ActionType)), np.zeros((3, NAME)), np.zeros(LOOK + 3)
    if past and past.action:
        types[past.action.type + 1] = 1
    if past and (on := past.on) and past.touched is not None:
        names = past.meanings @ SHORTER
        seen = np.concatenate([look(on.looks[past.touched]), np.arange(3) == on.kinds[past.touched]])
    return np.concatenate([types, 0.7 * names.ravel(), 0.7 * seen])


def _history(tokens: Tokens) -> np.ndarray:
    """The last two actions that did something, all that was touched, and what the last action changed."""
    deeds = [_deed(own) for own in (None, None, *tokens.past) if not (own and own.idle)]
    names = np.sum(deeds, 0)[len(ActionType) :][: 3 * NAME]
    new, last = traits.novelty(tokens), tokens.past[-1:]
    after = [
        any(own.idle for own in last),
        any(own.on for own in last) and not new.any(),
        new.sum() / max(1, new.size),
    ]
    return np.concatenate([deeds[-1], 0.7 * deeds[-2], 0.5 * names, np.eye(6)[min(len(deeds) - 2, 5)], after])


def padded(arrays: Sequence[np.ndarray]) -> Tensor:
    """With zeros, along every axis. None is left empty."""
    whole = np.zeros((len(arrays), *np.max([own.shape for own in arrays], 0).clip(1)), arrays[0].dtype)
    for row, own in zip(whole, arrays, strict=True):
        row[tuple(map(slice, own.shape))] = own
    return torch.from_numpy(whole).float() if whole.dtype.kind == "f" else torch.from_numpy(whole)


def batched(steps: Sequence[Features[np.ndarray]]) -> Features[Tensor]:
    return Features._make(map(padded, zip(*steps, strict=True)))
