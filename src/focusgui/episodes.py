"""Recorded demonstrations, whatever their layout on disk, and the paper's split."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from focusgui.actions import SCALE, SWIPES, Action, ActionType, Point
from focusgui.choices import Split

Box = tuple[float, float, float, float]  # left, top, right, bottom, in pixels
SPLIT_SEED = 20260626  # the paper's authors'


@dataclass(frozen=True, slots=True)
class Gold:
    """The right answer to a step."""

    type: ActionType
    size: tuple[int, int]  # the screen's width and height in pixels
    box: Box | None = None  # a touch's target or a swipe's start; a bare point has no extent
    end: Box | None = None
    text: str | None = None

    @property
    def action(self) -> Action:
        """The training target: each box becomes its centre."""
        if self.type in SWIPES and not (self.box and self.end):
            return Action(self.type, *SWIPES[self.type])
        return Action(self.type, self._centre(self.box), self._centre(self.end), self.text)

    def _centre(self, box: Box | None) -> Point | None:
        if box is None:
            return None
        width, height = self.size
        return round((box[0] + box[2]) / 2 / width * SCALE), round((box[1] + box[3]) / 2 / height * SCALE)


@dataclass(frozen=True, slots=True)
class Step:
    """One decision. Media are named relative to `root`, and are read only when needed."""

    app: str
    episode_id: str
    index: int
    goal: str
    history: tuple[str, ...]
    gold: Gold
    root: Path
    screenshot: str
    history_screenshot: str | None = None  # from two steps back
    video: str | None = None
    audio: str | None = None
    dimension: str | None = None
    cue: str | None = None  # "audio" or "video" where that alone is known to decide the step

    def __str__(self) -> str:
        return f"{self.app}/{self.episode_id} step {self.index}"


@dataclass(frozen=True, slots=True)
class Episode:
    app: str
    id: str
    steps: tuple[Step, ...]

    @property
    def key(self) -> str:
        return f"{self.app}-{self.id}"


def steps_of(episodes: Iterable[Episode]) -> list[Step]:
    return [step for episode in episodes for step in episode.steps]


def split_episodes(episodes: Sequence[Episode]) -> dict[Split, list[Episode]]:
    """70% train, 10% dev and 20% test, drawn as the paper's authors drew them."""
    keys = np.array(sorted(episode.key for episode in episodes))
    np.random.default_rng(SPLIT_SEED).shuffle(keys)
    test_end = round(0.2 * len(keys))
    dev_end = test_end + round(0.1 * len(keys))
    test, dev, train = (set(part) for part in np.split(keys, [test_end, dev_end]))
    return {
        "train": [episode for episode in episodes if episode.key in train],
        "dev": [episode for episode in episodes if episode.key in dev],
        "test": [episode for episode in episodes if episode.key in test],
        "all": list(episodes),
    }
