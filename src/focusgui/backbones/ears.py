"""Whisper: a transcript for the prompt, and encoder states in which chimes count too."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from anyascii import anyascii
from cachetools import LRUCache
from rapidfuzz import fuzz
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import functional as F

from focusgui.backbones.kernels import speed_up
from focusgui.backbones.recent import CAPACITY, remembered
from focusgui.backbones.weights import Source
from focusgui.core.errors import FocusError, explain
from focusgui.core.media import SAMPLE_RATE, Sound
from focusgui.senses.meaning import HAN, WORD

STATES_PER_SECOND = 50
# On sounds that are not speech, Whisper loops or guesses. These three tell such output from words.
TOKENS_PER_SECOND = 12  # above fast speech, in Chinese too
LOOP = 8  # repeats of one token
LEAST_LOG_PROBABILITY = -1.5  # a token, on average
NO_SPEECH = 0.6  # Whisper's own threshold on the probability of its no-speech token
HUSH = 5  # seconds of silence after a sound; with much less, Whisper misses its end and repeats itself
MOST_HINTS = 120  # tokens
RESPELT, NEAR = 60, 50  # per cent of letters in common: of two transcripts, and of two words
LEEWAY = 0.6  # nats for each letter, by which a wanted word may be less likely than the one that was heard


@dataclass(frozen=True)
class Heard:
    transcript: str
    states: Tensor  # (frames, width)


class Ears:
    def __init__(self, model: Any, processor: Any) -> None:
        self.model = model.eval().requires_grad_(False)
        self.extractor, self.tokenizer = processor.feature_extractor, processor.tokenizer
        self.recent = LRUCache[object, Heard](CAPACITY)

    @remembered
    @torch.no_grad()
    def listen(self, sound: Sound) -> Heard:
        mel = self.extractor(sound, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        encoded = self.model.get_encoder()(mel.to(self.model.device, self.model.dtype))[0]
        seconds = len(sound) / SAMPLE_RATE
        states = encoded[0, : max(1, round(seconds * STATES_PER_SECOND))].clone()
        return Heard(self._transcribe(encoded, seconds) if sound.any() else "", states)

    @torch.no_grad()
    def words(self, sound: Sound, hints: str) -> str:
        """A transcript that favours the words in `hints`."""
        states, seconds = self._encode(sound), len(sound) / SAMPLE_RATE
        plain = self._transcribe(states, seconds)
        if not (plain and hints):
            return plain
        pieces = self.tokenizer.encode(f" {hints}", add_special_tokens=False, split_special_tokens=True)
        prompt = [self.tokenizer.convert_tokens_to_ids("<|startofprev|>"), *pieces[-MOST_HINTS:]]
        hinted = self._transcribe(states, seconds, prompt)
        # Hints may respell what was said. Unchecked, Whisper would hear them in any sound.
        return hinted if fuzz.ratio(plain.lower(), hinted.lower()) > RESPELT else plain

    @torch.no_grad()
    def spot(self, sound: Sound, wanted: Sequence[str]) -> str:
        """A transcript, however doubtful, with each wanted word that fits about as well as one that it has.

        Given as hints, the words would be heard in one stretch of seven that lacks them.
        """
        states = self._encode(sound, 1)  # a repeat does no harm here, and this is a third faster
        opening = self._opening(states, ("zh", "ja") if HAN.search("".join(wanted)) else ())[0]
        text = self._decode(states, len(sound) / SAMPLE_RATE, opening, doubtful=True)
        for word in wanted:
            spans, letters = [own.span() for own in WORD.finditer(text)], _letters(word)
            runs = [(a, b) for i, (a, _) in enumerate(spans) for _, b in spans[i : i + len(word.split()) + 3]]
            alike = [fuzz.ratio(letters, _letters(text[a:b])) for a, b in runs]
            if (best := max(alike, default=0)) >= NEAR and word not in text:
                start, stop = runs[alike.index(best)]
                other = f"{text[:start]}{word}{text[stop:]}"
                loss = self._likelihood(states, opening, text) - self._likelihood(states, opening, other)
                text = other if best == 100 or loss < LEEWAY * len(letters) else text
        return text

    def _encode(self, sound: Sound, hush: int = HUSH) -> Tensor:
        """It skips most of Whisper's padding to 30 s."""
        seconds, encoder = len(sound) / SAMPLE_RATE, self.model.get_encoder()
        length = min(math.ceil(seconds + hush) * SAMPLE_RATE, self.extractor.n_samples)
        mel = self.extractor(sound, sampling_rate=SAMPLE_RATE, max_length=length, return_tensors="pt")
        states = mel.input_features.to(self.model.device, self.model.dtype)
        states = F.gelu(encoder.conv2(F.gelu(encoder.conv1(states)))).mT
        states = states + encoder.embed_positions.weight[: states.shape[1]]
        for layer in encoder.layers:
            states = layer(states, None)
        return encoder.layer_norm(states)

    def _read(
        self, encoded: Tensor, ids: Sequence[int], cache: Any = None, last: int = 1
    ) -> tuple[Tensor, Any]:
        """The logits after each of the `last` tokens, and the cache."""
        tokens = torch.tensor([ids], device=self.model.device)
        output = self.model.get_decoder()(
            input_ids=tokens, encoder_hidden_states=encoded, cache=cache, use_cache=True
        )
        return self.model.get_output_embeddings()(output.last_hidden_state[0, -last:]).float(), output.cache

    def _opening(self, encoded: Tensor, among: Sequence[str] = ()) -> tuple[list[int], float]:
        """The tokens that start a transcript in the likeliest language, and the chance of no speech."""
        config = self.model.generation_config
        [first], _ = self._read(encoded, ids := [config.decoder_start_token_id])
        if config.is_multilingual:
            languages = [config.lang_to_id[f"<|{own}|>"] for own in among] or list(config.lang_to_id.values())
            ids += [languages[int(first[languages].argmax())], config.task_to_id["transcribe"]]
        silent = first.softmax(-1)[config.no_timestamps_token_id - 1]
        return [*ids, config.no_timestamps_token_id], float(silent)

    def _likelihood(self, encoded: Tensor, opening: list[int], text: str) -> float:
        spaced = text if HAN.match(text) else f" {text}"
        ids = self.tokenizer.encode(spaced, add_special_tokens=False, split_special_tokens=True)
        logits, _ = self._read(encoded, opening + ids, last=len(ids) + 1)
        wanted = torch.tensor([*ids, self.tokenizer.eos_token_id], device=logits.device)
        return -float(F.cross_entropy(logits, wanted, reduction="sum"))

    def _transcribe(self, encoded: Tensor, seconds: float, prompt: Sequence[int] = ()) -> str:
        """Empty where Whisper finds no speech."""
        opening, silent = self._opening(encoded)
        return "" if silent > NO_SPEECH else self._decode(encoded, seconds, [*prompt, *opening])

    def _decode(self, encoded: Tensor, seconds: float, ids: list[int], doubtful: bool = False) -> str:
        config, cache = self.model.generation_config, None
        end, written, total = self.tokenizer.eos_token_id, list[int](), 0.0
        for _ in range(6 + round(seconds * TOKENS_PER_SECOND)):
            [logits], cache = self._read(encoded, ids, cache)
            logits[config.suppress_tokens] = -torch.inf
            best = logits[: end + 1].log_softmax(-1).max(-1)  # control tokens come after the end token
            ids, total = [int(best.indices)], total + float(best.values)
            # Where the words need not be sure, the first repeat ends them. A loop would take a second.
            again = bool(written) and (written[-1], ids[0]) in pairwise(written)
            if ids == [end] or (again if doubtful else written[-LOOP:] == ids * LOOP):
                break
            written += ids
        sure = ids == [end] and total / (len(written) + 1) > LEAST_LOG_PROBABILITY
        return self.tokenizer.decode(written, clean_up_tokenization_spaces=False).strip() * (sure or doubtful)


def _letters(text: str) -> str:
    """Roughly as it sounds, in any script."""
    return re.sub(r"\W", "", anyascii(text).lower())


def load_ears(name: str, dtype: torch.dtype, stock: bool = False) -> Ears:
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    try:
        model = Source(name, None, dtype).native(WhisperForConditionalGeneration)
        ears = Ears(model, WhisperProcessor.from_pretrained(name, trust_remote_code=False))
    except (OSError, ValueError, SafetensorError) as error:
        raise FocusError(f"cannot load {name}: {explain(error)}") from error
    if not stock:
        speed_up(model)
    return ears
