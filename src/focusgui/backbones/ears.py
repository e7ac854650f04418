"""Whisper: a transcript for the prompt, and encoder states in which chimes count too."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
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

STATES_PER_SECOND = 50
# On sounds that are not speech, Whisper loops or guesses. These three tell such output from words.
TOKENS_PER_SECOND = 12  # above fast speech, in Chinese too
LOOP = 8  # repeats of one token
LEAST_LOG_PROBABILITY = -1.5  # a token, on average
NO_SPEECH = 0.6  # Whisper's own threshold on the probability of its no-speech token
HUSH = 5  # seconds of silence after a sound; with much less, Whisper misses its end and repeats itself
MOST_HINTS = 120  # tokens
RESPELT = 60  # per cent of letters in common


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
        """A transcript that favours the words in `hints`. It skips most of Whisper's padding to 30 s.

        With none it is for spotting a word, so a doubtful transcript is given too.
        """
        seconds, encoder = len(sound) / SAMPLE_RATE, self.model.get_encoder()
        length = min(math.ceil(seconds + HUSH) * SAMPLE_RATE, self.extractor.n_samples)
        mel = self.extractor(sound, sampling_rate=SAMPLE_RATE, max_length=length, return_tensors="pt")
        states = mel.input_features.to(self.model.device, self.model.dtype)
        states = F.gelu(encoder.conv2(F.gelu(encoder.conv1(states)))).mT
        states = states + encoder.embed_positions.weight[: states.shape[1]]
        for layer in encoder.layers:
            states = layer(states, None)
        plain = self._transcribe(states := encoder.layer_norm(states), seconds, guessing=not hints)
        if not (plain and hints):
            return plain
        pieces = self.tokenizer.encode(f" {hints}", add_special_tokens=False, split_special_tokens=True)
        prompt = [self.tokenizer.convert_tokens_to_ids("<|startofprev|>"), *pieces[-MOST_HINTS:]]
        hinted = self._transcribe(states, seconds, prompt)
        # Hints may respell what was said. Unchecked, Whisper would hear them in any sound.
        return hinted if fuzz.ratio(plain.lower(), hinted.lower()) > RESPELT else plain

    def _transcribe(
        self, encoded: Tensor, seconds: float, prompt: Sequence[int] = (), guessing: bool = False
    ) -> str:
        """Greedy decoding in the language that Whisper detects; empty where it finds no speech."""
        config, cache = self.model.generation_config, None

        def step(ids: list[int]) -> Tensor:
            nonlocal cache
            tokens = torch.tensor([ids], device=self.model.device)
            output = self.model.get_decoder()(
                input_ids=tokens, encoder_hidden_states=encoded, cache=cache, use_cache=True
            )
            cache = output.cache
            return self.model.get_output_embeddings()(output.last_hidden_state[0, -1]).float()

        first = step([config.decoder_start_token_id])
        if first.softmax(-1)[config.no_timestamps_token_id - 1] > NO_SPEECH and not guessing:
            return ""
        ids = [config.no_timestamps_token_id]
        if config.is_multilingual:
            languages = list(config.lang_to_id.values())
            ids = [languages[int(first[languages].argmax())], config.task_to_id["transcribe"], *ids]
        if prompt:
            cache, ids = None, [*prompt, config.decoder_start_token_id, *ids]
        end, written, total = self.tokenizer.eos_token_id, list[int](), 0.0
        for _ in range(6 + round(seconds * TOKENS_PER_SECOND)):
            logits = step(ids)
            logits[config.suppress_tokens] = -torch.inf
            best = logits[: end + 1].log_softmax(-1).max(-1)  # control tokens come after the end token
            ids, total = [int(best.indices)], total + float(best.values)
            if ids == [end] and (guessing or total / (len(written) + 1) > LEAST_LOG_PROBABILITY):
                return self.tokenizer.decode(written, clean_up_tokenization_spaces=False).strip()
            if ids == [end] or written[-LOOP:] == ids * LOOP:
                break
            written += ids
        return ""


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
