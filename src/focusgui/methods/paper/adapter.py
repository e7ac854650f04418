"""The adapter of "Focused Omni-Modal GUI Agents" (arXiv 2610.26203), Algorithm 1, and its controls."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

from focusgui.methods.paper.channels import CHANNELS, Standardise, split_channels

D = 128  # width of a channel's embedding
TAU = 1.0
GAMMA = 1.0
FULL = list(CHANNELS).index("full")


def _embedding(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, D), nn.GELU(), nn.LayerNorm(D))


class FocusAdapter(nn.Module):
    """Weighs the channels afresh at each step, and makes a residual for the last K prompt positions.

    Without `d_z` there is no bottleneck. The channels named in `without` are neither seen nor weighed.
    """

    kept: Tensor

    def __init__(
        self,
        d_model: int,
        k: int = 4,
        d_z: int | None = 64,
        dropout: float = 0.05,
        without: Collection[str] = (),
    ) -> None:
        super().__init__()
        self.register_buffer("kept", torch.tensor([m not in without for m in CHANNELS]), persistent=False)
        self.standardise = Standardise(sum(CHANNELS.values()))
        self.p_m = nn.ModuleList(_embedding(width) for width in CHANNELS.values())
        fused, hidden = self.build_fusion(d_z or D)
        self.p_s = nn.Sequential(nn.Linear(fused, hidden), nn.GELU(), nn.Dropout(dropout))
        if d_z:
            self.p_s.append(nn.Linear(hidden, d_z))
        self.w_p = nn.Linear(d_z or hidden, k * d_model)
        # Training starts from exactly the frozen model.
        nn.init.zeros_(self.w_p.weight)
        nn.init.zeros_(self.w_p.bias)
        self.shape = k, d_model

    def build_fusion(self, d_z: int) -> tuple[int, int]:
        """Add the parameters of `fuse`; return the width of its output, and of P_s's hidden layer."""
        self.p_q = _embedding(D)
        self.r = nn.Parameter(0.02 * torch.randn(len(CHANNELS), D))
        self.w_e = nn.Linear(D, D)
        self.w_q = nn.Linear(D, D, bias=False)
        self.v = nn.Linear(D, 1, bias=False)
        return D, D

    def forward(self, channels: Tensor) -> tuple[Tensor, Tensor | None]:
        """Channels (B, 2822) give the residual (B, K, d_model) and the priorities (B, 7)."""
        x = split_channels(self.standardise(channels)).values()
        e = torch.stack([p(x_m * kept) for p, x_m, kept in zip(self.p_m, x, self.kept, strict=True)], dim=1)
        fused, a = self.fuse(e)
        return GAMMA * self.w_p(self.p_s(fused)).unflatten(-1, self.shape), a

    def fuse(self, e: Tensor) -> tuple[Tensor, Tensor | None]:
        """`e` is (B, 7, D)."""
        a = (self.scores(e) / TAU).masked_fill(~self.kept, -torch.inf).softmax(-1)
        return (a[..., None] * e).sum(1), a

    def scores(self, e: Tensor) -> Tensor:
        q = self.p_q(e[:, FULL])  # the decision reference
        return self.v(torch.tanh(self.w_e(e + self.r) + self.w_q(q)[:, None])).squeeze(-1)


class StaticAdapter(FocusAdapter):
    """A control: learned priorities, the same at every step."""

    def build_fusion(self, d_z: int) -> tuple[int, int]:
        self.s = nn.Parameter(torch.zeros(len(CHANNELS)))
        return D, D

    def scores(self, e: Tensor) -> Tensor:
        return self.s.expand(len(e), -1)


class UniformAdapter(FocusAdapter):
    """A control: equal priorities."""

    def build_fusion(self, d_z: int) -> tuple[int, int]:
        return D, D

    def scores(self, e: Tensor) -> Tensor:
        return e.new_zeros(e.shape[:2])


class ConcatAdapter(FocusAdapter):
    """A control: no priorities. P_s reads all channels, and is as wide as the spared parameters allow."""

    def build_fusion(self, d_z: int) -> tuple[int, int]:
        scoring = (D * D + 3 * D) + len(CHANNELS) * D + (2 * D * D + D) + D  # P_q, r, W_e with W_q, v
        fused = len(CHANNELS) * D
        return fused, round((scoring + D * (D + 1 + d_z)) / (fused + 1 + d_z))

    def fuse(self, e: Tensor) -> tuple[Tensor, Tensor | None]:
        return e.flatten(1), None


class ConstantAdapter(nn.Module):
    """A control: one residual for every step. It can learn only the output format and action priors."""

    def __init__(self, d_model: int, k: int = 4) -> None:
        super().__init__()
        self.residual = nn.Parameter(torch.zeros(k, d_model))

    def forward(self, channels: Tensor) -> tuple[Tensor, Tensor | None]:
        return self.residual.expand(len(channels), -1, -1), None
