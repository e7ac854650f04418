"""What is measured straight from a step's media, with no backbone."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from focusgui.core.observation import Observation
from focusgui.core.settings import Inputs


class Sense(NamedTuple):
    """The store keeps each sense's results apart, so a change to one leaves all else there."""

    name: str  # ends in a version: raise it with any change to what is measured
    measure: Callable[[Observation, Inputs], dict[str, Tensor]]
