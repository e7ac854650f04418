"""The paper's adapter, with small heads that choose the action's type, point and copy text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from focusgui.core.actions import TOUCHES, TYPES, WEB_TYPES, Action
from focusgui.core.episodes import Gold, Step
from focusgui.core.policy import Decision
from focusgui.core.settings import Training
from focusgui.engine.encode import Engine
from focusgui.engine.encoder import Encoded
from focusgui.engine.schema import Schema
from focusgui.engine.suffix import Prompts
from focusgui.methods.base import Optimise
from focusgui.methods.focus.fitting import BATCH, choose_heads, fit_heads
from focusgui.methods.focus.heads import AIMED, WORDED, Advice, Heads
from focusgui.methods.focus.percept import SENSES, perceive
from focusgui.methods.focus.pointer import peak
from focusgui.methods.paper import Paper
from focusgui.scoring.rules import hits
from focusgui.system import processes
from focusgui.system.progress import note, track

DECODER_WEIGHTS = torch.tensor([0.0, 0.25, 0.5, 0.75, 1.0])


class Focus(Paper):
    senses = SENSES
    defaults = {"epochs": 1, "learning_rate": 2e-3, "decay": True}
    decoding = "constrained"

    def __init__(self, engine: Engine, settings: Training) -> None:
        super().__init__(engine, settings)
        config = self.backbone.decoder.config
        self.types = TYPES + WEB_TYPES * settings.web_actions
        self.heads = Heads(config.num_hidden_layers * config.num_attention_heads, len(self.types))
        self.schema = Schema(self.backbone, self.types)

    def vote(self, prompts: Prompts, weight: Tensor) -> tuple[list[Advice], Tensor]:
        """The heads' advice, and the scores (..., B, types) when the decoder has `weight` of the vote."""
        advice = [self.heads.advise(perceive(s, prompts.shared), self.channels(s)) for s in prompts.steps]
        scores = torch.stack([step.types for step in advice])
        if weight.any():
            scores = scores.lerp(self.schema.type_scores(prompts), weight[..., None, None])
        return advice, scores

    def choose(self, prompts: Prompts) -> list[Decision]:
        advice, scores = self.vote(prompts, self.heads.decoder_weight)
        kinds, supplied = [self.types[best] for best in scores.argmax(-1)], list[dict[str, Any]]()
        for kind, step in zip(kinds, advice, strict=True):
            supplied.append({"point": peak(step.map)} if kind in AIMED and self.heads.points else {})
            if kind in WORDED and step.text is not None:
                supplied[-1]["text"] = step.text
        # The decoder writes what the heads do not supply.
        short = {row: kind for row, kind in enumerate(kinds) if not Action(kind, **supplied[row]).complete}
        written = self.schema.actions(prompts, short)
        actions = [replace(written.get(row, Action(kind)), **supplied[row]) for row, kind in enumerate(kinds)]
        return [Decision(actions[row].to_json(), pointer_map=s.map.numpy()) for row, s in enumerate(advice)]

    def log_likelihoods(self, steps: Sequence[Encoded], gold: Gold) -> list[float]:
        if not self.heads.points or gold.type not in self.types:
            return super().log_likelihoods(steps, gold)
        with self.steered(steps) as (prompts, _):
            advice, scores = self.vote(prompts, self.heads.decoder_weight)
        types = scores.log_softmax(-1)[:, self.types.index(gold.type)].tolist()
        return [own + step.log_likelihood(gold) for own, step in zip(types, advice, strict=True)]

    def fit(self, steps: Sequence[Step], dev: Sequence[Step], optimise: Optimise) -> list[float]:
        choose_heads(self.heads, self.engine, steps)
        kept = self.survey(
            steps, lambda s: (self.heads.trim(perceive(s, self.engine.shared)), self.channels(s))
        )
        percepts, channels = zip(*kept, strict=True)
        dev_losses = self.fit_adapter(steps, channels, dev, optimise)
        fit_heads(self.heads, steps, percepts, torch.stack(channels), self.settings.seed)
        if dev:
            self.eval()._settle(processes.share(dev))
        self.heads.points &= self.settings.pointer and self.backbone.has_grid
        return dev_losses

    @torch.no_grad()
    def _settle(self, dev: Sequence[Step]) -> None:
        """Let the dev split say how far to trust the decoder beside the heads. Ties go to the heads."""
        rows = []
        for start in track(range(0, len(dev), BATCH), "Weighing on dev"):
            steps = dev[start : start + BATCH]
            touches = {row: step.gold.type for row, step in enumerate(steps) if step.gold.type in TOUCHES}
            with self.steered(list(self.engine.encoded(steps, SENSES))) as (prompts, _):
                advice, scores = self.vote(prompts, DECODER_WEIGHTS)
                written = self.schema.actions(prompts, touches)
            for row, step in enumerate(steps):
                points = (peak(advice[row].map), written[row].point) if row in touches else (None, None)
                right = [self.types[best] == step.gold.type for best in scores[:, row].argmax(-1)]
                rows.append([*right, *(point is not None and hits(point, step.gold) for point in points)])
        *by_weight, pointed, wrote = np.sum(processes.gather(rows), axis=0)
        self.heads.decoder_weight.fill_(DECODER_WEIGHTS[np.argmax(by_weight)])
        self.heads.points.fill_(bool(pointed >= wrote))
        note(
            f"On dev, the pointer hit {pointed} targets and written coordinates {wrote}; "
            f"the decoder has {float(self.heads.decoder_weight):.0%} of the vote on the action type"
        )
