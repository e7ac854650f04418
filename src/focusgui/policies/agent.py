"""A frozen backbone, with or without an adapter, as a policy."""

import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from focusgui.backbones.base import sample_digest
from focusgui.core.choices import Precision
from focusgui.core.episodes import Step
from focusgui.core.errors import FocusError
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision, Policy, Vigil
from focusgui.core.settings import Training
from focusgui.engine.encode import Engine, open_engine
from focusgui.engine.store import Store
from focusgui.methods import checkpoint, method_class
from focusgui.methods.base import Method
from focusgui.methods.checkpoint import AdapterConfig
from focusgui.methods.steered import Steered
from focusgui.scoring.metrics import Metrics
from focusgui.system.progress import note


class Agent(Policy):
    batch = 16

    def __init__(
        self, engine: Engine, config: AdapterConfig | None = None, method: Method[Any] | None = None
    ) -> None:
        """With the engine alone, this is the frozen model."""
        self.engine, self.backbone, self.config = engine, engine.frozen, config
        self.method: Method[Any] = (method or Steered(engine, Training())).eval()

    @classmethod
    def from_pretrained(
        cls,
        path: str | Path,
        backbone: str | Engine | None = None,
        precision: Precision = "auto",
        store: Store | None = None,
        trust_remote_code: bool = False,
    ) -> Agent:
        """Open an adapter's folder or hub id. `backbone` says where its model is, if it has moved."""
        path = checkpoint.locate(path)
        config, weights = checkpoint.read(path)
        revision = config.revision if backbone in (None, config.backbone) else None
        engine = open_engine(
            backbone or config.backbone, config.inputs, precision, store, trust_remote_code, revision
        )
        if engine.frozen.identity != config.identity:
            raise FocusError(
                f"{path} was trained on {config.backbone}, and {engine.frozen.name} has other weights"
            )
        if engine.frozen.code != config.code:
            note(f"The code of {engine.frozen.name} has changed since {path} was trained")
        kind = method_class(config.training.method)
        if config.holds_goal_words:
            from focusgui.methods.format1 import FirstFocus

            kind = FirstFocus
        method = kind(engine, config.training)
        try:
            method.load_state_dict(weights)
        except RuntimeError as error:
            raise FocusError(f"{path / checkpoint.WEIGHTS} does not match its {checkpoint.CONFIG}") from error
        if path != checkpoint.STARTER:  # most of its goals need no ears
            method.warm_up()
        return cls(engine, config, method)

    def save_pretrained(self, path: str | Path, scores: Metrics | None = None) -> None:
        """`scores`, as `evaluate` returns them, go on the model card."""
        if self.config is None:
            raise FocusError("the frozen model has no adapter to save")
        checkpoint.save(Path(path), self.config, self.method.state_dict(), scores)

    def push_to_hub(
        self, repo: str, scores: Metrics | None = None, private: bool = True, goal_words: bool = False
    ) -> str:
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(Path(folder, "adapter"), scores)
            return checkpoint.push(Path(folder, "adapter"), repo, private=private, goal_words=goal_words)

    @torch.no_grad()
    def act(self, observation: Observation) -> Decision:
        return self.method.decide([self.method.read(observation)])[0]

    def vigil(self, observation: Observation) -> Vigil | None:
        return self.method.vigil(observation)

    @torch.no_grad()
    def predict(self, steps: Sequence[Step]) -> Iterator[Decision]:
        encoded = self.method.recorded(steps)
        while batch := list(islice(encoded, self.batch)):
            yield from self.method.decide(batch)

    def describe(self) -> dict[str, object]:
        return {
            "method": self.config.training.method if self.config else "frozen",
            "decoding": self.method.decoding,
            "weights": sample_digest(self.method.parameters()),
            "checksum": self.config.checksum if self.config else None,
            "backbone": self.backbone.name,
            "revision": self.backbone.revision,
            "precision": self.backbone.precision,
            "inputs": self.backbone.inputs.model_dump(),
            "training": self.config.training.model_dump() if self.config else None,
        }
