"""LoRA on the decoder, through peft: the rival that a practitioner would try first.

It changes every token's keys and values, so each step runs whole. Only the media's embeddings are reused.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch import Tensor, nn

from focusgui.backbones.base import Backbone, extend
from focusgui.engine.attention import Past, Prefill, run
from focusgui.engine.encode import Encoded
from focusgui.errors import needs

RANK = 8


class Lora(nn.Module):
    """Holds the trainable matrices. They are in the decoder only inside `applied`."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        with needs("lora"):
            from peft import LoraConfig, LoraModel
        self.backbone = backbone
        stock: dict[str, nn.Module] = {
            n: m for n, m in backbone.decoder.named_modules() if isinstance(m, nn.Linear)
        }
        config = LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=list(stock))
        LoraModel(backbone.decoder, config, "default")
        self._stock, self._wrapped = stock, {name: backbone.decoder.get_submodule(name) for name in stock}
        self._install(stock)
        del backbone.decoder.peft_config
        self.layers = nn.ModuleList(
            nn.ModuleList([m.lora_A, m.lora_B]) for m in self._wrapped.values()
        ).float()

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

    def states_before(self, step: Encoded, target: list[int]) -> Tensor:
        """The hidden states that predict the target's tokens."""
        device = self.backbone.device
        action = self.backbone.embed_tokens(torch.tensor(target[:-1], device=device))
        embeds, positions = torch.cat([step.embeds.to(device), action]), extend(step.positions, len(action))
        with self.applied():
            return run(self.backbone.decoder, embeds, positions.to(device), Prefill(), step.deep)[
                -len(target) :
            ]

    @torch.no_grad()
    def refill(self, steps: Sequence[Encoded], shared: int) -> tuple[Past, list[Encoded]]:
        """The opening's and the steps' keys and values under LoRA. Call it inside `applied`."""
        device, refilled = self.backbone.device, []
        for step in steps:
            plan = Prefill()
            run(self.backbone.decoder, step.embeds.to(device), step.positions.to(device), plan, step.deep)
            keys, values = plan.stacked()
            refilled.append(replace(step, keys=keys[:, :, shared:], values=values[:, :, shared:]))
        return Past(keys[:, :, :shared], values[:, :, :shared]), refilled
