"""What a family of pages yields: a page, the moves that a person makes on it, and a way to ask for them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pretraining.wording import Speaker


class Click(NamedTuple):
    key: str
    stray: bool = False  # a wrong guess: it is in the history, and is not taught


class Hear(NamedTuple):
    """A wait, in which this is said."""

    text: str


class Errand(NamedTuple):
    html: str
    moves: Sequence[Click | Hear | str]  # a text is typed
    # A goal's clauses. It is called before the family goes on, so it may use the family's variables.
    asked: Callable[[Speaker], Sequence[str]]
    possible: bool = True
