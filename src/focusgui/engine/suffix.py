"""The only part of a prompt that the residual can change: its last K positions and the action."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from focusgui.backbones.base import Backbone, extend
from focusgui.core.actions import Action
from focusgui.engine.attention import Past, Suffixes, run
from focusgui.engine.encoder import Encoded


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
        prefixes = [Past(s.keys[:, :, :-k].to(device), s.values[:, :, :-k].to(device)) for s in steps]
        self.plan = Suffixes(shared, prefixes)
        tails = torch.stack([step.embeds[-k:].to(device) for step in steps])
        self.unfed = list(additive * tails + residuals.to(tails))
        self.positions = [step.positions[..., -k:].to(device) for step in steps]

    def feed(self, tokens: dict[int, list[int]]) -> list[Tensor]:
        """Append tokens to some of the prompts, and return the hidden states of all that is new in each."""
        embeds, positions = [], []
        for row, ids in tokens.items():
            fresh = self.backbone.embed_tokens(
                torch.tensor(ids, dtype=torch.long, device=self.backbone.device)
            )
            embeds.append(torch.cat([self.unfed[row], fresh]))
            self.unfed[row], self.positions[row] = fresh[:0], extend(self.positions[row], len(ids))
            positions.append(self.positions[row][..., -len(embeds[-1]) :])
        counts = [len(piece) for piece in embeds]
        self.plan.feed(dict(zip(tokens, counts, strict=True)))
        return list(
            run(self.backbone.decoder, torch.cat(embeds), torch.cat(positions, -1), self.plan).split(counts)
        )


def target_ids(backbone: Backbone, action: Action) -> list[int]:
    return [*backbone.spell(action.to_json()), backbone.stop_id]


def action_losses(backbone: Backbone, states: Sequence[Tensor], targets: Sequence[list[int]]) -> Tensor:
    """Each step's mean cross-entropy over its action and the end token, (B,)."""
    logits = backbone.logits(torch.cat(list(states))).split([len(target) for target in targets])
    pairs = zip(logits, targets, strict=True)
    return torch.stack(
        [F.cross_entropy(own, torch.tensor(target, device=own.device)) for own, target in pairs]
    )
