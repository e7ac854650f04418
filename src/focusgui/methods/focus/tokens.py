"""A step's tokens: the words of the goal and of the sound, the screen's elements, and past actions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from focusgui.engine.sensing import Percept
from focusgui.methods.focus.elements import Elements
from focusgui.methods.focus.history import Past, recall
from focusgui.methods.focus.spelling import Runs
from focusgui.senses.meaning import Sentence
from focusgui.senses.screen import Kind

LONGEST_COPY = 60  # tokens


@dataclass
class Tokens:
    percept: Percept
    runs: Runs  # of the goal
    elements: Elements
    past: list[Past]

    @classmethod
    def of(cls, percept: Percept) -> Tokens:
        runs = Runs(percept.goal.words)
        return cls(percept, runs, Elements.of(percept.screen, percept.goal, runs), recall(percept, runs))

    @property
    def sentences(self) -> list[Sentence]:
        return [self.percept.goal, *filter(None, [self.percept.heard])]

    @cached_property
    def words(self) -> list[str]:
        """The goal's, and then those that were heard."""
        return [word for sentence in self.sentences for word in sentence.words]

    @property
    def alone(self) -> np.ndarray:
        """(words, WIDTH): what each means by itself."""
        return np.concatenate([own.alone for own in self.sentences], dtype=np.float32)

    @cached_property
    def heard(self) -> np.ndarray:
        return np.arange(len(self.words)) >= len(self.percept.goal.spans)

    @cached_property
    def spans(self) -> np.ndarray:
        """(n, 2): the first and last token of all that can be copied. Elements come after the words."""
        elements = self.elements
        lines = np.where(elements.kinds == Kind.PHRASE, elements.screen.lines[elements.whole], np.nan)
        lines = np.concatenate([-1 - self.heard, lines])
        return np.argwhere(np.tril(np.triu(lines[:, None] == lines), LONGEST_COPY)).astype(np.int16)

    def quote(self, first: int, last: int) -> str:
        if first >= (count := len(self.words)):
            return " ".join(self.elements.texts[first - count : last + 1 - count])
        sentence, start = (
            self.sentences[int(self.heard[first])],
            len(self.percept.goal.spans) * self.heard[first],
        )
        return sentence.quote(first - start, last - start)
