"""`focus` as adapters of format 1 hold it: the paper's adapter and small heads. It only decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from focusgui.core.actions import TOUCHES, TYPES, Action, ActionType
from focusgui.core.episodes import Gold, Step
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision
from focusgui.core.settings import Training
from focusgui.datasets.steps import observe
from focusgui.engine.encode import Engine
from focusgui.engine.encoder import Encoded
from focusgui.engine.schema import Schema
from focusgui.engine.suffix import Prompts
from focusgui.methods.format1.heads import Advice, Heads
from focusgui.methods.format1.percept import perceive
from focusgui.methods.format1.pointer import peak
from focusgui.methods.paper import Paper


@dataclass(frozen=True)
class Advised(Encoded):
    advice: Advice


class FirstFocus(Paper):
    decoding = "constrained"

    def __init__(self, engine: Engine, settings: Training) -> None:
        super().__init__(engine, settings)
        config = self.backbone.decoder.config
        self.heads = Heads(config.num_hidden_layers * config.num_attention_heads)
        self.schema = Schema(self.backbone)

    def read(self, seen: Observation) -> Advised:
        return self._advised(super().read(seen), seen)

    def recorded(self, steps: Sequence[Step]) -> Iterator[Advised]:
        return map(
            self._advised,
            super().recorded(steps),
            (observe(step, self.backbone.inputs) for step in steps),
            strict=False,
        )

    def _advised(self, step: Encoded, seen: Observation) -> Advised:
        percept = perceive(step, self.engine.shared, seen, self.backbone.inputs.seconds)
        return Advised(**vars(step), advice=self.heads.advise(percept, self.channels(step)))

    def vote(self, prompts: Prompts) -> tuple[list[Advice], Tensor]:
        """The heads' advice, and the scores (B, types) with the decoder's share of the vote."""
        advice = [step.advice for step in prompts.steps if isinstance(step, Advised)]
        scores, weight = torch.stack([step.types for step in advice]), self.heads.decoder_weight
        return advice, scores.lerp(self.schema.type_scores(prompts), weight) if weight else scores

    def choose(self, prompts: Prompts) -> list[Decision]:
        advice, scores = self.vote(prompts)
        kinds, supplied = [TYPES[best] for best in scores.argmax(-1)], list[dict[str, Any]]()
        for kind, step in zip(kinds, advice, strict=True):
            supplied.append({"point": peak(step.map)} if kind in TOUCHES and self.heads.points else {})
            if kind == ActionType.INPUT and step.text is not None:
                supplied[-1]["text"] = step.text
        # The decoder writes what the heads do not supply.
        short = {row: kind for row, kind in enumerate(kinds) if not Action(kind, **supplied[row]).complete}
        written = self.schema.actions(prompts, short)
        actions = [replace(written.get(row, Action(kind)), **supplied[row]) for row, kind in enumerate(kinds)]
        return [Decision(actions[row].to_json(), pointer_map=s.map.numpy()) for row, s in enumerate(advice)]

    def log_likelihoods(self, steps: Sequence[Encoded], gold: Gold) -> list[float]:
        if not self.heads.points or gold.type not in TYPES:
            return super().log_likelihoods(steps, gold)
        with self.steered(steps) as (prompts, _):
            advice, scores = self.vote(prompts)
        types = scores.log_softmax(-1)[:, TYPES.index(gold.type)].tolist()
        return [own + step.log_likelihood(gold) for own, step in zip(types, advice, strict=True)]
