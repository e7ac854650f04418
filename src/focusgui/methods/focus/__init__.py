"""One small model over what is seen, heard and asked. It needs only the senses, and can use a backbone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from focusgui.backbones.catalogue import LITE
from focusgui.core.actions import Action, ActionType
from focusgui.core.episodes import Gold, Step
from focusgui.core.media import Sound
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision, Vigil
from focusgui.core.settings import Training
from focusgui.engine.encode import Engine
from focusgui.engine.encoder import Encoded
from focusgui.engine.schema import Schema
from focusgui.engine.sensing import Events, Percept
from focusgui.engine.suffix import Prompts
from focusgui.methods.base import Method, Optimise
from focusgui.methods.focus import fitting
from focusgui.methods.focus.answers import AIMED, answer, usual_ways
from focusgui.methods.focus.choice import Chances
from focusgui.methods.focus.doubt import LEAST, Doubt
from focusgui.methods.focus.features import Features, features
from focusgui.methods.focus.lessons import with_lessons
from focusgui.methods.focus.model import Media, Model
from focusgui.methods.focus.network import CHANNELS, Network
from focusgui.methods.focus.sight import Eyes
from focusgui.methods.focus.tokens import Tokens
from focusgui.methods.focus.vigil import EventVigil
from focusgui.scoring.rules import is_exact
from focusgui.senses.events import HEARD, Event
from focusgui.system import processes
from focusgui.system.progress import note, track

AUDITIONS = 150  # touches by which a backbone's attention heads are chosen
UNTAUGHT = -20.0  # the log likelihood of a form of action that no demonstration had
WAITED = Action(ActionType.NONE).to_history()
MAP = 96  # cells along the pointer map's longer side


class Read(NamedTuple):
    tokens: Tokens
    encoded: Encoded | None
    media: Media = tuple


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
    model: Model

    def __init__(self, engine: Engine, settings: Training) -> None:
        super().__init__(engine, settings)
        self.doubt, self.eyes = Doubt(), None if engine.lite else Eyes(engine)

    def read(self, seen: Observation) -> Read:
        tokens = self._tokens(self.engine.senses.perceive(seen))
        encoded = self.engine.encode(seen) if self.eyes else None
        return Read(tokens, encoded, lambda: [(seen.sound, seen.clip)])

    def recorded(self, steps: Sequence[Step]) -> Iterator[Read]:
        encoded = self.engine.encoded(steps) if self.eyes else [None] * len(steps)
        return map(
            Read,
            map(self._tokens, self.engine.senses.perceived(steps)),
            encoded,
            self._media(steps),
            strict=True,
        )

    def _media(self, steps: Sequence[Step]) -> Iterator[Media]:
        """Of each step, after those just before it that its history says were waits."""
        first = 0
        for row, step in enumerate(steps):
            follows = row and steps[row - 1].key == (*step.key[:2], step.index - 1)
            first = first if follows and step.history[-1:] == (WAITED,) else row
            yield partial(map, self.engine.senses.media, steps[first : row + 1])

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
        plain, held = self._examples(steps), self._examples(dev)
        cues, examples = with_lessons(plain, self.waited, self.settings.without)
        ways = usual_ways((own.answer.form for own in plain), (step.gold for step in steps))
        self.model, trials = Model(ways, cues, self.settings), list[fitting.Trial]()
        for number, apart in enumerate(() if held else fitting.folds(examples, self.settings.seed), 1):
            kept = [own for own in examples if own.step.key[:2] not in apart]
            self.model.fit(self.untaught(), kept, optimise, f"trial-{number}")
            trials += self._tried([own for own in plain if own.step.key[:2] in apart])
        self.model.fit(self.untaught(), examples, optimise, "training")
        trials += self._tried(held)
        self.doubt.fit_goals((own.tokens.percept.goal for own in examples), self.engine.senses.sentence)
        if trials:
            self.doubt.calibrate([trial.chance for trial in trials], [trial.right for trial in trials])
        if unknown := [own.step for own in plain if own.answer.form.source == "written" and not self.eyes]:
            note(
                f"{len(unknown)} steps, such as {unknown[0]}, type text that is not in their goal, screen "
                "or sound. A run stops at such a step; put the text in the goal"
            )
        fitting.report(trials)
        return []

    def waited(self, steps: Sequence[Step]) -> tuple[Sound, list[Event]]:
        """All that may have ended a wait."""
        return self.engine.senses.waited(steps)

    def untaught(self) -> Network:
        """The network that training starts from."""
        start = None if "starter" in self.settings.without else Model.starter()
        torch.manual_seed(self.settings.seed)
        network = Network(len(self.model.ways), self.settings)
        if start:
            rows = {form: row for row, form in enumerate(start.ways)}
            network.adopt(start.network, list(map(rows.get, self.model.ways)))
        return network

    def _tried(self, examples: Sequence[fitting.Example]) -> Iterator[fitting.Trial]:
        for own, media in zip(examples, self._media([own.step for own in examples]), strict=True):
            chances = self.model.heeding(own.tokens, own.features, media)
            action, chance = chances.best(0, own.tokens, list(self.model.ways.values()))
            yield fitting.Trial(own.step, chance, is_exact(action, own.step.gold))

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

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        own = {name.removeprefix("model."): weights for name, weights in state_dict.items()}
        try:
            self.model = Model.shaped_as(own, self.settings)
        except KeyError as error:
            raise RuntimeError(f"there is no {error}") from error
        return super().load_state_dict(state_dict, strict, assign)

    def _chances(self, step: Read) -> Chances:
        return self.model.heeding(step.tokens, self._features(step), step.media)

    def warm_up(self) -> None:
        if any(kind in HEARD for kind in self.model.cues.known[:, 0].tolist()):
            _ = self.engine.frozen.ears

    def vigil(self, seen: Observation) -> Vigil | None:
        if not len(self.model.cues.known):
            return None
        history, earlier = (*seen.history, WAITED), (*seen.earlier, seen.screenshot)
        first = self.read(began := replace(seen, history=history, earlier=earlier, sound=None, clip=None))
        own = self._features(first)
        if (watch := self.model.watch(first.tokens, own, self.model.chances(own))) is None:
            return None

        def decide(percept: Percept) -> Decision:
            step = first._replace(tokens=self._tokens(percept))
            return self._decide(step, self.model.chances(watch.applied(self._features(step))))

        return EventVigil(self.engine.senses, self.model.cues.marks, watch, began, decide)

    def decide(self, steps: Sequence[Read]) -> list[Decision]:
        return [self._decide(step, self._chances(step)) for step in steps]

    def _decide(self, step: Read, chances: Chances) -> Decision:
        tokens, percept = step.tokens, step.tokens.percept
        action, chance = chances.best(0, tokens, list(self.model.ways.values()))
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
            if wanted.form not in self.model.ways or (gold.type in AIMED and not wanted.aims.any()):
                return UNTAUGHT
            return max(UNTAUGHT, float(self._chances(step).of([step.tokens], [wanted])))

        return list(map(of, steps))
