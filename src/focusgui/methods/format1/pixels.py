"""Fine maps straight from the pixels. A backbone's cell is larger than most targets, and blind to motion."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

GRIDS = ((96, 48), (68, 68), (48, 96))  # rows and columns of the fine grid, by the screen's shape
INK_PIXELS = 10  # along the side of a fine cell
MOTION = 10  # numbers in the summary: presence, travel (x, y), colour (3), extent (4)
TRAVEL = slice(1, 3)


def fine_grid(image: Image.Image) -> tuple[int, int]:
    return min(GRIDS, key=lambda grid: abs(np.log(grid[0] / grid[1] * image.width / image.height)))


def ink(screenshot: Image.Image) -> Tensor:
    """Density of vertical edges, horizontal edges and corners, (3, rows, columns); the same in dark mode."""
    rows, columns = fine_grid(screenshot)
    small = screenshot.convert("L").resize(
        (columns * INK_PIXELS, rows * INK_PIXELS), Image.Resampling.BILINEAR
    )
    grey = torch.from_numpy(np.array(small)) / 255
    across, down = grey.diff(dim=1, prepend=grey[:, :1]).abs(), grey.diff(dim=0, prepend=grey[:1]).abs()
    edges = (4 * torch.stack([across, down, torch.minimum(across, down)])).clamp(max=1)
    return F.avg_pool2d(edges, INK_PIXELS).sqrt()


def change(frames: Sequence[Image.Image], rows: int, columns: int) -> tuple[Tensor, Tensor]:
    """How a clip differs from its last frame: maps of any, the first and the last change, and a summary."""
    nothing = torch.zeros(3, rows, columns), torch.zeros(MOTION)
    if not frames:
        return nothing
    small = [frame.convert("RGB").resize((columns, rows), Image.Resampling.BOX) for frame in frames]
    video = torch.from_numpy(np.array(small)) / 255  # (frames, rows, columns, 3)
    moved = (((video - video[-1]).abs().amax(-1) - 0.06) / 0.1).clamp(0, 1)  # codec noise is below 0.06
    active = moved.sum((1, 2)) > 1
    if not active.any():
        return nothing
    video, moved = video[active], moved[active]
    ys, xs = torch.meshgrid(torch.linspace(0, 1, rows), torch.linspace(0, 1, columns), indexing="ij")
    centres = torch.einsum("frc,rcd->fd", moved, torch.stack([xs, ys], -1)) / moved.sum((1, 2))[:, None]
    colour = (video * moved[..., None]).sum((0, 1, 2)) / moved.sum()
    anywhere = moved.amax(0)
    extent = [anywhere.amax(0).mean(), anywhere.amax(1).mean(), moved.mean().sqrt(), active.float().mean()]
    summary = torch.cat(
        [torch.ones(1), centres[-1] - centres[0], colour - colour.mean(), torch.stack(extent)]
    )
    return torch.stack([anywhere, moved[0], moved[-1]]), summary
