"""What the engine needs from a frozen model. Each family's quirks stay in its own file."""

import copy
import hashlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import torch
from cachetools import LRUCache
from PIL import Image
from torch import Tensor, nn
lazy from transformers import AutoModelForImageTextToText, AutoProcessor

from focusgui.backbones.ears import Ears
from focusgui.backbones.recent import CAPACITY
from focusgui.backbones.weights import Source
from focusgui.core.errors import FocusError
from focusgui.core.limits import TEXT_CHARACTERS
from focusgui.core.media import latest
from focusgui.core.observation import Observation
from focusgui.core.prompt import HISTORY_LABEL, Words, user_text
from focusgui.core.settings import Inputs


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
    grid: Tensor  # (rows, columns): the token that shows each cell of the screenshot; else all as one row
    deep: Tensor  # (n, L, d), added after each of the first n layers; n is 0 but for Qwen3


@dataclass(frozen=True)
class Prompt(Media):
    """The whole prompt."""

    words: Words
    text_start: int  # the first token of their `user_text`
    offsets: list[tuple[int, int]]  # the characters of that text under each of its tokens
    sound_states: Tensor | None  # (frames, width) from Whisper, for a model that cannot hear


class _Intercepted(Exception):
    """Ends a forward pass at the decoder's door."""


class Backbone(ABC):
    hears = False  # whether the decoder takes sound itself
    has_grid = True  # whether each of the screenshot's tokens shows a known place
    remote_code = False  # whether it runs code from outside transformers
    fast_kernels = True  # whether `kernels.speed_up` is known to suit it
    proven = True  # otherwise each engine first checks itself against the model's own forward pass
    stop_token: str
    model_class: Any = None  # by default transformers chooses both
    processor_class: Any = None

    def __init__(
        self,
        name: str,
        model: Any,
        processor: Any,
        inputs: Inputs,
        ears: Ears | None,
        revision: str | None = None,
    ) -> None:
        if ears is None and not self.hears:
            raise FocusError(f"{name} hears only through Whisper, so the whisper setting cannot be empty")
        self.name, self.processor, self.inputs, self.ears = name, processor, inputs, ears
        self.tokenizer = processor.tokenizer
        # Not every control token is marked special, and only those that are get spelled out.
        self._plain = copy.deepcopy(self.tokenizer.backend_tokenizer)
        self._plain.add_special_tokens(list(map(str, self.tokenizer.added_tokens_decoder.values())))
        self._plain.encode_special_tokens = True
        self._plain.no_truncation()
        self._plain.no_padding()
        self.revision = revision
        self.model = model.eval().requires_grad_(False)
        self.decoder: Any = self.find_decoder()
        self.longest = _longest_prompt(name, self.decoder.config)
        self.embed_tokens: nn.Embedding = model.get_input_embeddings()
        self.width: int = self.embed_tokens.embedding_dim
        self.device, self.dtype = self.embed_tokens.weight.device, self.embed_tokens.weight.dtype
        # Whether the decoder can be a CUDA graph. Experts are routed on the host, and so are several GPUs.
        whole = self.device.type == "cuda" and all(p.device == self.device for p in self.decoder.parameters())
        self.replayable = whole and self.fast_kernels and not getattr(self.decoder.config, "num_experts", 0)
        self.precision = str(self.dtype).removeprefix("torch.")
        self.recent = LRUCache[object, Any](CAPACITY)
        self.opening, self.closing = self.template(inputs.system)
        self.stop_id: int = self.tokenizer.convert_tokens_to_ids(self.stop_token)

    @classmethod
    def load(cls, source: Source) -> tuple[Any, Any]:
        """The model and its processor."""
        options = {"revision": source.revision, "trust_remote_code": False}
        model = source.native(cls.model_class or AutoModelForImageTextToText)
        return model, (cls.processor_class or AutoProcessor).from_pretrained(source.name, **options)

    def find_decoder(self) -> Any:
        """The stack of layers, with transformers' attention interface and no head."""
        return self.model.get_decoder()

    @property
    def identity(self) -> str:
        """Tells models apart by their weights, wherever they are kept and in either precision."""
        return sample_digest([self.embed_tokens.weight, self.decoder.norm.weight])

    @property
    def code(self) -> str | None:
        """A digest of the makers' code, which may come from a folder and so have no hub commit."""
        if not self.remote_code:
            return None
        files = sorted(Path(inspect.getfile(type(self.model))).parent.glob("*.py"))
        return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]

    @property
    def fingerprint(self) -> str:
        """Covers all that an encoded step depends on, apart from the step itself."""
        models = [self.model, *([self.ears.model] if self.ears else [])]
        weights = sample_digest(parameter for model in models for parameter in model.parameters())
        model = f"{weights} {self.revision} {self.code} {self.dtype} {self.device.type}"
        return f"{model} {self.inputs.model_dump_json()}"

    @abstractmethod
    def template(self, system: str) -> tuple[str, str]:
        """The chat template's text before and after the user's content."""

    def prepare(self, seen: Observation) -> Observation:
        """The part of `embed_media` that needs no model, done ahead. Any thread may call it."""
        return seen

    @abstractmethod
    def embed_media(self, observation: Observation) -> Media:
        """`opening`, then the history screenshot, clip, sound and screenshot, in that order."""

    @abstractmethod
    def own_forward(self, seen: Observation, following: Tensor) -> Any:
        """The makers' own forward pass, on that part of the prompt and further ids, for the checks."""

    def at_decoder(self, use: Callable[[dict[str, Any]], None]) -> Any:
        """A hook in the makers' forward pass, where `use` may read or change the decoder's arguments."""
        return self.decoder.register_forward_pre_hook(lambda _, __, options: use(options), with_kwargs=True)

    def intercept(
        self, forward: Callable[[], object], ids: Tensor, labels: Tensor, grid: Tensor | None = None
    ) -> Media:
        """Let the makers' forward pass place the media, and take what it hands to the decoder."""
        given: dict[str, Any] = {}

        def stop(options: dict[str, Any]) -> None:
            given.update(options)
            raise _Intercepted

        with self.at_decoder(stop), suppress(_Intercepted):
            forward()
        _require_causal(self.name, given.get("attention_mask"))
        embeds, positions = given["inputs_embeds"][0].to(self.device), given.get("position_ids")
        positions = torch.arange(len(ids)) if positions is None else positions.squeeze(-2)
        layers = given.get("deepstack_visual_embeds") or []
        deep = embeds.new_zeros(len(layers), *embeds.shape)
        for dense, features in zip(deep, layers, strict=True):
            dense[given["visual_pos_masks"][0].to(self.device)] = features.to(embeds)
        grid = (labels == Modality.SCREEN).nonzero().T if grid is None else grid
        return Media(ids, embeds, positions.to(self.device), labels, grid, deep)

    def pictures_of(self, seen: Observation) -> list[tuple[str, Image.Image, int, Modality]]:
        """Each picture with the text before it and its pixel budget, for a model that takes no video."""
        inputs, pictures = self.inputs, []
        if seen.history_screenshot is not None:
            pictures.append((HISTORY_LABEL, seen.history_screenshot, inputs.history_pixels, Modality.HISTORY))
        if seen.clip is not None:
            frames, _ = seen.clip.last(inputs.seconds).sample(inputs.frames)
            pictures += [("Frame:", frame, inputs.frame_pixels, Modality.VIDEO) for frame in frames]
        return [*pictures, ("Screen:", seen.screenshot, inputs.screen_pixels, Modality.SCREEN)]

    @torch.no_grad()
    def embed(self, observation: Observation) -> Prompt:
        sound, heard = observation.sound, None
        if self.ears is not None and sound is not None and len(sound):
            heard = self.ears.listen(latest(sound, self.inputs.seconds, least=0))
        words = Words(
            observation.goal, observation.step, observation.history, heard.transcript if heard else ""
        )
        text = user_text(*words)
        if len(text.text) > TEXT_CHARACTERS:
            raise FocusError(f"the goal and history are longer than {TEXT_CHARACTERS:,} characters")
        media = self.embed_media(observation)
        # Users' text is tokenised apart, so that "<image>" in a goal is spelled out and not obeyed.
        spelled = self._plain.encode(text.text, add_special_tokens=False)
        ids = torch.tensor(spelled.ids + self.markup(self.closing), device=self.device)
        length, limit = len(media.ids) + len(ids), self.longest
        if length > limit:
            raise FocusError(f"the prompt has {length:,} tokens and {self.name} takes {limit:,}")
        return Prompt(
            ids=torch.cat([media.ids, ids]),
            embeds=torch.cat([media.embeds, self.embed_tokens(ids)]),
            positions=extend(media.positions, len(ids)),
            labels=torch.cat([media.labels, torch.full_like(ids, Modality.TEXT)]),
            grid=media.grid,
            deep=nn.functional.pad(media.deep, (0, 0, 0, len(ids))),
            words=words,
            text_start=len(media.ids),
            offsets=spelled.offsets,
            sound_states=heard.states if heard and not self.hears else None,
        )

    def markup(self, text: str) -> list[int]:
        """Token ids of our own text, in which special tokens are meant."""
        return self.tokenizer(text, add_special_tokens=False).input_ids

    def spell(self, text: str) -> list[int]:
        """Token ids of anyone else's text."""
        return self._plain.encode(text, add_special_tokens=False).ids

    def read(self, ids: list[int]) -> str:
        return self.tokenizer.decode(ids, clean_up_tokenization_spaces=False)

    def logits(self, hidden: Tensor) -> Tensor:
        return self.model.get_output_embeddings()(hidden).float().to(self.device)


def _longest_prompt(name: str, config: Any) -> int:
    """The engine attends to every earlier token, so a prompt and its action must fit in any window."""
    kinds = set(getattr(config, "layer_types", None) or ())
    if others := kinds - {"full_attention", "sliding_attention"}:
        raise FocusError(
            f"{name} has {min(others)} layers, whose state the engine cannot share between epochs"
        )
    window = getattr(config, "sliding_window", None) if kinds != {"full_attention"} else None
    return min(config.max_position_embeddings, window - 256 if window else config.max_position_embeddings)


def _require_causal(name: str, masks: Any) -> None:
    for mask in masks.values() if isinstance(masks, dict) else [masks]:
        if isinstance(mask, Tensor) and mask.ndim == 4:
            allowed = mask if mask.dtype == torch.bool else mask == 0
            if allowed.triu(1).any():
                raise FocusError(
                    f"{name} lets tokens attend to later ones, and the engine is exact only if none does"
                )


def chatml(system: str) -> tuple[str, str]:
    """The template of Qwen, and of the models built on it."""
    return (
        f"<|im_start|>system\n{system}<|im_end|>\n<|im_start|>user\n",
        "<|im_end|>\n<|im_start|>assistant\n",
    )


def cut(image: Image.Image, rows: int, columns: int, side: int, how: Image.Resampling) -> list[Image.Image]:
    """Square tiles of the stretched picture, row by row."""
    whole = image.convert("RGB").resize((columns * side, rows * side), how)
    corners = ((c * side, r * side) for r in range(rows) for c in range(columns))
    return [whole.crop((x, y, x + side, y + side)) for x, y in corners]


def tiled_grid(labels: Tensor, rows: int, columns: int, side: int) -> Tensor:
    """The screenshot's tokens run tile by tile, with `side` along each; the grid runs row by row."""
    cells = (labels == Modality.SCREEN).nonzero().view(rows, columns, side, side)
    return cells.transpose(1, 2).reshape(rows * side, -1)


def continued(batch: dict[str, Any], following: Tensor) -> dict[str, Any]:
    """A processor's tensors, with text tokens appended."""
    ids = torch.cat([batch["input_ids"], following[None]], 1)
    kinds = {
        name: nn.functional.pad(t, (0, len(following))) for name, t in batch.items() if "token_type" in name
    }
    return batch | kinds | {"input_ids": ids, "attention_mask": torch.ones_like(ids)}


def sample_digest(weights: Iterable[Tensor]) -> str:
    digest = hashlib.sha256()
    for weight in weights:
        sample = weight.detach().flatten()[:: max(1, weight.numel() // 1021)]
        digest.update(sample.bfloat16().float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def extend(positions: Tensor, count: int) -> Tensor:
    """Append the positions of `count` text tokens, which advance every row together."""
    following = positions.max() + 1 + torch.arange(count, device=positions.device)
    return torch.cat([positions, following.expand(*positions.shape[:-1], count)], dim=-1)
