"""Methods in which the backbone's decoder writes the action."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import torch

from focusgui.core.actions import TYPES, ActionType
from focusgui.core.dialects import CELL, Dialect
from focusgui.core.episodes import Gold, Step
from focusgui.core.errors import FocusError
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision
from focusgui.core.settings import Training
from focusgui.engine.decode import decode, write_freely
from focusgui.engine.encode import Engine
from focusgui.engine.encoder import Encoded
from focusgui.engine.schema import Schema
from focusgui.engine.suffix import Prompts, action_losses, target_ids
from focusgui.methods.base import Method, Optimise
from focusgui.system import processes

Batch = tuple[Sequence[int], dict[int, Encoded]]  # all of its rows, and the steps of those of this process
Steering = tuple[Prompts, Sequence[dict[str, float] | None]]  # with each step's channel priorities


class Steered(Method[Encoded]):
    """As it stands, this is the frozen model. Subclasses change the prompts, or the choice."""

    def __init__(self, engine: Engine, settings: Training) -> None:
        super().__init__(engine, settings)
        if engine.lite:
            raise FocusError(
                "lite has no language model, so it runs only a trained `focus` adapter; use compact"
            )
        self.backbone = engine.backbone

    def read(self, seen: Observation) -> Encoded:
        return self.engine.encode(seen)

    def recorded(self, steps: Sequence[Step]) -> Iterator[Encoded]:
        return self.engine.encoded(steps, continued=True)

    def load(
        self, steps: Sequence[Step], batches: Sequence[Sequence[int]], continued: bool
    ) -> Iterator[Batch]:
        own = [[row for row in batch if row in processes.mine(len(steps))] for batch in batches]
        encoded = self.engine.encoded((steps[row] for rows in own for row in rows), continued)
        for batch, rows in zip(batches, own, strict=True):
            yield batch, {row: next(encoded) for row in rows}

    def fit(self, steps: Sequence[Step], dev: Sequence[Step], optimise: Optimise) -> list[float]:
        return []

    def target(self, gold: Gold) -> list[int]:
        """The tokens that the decoder should write. In the paper, typing has no point."""
        action = gold.action
        if action.type == ActionType.INPUT and not self.settings.web_actions:
            action = replace(action, point=None)
        return target_ids(self.backbone, action)

    @contextmanager
    def steered(self, steps: Sequence[Encoded]) -> Iterator[Steering]:
        nothing = torch.zeros(len(steps), 1, self.backbone.width)
        yield Prompts(self.backbone, self.engine.shared, steps, nothing), [None] * len(steps)

    def decide(self, steps: Sequence[Encoded]) -> list[Decision]:
        with self.steered(steps) as (prompts, priorities):
            rows = zip(self.choose(prompts), priorities, steps, strict=True)
            return [replace(chosen, priorities=own, tokens=step.tokens) for chosen, own, step in rows]

    def choose(self, prompts: Prompts) -> list[Decision]:
        if self.decoding == "constrained":
            schema = Schema(self.backbone)
            kinds = {row: TYPES[best] for row, best in enumerate(schema.type_scores(prompts).argmax(-1))}
            return [Decision(action.to_json()) for action in schema.actions(prompts, kinds).values()]
        rows = range(len(prompts.steps))
        outputs = decode(prompts, {row: write_freely(self.backbone) for row in rows})
        return [Decision(outputs[row]) for row in rows]

    def log_likelihoods(self, steps: Sequence[Encoded], gold: Gold) -> list[float]:
        targets = [self.target(gold)] * len(steps)
        with self.steered(steps) as (prompts, _):
            losses = action_losses(self.backbone, prompts.states_before(targets), targets)
        return (-losses * len(targets[0])).tolist()


class Translated(Steered):
    """A frozen model that answers in a dialect of its own."""

    def __init__(self, engine: Engine, dialect: Dialect) -> None:
        super().__init__(engine, Training())
        self.dialect = dialect

    def choose(self, prompts: Prompts) -> list[Decision]:
        writers = {row: write_freely(self.backbone, patient=True) for row in range(len(prompts.steps))}
        outputs, sizes = decode(prompts, writers), (step.grid.shape for step in prompts.steps)
        return [
            Decision(self.dialect.translate(outputs[row], (CELL * columns, CELL * rows)))
            for row, (rows, columns) in enumerate(sizes)
        ]
