"""A frozen backbone, with or without an adapter, as a policy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path

import torch

from focusgui import checkpoint
from focusgui.actions import SWIPES, TOUCHES, Action, ActionType
from focusgui.backbones import load_backbone
from focusgui.backbones.base import Backbone
from focusgui.checkpoint import AdapterConfig
from focusgui.choices import Precision
from focusgui.engine.decode import decode, write_freely
from focusgui.engine.encode import Encoded, Engine
from focusgui.engine.schema import TYPES, Schema
from focusgui.engine.store import Store
from focusgui.engine.suffix import Continuation
from focusgui.episodes import Step
from focusgui.errors import FocusError
from focusgui.focus.adapter import ConstantAdapter, FocusAdapter
from focusgui.focus.channels import CHANNELS
from focusgui.lora import Lora
from focusgui.observation import Observation
from focusgui.policy import Decision, Policy
from focusgui.settings import Training

BATCH = 16  # steps decoded together
Adapter = FocusAdapter | ConstantAdapter | Lora


def new_adapter(backbone: Backbone, training: Training) -> Adapter:
    if training.method == "lora":
        return Lora(backbone)
    if training.method == "constant":
        return ConstantAdapter(backbone.width, training.positions)
    return FocusAdapter(backbone.width, training.positions, training.latent, training.dropout)


class Agent(Policy):
    def __init__(
        self,
        engine: Engine,
        config: AdapterConfig | None = None,
        adapter: Adapter | None = None,
        *,
        constrained: bool = False,
    ) -> None:
        """With the engine alone, this is the frozen model."""
        self.engine, self.backbone, self.config = engine, engine.backbone, config
        self.adapter = (adapter or ConstantAdapter(engine.backbone.width, k=1)).eval()
        self.schema = Schema(engine.backbone) if constrained else None

    @classmethod
    def from_pretrained(
        cls,
        path: str | Path,
        backbone: str | Engine | None = None,
        precision: Precision = "auto",
        store: Store | None = None,
    ) -> "Agent":
        """Open an adapter's folder. `backbone` says where its model is, if not where it was in training."""
        path = Path(path)
        config, weights = checkpoint.read_config(path), checkpoint.read_weights(path)
        if isinstance(backbone, Engine):
            engine = backbone
        else:
            revision = config.revision if backbone in (None, config.backbone) else None
            engine = Engine(
                load_backbone(backbone or config.backbone, config.inputs, precision, revision), store
            )
        if engine.backbone.identity != config.identity:
            raise FocusError(
                f"{path} was trained on {config.backbone}, and {engine.backbone.name} has other weights"
            )
        if engine.backbone.inputs != config.inputs:
            raise FocusError(f"{path} was trained with other input settings than this engine's")
        adapter = new_adapter(engine.backbone, config.training)
        try:
            adapter.load_state_dict(weights)
        except RuntimeError as error:
            raise FocusError(f"{path / checkpoint.WEIGHTS} does not match its {checkpoint.CONFIG}") from error
        return cls(engine, config, adapter)

    def save_pretrained(self, path: str | Path) -> None:
        if self.config is None:
            raise FocusError("the frozen model has no adapter to save")
        checkpoint.save(Path(path), self.config, self.adapter.state_dict())

    def act(self, observation: Observation) -> Decision:
        return self.decide([self.engine.encode(observation)])[0]

    def predict(self, steps: Sequence[Step]) -> Iterator[Decision]:
        encoded = self.engine.encoded(steps)
        while batch := list(islice(encoded, BATCH)):
            yield from self.decide(batch)

    def describe(self) -> dict[str, object]:
        return {
            "method": self.config.training.method if self.config else "frozen",
            "decoding": "constrained" if self.schema else "free",
            "backbone": self.backbone.name,
            "revision": self.backbone.revision,
            "precision": str(self.backbone.dtype).removeprefix("torch."),
            "inputs": self.backbone.inputs.model_dump(),
            "training": self.config.training.model_dump() if self.config else None,
        }

    @torch.no_grad()
    def decide(self, steps: Sequence[Encoded]) -> list[Decision]:
        adapter, shared = self.adapter, self.engine.shared
        with adapter.applied() if isinstance(adapter, Lora) else nullcontext():
            if isinstance(adapter, Lora):
                shared, steps = adapter.refill(steps, shared.keys[0].shape[1])
                residuals, weights = torch.zeros(len(steps), 1, self.backbone.width), None
            else:
                residuals, weights = adapter(torch.stack([step.channels for step in steps]))
            start = partial(Continuation, self.backbone, shared, steps, residuals)
            if self.schema:
                outputs = [action.to_json() for action in self._constrained(self.schema, start)]
            else:
                written = decode(start(), {row: write_freely(self.backbone) for row in range(len(steps))})
                outputs = [written[row] for row in range(len(steps))]
        return [
            Decision(
                output, None if weights is None else dict(zip(CHANNELS, weights[row].tolist(), strict=True))
            )
            for row, output in enumerate(outputs)
        ]

    def _constrained(self, schema: Schema, start: Callable[[], Continuation]) -> list[Action]:
        kinds = [TYPES[best] for best in schema.type_scores(start()).argmax(-1)]
        unwritten = (*TOUCHES, *SWIPES, ActionType.INPUT)
        written = decode(
            start(), {row: schema.write(kind) for row, kind in enumerate(kinds) if kind in unwritten}
        )
        return [written.get(row, Action(kind)) for row, kind in enumerate(kinds)]
