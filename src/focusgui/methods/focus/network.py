"""The one trained model. It reads the goal, weighs the channels, and scores each form, element and word.

Beside its habits, most of it is products of what a step asks for and what a token is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.core.settings import Training
from focusgui.methods.focus.features import (
    CHANGES,
    CUE,
    ELEMENT,
    HISTORY,
    MOST_CUES,
    NAME,
    NAME_LIKE,
    NAMED,
    RARITY,
    STATE,
    TIES,
    TOUCHES,
    USED,
    Features,
)
from focusgui.methods.focus.habits import H, Habits
from focusgui.methods.focus.icons import Icons
from focusgui.methods.focus.layers import NEVER, Blank, D, StepDropout, softly_most, swapping
from focusgui.methods.focus.progress import OUTLOOK
from focusgui.methods.focus.reader import SHORT, Reader, Reading
from focusgui.methods.focus.relations import TEXT
from focusgui.methods.focus.traits import SCROLLED
from focusgui.methods.focus.waiting import Hunch, Waiting
from focusgui.senses.meaning import WIDTH
from focusgui.senses.screen import LOOK

CHANNELS = ("goal", "history", "screen", "sound", "clip")
LINKS = 3 * TIES + TOUCHES + CHANGES
ITSELF = 3 * NAME + ELEMENT
THING = ITSELF + LINKS
FINDS = 5
SCENE = NAME + ELEMENT
CONTEXT = 2 * WIDTH + OUTLOOK + STATE + HISTORY + SCENE + MOST_CUES
# Before any training, each tie to a word speaks for a target by this much.
LIKELY = torch.tensor([{"quotes": 2.0, "shares": 0.0, "suits": 0.0}.get(name, 1.0) for name in TEXT])
Rarities = tuple[Tensor, Tensor]  # of words (B, W) and elements (B, E): 1 over the episodes that have each


class Scores(NamedTuple):
    waits: Tensor  # (B, 2): the log probabilities of waiting and of acting
    forms: Tensor  # (B, forms)
    onward: Tensor  # (B, 1): for every scroll and swipe, from whether what the goal names is in sight
    targets: Tensor  # (B, E, 3): as an aimed action's element, as any other's place, and as a drag's end
    offsets: Tensor  # (B, E, 2, 3): whether the start and the end are off the element, and where
    words: Tensor  # (B, W, 3): as a text's first, last and any token
    phrases: Tensor  # (B, E, 3): likewise
    focus: Tensor  # (B, W): as the target's name
    cue: Hunch
    priorities: Tensor  # (B, channels)
    due: Tensor  # (B, P): of each clause


class Priorities(nn.Module):
    """Algorithm 1 of the paper, over our channels. The goal is the decision's reference."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.channels = nn.ModuleList(Blank(width, D, 0.2) for width in widths)
        self.embeddings = nn.Parameter(torch.randn(len(widths), D))
        self.reference, self.score = Blank(widths[0], D, 3), nn.Linear(D, 1, bias=False)

    def forward(self, summaries: Sequence[Tensor], present: Tensor) -> Tensor:
        channels = torch.stack([own(x) for own, x in zip(self.channels, summaries, strict=True)], 1)
        scores = self.score((channels + self.embeddings + self.reference(summaries[0])[:, None]).tanh())
        return scores[..., 0].masked_fill(~present, NEVER).softmax(-1)


class Network(nn.Module):
    usual_words: Tensor
    usual_goals: Tensor
    usual_cues: Tensor
    cue_scales: Tensor

    def __init__(self, forms: int, settings: Training) -> None:
        super().__init__()
        self.weighs, self.drop = "priorities" not in settings.without, StepDropout(settings.dropout)
        self.at_times = nn.Dropout1d(0.3)  # a whole goal or scene is easily learned by heart
        self.register_buffer("usual_words", torch.zeros(2, WIDTH))  # alone, and in context
        self.register_buffer("usual_goals", torch.zeros(2, WIDTH))
        self.register_buffer("usual_cues", torch.zeros(3, CUE))  # by kind
        self.register_buffer("cue_scales", torch.zeros(3, CUE))
        self.reader, self.waiting = Reader(settings.dropout), Waiting(LINKS + SCENE, settings.dropout)
        self.priorities = Priorities((WIDTH, HISTORY, SCENE, CUE + 1, CUE + 1))
        self.wanted, self.always = Blank(CONTEXT, THING, 0.2), Blank(LINKS, 1, 10)
        self.always.weight.data[0, : len(TEXT)] = LIKELY / self.always.pace
        self.thing, self.step = Blank(THING, D, 0.5), Blank(CONTEXT, D, 0.5)
        self.sought, self.onward = Blank(WIDTH, ITSELF, 3), Blank(FINDS, 1, 15)
        self.biases = nn.Parameter(0.5 * torch.randn(2, D))
        self.wish, self.judge, self.shift = nn.Linear(D, D), nn.Linear(D, 12), Blank(THING, 6, 2)
        self.asked, self.mixed = Blank(CONTEXT, forms, 1.5), nn.Linear(D, forms)
        self.icons, self.habits, self.usual = Icons(), Habits(), Blank(H, forms, 3)
        self.of_words, self.of_elements = Blank(H, 4, 3), Blank(H, 12, 3)
        self.seen, self.cued = Blank(NAME, forms, 10), Blank(2 * CUE, forms, 10)

    def adopt(self, other: Network, rows: Sequence[int | None]) -> None:
        """Take its weights but those of cues, and fix its habits. `rows` has each form's number there."""
        weights = self.state_dict()
        for name, weight in other.state_dict().items():
            if (part := name.split(".")[0]) in ("asked", "mixed", "seen", "usual"):
                for mine, theirs in enumerate(rows):
                    weights[name][mine] = 0 if theirs is None else weight[theirs]
            elif part not in ("waiting", "cued", "usual_cues", "cue_scales"):
                weights[name].copy_(weight)
        self.habits.requires_grad_(False)

    def standardise(self, steps: Sequence[Features[np.ndarray]]) -> None:
        if not self.usual_goals.any():  # adopted weights go with their own centres
            for row, name in enumerate(("alone", "in_context")):
                sums = sum(getattr(step, name).sum(0, np.float32) for step in steps)
                self.usual_words[row] = torch.tensor(sums / max(1, sum(len(step.sides) for step in steps)))
            self.usual_goals.copy_(torch.tensor(np.mean([step.whole for step in steps], 0, np.float32)))
        for kind in (1, 2):
            if len(
                own := torch.tensor(np.concatenate([step.cues[step.kinds == kind] for step in steps])).float()
            ):
                # The last four are when it came, and its kind.
                self.usual_cues[kind, :-2] = own.mean(0)[:-2]
                self.cue_scales[kind] = torch.cat(
                    [0.3 / (own.std(0, correction=0)[:-4] + 0.1), torch.tensor([0.3, 0.3, 1, 1])]
                )

    def _centred(self, batch: Features[Tensor], rare: Rarities | None) -> Features[Tensor]:
        def less(own: Tensor, usual: Tensor) -> Tensor:
            return (own - usual) * own.any(-1, keepdim=True)

        word, context = self.usual_words
        alone, in_context, names = (
            less(batch.alone, word),
            less(batch.in_context, context),
            less(batch.names, word @ SHORT),
        )
        elements = batch.elements
        if rare:
            words, others = map(swapping, rare)
            alone, in_context, names = words(alone), words(in_context), others(names)
            # People stop scrolling as a target enters, so in their recordings it is always low and new.
            kept = torch.ones(len(elements), 1, ELEMENT)
            for columns in SCROLLED:
                kept[..., LOOK:][..., columns] = torch.rand(len(kept), 1, 1) > 0.5
            elements = elements * kept
        cues = (batch.cues - self.usual_cues[batch.kinds]) * self.cue_scales[batch.kinds]
        whole = less(batch.whole, self.usual_goals)
        return batch._replace(
            alone=alone, in_context=in_context, names=names, elements=elements, whole=whole, cues=cues
        )

    def forward(self, given: Features[Tensor], rare: Rarities | None = None) -> Scores:
        batch = self._centred(self.icons(given), rare)
        reading = self.reader(batch)
        root = batch.shown.sum(1, keepdim=True).clamp(min=1).sqrt()
        scene = 2 * torch.cat([batch.names.sum(1), batch.elements.sum(1) / root], -1) / root
        members = batch.kinds[:, None] == torch.tensor([[1], [2]])
        cues = members.float() @ batch.cues / members.sum(2, keepdim=True).clamp(min=1)  # (B, 2, CUE)

        watching, met, which = batch.cued.split([1, 2, MOST_CUES], 1)
        sounding = members[:, 0].any(1) | (batch.sides == 2).any(1) | (met[:, 0] > 0)
        present = [
            torch.ones_like(sounding),
            batch.acted[:, 1] > 0,
            (batch.shown > 0).any(1),
            sounding,
            members[:, 1].any(1) | (met[:, 1] > 0),
        ]
        senses = torch.cat([cues, 10 * met[..., None]], -1)
        summaries = reading.now + 0.3 * reading.whole, batch.history, scene, *senses.unbind(1)
        priorities = self.priorities(summaries, there := torch.stack(present, 1))
        priorities = priorities if self.weighs else there / there.sum(1, keepdim=True)
        # From here on, each channel is heard only as loudly as its priority.
        gains = (priorities / priorities.amax(1, keepdim=True))[..., None]
        of_goal, of_history, of_screen, of_sound, of_clip = gains.unbind(1)
        history, scene = batch.history * torch.where(there[:, 1:2], of_history, 1), scene * of_screen
        whole, state = (self.at_times(own) for own in (reading.whole * of_goal, batch.state))
        asks = reading.now * of_goal, whole, 2 * reading.left, state, history, self.at_times(scene)
        noticed = (met * gains[:, 3:, 0]).sum(1, keepdim=True)
        context = torch.cat([self.drop(torch.cat(asks, -1)), 6 * which * noticed], -1)
        step = F.gelu(self.step(context) + self.biases[0])

        cue = self.waiting.cue(batch, reading, history, of_sound, of_clip)
        labels = F.pad(batch.names, (0, 0, 0, 1))[torch.arange(len(step))[:, None, None], batch.labels]
        itself = self.drop(torch.cat([batch.names, 0.7 * labels.flatten(2), batch.elements], -1))
        habit = self.habits(batch, reading, itself, gains)
        roles = self.reader.choose(reading, history) + self.of_words(habit.words)
        focus = roles[..., 0]
        links = [
            _tied(batch, reading, focus, of_goal * cue.heeded, of_sound),
            batch.touches * of_history[:, None],
            batch.changes * of_clip[:, None],
        ]
        linked = torch.cat(links, -1)
        things = torch.cat([itself, linked], -1)
        hidden = F.gelu(self.thing(things) + self.biases[1] + self.wish(step)[:, None])
        judged = self.judge(hidden) + self.of_elements(habit.elements)
        targets, offsets, phrases = judged.split([3, 6, 3], -1)
        wanted = self.wanted(context) + F.pad(self.sought(self.drop(reading.lacking * of_goal)), (0, LINKS))
        targets = targets + F.pad(things @ wanted[..., None] + self.always(linked), (0, 2))

        absent = batch.shown[..., None] == 0
        seen = self.seen(batch.names).masked_fill(absent & ~absent.all(1, keepdim=True), NEVER)
        seen = (seen.logsumexp(1) - 2 * root.log()) * of_screen  # some element speaks for the form
        forms = self.usual(habit.step) + self.asked(context) + self.mixed(step) + seen
        forms = forms + self.cued((cues * gains[:, 3:]).flatten(1))
        sights = torch.cat([linked.masked_fill(absent, 0).amax(1).relu(), scene], -1)
        waits = self.waiting(cue, sights, watching, noticed)
        words = roles[..., 1:] + (batch.sides == 2)[..., None] * (of_sound[:, None] + 1e-3).log()
        targets = targets.masked_fill(absent, NEVER)
        offsets = (offsets + self.shift(things)).unflatten(-1, (2, 3))
        onward = self.onward(_found(batch, reading, focus) * of_screen)
        copies = words, 3 * phrases - 2
        return Scores(waits, forms, onward, targets, offsets, *copies, focus, cue, priorities, reading.turns)


def _found(batch: Features[Tensor], reading: Reading, focus: Tensor) -> Tensor:
    """(B, FINDS): whether the screen has unused words of the goal, of several kinds, and how many."""
    words, rarity = batch.words, batch.words[..., RARITY]
    named = (batch.sides == 1) * words[..., NAMED] * (1 - words[..., USED])
    kinds = torch.stack(
        [focus.sigmoid(), rarity, rarity * reading.due, words[..., NAME_LIKE] * reading.due], -1
    )
    return torch.cat([(named[..., None] * kinds).amax(1), (named * rarity).sum(1, True).clamp(max=4) / 2], -1)


def _tied(
    batch: Features[Tensor], reading: Reading, focus: Tensor, of_goal: Tensor, of_sound: Tensor
) -> Tensor:
    """(B, E, 3 TIES): each element's ties to the words in focus, to rare unused ones, and to due ones."""
    goal, rarity = (batch.sides == 1) * of_goal, batch.words[..., RARITY]
    focused = focus.sigmoid() * (goal + (batch.sides == 2) * of_sound)
    words = torch.stack(
        [focused, goal * rarity * (1 - 0.7 * batch.words[..., USED]), goal * rarity * reading.due], -1
    )
    return softly_most(batch.ties.flatten(1, 2), words).view(*batch.ties.shape[:3], -1).mT.flatten(2)
