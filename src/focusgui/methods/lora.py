"""LoRA on the decoder, through peft: the rival that a practitioner would try first.

It changes every token's keys and values, so each step runs whole. Only the media's embeddings are reused.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from focusgui.backbones.base import extend
from focusgui.core.episodes import Step
from focusgui.core.errors import needs
from focusgui.core.settings import Training
from focusgui.engine.attention import Past, Prefill, run
from focusgui.engine.encode import Engine
from focusgui.engine.encoder import Encoded
from focusgui.engine.suffix import action_losses
from focusgui.methods.base import Examples, Optimise
from focusgui.methods.steered import Batch, Steered, Steering

RANK = 8


class Lora(Steered):
    """The trainable matrices are in the decoder only inside `applied`."""

    defaults = {"epochs": 3, "learning_rate": 1e-3, "decay": True}

    def __init__(self, engine: Engine, settings: Training) -> None:
        super().__init__(engine, settings)
        with needs("lora"):
            from peft import LoraConfig, LoraModel
        backbone = self.backbone
        stock: dict[str, nn.Module] = {
            n: m for n, m in backbone.decoder.named_modules() if isinstance(m, nn.Linear)
        }
        config = LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=list(stock))
        LoraModel(backbone.decoder, config, "default")
        self._stock, self._wrapped = stock, {name: backbone.decoder.get_submodule(name) for name in stock}
        self._install(stock)
        del backbone.decoder.peft_config
        layers = nn.ModuleList(nn.ModuleList([m.lora_A, m.lora_B]) for m in self._wrapped.values())
        self.adapter = nn.ModuleDict({"layers": layers.float()})

    def _install(self, layers: dict[str, nn.Module]) -> None:
        for name, layer in layers.items():
            self.backbone.decoder.set_submodule(name, layer)

    @contextmanager
    def applied(self) -> Iterator[None]:
        self._install(self._wrapped)
        try:
            yield
        finally:
            self._install(self._stock)

    def fit(self, steps: Sequence[Step], dev: Sequence[Step], optimise: Optimise) -> list[float]:
        trained, held = (
            Examples(len(own), partial(self._losses, own), load=partial(self.load, own, continued=False))
            for own in (steps, dev)
        )
        return optimise(self.adapter, trained, held)

    def _losses(self, steps: Sequence[Step], batch: Batch) -> Iterator[Tensor]:
        for row, encoded in batch[1].items():
            target = self.target(steps[row].gold)
            with self.applied():
                states = self._run(encoded, target[:-1], Prefill())
            yield action_losses(self.backbone, [states[-len(target) :]], [target])

    def _run(self, step: Encoded, following: list[int], plan: Prefill) -> Tensor:
        device = self.backbone.device
        action = self.backbone.embed_tokens(torch.tensor(following, dtype=torch.long, device=device))
        embeds, positions = torch.cat([step.embeds.to(device), action]), extend(step.positions, len(action))
        return run(self.backbone.decoder, embeds, positions.to(device), plan, step.deep.to(device))

    @contextmanager
    def steered(self, steps: Sequence[Encoded]) -> Iterator[Steering]:
        """The opening's and the steps' keys and values are computed again, under LoRA."""
        start, refilled = self.engine.shared.keys[0].shape[1], []
        with self.applied():
            for step in steps:
                self._run(step, [], plan := Prefill())
                keys, values, _ = plan.stacked()
                refilled.append(replace(step, keys=keys[:, :, start:], values=values[:, :, start:]))
            with super().steered(refilled) as (prompts, priorities):
                yield prompts._replace(shared=Past(keys[:, :, :start], values[:, :, :start])), priorities
