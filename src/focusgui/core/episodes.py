"""Recorded demonstrations, whatever their layout on disk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from focusgui.core.actions import SWIPES, Action, ActionType, Point
from focusgui.core.boxes import Box, Pair, centre, to_pixels, to_scale
from focusgui.core.choices import Split
from focusgui.core.observation import REMEMBERED

StepKey = tuple[str, str, int]  # app, episode id, step index


@dataclass(frozen=True, slots=True)
class Gold:
    """The right answer to a step."""

    type: ActionType
    size: tuple[int, int]  # the screen's width and height in pixels
    box: Box | None = None  # a touch's target or a swipe's start; a bare point has no extent
    end: Box | None = None
    text: str | None = None
    point: Pair | None = None  # where the finger landed
    elements: tuple[Box, ...] = ()  # those around that place, for benchmarks whose rules need them
    recorded: bool = False  # the action is then at `point`; in benchmarks it is at the box's centre
    keys: str | None = None
    by: Pair | None = None  # a scroll's pixels, right and down

    @classmethod
    def of(cls, action: Action, size: tuple[int, int]) -> Gold:
        """An action as it was taken, with bare points."""
        box, end = (point and to_pixels(point, size) * 2 for point in (action.point, action.end))
        by = action.by and to_pixels(action.by, size)
        return cls(action.type, size, box, end, action.text, keys=action.keys, by=by)

    @property
    def action(self) -> Action:
        """The training target."""
        if self.type in SWIPES and not (self.box and self.end):
            return Action(self.type, *SWIPES[self.type])
        start = self.point if self.recorded else self.box and centre(self.box)
        point, end, by = (
            pair and self._scaled(pair) for pair in (start, self.end and centre(self.end), self.by)
        )
        return Action(self.type, point, end, self.text, self.keys, by)

    def _scaled(self, pixels: Pair) -> Point:
        x, y = to_scale(pixels, self.size)
        return round(x), round(y)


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
    first: int = 0  # the number that its dataset, and so predictions, give to the step of index 0
    earlier: tuple[str, ...] = ()  # as in an observation; its episode fills this in

    @property
    def key(self) -> StepKey:
        return self.app, self.episode_id, self.first + self.index

    def __str__(self) -> str:
        return f"{self.app}/{self.episode_id} step {self.first + self.index}"


@dataclass(frozen=True, slots=True)
class Episode:
    app: str
    id: str
    steps: tuple[Step, ...]
    split: Split | None = None  # the dataset's own; "all" where that leaves the episode out of every split
    left_out: tuple[str, ...] = ()  # what was done and has no step
    wordings: tuple[str, ...] = ()  # other ways to say its goal

    def __post_init__(self) -> None:
        screens = tuple(step.screenshot for step in self.steps)
        steps = (
            replace(step, earlier=screens[max(0, i - REMEMBERED) : i])
            if i and len(step.history) == i
            else step
            for i, step in enumerate(self.steps)
        )
        object.__setattr__(self, "steps", tuple(steps))

    @property
    def key(self) -> str:
        return episode_key(self.app, self.id)


class Episodes(list[Episode]):
    """A dataset's episodes, and the keys of any that were skipped as faulty."""

    def __init__(self, episodes: Iterable[Episode] = (), skipped: Iterable[str] = ()) -> None:
        super().__init__(episodes)
        self.skipped = frozenset(skipped)


def episode_key(app: str, episode_id: str) -> str:
    return f"{app}-{episode_id}"


def steps_of(episodes: Iterable[Episode]) -> list[Step]:
    return [step for episode in episodes for step in episode.steps]


def in_every_wording(episodes: Iterable[Episode]) -> list[Step]:
    """Each episode's steps, and the same again for each other wording.

    They keep their episode's name, so that all are held out together.
    """
    return [
        replace(step, goal=goal) if goal else step
        for episode in episodes
        for goal in (None, *episode.wordings)
        for step in episode.steps
    ]


def with_history(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Give each step of an episode the actions before it, and the screenshot from two steps back."""
    actions = tuple(step.gold.action.to_history() for step in steps)
    return tuple(
        replace(step, history=actions[:i], history_screenshot=steps[i - 2].screenshot if i >= 2 else None)
        for i, step in enumerate(steps)
    )
