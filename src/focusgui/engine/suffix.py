"""The only part of a prompt that the residual can change: its last K positions and the action."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from focusgui.backbones.base import Backbone, extend
from focusgui.core.actions import Action
from focusgui.engine.attention import Past
from focusgui.engine.encoder import Encoded
from focusgui.engine.prefixes import continuing


class Prompts(NamedTuple):
    """A batch of encoded steps, each with its residual."""

    backbone: Backbone
    shared: Past
    steps: Sequence[Encoded]
    residuals: Tensor  # (B, K, d)
    additive: bool = True  # otherwise the residuals replace the embeddings

    def states_before(self, targets: Sequence[list[int]]) -> list[Tensor]:
        """For each prompt, the hidden states that predict its target's tokens."""
        states = Continuation(self).feed({row: target[:-1] for row, target in enumerate(targets)})
        return [hidden[-len(target) :] for hidden, target in zip(states, targets, strict=True)]


class Continuation:
    """Prompts that are being fed further tokens."""

    def __init__(self, prompts: Prompts) -> None:
        backbone, shared, steps, residuals, additive = prompts
        self.backbone, device, k = backbone, backbone.device, residuals.shape[1]
        prefixes = [Past(step.keys[:, :, :-k], step.values[:, :, :-k]) for step in steps]
        self.plan = continuing(backbone, shared, prefixes)
        tails = torch.stack([step.embeds[-k:].to(device) for step in steps])
        self.unfed = dict(enumerate(additive * tails + residuals.to(tails)))
        self.positions = [step.positions[..., -k:].cpu() for step in steps]

    def feed(self, tokens: dict[int, list[int]]) -> list[Tensor]:
        """Append tokens to some of the prompts, and return the hidden states of all that is new in each."""
        device, embeds, positions, counts = self.backbone.device, list[Tensor](), [], {}
        written = self.backbone.embed_tokens(torch.tensor(list(chain(*tokens.values()))).long().to(device))
        for row, fresh in zip(tokens, written.split(list(map(len, tokens.values()))), strict=True):
            pieces = [self.unfed.pop(row), fresh] if row in self.unfed else [fresh]
            counts[row], self.positions[row] = sum(map(len, pieces)), extend(self.positions[row], len(fresh))
            embeds += pieces
            positions.append(self.positions[row][..., -counts[row] :])
        states = self.plan.feed(counts, torch.cat(embeds), torch.cat(positions, -1).to(device))
        return list(states.split(list(counts.values())))


def target_ids(backbone: Backbone, action: Action) -> list[int]:
    return [*backbone.spell(action.to_json()), backbone.stop_id]


def action_losses(backbone: Backbone, states: Sequence[Tensor], targets: Sequence[list[int]]) -> Tensor:
    """Each step's mean cross-entropy over its action and the end token, (B,)."""
    wanted = torch.tensor(list(chain(*targets)), device=backbone.device)
    losses = F.cross_entropy(backbone.logits(torch.cat(list(states))), wanted, reduction="none")
    return torch.stack([own.mean() for own in losses.split(list(map(len, targets)))])
