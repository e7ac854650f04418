"""The paper's seven channels, pooled from one pass of the frozen backbone."""

import math
from functools import cache
from typing import get_args

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.backbones.base import Modality, Prompt
from focusgui.core.choices import Channel

WIDTH = 256  # of the random projection
PROJECTION_SEED = 0
SPATIAL_SIDE = 12
SPATIAL_TEMPERATURE = 0.1
HORIZON = 30  # steps
CHANNELS = dict.fromkeys(get_args(Channel), 2 * WIDTH) | {"state": 2, "spatial": 3 * WIDTH + 4}  # widths


@cache
def _projection(width: int) -> Tensor:
    # RandomState's stream is frozen for good, and saved adapters depend on this matrix.
    matrix = np.random.RandomState(PROJECTION_SEED).standard_normal((width, WIDTH))
    return torch.from_numpy(matrix / math.sqrt(WIDTH)).float()


def project(states: Tensor) -> Tensor:
    """(..., any width) to (..., WIDTH), in float32 on the CPU."""
    return (states.float() @ _projection(states.shape[-1]).to(states.device)).cpu()


def split_channels(channels: Tensor) -> dict[str, Tensor]:
    return dict(zip(CHANNELS, channels.split(list(CHANNELS.values()), dim=-1), strict=True))


def channels_of(prompt: Prompt, hidden: Tensor, has_grid: bool) -> Tensor:
    """All channels end to end, in the order of CHANNELS, from a whole prompt's last hidden states."""
    tokens, labels = project(hidden), prompt.labels.cpu()
    text, audio, video = (tokens[labels == kind] for kind in (Modality.TEXT, Modality.AUDIO, Modality.VIDEO))
    audio = audio if prompt.sound_states is None else project(prompt.sound_states)
    screen = tokens[prompt.grid.cpu()]  # (rows, columns, WIDTH)
    modalities = [_mean_max(states) for states in (text, screen.flatten(0, 1), audio, video)]
    state = torch.tensor([prompt.words.step, len(prompt.words.history)]) / HORIZON
    places = _spatial(screen, tokens[-1]) if has_grid else torch.zeros(CHANNELS["spatial"])
    return torch.cat([*modalities, state, tokens.mean(0), tokens[-1], places])


def _mean_max(states: Tensor) -> Tensor:
    return torch.cat([states.mean(0), states.amax(0)]) if len(states) else torch.zeros(2 * WIDTH)


def _spatial(screen: Tensor, last: Tensor) -> Tensor:
    cells = F.adaptive_avg_pool2d(screen.permute(2, 0, 1), SPATIAL_SIDE).flatten(1).T
    p = (F.cosine_similarity(cells, last[None]) / SPATIAL_TEMPERATURE).softmax(0)
    centres = (torch.arange(SPATIAL_SIDE) + 0.5) / SPATIAL_SIDE
    grid = p.view(SPATIAL_SIDE, SPATIAL_SIDE)
    entropy = torch.special.entr(p).sum() / math.log(len(p))
    summary = torch.stack([grid.sum(0) @ centres, grid.sum(1) @ centres, entropy, p.max()])
    return torch.cat([_mean_max(cells), p @ cells, summary])


class Standardise(nn.Module):
    """Zero mean and unit variance, by statistics of the training split that are saved with the weights."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, rows: Tensor) -> None:
        if len(rows):
            deviation = rows.std(0, correction=0)
            self.mean.copy_(rows.mean(0))
            # Training says nothing about a feature that never varied, so it is ignored.
            self.scale.copy_(torch.where(deviation > 1e-4, 1 / deviation, 0))

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) * self.scale
