"""What the `focus` heads know of a step: the words, where they look, and what was seen and heard."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from focusgui.core.media import latest
from focusgui.core.observation import Observation
from focusgui.core.prompt import UserText, user_text
from focusgui.engine.attention import Past
from focusgui.engine.encoder import Encoded
from focusgui.methods.format1 import pixels, spectrum

LEAST_GAZE = -20  # log attention; below this it is all the same
MAX_WORDS = 160  # of the goal, and again of the transcript
# Chinese and Japanese have no spaces, so each character is a word. So is each punctuation mark.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\S")
VERBS = ("other", "wait", "click", "double_click", "long_press", "swipe", "type", "back", "home")
Span = tuple[int, int]


@dataclass(frozen=True)
class Percept:
    """W is the number of words, the transcript's and then the goal's."""

    text: Tensor  # the prompt's text after the screenshot, as code points
    spans: Tensor  # (W, 2): each word's characters in it
    marks: Tensor  # (W, 2): whether it was heard, and how well the other side echoes it
    gaze: Tensor  # (heads, W, rows, columns): log attention to each cell of the screenshot
    ink: Tensor  # (3, fine rows, fine columns): edges in the screenshot
    change: Tensor  # (3, fine rows, fine columns): where the clip changed at all, first and last
    motion: Tensor  # a summary of that change
    spectrum: Tensor  # a summary of the sound
    verbs: Tensor  # (steps so far,): indices into VERBS

    @cached_property
    def codes(self) -> Tensor:
        """A checksum of each word, in any case."""
        words = (self.quote(index, index).casefold() for index in range(len(self.spans)))
        return torch.tensor([zlib.crc32(word.encode()) for word in words])

    @property
    def heard(self) -> Tensor:
        return self.marks[:, 0] > 0

    @property
    def acted(self) -> int:
        """Actions so far, waits aside."""
        return int((self.verbs != VERBS.index("wait")).sum())

    def quote(self, first: int, last: int) -> str:
        """The text from one word to another."""
        return "".join(map(chr, self.text[self.spans[first, 0] : self.spans[last, 1]].tolist()))

    def find(self, text: str) -> Span | None:
        """The first and last word of the latest place where `text` stands, in any case."""
        wanted, count = text.strip().casefold(), len(_WORD.findall(text))
        for first in reversed(range(len(self.spans) - count + 1 if count else 0)):
            if self.quote(first, first + count - 1).casefold() == wanted:
                return first, first + count - 1
        return None

    def same_side(self) -> Tensor:
        """(W, W): whether two words are both heard, or both in the goal."""
        return self.heard[:, None] == self.heard


def perceive(step: Encoded, shared: Past, seen: Observation, seconds: float) -> Percept:
    text = user_text(*step.words)
    spans = find_words(text)
    pooling = word_pooling(spans, step.offsets)
    rows = pooling.any(0).nonzero()[:, 0]
    layers = (layer.half().float().clamp(min=LEAST_GAZE) for layer in step.gaze(shared, rows))
    gaze = torch.cat([pooling[:, rows] @ layer for layer in layers]).half().unflatten(-1, step.grid.shape)
    words = torch.tensor(list(map(ord, text.text))), torch.tensor(spans), word_marks(text, spans)
    frames = seen.clip.last(seconds).frames if seen.clip else ()
    change, motion = pixels.change(frames, *pixels.fine_grid(seen.screenshot))
    heard = spectrum.summarise(None if seen.sound is None else latest(seen.sound, seconds))
    sensed = pixels.ink(seen.screenshot).half(), change.half(), motion, heard
    return Percept(*words, gaze, *sensed, history_verbs(step.words.history))


def find_words(text: UserText) -> list[Span]:
    heard, goal = (
        [m.span() for m in _WORD.finditer(text.text, r.start, r.stop)] for r in (text.heard, text.goal)
    )
    return heard[-MAX_WORDS:] + (goal[:MAX_WORDS] or [(text.goal.start - 2, text.goal.start)])


def word_pooling(words: Sequence[Span], tokens: Sequence[Span]) -> Tensor:
    """(words, tokens): each row averages the tokens that overlap a word."""
    word, token = torch.tensor(words)[:, None], torch.tensor(tokens)
    overlap = ((token[:, 0] < word[..., 1]) & (token[:, 1] > word[..., 0])).float()
    return overlap / overlap.sum(1, keepdim=True).clamp(min=1)


def word_marks(text: UserText, spans: Sequence[Span]) -> Tensor:
    """The echo is by letter pairs, and across neighbours, since Whisper misspells and splits words."""
    sides = [[text.text[a:b].casefold() for a, b in spans if a in side] for side in (text.heard, text.goal)]
    marks = torch.zeros(len(spans), 2)
    marks[: len(sides[0]), 0] = 1
    if all(sides):
        marks[:, 1] = torch.tensor(_echoes(*sides) + _echoes(*sides[::-1]))
    return marks


def _echoes(words: list[str], others: list[str]) -> list[float]:
    candidates = [_pairs(other) for other in {*others, *map(str.__add__, others, others[1:], strict=False)}]
    return [
        max(2 * len(own & other) / (len(own) + len(other)) for other in candidates) if word.isalnum() else 0.0
        for word, own in zip(words, map(_pairs, words), strict=True)
    ]


def _pairs(word: str) -> set[str]:
    return set(map(str.__add__, f" {word}", f"{word} ", strict=False))


def history_verbs(history: Sequence[str]) -> Tensor:
    verbs = (action.partition("(")[0].strip().lower() for action in history)
    return torch.tensor([VERBS.index(verb) if verb in VERBS else 0 for verb in verbs], dtype=torch.long)
