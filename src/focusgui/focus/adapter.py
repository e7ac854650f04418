"""The adapter of "Focused Omni-Modal GUI Agents" (arXiv 2610.26203), Algorithm 1."""

import torch
from torch import Tensor, nn

from focusgui.focus.channels import CHANNELS, Standardise, split_channels

D = 128  # width of a channel's embedding
TAU = 1.0
GAMMA = 1.0


def _embedding(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, D), nn.GELU(), nn.LayerNorm(D))


class FocusAdapter(nn.Module):
    """Weighs the channels afresh at each step, and makes a residual for the last K prompt positions."""

    def __init__(self, d_model: int, k: int = 4, d_z: int = 64, dropout: float = 0.05) -> None:
        super().__init__()
        self.standardise = Standardise(sum(CHANNELS.values()))
        self.p_m = nn.ModuleList(_embedding(width) for width in CHANNELS.values())
        self.p_q = _embedding(D)
        self.r = nn.Parameter(0.02 * torch.randn(len(CHANNELS), D))
        self.w_e = nn.Linear(D, D)
        self.w_q = nn.Linear(D, D, bias=False)
        self.v = nn.Linear(D, 1, bias=False)
        self.p_s = nn.Sequential(nn.Linear(D, D), nn.GELU(), nn.Dropout(dropout), nn.Linear(D, d_z))
        self.w_p = nn.Linear(d_z, k * d_model)
        # Training starts from exactly the frozen model.
        nn.init.zeros_(self.w_p.weight)
        nn.init.zeros_(self.w_p.bias)
        self.shape = k, d_model

    def forward(self, channels: Tensor) -> tuple[Tensor, Tensor | None]:
        """Channels (B, 2822) give the residual (B, K, d_model) and the priorities (B, 7)."""
        x = split_channels(self.standardise(channels)).values()
        e = torch.stack([p(x_m) for p, x_m in zip(self.p_m, x, strict=True)], dim=1)  # (B, 7, D)
        q = self.p_q(e[:, list(CHANNELS).index("full")])  # the decision reference
        s = self.v(torch.tanh(self.w_e(e + self.r) + self.w_q(q)[:, None])).squeeze(-1)
        a = (s / TAU).softmax(-1)
        z = self.p_s((a[..., None] * e).sum(1))
        return GAMMA * self.w_p(z).unflatten(-1, self.shape), a


class ConstantAdapter(nn.Module):
    """A control: one residual for every step. It can learn only the output format and action priors."""

    def __init__(self, d_model: int, k: int = 4) -> None:
        super().__init__()
        self.residual = nn.Parameter(torch.zeros(k, d_model))

    def forward(self, channels: Tensor) -> tuple[Tensor, Tensor | None]:
        return self.residual.expand(len(channels), -1, -1), None
