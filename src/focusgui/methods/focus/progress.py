"""Which clause of a goal is due: a hidden Markov model, in which each clause calls for some actions or none.

Past actions say where the run is, by their types and by the goal's words that they used.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.core.actions import ActionType
from focusgui.methods.focus.features import SPENT, Features, padded
from focusgui.senses.meaning import WIDTH

STAGES = 5  # of a clause: long past, just acted on, due, next, later
DUE = 2
TAKEN = 3  # actions of one clause that are told apart
WAYS = 2 + TAKEN  # to come to a clause: from an action on the one before, past that one, or from itself
TYPES = len(ActionType) + 1
OUTLOOK = TAKEN + 2 + TYPES
JUMP = 1e-3  # the chance of going to any clause, out of order
QUOTING = 6.0  # nats by which an action belongs to a clause whose words it used
UPDATES = 100
MOST_EPISODES = 3000  # that it is fitted on


class Place(NamedTuple):
    stages: Tensor  # (B, P, STAGES)
    acting: Tensor  # (B, P): the chance that the next action is for this clause
    # (B, OUTLOOK): that it is a clause's first, second or later one; the last clause's; none; of each type
    outlook: Tensor
    likelihood: Tensor  # (B,): of the actions so far, as a logarithm


class Progress(nn.Module):
    usual: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("usual", torch.zeros(WIDTH))
        self.meant = nn.Parameter(torch.zeros(WIDTH, 2 + WAYS + TYPES))
        self.prior, self.used = (nn.Parameter(torch.zeros(rows, WAYS)) for rows in (TYPES, SPENT + 1))
        self.types = nn.Parameter(torch.zeros(TAKEN, TYPES))
        self.requires_grad_(False)
        self.heed = nn.Parameter(torch.ones(()))  # of the screen; it alone is trained with the network

    def forward(self, clauses: Tensor, count: Tensor, deeds: Tensor, spent: Tensor, shown: Tensor) -> Place:
        """`count` (B,) is of the clauses, and `shown` (B, P) says which name something on the screen.

        The rest are as in `Features`.
        """
        order, rows = torch.arange(clauses.shape[1]), torch.arange(len(clauses))
        real, taken = order < count[:, None], (deeds > 0).sum(1)
        shared, own, types = ((clauses - self.usual) @ self.meant).split([2, WAYS, TYPES], -1)
        meant = shared[..., [0, 0, *[1] * TAKEN]] + 0.7 * own + torch.tensor([1, 1, *[-1] * TAKEN])
        before = F.pad(deeds, (1, 0))[:, : spent.shape[1]]
        odds = meant[:, None] + F.pad(spent, (0, 1), value=1) @ self.used + self.prior[before][:, :, None]
        # Unused names call for more, and used words do not.
        odds = odds + 2 * (spent[..., 2:3] - spent[..., 1:2])
        goes_on = (0.005 + 0.99 * odds.sigmoid()) * real[:, None, :, None]  # (B, K + 1, P, WAYS)
        types = (types[:, :, None] + self.types).softmax(-1)  # (B, P, TAKEN, TYPES)
        last, likelihood = torch.zeros(*real.shape, TAKEN), torch.zeros(len(real))
        for step in range(int(taken.max())):
            coming = _advance(last, goes_on[:, step]) + JUMP * real[..., None]
            coming = coming * types[rows, :, :, deeds[:, step]] * (QUOTING * spent[:, step + 1, :, :1]).exp()
            total, going = coming.sum((1, 2)), step < taken
            last = torch.where(going[:, None, None], coming / total[:, None, None], last)
            likelihood = likelihood + going * total.log()
        coming = _advance(last, goes_on[rows, taken])
        over, coming = 1 - coming.sum((1, 2), keepdim=True), coming * (3 * self.heed * shown[..., None]).exp()
        coming = coming / (over + coming.sum((1, 2), keepdim=True))
        acted, acting = last.sum(2), coming.sum(2)
        passed = acted.sum(1, True) - acted.cumsum(1)
        due = acting + (acting.sum(1, True) - acting.cumsum(1) - passed - acted).relu()
        following = F.pad(acting, (1, -1))
        stages = [passed, acted, due, following]
        stages.append(following.cumsum(1) - following)
        ends = torch.stack([acting[rows, count - 1], 1 - acting.sum(1)], 1)
        outlook = torch.cat([coming.sum(1), ends, (coming[..., None] * types).sum((1, 2))], 1)
        return Place(torch.stack(stages, -1) * real[..., None], acting, outlook, likelihood)

    def fit(self, episodes: Sequence[tuple[Features[np.ndarray], bool]]) -> None:
        """On each episode's last step, and whether its goal was reached by then. It keeps near its start."""
        steps, reached = zip(*episodes[:: 1 + len(episodes) // MOST_EPISODES], strict=True)
        clauses, deeds, spent = (
            padded([getattr(own, name) for own in steps]) for name in ("clauses", "deeds", "spent")
        )
        count = torch.tensor([len(own.clauses) for own in steps])
        if not self.usual.any():
            self.usual.copy_(clauses.sum((0, 1)) / count.sum())
        meant, ways = self.meant.clone(), torch.cat([self.prior, self.used])
        weights = [own.requires_grad_() for own in (self.meant, self.prior, self.used, self.types)]
        optimiser, unseen = torch.optim.Adam(weights), torch.zeros(clauses.shape[:2])
        for rate in np.linspace(0.1, 0.01, UPDATES):
            optimiser.param_groups[0]["lr"] = rate
            place = self(clauses, count, deeds, spent, unseen)
            ended = torch.tensor(reached) * place.outlook[:, TAKEN + 1].clamp(min=1e-6).log()
            sizes = 0.03 * (self.meant - meant).square().sum()
            sizes = sizes + 0.2 * (torch.cat([self.prior, self.used]) - ways).square().sum()
            (sizes - (place.likelihood + ended).sum()).backward(inputs=weights)
            optimiser.step()
            optimiser.zero_grad()
        for own in weights:
            own.requires_grad_(False)


def _advance(last: Tensor, goes_on: Tensor) -> Tensor:
    """From the place of the last action (B, P, TAKEN) to that of the next. The rest of 1 is for none."""
    stays = last * goes_on[..., 2:]
    leaving = (last - stays).sum(2)
    near = torch.cat([(1 - last.sum((1, 2))[:, None]).relu(), leaving[:, :-1]], 1)  # or from the start
    passes, order = (1 - goes_on[..., 1]).log().cumsum(1), torch.arange(last.shape[1])
    spans = (passes[:, None] - passes[..., None]).masked_fill(order[:, None] > order, -torch.inf).exp()
    skipped = ((near * (1 - goes_on[..., 0]))[:, None] @ spans)[:, 0]
    entering = near * goes_on[..., 0] + F.pad(skipped, (1, -1)) * goes_on[..., 1]
    return torch.cat([entering[..., None], stays[..., :-2], stays[..., -2:].sum(2, True)], 2)
