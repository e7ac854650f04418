"""Read the due part of the goal: which action it asks for, which words to point at, and which to type."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from focusgui.core.actions import SCALE, SWIPES, ActionType
from focusgui.methods.format1.lexicon import OFFSETS, SIZE, Lexicon, Place
from focusgui.methods.format1.percept import VERBS, Percept
from focusgui.methods.format1.pixels import TRAVEL
from focusgui.methods.format1.pointer import CHANGES, EVIDENCE
from focusgui.methods.format1.trigger import KINDS, Trigger
from focusgui.methods.paper.channels import CHANNELS, Standardise, split_channels

D = 64
GLANCES = 4  # summaries of the goal from which the action is chosen
ROLES = 3  # that a word can have: target, first to type, last to type
VERB_WIDTH = 8
_WAIT = (torch.tensor(list(ActionType)) == ActionType.NONE).float()
_PATHS = torch.tensor([SWIPES.get(kind, ((0, 0), (0, 0))) for kind in ActionType]) / SCALE
_DIRECTIONS = F.normalize(_PATHS[:, 1] - _PATHS[:, 0], dim=1)  # (types, 2); zero for all but swipes


@dataclass(frozen=True)
class Reading:
    types: Tensor  # (B, types) log-probabilities
    gate: Tensor  # (B, W): each word's weight in pointing
    changes: Tensor  # (B, CHANGES): the weight of each map of the clip
    first: Tensor  # (B, W + 1) log-probabilities; the last column means that the text is not among the words
    last: Tensor


class Reader(nn.Module):
    def __init__(self, types: int) -> None:
        super().__init__()
        self.types, self.wait, self.directions = types, _WAIT[:types], _DIRECTIONS[:types]
        self.lexicon, self.trigger = Lexicon(), Trigger()
        self.known = nn.Embedding(SIZE, D)
        self.marks = nn.Linear(2 + EVIDENCE, D)
        self.context = nn.GRU(D, D // 2, batch_first=True, bidirectional=True)
        self.due = nn.Parameter(-2 * OFFSETS.abs().clamp(max=1))
        self.glances = nn.Linear(D, GLANCES)
        self.verb = nn.Embedding(len(VERBS) + 1, VERB_WIDTH)
        self.step = nn.Linear(GLANCES * D + len(OFFSETS) + VERB_WIDTH, D)
        self.decide = nn.Linear(D, types + 1 + CHANGES + ROLES)
        self.screen_scale = Standardise(CHANNELS["screen"])
        self.screen = nn.Linear(CHANNELS["screen"], types)
        self.roles = nn.Sequential(
            nn.Linear(2 * D + len(OFFSETS) + 2, D), nn.GELU(), nn.Dropout(0.1), nn.Linear(D, ROLES + KINDS)
        )
        self.dropout = nn.Dropout(0.1)

    def forward(self, percepts: Sequence[Percept], channels: Tensor, evidence: Sequence[Tensor]) -> Reading:
        places, named = [self.lexicon(p) for p in percepts], split_channels(channels)
        motions = torch.stack([p.motion for p in percepts])
        come, hold = self.trigger(places, torch.stack([p.spectrum for p in percepts]), motions)
        offsets, marks = _pad(place.offsets for place in places), 2 * _pad(p.marks for p in percepts)
        words = self._words(places, torch.cat([marks, _pad(evidence)], -1))  # (B, W, D)
        due = 2 * offsets @ self.due[:, None]  # (B, W, 1)

        outside_goal = ~offsets.any(-1, keepdim=True)
        glances = (self.glances(words) + due).masked_fill(outside_goal, -torch.inf).softmax(1).mT @ words
        remaining = 2 * torch.stack([place.remaining for place in places])
        verb = self.verb(torch.tensor([int(p.verbs[-1]) if len(p.verbs) else len(VERBS) for p in percepts]))
        step = self.dropout(F.gelu(self.step(torch.cat([glances.flatten(1), remaining, verb], 1))))
        types, follow, changes, no_word = self.decide(step).split([self.types, 1, CHANGES, ROLES], 1)

        # The screen is wide enough to memorise steps, so it learns at a tenth of the pace.
        types = types + 0.1 * self.screen(F.dropout(self.screen_scale(named["screen"]), 0.3, self.training))
        # "Swipe as it moved":
        types = types + 3 * follow * (10 * motions[:, TRAVEL] @ self.directions.T).tanh()
        types = types.softmax(1).lerp(self.wait, hold[:, None]).clamp(min=1e-12).log()

        in_step = torch.cat([words, offsets, marks, step[:, None].expand_as(words)], -1)
        roles, sides = self.roles(in_step).split([ROLES, KINDS], -1)
        # In "this if the bell rings, or else that", the cue moves the target from one side to the other.
        roles = roles + due + F.pad(2 * sides @ come[..., None], (0, ROLES - 1))
        padding = _pad(torch.ones(len(p.spans), 1) for p in percepts) == 0
        roles = torch.cat([roles.masked_fill(padding, -torch.inf), no_word[:, None]], 1).log_softmax(1)
        return Reading(types, roles[:, :-1, 0].exp(), changes, roles[..., 1], roles[..., 2])

    def _words(self, places: Sequence[Place], marks: Tensor) -> Tensor:
        words = F.gelu(0.3 * self.known(_pad(place.entries for place in places)) + self.marks(marks))
        lengths = [len(place.entries) for place in places]
        packed = pack_padded_sequence(words, lengths, batch_first=True, enforce_sorted=False)
        return self.dropout(words + pad_packed_sequence(self.context(packed)[0], batch_first=True)[0])


def _pad(rows: Iterable[Tensor]) -> Tensor:
    return pad_sequence(list(rows), batch_first=True)
