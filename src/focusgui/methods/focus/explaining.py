"""Find what ended each demonstrated wait: an event just before the action, which like goals have too."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
import torch

from focusgui.core.media import SAMPLE_RATE, Sound
from focusgui.methods.focus.cues import COUNTS, NAMED, SKETCHED, Cue, Cues, Lesson, spelt, units
from focusgui.methods.focus.features import MOST_CUES
from focusgui.methods.focus.spelling import SKETCH, fold, sketches
from focusgui.senses.cancelling import LENGTH
from focusgui.senses.events import Event, Happening, Stream
from focusgui.senses.marks import CONTEXT
from focusgui.senses.meaning import TELLING, Sentence
from focusgui.senses.recurring import LEAST_EXAMPLES, discover

REACTION = 2.4  # seconds before an action in which its cue began; people take 0.3 to 2
LIKE, SUPPORT = 0.2, 0.03  # shares of like waits that end with a cue: enough, and the least
EXACT = 0.6  # is added to that share for a cue that seldom comes by chance
MISSED = 0.7  # like waits with a cue, for each without
LEAST_WORTH, ENOUGH, CONFUSION = 1.7, 4.5, 0.5  # waits
# These are found by searching for what like waits share, so they must show more than other events.
TRUST = {Happening.MARK: 0.9, Happening.SAID: 0.6}
WORDED = Happening.SAID, Happening.SHOWN
Times = dict[Cue, list[float]]


class Wait(NamedTuple):
    """Waiting steps and the action that ended them."""

    goal: Sentence
    turn: int  # the waits that its episode had before
    sound: Sound
    events: list[Event]  # all but marks; `at` is negative, in seconds from the action


def explain(waits: Sequence[Wait]) -> tuple[Cues, list[Lesson]]:
    if len(waits) < LEAST_EXAMPLES:
        return Cues(), [Lesson(None, 1, [])] * len(waits)
    likeness = _likeness(waits)
    samples = round(REACTION * SAMPLE_RATE) + CONTEXT
    ends = [np.pad(own.sound, (samples, 0))[-samples:] for own in waits]
    marks, learned = discover(ends, likeness), _recurring(waits)
    named = {kind: _named(waits, kind) for kind in WORDED}
    times = [_times(own, marks, learned) for own in waits]
    for kind, words in named.items():
        for own in compress(times, words):
            own[Cue(kind, NAMED)] = [0.1 - REACTION]  # so that the goal's own words win a tie
    cues = sorted({cue for own in times for cue in own})
    if not cues:
        return Cues(), [Lesson(None, 1, [])] * len(waits)
    moments = [[np.array(own.get(cue, ())) for cue in cues] for own in times]
    early = np.array([[(at <= -REACTION).sum() for at in row] for row in moments])
    delays = np.array([[-at[at > -REACTION].min(initial=0) for at in row] for row in moments])
    late = (delays > 0) & (early < COUNTS)
    shared = _left_out(likeness, late)
    # Like waits end after the same count of a cue. One that comes at other times may end a wait by chance.
    others = likeness.clip(0) * (1 - np.eye(len(waits)))
    usual = others @ (late * early) / (others @ late).clip(LIKE)
    steady = late & (np.abs(early - usual) < 0.7)
    counts = 1 + np.where(steady, early, usual.round())
    expected = (shared / LIKE).clip(0, 1)
    windows = sum(max(0, len(own.sound) / SAMPLE_RATE / REACTION - 1) for own in waits)
    chance = len(waits) / (windows + 1) * (early * ~steady * expected.clip(0.25)).sum(0)
    # Of two parts of one sound, the first is the better cue.
    strengths = [
        float(marks[own.number, 1].norm()) ** 0.15 if own.kind == Happening.MARK else 0 for own in cues
    ]
    clarity = strengths * ((shared * late).sum(0) / late.sum(0).clip(1)).clip(LIKE, 2 * LIKE)
    kept = _chosen(cues, late, steady * (expected + 0.05 * delays), chance, clarity)
    exact = np.array([own.kind != Happening.SAID and own.number != NAMED for own in cues])
    scores = shared * (1 + _lines(cues)) + EXACT * (exact & (chance < 1) | (clarity > 0))
    scores = np.where(late & np.isin(range(len(cues)), kept), scores, -1)
    best = np.where(scores.max(1) > SUPPORT, scores.argmax(1), -1)
    lessons = [Lesson(None, 1, [])] * len(waits)
    for row in np.flatnonzero(best >= 0):
        kind, number = cues[column := best[row]]
        came = named[kind][int(row)] if number == NAMED else []
        lessons[row] = Lesson(kept.index(column), int(counts[row, column]), came)
    if kept:
        lessons = _filled(lessons, likeness, len(kept))
    return _only([cues[column] for column in kept], marks, learned), lessons


def _filled(lessons: Sequence[Lesson], likeness: np.ndarray, cues: int) -> list[Lesson]:
    """Where most like waits have a cue and this one has none, the senses missed it."""
    ended = np.array([own.cue for own in lessons])[:, None] == np.arange(cues)
    shares, filled = _left_out(likeness, ended), list(lessons)
    unexplained = _left_out(likeness, ~ended.any(1, keepdims=True))[:, 0]
    for row in np.flatnonzero(~ended.any(1) & (shares.sum(1) > np.maximum(LIKE, MISSED * unexplained))):
        twin = int(np.where(ended[:, shares[row].argmax()], likeness[row], -np.inf).argmax())
        filled[row] = lessons[twin]._replace(named=[], noticed=False)
    return filled


def _chosen(
    cues: Sequence[Cue], late: np.ndarray, weights: np.ndarray, chance: np.ndarray, clarity: np.ndarray
) -> list[int]:
    """One by one, the cues that end the most waits beyond chance. `late` and `weights` are (waits, cues).

    `clarity` is 0 but for marks. A vague mark fits several sounds, so a clearer one of those goes first.
    """
    trust, kept = [1 if cue.number == NAMED else TRUST.get(cue.kind, 1) for cue in cues], list[int]()
    while len(kept) < MOST_CUES:
        # A mark that ends other cues' waits too would be confused with them.
        confused = late[late[:, kept].any(1)].sum(0) * (clarity > 0)
        if (worth := trust * weights.sum(0) - chance - CONFUSION * confused).max() <= LEAST_WORTH:
            break
        if clarity[best := int(worth.argmax())]:
            within = weights[late[:, best]].sum(0) > weights.sum(0) / 2
            best = int((within * clarity * np.minimum(worth, ENOUGH).clip(0)).argmax())
            parts = (late == late[:, [best]]).all(0) & (clarity > 0.65 * clarity[best])
            best = int((parts * worth).argmax())
        kept.append(best)
        weights[np.ix_(late[:, best], ~_lines(cues) | (cues[best].number != NAMED))] = 0
    return kept


def _lines(cues: Sequence[Cue]) -> np.ndarray:
    """Which are whole lines of text. One says more than a word of the goal that stands in it."""
    return np.array([cue.kind == Happening.SHOWN and cue.number != NAMED for cue in cues])


def _likeness(waits: Sequence[Wait]) -> np.ndarray:
    """(N, N), above 0 for goals that are more alike than is usual among these."""
    goals = [own.goal for own in waits]
    rows = np.array(
        [[*own.outline, *own.rarity @ own.alone / (own.rarity.sum() + 1)] for own in goals], float
    )
    turns = np.array([own.turn for own in waits])
    rows -= 0.8 * rows.mean(0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6
    return rows @ rows.T * (turns[:, None] == turns)


def _left_out(likeness: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each row as the others predict it, by kernel ridge regression."""
    inverse = np.linalg.inv(likeness.clip(0) ** 2 + 0.5 * np.eye(len(likeness)))
    return values - inverse @ values / inverse.diagonal()[:, None]


def _recurring(waits: Sequence[Wait]) -> np.ndarray:
    """The spellings (n, SKETCH) of the texts that came just before several actions."""
    late = [[unit for e in own.events if e.at > -REACTION for unit in units(e)] for own in waits]
    owners = np.repeat(range(len(waits)), list(map(len, late)))
    spellings = sketches(list(chain.from_iterable(late)))
    alike, found = spellings @ spellings.T > SKETCHED, list[np.ndarray]()
    left = np.ones(len(owners), bool)
    for row in np.argsort(-alike.sum(1), kind="stable"):
        if left[row] and len(set(owners[own := alike[row] & left])) >= LEAST_EXAMPLES:
            found.append((mean := spellings[own].mean(0)) / np.linalg.norm(mean))
            left &= ~own
    return np.array(found, np.float32).reshape(-1, SKETCH)


def _times(wait: Wait, marks: torch.Tensor, learned: np.ndarray) -> Times:
    times, seconds = defaultdict[Cue, list[float]](list), len(wait.sound) / SAMPLE_RATE
    for event in Stream(marks, [Happening.MARK]).take(np.pad(wait.sound, (0, LENGTH)), ()):
        times[Cue(event.kind, event.mark)].append(event.at - seconds)
    for event in wait.events:
        matches = (sketches(units(event)) @ learned.T > SKETCHED).any(0)
        for number in np.flatnonzero(matches).tolist() if event.text else [0]:
            times[Cue(event.kind, number)].append(event.at)
    return times


def _named(waits: Sequence[Wait], kind: Happening) -> list[list[str]]:
    """Each goal's words that came just before its action and not earlier, as in most goals that have them."""
    found = []
    for wait in waits:
        late, early = np.zeros((2, len(wait.goal.spans)), bool)
        for event in (own for own in wait.events if own.kind == kind):
            (late if event.at > -REACTION else early)[spelt(wait.goal.words, event)] = True
        found.append(list(compress(wait.goal.words, late & ~early & (wait.goal.rarity > TELLING))))
    asked = Counter(word for wait in waits for word in set(map(fold, wait.goal.words)))
    came = Counter(word for words in found for word in set(map(fold, words)))
    return [[word for word in words if 3 * came[fold(word)] > asked[fold(word)]] for words in found]


def _only(kept: Sequence[Cue], marks: torch.Tensor, learned: np.ndarray) -> Cues:
    """The adapter keeps no sound or phrase that is not a cue."""
    sounds, texts, renumbered = list[int](), list[int](), list[Cue]()
    for cue in kept:
        if cue.kind in (Happening.MARK, *WORDED) and cue.number != NAMED:
            (own := sounds if cue.kind == Happening.MARK else texts).append(cue.number)
            cue = cue._replace(number=len(own) - 1)
        renumbered.append(cue)
    return Cues(renumbered, marks[sounds], torch.tensor(learned[texts]))
