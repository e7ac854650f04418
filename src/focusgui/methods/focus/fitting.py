"""Train the network, and find out on held-out demonstrations how good it is."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from focusgui.core.actions import ActionType, Point
from focusgui.core.episodes import Step
from focusgui.core.settings import Training
from focusgui.methods.base import Examples, Optimise
from focusgui.methods.focus.answers import Answer, Form
from focusgui.methods.focus.choice import Chances
from focusgui.methods.focus.features import Features, batched, padded
from focusgui.methods.focus.network import Network
from focusgui.methods.focus.tokens import Tokens
from focusgui.scoring.rules import is_exact
from focusgui.system import processes
from focusgui.system.progress import note

FOLDS = 5
TRIAL_STEPS = 400  # fewer demonstrations than this are tried in several folds, so that more are held out once
LEAST_UPDATES = 24  # an epoch; a small dataset gets smaller batches
MOST_NAMED = 8  # goals


class Example(NamedTuple):
    step: Step
    tokens: Tokens
    features: Features[np.ndarray]
    answer: Answer


class Trial(NamedTuple):
    step: Step
    chance: float
    right: bool


def trained(
    examples: Sequence[Example], forms: Sequence[Form], settings: Training, optimise: Optimise, stage: str
) -> Network:
    torch.manual_seed(settings.seed)
    network = Network(len(forms), settings)
    network.standardise([own.features for own in examples])
    ends = {  # each episode's last step, in each of its wordings
        (step.key[:2], step.goal): (features, step.gold.type == ActionType.TASK_COMPLETE)
        for step, _, features, _ in examples
    }
    network.reader.progress.fit(list(ends.values()))
    texts = [(own.tokens.words, own.tokens.elements.texts) for own in examples]
    owned = {
        (own.step.key[:2], text.lower())
        for own, both in zip(examples, texts, strict=True)
        for part in both
        for text in part
    }
    episodes = Counter(text for _, text in owned)
    rarities = [
        [np.array([1 / episodes[text.lower()] for text in part], np.float32) for part in both]
        for both in texts
    ]

    def losses(rows: Sequence[int]) -> Iterator[Tensor]:
        # Steps of a batch lend each other names and cues, so one process takes it whole.
        if processes.state().is_main_process:
            _, tokens, features, answers = zip(*(examples[row] for row in rows), strict=True)
            batch, (words, elements) = (
                batched(features),
                map(padded, zip(*(rarities[row] for row in rows), strict=True)),
            )
            yield Chances(network(batch, (words, elements)), batch, forms).losses(tokens, answers)

    size = min(settings.batch, max(4, len(examples) // LEAST_UPDATES))
    optimise(
        network,
        Examples(len(examples), losses, [1 + len(own.features.shown) for own in examples]),
        None,
        stage,
        batch=size,
    )
    return network.eval()


def folds(examples: Sequence[Example], seed: int) -> Iterator[tuple[list[Example], list[Example]]]:
    """What to train on, and what is held out."""
    keys = sorted({own.step.key[:2] for own in examples})
    order = np.random.default_rng(seed).permutation(len(keys))
    for fold in range(min(FOLDS, len(keys), max(1, TRIAL_STEPS // len(examples))) if len(keys) > 2 else 0):
        held = {keys[number] for number in order[fold::FOLDS]}
        yield (
            [own for own in examples if own.step.key[:2] not in held],
            [own for own in examples if own.step.key[:2] in held],
        )


@torch.no_grad()
def tried(network: Network, ways: dict[Form, Point], examples: Sequence[Example]) -> Iterator[Trial]:
    for own in examples:
        batch = batched([own.features])
        action, chance = Chances(network(batch), batch, list(ways)).best(0, own.tokens, list(ways.values()))
        yield Trial(own.step, chance, is_exact(action, own.step.gold))


def report(trials: Sequence[Trial]) -> None:
    if not trials:
        note("With fewer than three demonstrations none can be held out, so there is no estimate")
        return
    episodes = [list(own) for _, own in groupby(trials, lambda trial: trial.step.key[:2])]
    failed = [own[0].step.goal for own in episodes if not all(trial.right for trial in own)]
    note(
        f"Held out from training, {len(episodes) - len(failed)} of {len(episodes)} demonstrations were "
        f"repeated without a mistake, and {sum(trial.right for trial in trials)} of their {len(trials)} steps"
    )
    if goals := [goal for goal, _ in Counter(failed).most_common(MOST_NAMED)]:
        note(
            "\n  ".join(
                ["Record more demonstrations of goals like these:", *(f"{goal:.150}" for goal in goals)]
            )
        )
