"""Train the network, and find out on held-out demonstrations how good it is."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, groupby, pairwise
from typing import NamedTuple

import numpy as np
from torch import Tensor

from focusgui.core.actions import ActionType
from focusgui.core.episodes import Step
from focusgui.methods.base import Examples, Optimise
from focusgui.methods.focus.answers import AIMED, TRAVELS, Answer, Form
from focusgui.methods.focus.choice import Chances
from focusgui.methods.focus.cues import Lesson
from focusgui.methods.focus.features import NAMED, Features, batched, out_of_sight, padded
from focusgui.methods.focus.network import Network
from focusgui.methods.focus.tokens import Tokens
from focusgui.system import processes
from focusgui.system.progress import note

FOLDS = 5
TRIAL_STEPS = 400  # fewer demonstrations than this are tried in several folds, so that more are held out once
LEAST_UPDATES = 24  # an epoch; a small dataset gets smaller batches
RARE = 0.003  # of all episodes; a word in no more than these, or in one, is to be matched and not learned
MOST_NAMED = 8  # goals


class Example(NamedTuple):
    step: Step
    tokens: Tokens
    features: Features[np.ndarray]
    answer: Answer
    lesson: Lesson | None = None  # on the first step of a wait


class Trial(NamedTuple):
    step: Step
    chance: float
    right: bool


def trained(
    network: Network,
    examples: Sequence[Example],
    forms: Sequence[Form],
    batch: int,
    optimise: Optimise,
    stage: str,
) -> Network:
    network.standardise([own.features for own in examples])
    ends = {  # each episode's last step, in each of its wordings
        (step.key[:2], step.goal): (features, step.gold.type == ActionType.TASK_COMPLETE)
        for step, _, features, *_ in examples
    }
    network.reader.progress.fit(list(ends.values()))
    examples = [*examples, *_still_sought(examples)]
    rarities = _rarities(examples)

    def losses(rows: Sequence[int]) -> Iterator[Tensor]:
        # Steps of a batch lend each other names and cues, so one process takes it whole.
        if processes.state().is_main_process:
            _, tokens, features, answers, _ = zip(*(examples[row] for row in rows), strict=True)
            words, elements = map(padded, zip(*(rarities[row] for row in rows), strict=True))
            given = batched(features)
            yield Chances(network(given, (words, elements)), given, forms).losses(tokens, answers)

    size = min(batch, max(4, len(examples) // LEAST_UPDATES))
    optimise(
        network,
        Examples(len(examples), losses, [1 + len(own.features.shown) for own in examples]),
        None,
        stage,
        batch=size,
    )
    return network.eval()


def _rarities(examples: Sequence[Example]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Of each step's words and elements: 1 if it is rare, and less the more episodes have it.

    Half that for a word that its episode never shows or types, since only its meaning can be of use.
    """
    owned, matched = set[tuple[object, str]](), set[tuple[object, str]]()
    for step, tokens, features, answer, _ in examples:
        owned.update((step.key[:2], text.lower()) for text in (*tokens.words, *tokens.elements.texts))
        used = (features.words[:, NAMED] > 0.5) | answer.typed | tokens.heard
        matched.update((step.key[:2], word) for word in compress(tokens.words, used))
    episodes, few = Counter(text for _, text in owned), max(1, RARE * len({key for key, _ in owned}))

    def of(texts: Sequence[str], shares: Sequence[float] | float = 1) -> np.ndarray:
        return (shares * (few / np.array([episodes[text.lower()] for text in texts])).clip(max=1)).astype(
            np.float32
        )

    rarities = []
    for step, tokens, *_ in examples:
        shares = [1 if (step.key[:2], word) in matched else 0.5 for word in tokens.words]
        rarities.append((of(tokens.words, shares), of(tokens.elements.texts)))
    return rarities


def _still_sought(examples: Sequence[Example]) -> Iterator[Example]:
    """The screen that ended a search would have called for another scroll, but for the words that were found.

    The two differ in nothing else, so they teach to stop at those words, wherever they stand.
    """
    for before, own in pairwise(examples):
        follows = (own.step.key[:2], own.step.goal) == (before.step.key[:2], before.step.goal)
        searched = follows and before.step.gold.type in TRAVELS and own.step.gold.type in AIMED
        if searched and (features := out_of_sight(own.features, before.features)):
            aims, named = np.zeros_like(own.answer.aims), np.zeros_like(own.answer.named)
            wanted = replace(own.answer, form=before.answer.form, aims=aims, named=named)
            yield own._replace(features=features, answer=wanted)


def folds(examples: Sequence[Example], seed: int) -> Iterator[set[tuple[str, str]]]:
    """The episodes that each trial holds out."""
    keys = sorted({own.step.key[:2] for own in examples})
    order = np.random.default_rng(seed).permutation(len(keys))
    for fold in range(min(FOLDS, len(keys), max(1, TRIAL_STEPS // len(examples))) if len(keys) > 2 else 0):
        yield {keys[number] for number in order[fold::FOLDS]}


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
