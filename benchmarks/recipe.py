"""The paper's recipe, on stock transformers: one step at a time, and the whole prompt every time.

It borrows FocusGUI's prompt, channels and adapter, so that the two can be compared number for number.
It has the same kernels, and as many threads that prepare its media ahead.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache
from torch import Tensor
from torch.nn import functional as F

from focusgui.backbones.base import Backbone, extend
from focusgui.core.episodes import Step
from focusgui.core.observation import Observation
from focusgui.core.settings import Training
from focusgui.datasets.steps import observe
from focusgui.engine import decode
from focusgui.engine.encode import read_ahead
from focusgui.engine.suffix import target_ids
from focusgui.methods.paper.adapter import FocusAdapter
from focusgui.methods.paper.channels import channels_of


class Recipe:
    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone = copy(backbone)
        backbone.ears = copy(backbone.ears)
        for encoder in filter(None, (backbone, backbone.ears)):
            encoder.recent = LRUCache(0)  # the recipe reuses no encoder output

    def read(self, step: Step) -> Observation:
        return self.backbone.prepare(observe(step, self.backbone.inputs))

    def read_all(self, steps: Iterable[Step]) -> Iterator[Observation]:
        return read_ahead(self.backbone, self.read, steps)

    @torch.no_grad()
    def channels(self, seen: Observation) -> Tensor:
        """The feature pass."""
        prompt = self.backbone.embed(seen)
        hidden = self._decoder(prompt.embeds, prompt.positions, use_cache=False).last_hidden_state[0]
        return channels_of(prompt, hidden, self.backbone.has_grid).to(hidden.device)

    def loss(self, step: Step, seen: Observation, residual: Tensor) -> Tensor:
        target = torch.tensor(target_ids(self.backbone, step.gold.action), device=self.backbone.device)
        embeds, positions = self._steered(seen, residual)
        embeds = torch.cat([embeds, self.backbone.embed_tokens(target[:-1])])
        hidden = self._decoder(embeds, extend(positions, len(target) - 1), use_cache=False).last_hidden_state[
            0
        ]
        return F.cross_entropy(self.backbone.logits(hidden[-len(target) :]), target)

    def epoch(
        self, adapter: FocusAdapter, steps: Sequence[Step], channels: Tensor, settings: Training
    ) -> dict[int, float]:
        """Train for one epoch, and return each step's loss in the order that they ran."""
        optimiser = torch.optim.AdamW(
            adapter.parameters(), settings.learning_rate, weight_decay=settings.weight_decay
        )
        order = np.random.default_rng([settings.seed, 0]).permutation(len(steps)).tolist()
        losses, observations = {}, self.read_all(steps[row] for row in order)
        for start in range(0, len(order), settings.batch):
            batch = order[start : start + settings.batch]
            for row in batch:
                loss = self.loss(steps[row], next(observations), adapter(channels[row, None])[0][0])
                (loss / len(batch)).backward()
                losses[row] = loss.item()
            torch.nn.utils.clip_grad_norm_(adapter.parameters(), settings.clipping)
            optimiser.step()
            optimiser.zero_grad()
        return losses

    @torch.no_grad()
    def predict(self, adapter: FocusAdapter, step: Step) -> str:
        seen = self.read(step)
        embeds, positions = self._steered(seen, adapter(self.channels(seen)[None])[0][0])
        output, ids = self._decoder(embeds, positions, use_cache=True), []
        while True:
            token = self.backbone.logits(output.last_hidden_state[0, -1:]).argmax(-1)
            if (chosen := int(token)) == self.backbone.stop_id:
                return self.backbone.read(ids)
            ids.append(chosen)
            if len(ids) == decode.MAX_TOKENS:
                return self.backbone.read(ids)
            positions = extend(positions, 1)[..., -1:]
            output = self._decoder(
                self.backbone.embed_tokens(token), positions, cache=output.cache, use_cache=True
            )

    def _steered(self, seen: Observation, residual: Tensor) -> tuple[Tensor, Tensor]:
        prompt, k = self.backbone.embed(seen), len(residual)
        return torch.cat(
            [prompt.embeds[:-k], prompt.embeds[-k:] + residual.to(prompt.embeds)]
        ), prompt.positions

    def _decoder(self, embeds: Tensor, positions: Tensor, **options: object) -> Any:
        return self.backbone.decoder(
            inputs_embeds=embeds[None], position_ids=positions.unsqueeze(-2), **options
        )
