"""Short continuations of several prompts, packed end to end, against the keys and values that were kept.

A token attends to the opening that all prompts share, to its own prompt's prefix, and to its own suffix so
far. A CPU pays for each byte that it copies, and a GPU for each kernel that it starts, so each has its way.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional as F

from focusgui.backbones.base import Backbone
from focusgui.engine.attention import Past, run
from focusgui.engine.cuda import Replay

ROOM = 64  # tokens by which the stacks grow


class Apart:
    """Each prefix is scored where it lies, so it is never stacked, repeated per head or given a gradient."""

    def __init__(self, backbone: Backbone, shared: Past, prefixes: Sequence[Past]) -> None:
        self.decoder, self.prefixes = backbone.decoder, prefixes
        self.keys, self.values = list(shared.keys), list(shared.values)  # grow by each call's tokens
        self.owners = torch.full((shared.keys[0].shape[1],), -1)

    def feed(self, counts: dict[int, int], embeds: Tensor, positions: Tensor) -> Tensor:
        """The last hidden states of these tokens. `counts` says how many each prompt has."""
        self.counts = counts
        fresh = torch.tensor([prompt for prompt, count in counts.items() for _ in range(count)])
        self.owners = torch.cat([self.owners, fresh])
        order = torch.arange(len(self.owners))
        own = (self.owners == fresh[:, None]) & (order <= order[-len(fresh) :, None])
        self.mask = torch.where(own | (self.owners < 0), 0, -torch.inf)
        return run(self.decoder, embeds, positions, self)

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        key = self.keys[layer] = torch.cat([self.keys[layer], key], dim=1)
        value = self.values[layer] = torch.cat([self.values[layer], value], dim=1)
        heads, tokens, width = query.shape
        group = heads // len(key)
        # (KV heads, tokens x group, width), so that each prompt's queries are one run of rows.
        query = (query.float() * scale).unflatten(0, (-1, group)).transpose(1, 2).flatten(1, 2)
        near = ((query @ key.float().mT).unflatten(1, (tokens, group)) + self.mask[:, None]).flatten(1, 2)
        rows = [count * group for count in self.counts.values()]
        near_weights, far_outputs = [], []
        for prompt, own, scores in zip(self.counts, query.split(rows, 1), near.split(rows, 1), strict=True):
            past = self.prefixes[prompt]
            far = own @ past.keys[layer].float().mT
            weights = torch.cat([scores, far], -1).softmax(-1).to(value)
            near_weights.append(weights[..., : key.shape[1]])
            far_outputs.append(weights[..., key.shape[1] :] @ past.values[layer])
        output = torch.cat(near_weights, 1) @ value + torch.cat(far_outputs, 1)
        return output.unflatten(1, (tokens, group)).transpose(1, 2).reshape(heads, tokens, width)


class Stacked:
    """The prompts are padded to one length, so a layer is one fused kernel, which scores in float32."""

    def __init__(self, backbone: Backbone, shared: Past, prefixes: Sequence[Past]) -> None:
        self.backbone = backbone
        self.ends = [shared.keys[0].shape[1] + own.keys[0].shape[1] for own in prefixes]
        self.length = (max(self.ends) // ROOM + 2) * ROOM
        self.keys = self._stack(shared.keys, [own.keys for own in prefixes])
        self.values = self._stack(shared.values, [own.values for own in prefixes])
        self.replays: dict[tuple[int, int], Callable[..., Tensor] | None] = {}

    def _stack(
        self, opening: Tensor | list[Tensor], prefixes: Sequence[Tensor | list[Tensor]]
    ) -> list[Tensor]:
        """Each layer's (prompts, length, KV heads, head width)."""
        opening = torch.stack([layer.to(self.backbone.device) for layer in opening])
        layers, heads, start, width = opening.shape
        stack = opening.new_zeros(layers, len(prefixes), self.length, heads, width)
        stack[:, :, :start] = opening.transpose(1, 2)[:, None]
        for row, (own, end) in enumerate(zip(prefixes, self.ends, strict=True)):
            stack[:, row, start:end] = torch.as_tensor(own, device=stack.device).transpose(1, 2)
        return list(stack)

    def feed(self, counts: dict[int, int], embeds: Tensor, positions: Tensor) -> Tensor:
        most = max(counts.values())
        while max(self.ends) + most > self.length:
            for stack in self.keys, self.values:
                stack[:] = (F.pad(layer, (0, 0, 0, 0, 0, ROOM)) for layer in stack)
            self.length, self.replays = self.length + ROOM, {}
        # Each token's place in the stacks and among the padded queries, and the token of each such query.
        places = [(row, step) for row, count in counts.items() for step in range(count)]
        slots = [row * self.length + self.ends[row] + step for row, step in places]
        padded = torch.zeros(len(self.ends), most, dtype=torch.long)
        for (row, count), end in zip(counts.items(), accumulate(counts.values()), strict=True):
            padded[row, :count] = torch.arange(end - count, end)
            self.ends[row] += count
        packed = torch.tensor([slots, [row * most + step for row, step in places]])
        inputs = embeds, positions, packed.to(embeds.device), padded.to(embeds.device)
        if torch.is_grad_enabled() or not self.backbone.replayable:
            return self._run(*inputs)
        # Recording costs more than one run, so it waits until a shape comes again.
        if (shape := (len(embeds), most)) not in self.replays:
            self.replays[shape] = None
            return self._run(*inputs)
        replay = self.replays[shape] = self.replays[shape] or Replay(self._run, inputs)
        return replay(*inputs)

    def _run(self, embeds: Tensor, positions: Tensor, packed: Tensor, padded: Tensor) -> Tensor:
        slots, answers = packed
        later = torch.arange(self.length, device=slots.device) > slots[padded, None] % self.length
        group = self.backbone.decoder.config.num_attention_heads // self.keys[0].shape[2]
        mask = torch.where(later, -torch.inf, 0).to(embeds).repeat_interleave(group, 1)[:, None]
        self.layout = slots, answers, padded, mask
        return run(self.backbone.decoder, embeds, positions, self)

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        slots, answers, padded, mask = (own.to(query.device) for own in self.layout)
        write = Tensor.index_copy if torch.is_grad_enabled() else Tensor.index_copy_
        for stack, fresh in (self.keys, key), (self.values, value):
            flat = stack[layer].to(query.device).flatten(0, 1)
            stack[layer] = write(flat, 0, slots, fresh.transpose(0, 1)).view_as(stack[layer])
        # (prompts, KV heads, tokens x group, width): heads that share keys go in as further queries.
        queries = query.transpose(0, 1).index_select(0, padded.flatten()).unflatten(0, padded.shape)
        queries = queries.unflatten(2, (len(key), -1)).transpose(1, 2).flatten(2, 3)
        keys, values = self.keys[layer].transpose(1, 2), self.values[layer].transpose(1, 2)
        output = F.scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
        output = output.unflatten(2, (padded.shape[1], -1)).transpose(1, 2).reshape(-1, *query.shape[::2])
        return output.index_select(0, answers).transpose(0, 1)


def continuing(backbone: Backbone, shared: Past, prefixes: Sequence[Past]) -> Apart | Stacked:
    return (Apart if backbone.device.type == "cpu" else Stacked)(backbone, shared, prefixes)
