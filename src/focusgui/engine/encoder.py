"""The one pass of the frozen backbone that each step gets."""

import json
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from focusgui.backbones.base import Backbone, Modality, Prompt
from focusgui.core.observation import Observation
from focusgui.core.prompt import Words, user_text
from focusgui.engine.attention import Past, Prefill, run

ENCODING = 5  # raise it with any change to what the pass keeps, so that no stored step is stale


@dataclass(frozen=True)
class Encoded(Prompt):
    """A prompt and what the backbone made of it. None of it depends on a method."""

    states: Tensor  # (L, d), the last layer's
    keys: Tensor  # (layers, KV heads, tokens after the shared opening, head width)
    values: Tensor
    queries: Tensor  # (layers, heads, tokens from `text_start` to the goal's end, head width)

    @property
    def tokens(self) -> dict[str, int]:
        """How many of each modality. For a model that cannot hear, Whisper's states count as audio."""
        counts = {kind.name.lower(): int((self.labels == kind).sum()) for kind in Modality}
        return counts if self.sound_states is None else counts | {"audio": len(self.sound_states)}

    def gaze(self, shared: Past, rows: Tensor) -> Tensor:
        """The log attention (layers, heads, rows, cells) from some rows of `queries` to the screenshot."""
        device, layers = shared.keys[0].device, []
        later = (torch.arange(len(self.ids)) > self.text_start + rows[:, None]).to(device)
        cells, asked = self.grid.flatten().to(device), self.queries[:, :, rows].to(device)
        for opening, keys, queries in zip(shared.keys, self.keys.to(device), asked, strict=True):
            keys = torch.cat([opening.to(device), keys], 1).float()
            scores = queries.float().reshape(len(keys), -1, keys.shape[-1]) @ keys.mT
            layers.append(
                scores.view(-1, *later.shape).masked_fill_(later, -torch.inf).log_softmax(-1)[..., cells]
            )
        return torch.stack(layers).cpu()

    def tensors(self) -> dict[str, Tensor]:
        text = json.dumps([self.words, self.text_start, self.offsets]).encode()
        own = {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
        return own | {"text": torch.tensor(list(text), dtype=torch.uint8)}

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> Encoded:
        words, start, offsets = json.loads(tensors["text"].numpy().tobytes())
        own: dict[str, Any] = {"sound_states": None} | {n: t for n, t in tensors.items() if n != "text"}
        return cls(**own, words=Words(*words), text_start=start, offsets=offsets)


class Encoder:
    @torch.no_grad()
    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        # The opening is the same for all steps, but for its last token, which may merge with what follows.
        ids, plan = torch.tensor(backbone.markup(backbone.opening)[:-1], device=backbone.device), Prefill()
        self._opening = run(
            backbone.decoder, backbone.embed_tokens(ids), torch.arange(len(ids)).to(ids), plan
        )
        self.shared = Past(plan.keys, plan.values)

    @torch.no_grad()
    def prefill(self, prompt: Prompt, plan: Prefill) -> Tensor:
        """Last hidden states (L, d) of a whole prompt."""
        start, plan.past = len(self._opening), self.shared
        embeds, positions, deep = prompt.embeds[start:], prompt.positions[..., start:], prompt.deep[:, start:]
        return torch.cat([self._opening, run(self.backbone.decoder, embeds, positions, plan, deep)])

    def one_pass(self, observation: Observation) -> Encoded:
        prompt = self.backbone.embed(observation)
        end = user_text(*prompt.words).goal.stop
        watched = sum(first < end for first, _ in prompt.offsets)
        plan = Prefill(watchers=range(prompt.text_start, prompt.text_start + watched))
        states = self.prefill(prompt, plan)
        keys, values, queries = plan.stacked()
        return Encoded(**vars(prompt), states=states, keys=keys, values=values, queries=queries)
