"""Which episodes are the same, whatever their names, and which are for training, dev and test."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

import numpy as np

from focusgui.core.choices import Split
from focusgui.core.episodes import Episode, Episodes
from focusgui.datasets.steps import read_media
from focusgui.system.files import digest

SPLIT_SEED = 20260626  # the paper's authors'
_HELD_OUT_FIRST: tuple[Split, ...] = ("test", "dev", "train", "all")


def fingerprint(episode: Episode) -> str:
    """Of its goal and the bytes of its media. Renaming, moving or relabelling it changes nothing.

    Adapters hold these. Without the very same media, no guess at a goal can be checked against one.
    """
    shown = [
        [
            step.goal,
            *(name and read_media(step, name, digest) for name in (step.screenshot, step.video, step.audio)),
        ]
        for step in episode.steps
    ]
    return hashlib.sha256(json.dumps(shown).encode()).hexdigest()[:32]


def _identities(episodes: Sequence[Episode]) -> list[object]:
    """Equal for copies. Media are read only where the goals leave a doubt."""
    goals = [tuple(step.goal for step in episode.steps) for episode in episodes]
    counts = Counter(goals)
    return [fingerprint(e) if counts[own] > 1 else own for e, own in zip(episodes, goals, strict=True)]


def without(episodes: Sequence[Episode], others: Sequence[Episode]) -> list[Episode]:
    """Those that are no copy of any of `others`."""
    identities = _identities([*episodes, *others])
    taken = set(identities[len(episodes) :])
    return [episode for episode, own in zip(episodes, identities, strict=False) if own not in taken]


def is_benchmark(episodes: Sequence[Episode]) -> bool:
    """Public datasets and the sandbox name their splits or their task categories. Recordings have neither."""
    return any(episode.split or episode.steps[0].dimension for episode in episodes)


def split_episodes(episodes: Sequence[Episode]) -> dict[Split, list[Episode]]:
    """The dataset's own splits, or else 70% train, 10% dev and 20% test as the paper's authors drew them.

    Copies are never on two sides. In a drawn split they follow the first by name. A dataset's own test
    split must stay as published, so there a copy on the training side goes into no split.
    """
    names = {episode.key: episode.split or "all" for episode in episodes}
    drawn = not any(episode.split for episode in episodes)
    if drawn:
        # Skipped episodes keep their places in the draw, so that skipping moves no other.
        keys = _shuffled({*names, *(episodes.skipped if isinstance(episodes, Episodes) else ())})
        test_end = round(0.2 * len(keys))
        names = dict.fromkeys(keys, "train")
        names |= dict.fromkeys(keys[: test_end + round(0.1 * len(keys))], "dev")
        names |= dict.fromkeys(keys[:test_end], "test")
    elif "dev" not in names.values():
        keys = _shuffled(key for key, name in names.items() if name == "train")
        names |= dict.fromkeys(keys[: round(0.1 * len(keys))], "dev")
    ordered = sorted(episodes, key=lambda e: e.key if drawn else _HELD_OUT_FIRST.index(names[e.key]))
    sides: dict[object, Split] = {}
    for episode, identity in zip(ordered, _identities(ordered), strict=True):
        if (side := sides.setdefault(identity, names[episode.key])) != names[episode.key]:
            names[episode.key] = side if drawn else "all"
    return {name: [e for e in episodes if name in ("all", names[e.key])] for name in get_args(Split)}


def _shuffled(keys: Iterable[str]) -> list[str]:
    array = np.array(sorted(keys))
    np.random.default_rng(SPLIT_SEED).shuffle(array)
    return array.tolist()
