"""Anything that maps an observation to an action."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from focusgui.core.actions import Action, parse_action
from focusgui.core.episodes import Step
from focusgui.core.media import Sound
from focusgui.core.observation import Observation


@dataclass(frozen=True)
class Decision:
    output: str  # the text that is scored
    priorities: dict[str, float] | None = None  # the adapter's weight on each channel; they sum to 1
    pointer_map: NDArray[np.float32] | None = None  # (rows, columns) over the whole screenshot; sums to 1
    tokens: dict[str, int] | None = None  # how much of each modality reached the model
    confidence: float | None = None  # the chance that the action is right; 0 for a goal unlike any taught

    @property
    def action(self) -> Action | None:
        """None where the output is not a whole, valid action."""
        action = parse_action(self.output)
        return action if action and action.complete else None


class Vigil(ABC):
    """A policy's watch over one wait. It gets all new sound and frames as they come."""

    @abstractmethod
    def notices(self, sound: Sound | None, frames: Sequence[Image.Image]) -> bool:
        """Whether its cue has come."""

    @abstractmethod
    def act(self, observation: Observation) -> Decision:
        """What to do then."""


class Policy(ABC):
    batch = 1  # steps that `predict` decides together

    @abstractmethod
    def act(self, observation: Observation) -> Decision: ...

    def vigil(self, observation: Observation) -> Vigil | None:
        """For a wait that `act` chose there. Without one, `act` is asked again every two seconds."""
        return None

    @abstractmethod
    def predict(self, steps: Sequence[Step]) -> Iterator[Decision]:
        """What `act` gives for each recorded step, in order."""

    @abstractmethod
    def describe(self) -> dict[str, object]:
        """The settings that a result should carry."""
