"""What common icons mean. A bin then answers to "throw it away", as a button that says Delete does."""

import torch
from torch import Tensor, nn

from focusgui.methods.focus.features import Features
from focusgui.methods.focus.reader import SHORT
from focusgui.methods.focus.relations import TEXT, meant, suiting
from focusgui.senses.meaning import WIDTH
from focusgui.senses.screen import STAMP

KINDS, NAMES = 48, 4  # of icons at most, and of each of them
HIDDEN = 192


class Icons(nn.Module):
    """The starter's are trained apart, on sheets of icons. Without them no icon means anything."""

    names: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("names", torch.zeros(KINDS, NAMES, WIDTH))
        # The last output is for any other shape.
        self.kinds = nn.Sequential(
            nn.Linear(STAMP**2, HIDDEN),
            nn.GELU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.GELU(),
            nn.Linear(HIDDEN, KINDS + 1),
        ).requires_grad_(False)

    def forward(self, batch: Features[Tensor]) -> Features[Tensor]:
        """With each icon tied to the words and clauses that mean what it does."""
        stamps = batch.elements[..., : STAMP**2]
        chances = self.kinds(stamps).softmax(-1)[..., :KINDS] * stamps.any(-1, keepdim=True)
        names, rows = self.names.flatten(0, 1), torch.arange(len(stamps))[:, None]
        words, clauses = (
            (names @ own.mT).unflatten(1, (KINDS, NAMES)).amax(2) for own in (batch.alone, batch.clauses)
        )
        clauses = nn.functional.pad(clauses.mT, (0, 0, 1, 0))[rows, batch.parts].mT
        ties = batch.ties.clone()
        for name, fits in ("means", meant(words)), ("suits", suiting(clauses)):
            own = ties[:, :, TEXT.index(name)]
            own.copy_(own.maximum(chances @ fits))
        known = chances.sum(-1, keepdim=True) * self.names.any()
        return batch._replace(ties=ties, names=batch.names * (1 - known) + chances @ self.names[:, 0] @ SHORT)
