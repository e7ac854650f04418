"""What words mean, in any of 50 languages, by a small sentence encoder."""

import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from itertools import batched, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from cachetools import LRUCache
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from focusgui.core.errors import FocusError, explain
from focusgui.senses import bert, clauses

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"  # adapters are tied to these weights
WIDTH = 384
MIDDLE = 6  # the layer in which a word knows its sentence, and is still itself
PHRASE_PIECES, TEXT_PIECES = 11, 500  # the most that is read of each
# Reading the weights costs as much as 30 pieces do, so phrases are read in blocks of this many pieces.
BLOCK, WIDTHS = 48, (6, PHRASE_PIECES + 1)
MOST_WORDS = 200  # of a goal or a transcript
TELLING = 0.4  # the least rarity of a word that can be a cue
JOINERS, JOINING = ("and", "or", "then"), 0.9  # a word with this cosine to any may start a clause
# Chinese and Japanese have no spaces, so each character is a word. So is each punctuation mark.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\S")
HAN = re.compile(r"[\u3040-\u9fff]")


class Sentence(NamedTuple):
    text: str
    spans: np.ndarray  # (words, 2): each word's characters
    whole: np.ndarray  # (WIDTH,)
    outline: np.ndarray  # (WIDTH,): with its names, numbers and quotations blanked out
    alone: np.ndarray  # (words, WIDTH): in the same space as `whole`, and as the phrases on a screen
    in_context: np.ndarray  # (words, WIDTH)
    rarity: np.ndarray  # (words,): about 0 for "the", and 1 for a name
    parts: np.ndarray  # (words,): the number of each one's clause
    clauses: np.ndarray  # (clauses, WIDTH): their outlines

    @property
    def words(self) -> list[str]:
        return [self.text[start:stop] for start, stop in self.spans]

    def quote(self, first: int, last: int) -> str:
        return self.text[self.spans[first, 0] : self.spans[last, 1]]


_known, _lock = LRUCache[str, np.ndarray](20_000), threading.Lock()


def _encoder() -> tuple[Any, Any]:
    with _lock:  # threads must not load it twice
        return _loaded()


@cache
def _loaded() -> tuple[Any, Any]:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json", revision=REVISION))
        weights = load_file(hf_hub_download(MODEL, "model.safetensors", revision=REVISION))
    except (OSError, ValueError, SafetensorError) as error:
        raise FocusError(f"cannot load {MODEL}: {explain(error)}") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(TEXT_PIECES)
    return tokenizer, partial(bert.states, weights)


def phrases(texts: Sequence[str]) -> np.ndarray:
    """(texts, WIDTH) unit vectors, in any case and without outer punctuation. Zero for no text."""
    plain = [re.sub(r"^\W+|\W+$", "", text.lower()) or text for text in map(_veiled, texts)]
    with _lock:
        found = {text: _known.get(text) if text else np.zeros(WIDTH, np.float16) for text in plain}
    by_width = defaultdict[int, list[tuple[str, list[int]]]](list)
    for text in (text for text, vector in found.items() if vector is None):
        *ids, end = _encoder()[0].encode(text).ids
        ids = [*ids[:PHRASE_PIECES], end]
        by_width[min(width for width in WIDTHS if width >= len(ids))].append((text, ids))
    for width, own in by_width.items():
        for batch in map(dict, batched(own, BLOCK // width, strict=False)):
            found.update(fresh := dict(zip(batch, _block(list(batch.values()), width), strict=True)))
            with _lock:
                _known.update(fresh)
    return np.array([found[text] for text in plain], np.float16).reshape(-1, WIDTH)


def _block(rows: list[list[int]], width: int) -> np.ndarray:
    """Its shape is fixed, so that not even the last digit of a meaning depends on the other rows."""
    ids, real = torch.zeros(2, BLOCK // width, width, dtype=torch.long)
    for number, row in enumerate(rows):
        ids[number, : len(row)], real[number, : len(row)] = torch.tensor(row), 1
    *_, states = _encoder()[1](ids, real.bool())
    return _unit((states * real[..., None]).sum(1))[: len(rows)]


def sentence(text: str) -> Sentence:
    spans = np.array([found.span() for found in islice(WORD.finditer(text), MOST_WORDS)], int).reshape(-1, 2)
    tokenizer, model = _encoder()
    pieces = tokenizer.encode(_veiled(text))
    layers = list(model(torch.tensor([pieces.ids])))
    starts, stops = np.array(pieces.offsets).T
    own = torch.from_numpy((starts < spans[:, 1:]) & (stops > spans[:, :1])).float()  # (words, pieces)
    surprise = own @ torch.tensor(pieces.ids).log1p()  # the vocabulary is in order of frequency
    rarity = (1 - (-(surprise - 5).relu() / 6).exp()).numpy()
    alone = phrases([text[start:stop] for start, stop in spans])
    names = clauses.names(text, spans)
    parts = clauses.parts(text, spans, (alone @ phrases(JOINERS).T).max(1) > JOINING)
    groups = [parts >= 0, *(parts == number for number in range(parts.max(initial=0) + 1))]
    outlines = np.array([_meaning(_veiled(clauses.blanked(text, spans[own], names[own]))) for own in groups])
    whole, in_context = _unit(layers[-1][0].mean(0)), _unit(own @ layers[MIDDLE][0])
    return Sentence(text, spans, whole, outlines[0], alone, in_context, rarity, parts, outlines[1:])


@lru_cache(2_000)
def _meaning(text: str) -> np.ndarray:
    tokenizer, model = _encoder()
    *_, [states] = model(torch.tensor([tokenizer.encode(text).ids]))
    return _unit(states.mean(0))


def _veiled(text: str) -> str:
    """A long number may be a PIN, so only its length reaches a meaning, and thereby an adapter."""
    return re.sub(r"\d{3,}", lambda number: "1" * len(number[0]), text)


def _unit(vectors: Tensor) -> np.ndarray:
    return F.normalize(vectors, dim=-1).half().numpy()
