"""The one interface of all methods. Training, evaluation, the agent and the probe know nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from torch import Tensor, nn

from focusgui.core.episodes import Gold, Step
from focusgui.core.policy import Decision
from focusgui.core.settings import Training, checked
from focusgui.engine.encode import Engine
from focusgui.engine.encoder import Encoded
from focusgui.senses import Sense
from focusgui.system import processes
from focusgui.system.progress import track

T = TypeVar("T")


class Examples(NamedTuple):
    size: int
    # For a batch of rows: the losses of those in `processes.mine(size)`, in pieces that each fit in memory.
    losses: Callable[[Sequence[int]], Iterator[Tensor]]


# The shared, resumable loop. It trains weights on examples, and returns each epoch's loss on the dev ones.
Optimise = Callable[[nn.Module, Examples, Examples], list[float]]


class Method(nn.Module, ABC):
    """Its `state_dict` is the adapter that is saved."""

    senses: Sequence[Sense] = ()  # what it needs of a step, beside the backbone's pass
    defaults: Mapping[str, object] = {}  # the training settings that suit it on small datasets
    decoding = "free"

    def __init__(self, engine: Engine, settings: Training) -> None:
        super().__init__()
        self.engine, self.backbone, self.settings = engine, engine.backbone, settings

    @classmethod
    def settings_for(cls, method: str, paper_settings: bool = False, **changes: object) -> Training:
        given = {name: value for name, value in changes.items() if value is not None}
        return checked(Training, {"method": method, **({} if paper_settings else cls.defaults), **given})

    def survey(self, steps: Sequence[Step], keep: Callable[[Encoded], T]) -> list[T]:
        """Fill the store with this process's steps, and return the small part that is kept of everyone's."""
        own = processes.share(steps)
        encoded = track(self.engine.encoded(own, self.senses), "Encoding", len(own))
        return processes.gather(list(map(keep, encoded)))

    @abstractmethod
    def fit(self, steps: Sequence[Step], dev: Sequence[Step], optimise: Optimise) -> list[float]:
        """Train in place, and return each epoch's dev loss. Every launched process calls it."""

    @abstractmethod
    def decide(self, steps: Sequence[Encoded]) -> list[Decision]: ...

    @abstractmethod
    def log_likelihoods(self, steps: Sequence[Encoded], gold: Gold) -> list[float]:
        """In nats: how likely `decide`'s rule finds this answer at each step."""
