"""The one pass of the frozen backbone that each step gets."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, fields
from importlib.metadata import version

import torch
from torch import Tensor

from focusgui.backbones import load_backbone
from focusgui.backbones.base import Backbone, Modality, Prompt
from focusgui.choices import Precision
from focusgui.engine.attention import Past, Prefill, run
from focusgui.engine.store import Store
from focusgui.episodes import Step
from focusgui.errors import FocusError
from focusgui.focus import pixels, spectrum
from focusgui.focus.channels import pool_channels, project
from focusgui.focus.percept import Percept, find_words, history_verbs, word_marks, word_pooling
from focusgui.observation import Observation, content, observe
from focusgui.settings import Inputs

ENCODING = 3  # raise it with any change to what a step encodes to, so that no stored step is stale
LEAST_GAZE = -20  # log attention; below this it is all the same
READ_AHEAD = 4  # steps whose media are decoded while the model works


@dataclass(frozen=True)
class Encoded:
    """All that training and prediction need of a step. None of it depends on an adapter."""

    embeds: Tensor  # (L, d)
    positions: Tensor  # (L,) or (3, L)
    deep: Tensor  # (n, L, d)
    keys: Tensor  # (layers, KV heads, tokens after the shared opening, head width)
    values: Tensor
    channels: Tensor  # (2822,)
    tokens: Tensor  # how many of each Modality; for a model that cannot hear, Whisper's states count as audio
    percept: Percept

    def tensors(self) -> dict[str, Tensor]:
        return {
            name: tensor for name, tensor in vars(self).items() if name != "percept"
        } | self.percept.tensors()

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> "Encoded":
        own = dict(tensors)
        percept = Percept(**{field.name: own.pop(field.name) for field in fields(Percept)})
        return cls(**own, percept=percept)


def channels_of(observation: Observation, prompt: Prompt, states: Tensor, has_grid: bool) -> Tensor:
    """The paper's channels, from the projected hidden states of a whole prompt."""
    labels = prompt.labels.cpu()
    return pool_channels(
        states,
        text=states[labels == Modality.TEXT],
        screen=states[prompt.grid.cpu()],
        audio=states[labels == Modality.AUDIO]
        if prompt.sound_states is None
        else project(prompt.sound_states),
        video=states[labels == Modality.VIDEO],
        step=observation.step,
        history=len(observation.history),
        spatial=has_grid,
    )


class Engine:
    def __init__(self, backbone: Backbone, store: Store | None = None) -> None:
        self.backbone, self.store = backbone, store or Store()
        self.passes = 0  # how many steps were encoded and not found in the store
        self._stamp = f"{ENCODING} {version('focusgui')} {version('transformers')} {backbone.fingerprint}"
        # The opening is the same for all steps, but for its last token, which may merge with what follows.
        ids = torch.tensor(backbone.markup(backbone.opening)[:-1], device=backbone.device)
        plan = Prefill()
        with torch.no_grad():
            self._opening = run(
                backbone.decoder, backbone.embed_tokens(ids), torch.arange(len(ids)).to(ids), plan
            )
        self.shared = Past(plan.keys, plan.values)
        if not backbone.proven:
            from focusgui.engine import conformance

            conformance.require_exact(self)
            self.passes = 0

    @torch.no_grad()
    def prefill(self, prompt: Prompt, plan: Prefill) -> Tensor:
        """Last hidden states (L, d) of a whole prompt."""
        start, plan.past = len(self._opening), self.shared
        hidden = run(
            self.backbone.decoder,
            prompt.embeds[start:],
            prompt.positions[..., start:],
            plan,
            prompt.deep[:, start:],
        )
        return torch.cat([self._opening, hidden])

    def encode(self, observation: Observation) -> Encoded:
        self.passes += 1
        prompt = self.backbone.embed(observation)
        spans = find_words(prompt.text)
        pooling = word_pooling(spans, prompt.offsets)
        in_words = pooling.any(0).nonzero()[:, 0]
        pooling, watchers = pooling[:, in_words], prompt.text_start + in_words
        plan = Prefill(watchers=watchers, cells=prompt.grid.flatten())
        states = project(self.prefill(prompt, plan))
        gaze = torch.cat([pooling @ layer.cpu().float().clamp(min=LEAST_GAZE) for layer in plan.gaze])
        ink = pixels.ink(observation.screenshot)
        frames = observation.clip.last(self.backbone.inputs.seconds).frames if observation.clip else ()
        change, motion = pixels.change(frames, *ink.shape[1:])
        percept = Percept(
            text=torch.tensor(list(map(ord, prompt.text.text))),
            spans=torch.tensor(spans),
            marks=word_marks(prompt.text, spans),
            gaze=gaze.half().unflatten(-1, prompt.grid.shape),
            ink=ink.half(),
            change=change.half(),
            motion=motion,
            spectrum=spectrum.summarise(
                None if observation.sound is None else self.backbone.sound_of(observation)
            ),
            verbs=history_verbs(observation.history),
        )
        tokens = prompt.labels.cpu().bincount(minlength=len(Modality))
        if prompt.sound_states is not None:
            tokens[Modality.AUDIO] = len(prompt.sound_states)
        return Encoded(
            prompt.embeds,
            prompt.positions,
            prompt.deep,
            *plan.stacked(),
            channels_of(observation, prompt, states, self.backbone.has_grid),
            tokens,
            percept,
        )

    def encoded(self, steps: Iterable[Step]) -> Iterator[Encoded]:
        """Recorded steps, from the store where it has them."""
        with ThreadPoolExecutor(1) as reader:
            ahead: deque[tuple[Step, Future[tuple[str, Encoded | Observation]]]] = deque()
            for step in steps:
                ahead.append((step, reader.submit(self._read, step)))
                if len(ahead) > READ_AHEAD:
                    yield self._finish(*ahead.popleft())
            while ahead:
                yield self._finish(*ahead.popleft())

    def _read(self, step: Step) -> tuple[str, Encoded | Observation]:
        key = hashlib.sha256(f"{self._stamp} {content(step)}".encode()).hexdigest()
        stored = self.store.get(key)
        return key, Encoded.from_tensors(stored) if stored else observe(step, self.backbone.inputs)

    def _finish(self, step: Step, reading: Future[tuple[str, Encoded | Observation]]) -> Encoded:
        key, found = reading.result()
        if isinstance(found, Encoded):
            return found
        try:
            encoded = self.encode(found)
        except FocusError as error:
            raise FocusError(f"{step}: {error}") from error
        self.store.put(key, encoded.tensors())
        return encoded


def open_engine(
    backbone: str | Engine,
    inputs: Inputs | None,
    precision: Precision,
    store: Store | None,
    revision: str | None = None,
    trust_remote_code: bool = False,
) -> Engine:
    """Load a backbone by name, or check that a loaded engine is what the options ask for."""
    if not isinstance(backbone, Engine):
        return Engine(load_backbone(str(backbone), inputs, precision, revision, trust_remote_code), store)
    frozen = backbone.backbone
    if inputs not in (None, frozen.inputs) or precision not in ("auto", frozen.precision):
        raise FocusError("this engine was loaded with other input settings or another precision")
    if store not in (None, backbone.store):
        raise FocusError("this engine has its own store")
    return backbone
