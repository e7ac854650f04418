"""One small model over what is seen, heard and asked. It needs only the senses, and can use a backbone."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from focusgui.backbones.catalogue import LITE
from focusgui.core.actions import ActionType, Point
from focusgui.core.episodes import Gold, Step
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision
from focusgui.core.settings import Training
from focusgui.engine.encode import Engine
from focusgui.engine.encoder import Encoded
from focusgui.engine.schema import Schema
from focusgui.engine.sensing import Events, Percept
from focusgui.engine.suffix import Prompts
from focusgui.methods.base import Method, Optimise
from focusgui.methods.focus import fitting
from focusgui.methods.focus.answers import AIMED, Form, answer, usual_ways
from focusgui.methods.focus.choice import Chances
from focusgui.methods.focus.doubt import LEAST, Doubt
from focusgui.methods.focus.features import Features, batched, features
from focusgui.methods.focus.network import CHANNELS, Network
from focusgui.methods.focus.sight import Eyes
from focusgui.methods.focus.tokens import Tokens
from focusgui.system import processes
from focusgui.system.progress import note, track

AUDITIONS = 150  # touches by which a backbone's attention heads are chosen
UNTAUGHT = -20.0  # the log likelihood of a form of action that no demonstration had
MAP = 96  # cells along the pointer map's longer side


class Read(NamedTuple):
    tokens: Tokens
    encoded: Encoded | None


class Focus(Method[Read]):
    defaults = {
        "epochs": 12,
        "learning_rate": 3e-3,
        "decay": True,
        "weight_decay": 0.1,
        "dropout": 0.15,
        "batch": 16,
    }
    usual_backbone, holds_out, decoding = LITE, True, "constrained"
    network: Network
    forms: Tensor

    def __init__(self, engine: Engine, settings: Training) -> None:
        super().__init__(engine, settings)
        self.doubt, self.eyes = Doubt(), None if engine.lite else Eyes(engine)
        self.ways: dict[Form, Point] = {}

    def read(self, seen: Observation) -> Read:
        tokens = self._tokens(self.engine.senses.perceive(seen))
        return Read(tokens, self.engine.encode(seen) if self.eyes else None)

    def recorded(self, steps: Sequence[Step]) -> Iterator[Read]:
        encoded = self.engine.encoded(steps) if self.eyes else [None] * len(steps)
        return map(Read, map(self._tokens, self.engine.senses.perceived(steps)), encoded)

    def _tokens(self, percept: Percept) -> Tokens:
        nothing: dict[str, dict[str, Any]] = {
            "history": {"history": (), "earlier": ()},
            "sound": {"heard": None, "sound": Events._make(own[:0] for own in percept.sound)},
            "clip": {"clip": Events._make(own[:0] for own in percept.clip)},
        }
        for part in self.settings.without:
            percept = percept._replace(**nothing.get(part, {}))
        return Tokens.of(percept)

    def _features(self, step: Read) -> Features[np.ndarray]:
        sight = self.eyes(step.encoded, step.tokens) if self.eyes else None
        return features(step.tokens, sight, self.settings.without)

    def fit(self, steps: Sequence[Step], dev: Sequence[Step], optimise: Optimise) -> list[float]:
        if self.eyes:
            self._audition(self.eyes, steps)
        examples, held = self._examples(steps), self._examples(dev)
        self._use(usual_ways((own.answer.form for own in examples), (step.gold for step in steps)))
        forms, trials = list(self.ways), list[fitting.Trial]()
        folds = () if held else fitting.folds(examples, self.settings.seed)
        for number, (some, others) in enumerate(folds, 1):
            network = fitting.trained(some, forms, self.settings, optimise, f"trial-{number}")
            trials += fitting.tried(network, self.ways, others)
        self.network = fitting.trained(examples, forms, self.settings, optimise, "training")
        trials += fitting.tried(self.network, self.ways, held)
        self.doubt.fit_goals((own.tokens.percept.goal for own in examples), self.engine.senses.sentence)
        if trials:
            self.doubt.calibrate([trial.chance for trial in trials], [trial.right for trial in trials])
        if unknown := [own.step for own in examples if own.answer.form.source == "written" and not self.eyes]:
            note(
                f"{len(unknown)} steps, such as {unknown[0]}, type text that is not in their goal, screen "
                "or sound. A run stops at such a step; put the text in the goal"
            )
        fitting.report(trials)
        return []

    def _audition(self, eyes: Eyes, steps: Sequence[Step]) -> None:
        touches = [step for step in steps if step.gold.type in AIMED]
        own = processes.share(touches[:: 1 + len(touches) // AUDITIONS])
        pairs = zip(own, track(self.recorded(own), "Choosing heads", len(own)), strict=True)
        scores = [
            eyes.audition(read.encoded, read.tokens, answer(read.tokens, step.gold))
            for step, read in pairs
            if read.encoded
        ]
        eyes.choose(processes.gather(scores))

    def _examples(self, steps: Sequence[Step]) -> list[fitting.Example]:
        kept = self.survey(steps, lambda read: (replace(read.tokens, past=[]), self._features(read)))
        return [
            fitting.Example(step, *own, answer(own[0], step.gold))
            for step, own in zip(steps, kept, strict=True)
        ]

    def _use(self, ways: dict[Form, Point]) -> None:
        self.ways, text = ways, json.dumps(list(ways.items()))
        self.register_buffer("forms", torch.tensor(list(text.encode()), dtype=torch.uint8))

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        """The network's size depends on the forms of action that it was taught."""
        if "forms" not in state_dict:
            raise RuntimeError("there are no forms")
        rows = json.loads(state_dict["forms"].numpy().tobytes())
        self._use({Form._make((*form, tuple(heading))): (x, y) for (*form, heading), (x, y) in rows})
        self.network = Network(len(self.ways), self.settings)
        return super().load_state_dict(state_dict, strict, assign)

    def _chances(self, step: Read) -> Chances:
        batch = batched([self._features(step)])
        return Chances(self.network(batch), batch, list(self.ways))

    def decide(self, steps: Sequence[Read]) -> list[Decision]:
        return list(map(self._decide, steps))

    def _decide(self, step: Read) -> Decision:
        tokens, chances, percept = step.tokens, self._chances(step), step.tokens.percept
        action, chance = chances.best(0, tokens, list(self.ways.values()))
        confidence, form = self.doubt(percept.goal, chance), chances.forms[int(chances.form.argmax())]
        if form.source == "written" and step.encoded:
            action = replace(action, text=self._write(step.encoded) + (form.text or ""))
        elif form.source == "written":
            confidence = min(confidence, LEAST)
        sound = int(tokens.heard.sum()) + len(percept.sound.looks)
        counts = (
            len(percept.goal.spans),
            len(tokens.past),
            len(tokens.elements.texts),
            sound,
            len(percept.clip.looks),
        )
        priorities, counted = (
            dict(zip(CHANNELS, own, strict=True)) for own in (chances.scores.priorities[0].tolist(), counts)
        )
        return Decision(
            action.to_json(),
            priorities,
            tokens.elements.painted(chances.pointing(0, tokens)[:, 0], MAP),
            step.encoded.tokens if step.encoded else counted,
            confidence,
        )

    def _write(self, step: Encoded) -> str:
        backbone = self.engine.backbone
        prompts = Prompts(backbone, self.engine.shared, [step], torch.zeros(1, 1, backbone.width))
        return Schema(backbone).actions(prompts, {0: ActionType.INPUT})[0].text or ""

    def log_likelihoods(self, steps: Sequence[Read], gold: Gold) -> list[float]:
        def of(step: Read) -> float:
            wanted = answer(step.tokens, gold)
            if wanted.form not in self.ways or (gold.type in AIMED and not wanted.aims.any()):
                return UNTAUGHT
            return max(UNTAUGHT, float(self._chances(step).of([step.tokens], [wanted])))

        return list(map(of, steps))
