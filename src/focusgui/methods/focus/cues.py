"""Which event a goal's due clause waits for, and whether it has come."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from focusgui.methods.focus.features import CUED, MOST_CUES, NAME_LIKE, RARITY, Features
from focusgui.methods.focus.spelling import SKETCH, Runs, fold, sketches
from focusgui.senses.events import HEARD, Event, Happening
from focusgui.senses.meaning import HAN, WORD

COUNTS = 4  # "the fourth time" is the most that is told apart
RIDGE = 0.1
LOOSE = 0.35  # from this chance that no event is meant, the network listens and watches by itself
RIVAL = 0.4  # of the likeliest cue's chance; a goal may wait for any of several
SPELT = {Happening.SHOWN: 0.8, Happening.SAID: 0.9}  # how alike a text must be to the goal's words
SKETCHED = 0.75  # and to a learned phrase
SHORT = 6  # letters
NAMED = -1  # as a cue's number: the words are the goal's


class Cue(NamedTuple):
    kind: Happening
    number: int = 0  # of a mark, or of a learned phrase


class Wish(NamedTuple):
    """What a goal says at one step."""

    meaning: np.ndarray  # of the clause that is due, and of its words
    words: list[str]
    traits: np.ndarray  # (words, n)

    @classmethod
    def of(cls, words: list[str], step: Features[np.ndarray], due: np.ndarray | None = None) -> Wish:
        """`due` is for each clause; by default all are."""
        due = np.ones(len(step.clauses)) if due is None else due
        own = step.sides == 1
        alone, marks = step.alone[own].astype(np.float32), step.words[own].astype(np.float32)
        turns = due[step.parts[own] - 1]
        weights = (turns + 0.2) * marks[:, RARITY] * (1 - 0.6 * marks[:, NAME_LIKE])
        parts = np.stack([(due + 0.1) @ step.clauses, weights @ alone])
        meaning = parts / (np.linalg.norm(parts, axis=1, keepdims=True) + 1e-6)
        before = np.pad(alone, [(1, 0), (0, 0)])[:-1]
        traits = [marks[:, NAME_LIKE:-2], turns, 1.5 * before, 0.7 * step.in_context[own], 0.5 * alone]
        return cls(
            np.concatenate([meaning.ravel() / 2**0.5, [1]]),
            words[: len(alone)],
            np.column_stack(traits) * (0.3 + turns[:, None]),
        )


class Lesson(NamedTuple):
    """One demonstrated wait."""

    cue: int | None  # None where no event explains its end
    times: int
    named: list[str]  # the words of the goal that were said or shown
    noticed: bool = True  # otherwise the senses missed the cue, and it is that of like waits


def spelt(wanted: Sequence[str], event: Event) -> np.ndarray:
    """Whether each of these stands in its text. In a short one, a letter makes another word."""
    folded = list(map(fold, wanted))
    alike = Runs(WORD.findall(event.text)).quoted(folded, SPELT[event.kind] - 1e-3).max(1, initial=0)
    return alike > np.array([0.99 * (len(own) < SHORT) for own in folded])


def units(event: Event) -> list[str]:
    """What can be a learned phrase: a line that was shown, or a long word that was said."""
    if event.kind == Happening.SAID:
        return [word for word in WORD.findall(event.text) if len(word) > 3 or not word.isascii()]
    return [event.text] if event.text else []


@dataclass
class Watch:
    """One wait. It counts the events that it is given."""

    awaited: dict[Cue, int]  # with each one's place among the adapter's cues
    times: int
    words: str
    spellings: np.ndarray
    counts: Counter[Cue] = field(default_factory=Counter)
    met: Cue | None = None

    @property
    def kinds(self) -> set[Happening]:
        return {cue.kind for cue in self.awaited}

    def take(self, events: Iterable[Event]) -> None:
        for event in events:
            for cue in (cue for cue in self.awaited if cue.kind == event.kind and self._is(cue, event)):
                self.counts[cue] += 1
                if self.met is None and (event.text or self.counts[cue] >= self.times):
                    self.met = cue

    def _is(self, cue: Cue, event: Event) -> bool:
        if cue.number == NAMED:
            return bool(self.words and spelt([self.words], event)[0])
        if event.text:
            return bool((sketches(units(event)) @ self.spellings[cue.number] > SKETCHED).any())
        return cue.number == event.mark

    def applied(self, step: Features[np.ndarray]) -> Features[np.ndarray]:
        return watched(step, self.met, self.awaited[self.met] if self.met and len(self.awaited) > 1 else None)


def watched(step: Features[np.ndarray], met: Cue | None, place: int | None) -> Features[np.ndarray]:
    """The network gets the cue that came, and none of the sound and motion around it.

    It gets the cue's `place` only where several are awaited. Otherwise the goal alone says what to do.
    """
    cued = np.zeros(CUED, np.float16)
    cued[[0, 1 + (met.kind not in HEARD)] if met else 0] = 1
    cued[3:] = np.arange(MOST_CUES) == place
    return step._replace(cued=cued, kinds=step.kinds[:0], cues=step.cues[:0], changes=0 * step.changes)


class Cues(nn.Module):
    """Two ridge regressions: from a clause to its cue and count, and from a word to whether it is the cue."""

    known: Tensor
    marks: Tensor
    spellings: Tensor
    by_meaning: Tensor
    by_word: Tensor

    def __init__(
        self, known: Sequence[Cue] = (), marks: Tensor | None = None, spellings: Tensor | None = None
    ) -> None:
        super().__init__()
        self.register_buffer("known", torch.tensor(known, dtype=torch.long).reshape(-1, 2))
        self.register_buffer("marks", torch.zeros(0) if marks is None else marks)
        self.register_buffer("spellings", torch.zeros(0, SKETCH) if spellings is None else spellings)
        self.register_buffer("by_meaning", torch.zeros(0))
        self.register_buffer("by_word", torch.zeros(0))

    def fit(self, wishes: Sequence[Wish], lessons: Sequence[Lesson]) -> None:
        self.by_meaning = self.by_word = torch.zeros(0)
        noticed = [own.noticed for own in lessons]
        wishes, lessons = list(compress(wishes, noticed)), list(compress(lessons, noticed))
        if all(own.cue is None for own in lessons):
            return
        cues = np.eye(len(self.known) + 1)[[-1 if own.cue is None else own.cue for own in lessons]]
        counts = np.eye(COUNTS)[[own.times - 1 for own in lessons]] - np.eye(COUNTS)[0]
        meanings = np.stack([own.meaning for own in wishes])
        # One wording of a choice may have been shown with only some of its cues.
        fitted = meanings @ _ridge(meanings, cues, RIDGE).numpy()
        rivals = (fitted >= RIVAL * fitted.max(1, keepdims=True)) & (
            np.arange(cues.shape[1]) < len(self.known)
        )
        several = rivals[choosing := rivals.sum(1) > 1]
        together = several @ (several.T @ several)
        cues[choosing] = together / together.sum(1, keepdims=True)
        self.by_meaning = _ridge(meanings, np.hstack([cues, counts]), RIDGE)
        if pairs := [(wish, own.named) for wish, own in zip(wishes, lessons, strict=True) if own.named]:
            named = np.concatenate([np.isin(wish.words, words) for wish, words in pairs])
            self.by_word = _ridge(np.concatenate([wish.traits for wish, _ in pairs]), named, 1)

    def cue(self, row: int) -> Cue:
        kind, number = self.known[row].tolist()
        return Cue(Happening(kind), number)

    def watch(self, wish: Wish) -> Watch | None:
        """None where the clause means no event. Whether it waits at all is for the network to say."""
        if not (len(self.by_meaning) and wish.words):
            return None
        chances, [loose], counts = np.split(wish.meaning @ self.by_meaning.numpy(), [-COUNTS - 1, -COUNTS])
        if loose > LOOSE:
            return None
        awaited = {self.cue(row): row for row in np.flatnonzero(chances >= RIVAL * chances.max()).tolist()}
        likely = wish.traits @ self.by_word.numpy() if len(self.by_word) else np.zeros(len(wish.words))
        # The likeliest word, and its like neighbours.
        runs = np.cumsum(unlikely := likely <= 0.5 * likely.max())
        chosen = compress(wish.words, ~unlikely & (runs == runs[likely.argmax()]))
        words = "".join(word if HAN.match(word) else f" {word}" for word in chosen).strip()
        return Watch(awaited, 1 + int((counts + np.eye(COUNTS)[0]).argmax()), words, self.spellings.numpy())


def _ridge(inputs: np.ndarray, outputs: np.ndarray, ridge: float) -> Tensor:
    weights = np.linalg.solve(inputs.T @ inputs + ridge * np.eye(inputs.shape[1]), inputs.T @ outputs)
    return torch.tensor(weights).float()
