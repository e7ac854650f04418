"""The decoder's attention, as one function registered with transformers.

Each call to the decoder carries a plan that says what its tokens attend to. The decoder itself
stays stock, and builds neither a mask nor a cache.
"""

from dataclasses import dataclass, field
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional as F
lazy from transformers import AttentionInterface

NAME = "focusgui"


@dataclass(frozen=True)
class Past:
    """Keys and values of a run of tokens; each layer's are (KV heads, tokens, head width)."""

    keys: Tensor | list[Tensor]
    values: Tensor | list[Tensor]


class Plan(Protocol):
    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """All are (heads, tokens, head width)."""


@dataclass
class Prefill:
    """One sequence after `past`. Keeps its keys and values, and the scaled queries of the `watchers`."""

    past: Past | None = None
    watchers: range = range(0)  # in the whole prompt
    keys: list[Tensor] = field(default_factory=list)
    values: list[Tensor] = field(default_factory=list)
    queries: list[Tensor] = field(default_factory=list)

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        self.keys.append(key)
        self.values.append(value)
        skipped = 0
        if self.past is not None:
            key = torch.cat([self.past.keys[layer].to(key.device), key], dim=1)
            value = torch.cat([self.past.values[layer].to(key.device), value], dim=1)
            # The fast causal kernels want a query for every key, so the past gets idle ones.
            skipped = key.shape[1] - query.shape[1]
            query = F.pad(query, (0, 0, skipped, 0))
        self.queries.append(query[:, self.watchers.start : self.watchers.stop] * scale)
        output = F.scaled_dot_product_attention(
            query[None], key[None], value[None], is_causal=True, scale=scale, enable_gqa=True
        )
        return output[0, :, skipped:]

    def stacked(self) -> list[Tensor]:
        """Keys, values and queries as (layers, heads, tokens, head width), on the first layer's device."""
        kept = self.keys, self.values, self.queries
        return [torch.stack([layer.to(self.keys[0].device) for layer in layers]) for layers in kept]


def _attention(module: nn.Module, q: Tensor, k: Tensor, v: Tensor, _mask: None, **options: Any) -> Any:
    output = options["plan"].attend(module.layer_idx, q[0], k[0], v[0], options["scaling"])
    return output.transpose(0, 1)[None], None


def deep_options(deep: Tensor | None, length: int) -> dict[str, Any]:
    """The decoder's arguments for `Media.deep`, which may end before the tokens do."""
    if deep is None or not len(deep):
        return {}
    layers, everywhere = list(F.pad(deep, (0, 0, 0, length - deep.shape[1]))), deep.new_ones(1, length).bool()
    return {"deepstack_visual_embeds": layers, "visual_pos_masks": everywhere}


def run(decoder: Any, embeds: Tensor, positions: Tensor, plan: Plan, deep: Tensor | None = None) -> Tensor:
    """Last hidden states (T, d) of embeddings (T, d) at positions (T,) or (3, T)."""
    AttentionInterface.register(NAME, _attention)
    stock, decoder.config._attn_implementation = decoder.config._attn_implementation, NAME
    try:
        options = {"use_cache": False, "plan": plan, **deep_options(deep, len(embeds))}
        output = decoder(inputs_embeds=embeds[None], position_ids=positions.unsqueeze(-2), **options)
    finally:
        decoder.config._attn_implementation = stock
    return output.last_hidden_state[0].to(embeds.device)
