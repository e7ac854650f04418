"""What the engine needs from a frozen model. Each family's quirks stay in its own file."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import torch
from torch import Tensor, nn

from focusgui.backbones.ears import Ears
from focusgui.backbones.recent import Recent
from focusgui.errors import FocusError
from focusgui.observation import Observation
from focusgui.prompt import UserText, user_text
from focusgui.settings import Inputs

MAX_TEXT_CHARACTERS = 100_000


class Modality(IntEnum):
    TEXT = 0
    SCREEN = 1
    AUDIO = 2
    VIDEO = 3
    HISTORY = 4  # the screenshot from two steps back


@dataclass(frozen=True)
class Media:
    """The prompt up to the end of the current screenshot: L tokens."""

    ids: Tensor  # (L,)
    embeds: Tensor  # (L, d)
    positions: Tensor  # (L,), or (3, L) where positions are multimodal
    labels: Tensor  # (L,) Modality
    grid: Tensor  # (rows, columns): the token that shows each cell of the screenshot


@dataclass(frozen=True)
class Prompt(Media):
    """The whole prompt."""

    text: UserText
    text_start: int  # the first token of `text`
    offsets: list[tuple[int, int]]  # the characters of `text` under each of its tokens
    sound_states: Tensor | None  # (frames, width) from Whisper, for a model that cannot hear


class Backbone(ABC):
    hears: bool  # whether the decoder takes sound itself
    stop_token: str
    model_class: Any
    processor_class: Any

    def __init__(
        self,
        name: str,
        model: Any,
        processor: Any,
        inputs: Inputs,
        ears: Ears | None,
        revision: str | None = None,
    ) -> None:
        self.name, self.processor, self.inputs, self.ears = name, processor, inputs, ears
        self.tokenizer = processor.tokenizer
        self.revision = revision
        self.model = model.eval().requires_grad_(False)
        self.decoder: Any = model.get_decoder()
        self.embed_tokens: nn.Embedding = model.get_input_embeddings()
        self.width: int = self.embed_tokens.embedding_dim
        self.device, self.dtype = self.embed_tokens.weight.device, self.embed_tokens.weight.dtype
        self.precision = str(self.dtype).removeprefix("torch.")
        self.stop_id: int = self.tokenizer.convert_tokens_to_ids(self.stop_token)
        self.pictures: Recent[Tensor] = Recent()
        self.opening, self.closing = self.template(inputs.system)

    @property
    def identity(self) -> str:
        """Tells models apart by their weights, wherever they are kept and in either precision."""
        return _sample_digest([self.embed_tokens.weight, self.decoder.norm.weight])

    @property
    def fingerprint(self) -> str:
        """Covers all that an encoded step depends on, apart from the step itself."""
        models = [self.model, *([self.ears.model] if self.ears else [])]
        weights = _sample_digest(parameter for model in models for parameter in model.parameters())
        return f"{weights} {self.revision} {self.dtype} {self.device.type} {self.inputs.model_dump_json()}"

    @abstractmethod
    def template(self, system: str) -> tuple[str, str]:
        """The chat template's text before and after the user's content."""

    @abstractmethod
    def embed_media(self, observation: Observation) -> Media:
        """`opening`, then the history screenshot, clip, sound and screenshot, in that order."""

    @torch.no_grad()
    def embed(self, observation: Observation) -> Prompt:
        sound = observation.sound
        heard = None
        if self.ears is not None and sound is not None and len(sound):
            heard = self.ears.listen(sound)
        transcript = heard.transcript if heard else ""
        text = user_text(observation.goal, observation.step, observation.history, transcript)
        if len(text.text) > MAX_TEXT_CHARACTERS:
            raise FocusError(f"the goal and history are longer than {MAX_TEXT_CHARACTERS:,} characters")
        media = self.embed_media(observation)
        # Users' text is tokenised apart, so that "<image>" in a goal is spelled out and not obeyed.
        words = self.tokenizer(
            text.text, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True
        )
        ids = torch.tensor(words.input_ids + self.markup(self.closing), device=self.device)
        length, limit = len(media.ids) + len(ids), self.decoder.config.max_position_embeddings
        if length > limit:
            raise FocusError(f"the prompt has {length:,} tokens and {self.name} takes {limit:,}")
        return Prompt(
            ids=torch.cat([media.ids, ids]),
            embeds=torch.cat([media.embeds, self.embed_tokens(ids)]),
            positions=extend(media.positions, len(ids)),
            labels=torch.cat([media.labels, torch.full_like(ids, Modality.TEXT)]),
            grid=media.grid,
            text=text,
            text_start=len(media.ids),
            offsets=words.offset_mapping,
            sound_states=heard.states if heard and not self.hears else None,
        )

    def markup(self, text: str) -> list[int]:
        """Token ids of our own text, in which special tokens are meant."""
        return self.tokenizer(text, add_special_tokens=False).input_ids

    def spell(self, text: str) -> list[int]:
        """Token ids of anyone else's text."""
        return self.tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids

    def read(self, ids: list[int]) -> str:
        return self.tokenizer.decode(ids, clean_up_tokenization_spaces=False)

    def logits(self, hidden: Tensor) -> Tensor:
        return self.model.get_output_embeddings()(hidden).float().to(self.device)


def _sample_digest(weights: Iterable[Tensor]) -> str:
    digest = hashlib.sha256()
    for weight in weights:
        sample = weight.detach().flatten()[:: max(1, weight.numel() // 1021)]
        digest.update(sample.bfloat16().float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def extend(positions: Tensor, count: int) -> Tensor:
    """Append the positions of `count` text tokens, which advance every row together."""
    following = positions.max() + 1 + torch.arange(count, device=positions.device)
    return torch.cat([positions, following.expand(*positions.shape[:-1], count)], dim=-1)
