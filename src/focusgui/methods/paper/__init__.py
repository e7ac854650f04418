"""The method of "Focused Omni-Modal GUI Agents" (arXiv 2610.26203), and its controls."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from focusgui.core.episodes import Step
from focusgui.core.settings import Training
from focusgui.engine.encode import Engine
from focusgui.engine.encoder import Encoded
from focusgui.engine.suffix import Prompts, action_losses
from focusgui.methods.base import Examples, Optimise
from focusgui.methods.paper.adapter import (
    ConcatAdapter,
    ConstantAdapter,
    FocusAdapter,
    StaticAdapter,
    UniformAdapter,
)
from focusgui.methods.paper.channels import CHANNELS, channels_of
from focusgui.methods.steered import Batch, Steered, Steering

_CONTROLS = {"uniform": UniformAdapter, "static": StaticAdapter, "concat": ConcatAdapter}


class Paper(Steered):
    defaults = {"epochs": 5, "learning_rate": 6e-3, "decay": True}

    def __init__(self, engine: Engine, settings: Training) -> None:
        super().__init__(engine, settings)
        self.adapter = self.new_adapter(settings).to(self.backbone.device)

    def new_adapter(self, settings: Training) -> nn.Module:
        kind, without = _CONTROLS.get(settings.method, FocusAdapter), set[str](settings.without)
        if settings.method == "fullmodal":
            kind, without = UniformAdapter, CHANNELS.keys() - {"full"}
        latent = settings.latent if settings.bottleneck else None
        return kind(self.backbone.width, settings.positions, latent, settings.dropout, without)

    def channels(self, step: Encoded) -> Tensor:
        return channels_of(step, step.states, self.backbone.has_grid)

    @contextmanager
    def steered(self, steps: Sequence[Encoded]) -> Iterator[Steering]:
        residuals, a = self.adapter(torch.stack(list(map(self.channels, steps))).to(self.backbone.device))
        named = (
            [None] * len(steps)
            if a is None
            else [dict(zip(CHANNELS, row, strict=True)) for row in a.tolist()]
        )
        yield Prompts(self.backbone, self.engine.shared, steps, residuals, self.settings.additive), named

    def fit(self, steps: Sequence[Step], dev: Sequence[Step], optimise: Optimise) -> list[float]:
        channels = self.survey(steps, self.channels)
        if isinstance(self.adapter, FocusAdapter):
            self.adapter.standardise.fit(torch.stack(channels))
        held_out = self.examples(dev, self.survey(dev, self.channels))
        return optimise(self.adapter, self.examples(steps, channels), held_out)

    def examples(self, steps: Sequence[Step], channels: Sequence[Tensor]) -> Examples:
        """Cross-entropy on the action, through the frozen decoder."""

        def losses(loaded: Batch) -> Iterator[Tensor]:
            batch, encoded = loaded
            if encoded:
                # The adapter sees the whole batch, so that dropout does not depend on how it is shared.
                rows = torch.stack([channels[row] for row in batch]).to(self.backbone.device)
                own = self.adapter(rows)[0][list(map(batch.index, encoded))]
                wanted, shared = [self.target(steps[row].gold) for row in encoded], self.engine.shared
                prompts = Prompts(self.backbone, shared, list(encoded.values()), own, self.settings.additive)
                yield action_losses(self.backbone, prompts.states_before(wanted), wanted)

        return Examples(len(steps), losses, load=partial(self.load, steps, continued=True))


class Constant(Paper):
    defaults = {"epochs": 1, "learning_rate": 1e-2, "decay": True}

    def new_adapter(self, settings: Training) -> nn.Module:
        return ConstantAdapter(self.backbone.width, settings.positions)
