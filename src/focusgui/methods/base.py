"""The one interface of all methods. Training, evaluation, the agent and the probe know nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from torch import Tensor, nn

from focusgui.core.episodes import Gold, Step
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision, Vigil
from focusgui.core.settings import Training, checked
from focusgui.engine.encode import Engine
from focusgui.system import processes
from focusgui.system.progress import track


class Examples(NamedTuple):
    size: int
    # For a batch of rows: the losses of those in `processes.mine(size)`, in pieces that each fit in memory.
    losses: Callable[[Any], Iterator[Tensor]]
    lengths: Sequence[int] = ()  # if given, a batch has examples of like length
    # Turns the coming batches into what `losses` takes, so that one can be read while another is trained on.
    load: Callable[[Sequence[Sequence[int]]], Iterator[Any]] = iter


class Optimise(Protocol):
    """The shared, resumable loop. It trains on examples, and returns each epoch's loss on the dev ones.

    A method that calls it more than once names each `stage`. `changes` are to the training settings.
    """

    def __call__(
        self, weights: nn.Module, train: Examples, dev: Examples | None, stage: str = ..., **changes: object
    ) -> list[float]: ...


class Method[Read](nn.Module, ABC):
    """Its `state_dict` is the adapter that is saved. `Read` is what it makes of one step."""

    defaults: Mapping[str, object] = {}  # the training settings that suit it on small datasets
    usual_backbone = "compact"
    holds_out = False  # whether it finds its own held-out episodes, and so can be given them all
    decoding = "free"

    def __init__(self, engine: Engine, settings: Training) -> None:
        super().__init__()
        self.engine, self.settings = engine, settings

    @classmethod
    def settings_for(cls, method: str, paper_settings: bool = False, **changes: object) -> Training:
        given = {name: value for name, value in changes.items() if value is not None}
        return checked(Training, {"method": method, **({} if paper_settings else cls.defaults), **given})

    def survey[T](self, steps: Sequence[Step], keep: Callable[[Read], T]) -> list[T]:
        """Fill the store with this process's steps, and return the small part that is kept of everyone's."""
        own = processes.share(steps)
        return processes.gather(list(map(keep, track(self.recorded(own), "Encoding", len(own)))))

    @abstractmethod
    def read(self, seen: Observation) -> Read: ...

    @abstractmethod
    def recorded(self, steps: Sequence[Step]) -> Iterator[Read]:
        """What `read` gives for recorded steps, from the store where it has them."""

    @abstractmethod
    def fit(self, steps: Sequence[Step], dev: Sequence[Step], optimise: Optimise) -> list[float]:
        """Train in place, and return each epoch's dev loss. Every launched process calls it."""

    @abstractmethod
    def decide(self, steps: Sequence[Read]) -> list[Decision]: ...

    def warm_up(self) -> None:
        """Load now whatever would make its first reaction late."""

    def vigil(self, seen: Observation) -> Vigil | None:
        return None

    @abstractmethod
    def log_likelihoods(self, steps: Sequence[Read], gold: Gold) -> list[float]:
        """In nats: how likely `decide`'s rule finds this answer at each step."""
