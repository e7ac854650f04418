"""A frozen backbone, with or without an adapter, as a policy."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor, nn

from focusgui import checkpoint
from focusgui.actions import TOUCHES, TYPES, Action, ActionType
from focusgui.backbones.base import Backbone, Modality, sample_digest
from focusgui.checkpoint import AdapterConfig
from focusgui.choices import Precision
from focusgui.engine.decode import decode, write_freely
from focusgui.engine.encode import Encoded, Engine, open_engine
from focusgui.engine.schema import Schema
from focusgui.engine.store import Store
from focusgui.engine.suffix import Prompts
from focusgui.episodes import Step
from focusgui.errors import FocusError
from focusgui.focus.adapter import ConcatAdapter, ConstantAdapter, FocusAdapter, StaticAdapter, UniformAdapter
from focusgui.focus.channels import CHANNELS
from focusgui.focus.heads import Advice, Heads
from focusgui.focus.pointer import peak
from focusgui.lora import Lora
from focusgui.observation import Observation
from focusgui.policy import Decision, Policy
from focusgui.progress import note
from focusgui.scoring.metrics import Metrics
from focusgui.settings import Training

Adapter = FocusAdapter | ConstantAdapter | Lora
_CONTROLS = {
    "uniform": UniformAdapter,
    "fullmodal": UniformAdapter,
    "static": StaticAdapter,
    "concat": ConcatAdapter,
}


def new_heads(backbone: Backbone, training: Training) -> Heads | None:
    if training.method != "focus":
        return None
    return Heads(backbone.decoder.config.num_hidden_layers * backbone.decoder.config.num_attention_heads)


def new_adapter(backbone: Backbone, training: Training) -> Adapter:
    if training.method == "lora":
        return Lora(backbone)
    if training.method == "constant":
        return ConstantAdapter(backbone.width, training.positions)
    without = CHANNELS.keys() - {"full"} if training.method == "fullmodal" else training.without
    latent = training.latent if training.bottleneck else None
    kind = _CONTROLS.get(training.method, FocusAdapter)
    return kind(backbone.width, training.positions, latent, training.dropout, without)


class Agent(Policy):
    batch = 16

    def __init__(
        self,
        engine: Engine,
        config: AdapterConfig | None = None,
        adapter: Adapter | None = None,
        heads: Heads | None = None,
        *,
        constrained: bool = False,
    ) -> None:
        """With the engine alone, this is the frozen model."""
        self.engine, self.backbone, self.config = engine, engine.backbone, config
        self.adapter = (adapter or ConstantAdapter(engine.backbone.width, k=1)).eval()
        self.heads = heads.eval() if heads else None
        self.schema = Schema(engine.backbone) if constrained or heads else None

    @classmethod
    def from_pretrained(
        cls,
        path: str | Path,
        backbone: str | Engine | None = None,
        precision: Precision = "auto",
        store: Store | None = None,
        trust_remote_code: bool = False,
    ) -> "Agent":
        """Open an adapter's folder or hub id. `backbone` says where its model is, if it has moved."""
        path = checkpoint.locate(path)
        config, weights = checkpoint.read_config(path), checkpoint.read_weights(path)
        revision = config.revision if backbone in (None, config.backbone) else None
        engine = open_engine(
            backbone or config.backbone, config.inputs, precision, store, revision, trust_remote_code
        )
        if engine.backbone.identity != config.identity:
            raise FocusError(
                f"{path} was trained on {config.backbone}, and {engine.backbone.name} has other weights"
            )
        if engine.backbone.code != config.code:
            note(f"The code of {engine.backbone.name} has changed since {path} was trained")
        trained = new_adapter(engine.backbone, config.training), new_heads(engine.backbone, config.training)
        agent = cls(engine, config, *trained)
        try:
            agent.trained.load_state_dict(weights)
        except RuntimeError as error:
            raise FocusError(f"{path / checkpoint.WEIGHTS} does not match its {checkpoint.CONFIG}") from error
        return agent

    @property
    def trained(self) -> nn.Module:
        """All that is saved."""
        return nn.ModuleDict({"adapter": self.adapter} | ({"heads": self.heads} if self.heads else {}))

    def save_pretrained(self, path: str | Path, scores: Metrics | None = None) -> None:
        """`scores`, as `evaluate` returns them, go on the model card."""
        if self.config is None:
            raise FocusError("the frozen model has no adapter to save")
        checkpoint.save(Path(path), self.config, self.trained.state_dict(), scores)

    def push_to_hub(self, repo: str, scores: Metrics | None = None, private: bool = True) -> str:
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(Path(folder, "adapter"), scores)
            return checkpoint.push(Path(folder, "adapter"), repo, private=private)

    def act(self, observation: Observation) -> Decision:
        return self.decide([self.engine.encode(observation)])[0]

    def predict(self, steps: Sequence[Step]) -> Iterator[Decision]:
        encoded = self.engine.encoded(steps)
        while batch := list(islice(encoded, self.batch)):
            yield from self.decide(batch)

    def describe(self) -> dict[str, object]:
        return {
            "method": self.config.training.method if self.config else "frozen",
            "decoding": "constrained" if self.schema else "free",
            "weights": sample_digest(self.trained.parameters()),
            "backbone": self.backbone.name,
            "revision": self.backbone.revision,
            "precision": self.backbone.precision,
            "inputs": self.backbone.inputs.model_dump(),
            "training": self.config.training.model_dump() if self.config else None,
        }

    @contextmanager
    def steered(self, steps: Sequence[Encoded]) -> Iterator[tuple[Prompts, Tensor | None]]:
        """The steps' prompts under the adapter, and its priorities (B, 7) if it has any."""
        adapter, shared = self.adapter, self.engine.shared
        if isinstance(adapter, Lora):
            with adapter.applied():
                shared, steps = adapter.refill(steps, shared.keys[0].shape[1])
                yield (
                    Prompts(self.backbone, shared, steps, torch.zeros(len(steps), 1, self.backbone.width)),
                    None,
                )
        else:
            residuals, priorities = adapter(torch.stack([step.channels for step in steps]))
            additive = self.config is None or self.config.training.additive
            yield Prompts(self.backbone, shared, steps, residuals, additive), priorities

    @torch.no_grad()
    def decide(self, steps: Sequence[Encoded]) -> list[Decision]:
        advice = [self.heads.advise(step.percept, step.channels) for step in steps] if self.heads else []
        with self.steered(steps) as (prompts, priorities):
            outputs = self._outputs(prompts, advice)
        return [
            Decision(
                outputs[row],
                None if priorities is None else dict(zip(CHANNELS, priorities[row].tolist(), strict=True)),
                advice[row].map.numpy() if advice else None,
                {kind.name.lower(): int(step.tokens[kind]) for kind in Modality},
            )
            for row, step in enumerate(steps)
        ]

    def type_scores(self, prompts: Prompts, advice: Sequence[Advice]) -> Tensor:
        """(B, 13): the vote of the heads and the decoder."""
        assert self.schema is not None
        if self.heads is None:
            return self.schema.type_scores(prompts)
        scores = torch.stack([step.types for step in advice])
        if self.heads.decoder_weight > 0:
            scores = scores.lerp(self.schema.type_scores(prompts), self.heads.decoder_weight)
        return scores

    def _outputs(self, prompts: Prompts, advice: Sequence[Advice]) -> dict[int, str]:
        if self.schema is None:
            return decode(prompts, {row: write_freely(self.backbone) for row in range(len(prompts.steps))})
        scores = self.type_scores(prompts, advice)
        kinds = {row: TYPES[best] for row, best in enumerate(scores.argmax(-1))}
        # The decoder writes whatever argument the heads do not supply.
        actions = {}
        for row, step in enumerate(advice):
            if kinds[row] in TOUCHES and self.heads and self.heads.points:
                actions[row] = Action(kinds.pop(row), peak(step.map))
            elif kinds[row] == ActionType.INPUT and step.text is not None:
                actions[row] = Action(kinds.pop(row), text=step.text)
        return {
            row: action.to_json() for row, action in (actions | self.schema.actions(prompts, kinds)).items()
        }
