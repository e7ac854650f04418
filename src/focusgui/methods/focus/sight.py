"""What a backbone adds: where the goal's words look on the screen, and its hidden states."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.backbones.base import Modality
from focusgui.core.prompt import user_text
from focusgui.engine.encode import Engine
from focusgui.engine.encoder import Encoded
from focusgui.methods.focus.answers import Answer
from focusgui.methods.focus.features import STATE, Sight
from focusgui.methods.focus.tokens import Tokens

HEADS = 16  # of the backbone's attention heads are heeded
LEAST_GAZE = -20  # log attention; below this it is all the same


class Eyes(nn.Module):
    heads: Tensor

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.engine, config = engine, engine.backbone.decoder.config
        self.register_buffer("heads", torch.zeros(config.num_hidden_layers * config.num_attention_heads))

    def forward(self, step: Encoded, tokens: Tokens) -> Sight:
        cells = self._cells(step, tokens)
        gazes = torch.einsum("h,hwe->ew", self.heads, self._gazes(step, tokens, cells))
        states, labels = step.states.float().cpu(), step.labels.cpu()
        sound = (
            states[labels == Modality.AUDIO] if step.sound_states is None else step.sound_states.float().cpu()
        )
        others = states[-1:], sound, states[labels == Modality.VIDEO]
        return Sight(
            sum(_shortened(own.sum(0), seed) for seed, own in enumerate(others)).numpy(),  # type: ignore[union-attr]
            _shortened(cells @ states[step.grid.flatten().cpu()], 0).numpy(),
            F.pad((2 * gazes - 3).sigmoid(), (0, int(tokens.heard.sum()))).numpy(),
        )

    def audition(self, step: Encoded, tokens: Tokens, wanted: Answer) -> Tensor:
        """How well each head looks from the words that name the target to the target."""
        gazes = self._gazes(step, tokens, self._cells(step, tokens))
        words = wanted.named[~tokens.heard]
        return (
            gazes[:, words if words.any() else ~words][..., wanted.aims[:, 0]].flatten(1).mean(1).nan_to_num()
        )

    def choose(self, auditions: Iterable[Tensor]) -> None:
        """One weight a head and nothing about content, so that it cannot memorise labels."""
        best = sum(auditions, torch.zeros_like(self.heads)).topk(min(HEADS, len(self.heads)))
        self.heads[best.indices] = F.normalize(best.values.relu(), 1, 0)

    def _cells(self, step: Encoded, tokens: Tokens) -> Tensor:
        """(E, cells): the share of each element in each. Zero for a model whose tokens have no places."""
        boxes = torch.tensor(tokens.elements.boxes / np.tile(tokens.elements.size, 2)).float()
        down, across = (
            torch.linspace(0, 1, count + 1).clamp(boxes[:, axis, None], boxes[:, axis + 2, None]).diff()
            for count, axis in zip(step.grid.shape, (1, 0), strict=True)
        )
        return F.normalize((down[..., None] * across[:, None]).flatten(1), 1) * self.engine.backbone.has_grid

    def _gazes(self, step: Encoded, tokens: Tokens, cells: Tensor) -> Tensor:
        """(heads, goal words, E): log attention, in standard deviations over the screen."""
        spans, pieces = (
            torch.tensor(tokens.percept.goal.spans) + user_text(*step.words).goal.start,
            torch.tensor(step.offsets),
        )
        pooling = F.normalize(((pieces[:, 0] < spans[:, 1:]) & (pieces[:, 1] > spans[:, :1])).float(), 1)
        [rows] = pooling.any(0).nonzero().T
        if not len(rows):
            return torch.zeros(len(self.heads), len(spans), len(cells))
        gazes = torch.cat(
            [pooling[:, rows] @ layer.clamp(min=LEAST_GAZE) for layer in step.gaze(self.engine.shared, rows)]
        )
        return F.layer_norm(gazes, gazes.shape[-1:]) @ cells.T


def _shortened(states: Tensor, seed: int) -> Tensor:
    return F.normalize(states, dim=-1) @ _projection(states.shape[-1], seed)


@cache
def _projection(width: int, seed: int) -> Tensor:
    return torch.tensor(np.random.default_rng(seed).normal(size=(width, STATE)) / STATE**0.5).float()
