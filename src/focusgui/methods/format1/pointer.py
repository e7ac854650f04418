"""Point with the backbone's own attention, and let the pixels say where inside a cell."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.core.actions import SCALE, Point
from focusgui.core.episodes import Gold
from focusgui.methods.format1.percept import Percept

MIXES = 4  # learned weightings of the attention heads
EVIDENCE = 2 * MIXES
CHANGES = 3
FILTERS = 12


class Pointer(nn.Module):
    def __init__(self, heads: int) -> None:
        super().__init__()
        # One weight a head and nothing about content, so that it cannot memorise labels.
        self.mix = nn.Parameter(0.01 + 0.01 * torch.randn(MIXES, heads))
        self.refine = nn.Sequential(
            nn.Conv2d(3 + MIXES + 1, FILTERS, (3, 5), padding=(1, 2)),
            nn.GELU(),
            nn.Conv2d(FILTERS, FILTERS, 3, padding=2, dilation=2),
            nn.GELU(),
            nn.Conv2d(FILTERS, 1, (3, 5), padding=(1, 4), dilation=(1, 2)),
        )

    def look(self, gaze: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's maps (W, MIXES, rows, columns), and its evidence of being on screen (W, EVIDENCE)."""
        maps = F.dropout(self.mix, 0.1, self.training) @ gaze.flatten(1).float()
        maps = maps.view(MIXES, gaze.shape[1], -1)
        level = maps.mean(-1, keepdim=True)
        maps = maps - level
        peak = maps.amax(-1)
        evidence = torch.cat([peak, level[..., 0] - level.mean(1)]).T / 4
        return maps.transpose(0, 1).unflatten(-1, gaze.shape[2:]), evidence

    def forward(self, percepts: Sequence[Percept], coarse: Sequence[Tensor], changes: Tensor) -> list[Tensor]:
        """Logits over each screen's fine grid.

        `coarse` holds the wanted words' maps (MIXES, rows, columns), and `changes` (B, CHANGES) says
        how much each map of the clip counts.
        """
        layers = []
        for percept, maps, weights in zip(percepts, coarse, changes, strict=True):
            smooth = F.interpolate(maps[None], percept.ink.shape[1:], mode="bilinear")[0]
            moved = torch.einsum("m,mrc->rc", weights, percept.change.float())
            layers.append(torch.cat([percept.ink.float(), smooth / 4, moved[None]]))
        logits: dict[int, Tensor] = {}
        for shape in dict.fromkeys(layer.shape for layer in layers):
            rows = [row for row, layer in enumerate(layers) if layer.shape == shape]
            x = torch.stack([layers[row] for row in rows]).contiguous(memory_format=torch.channels_last)
            scores = 8 * x[:, 3:-1].mean(1) + 4 * x[:, -1] + 3 * self.refine(x)[:, 0]
            logits |= dict(zip(rows, scores, strict=True))
        return [logits[row] for row in range(len(layers))]


def coverage(gold: Gold, rows: int, columns: int) -> Tensor:
    """The share of the gold box in each cell. A bare point gets a box of one part in fifty."""
    assert gold.box is not None

    def along(low: float, high: float, side: int, cells: int) -> Tensor:
        if low == high:
            low, high = low - side / 100, high + side / 100
        lengths = torch.linspace(0, side, cells + 1).clamp(low, high).diff()
        return lengths / lengths.sum()

    left, top, right, bottom = gold.box
    return along(top, bottom, gold.size[1], rows)[:, None] * along(left, right, gold.size[0], columns)


def peak(chances: Tensor) -> Point:
    """The weighted centre of the likeliest 3x3 cells of a map (rows, columns)."""
    rows, columns = chances.shape
    ys, xs = torch.meshgrid(
        (torch.arange(rows) + 0.5) / rows, (torch.arange(columns) + 0.5) / columns, indexing="ij"
    )
    mass, x, y = F.avg_pool2d(torch.stack([chances, chances * xs, chances * ys]), 3, 1, 1).flatten(1)
    best = mass.argmax()
    return round(float(x[best] / mass[best]) * SCALE), round(float(y[best] / mass[best]) * SCALE)
