"""What is learned of actions: their forms, the network that chooses, and the events that it waits for."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from focusgui.core.actions import Point
from focusgui.core.media import Clip, Sound
from focusgui.core.settings import Training
from focusgui.methods import checkpoint
from focusgui.methods.base import Optimise
from focusgui.methods.focus import fitting
from focusgui.methods.focus.answers import Form
from focusgui.methods.focus.choice import Chances
from focusgui.methods.focus.cues import Cues, Watch, Wish
from focusgui.methods.focus.features import Features, batched
from focusgui.methods.focus.network import Network
from focusgui.methods.focus.tokens import Tokens
from focusgui.senses.events import Event, Happening, Stream

# Each window since the last action that was no wait. They are read only if an event is awaited.
Media = Callable[[], Iterable[tuple[Sound | None, Clip | None]]]


class Model(nn.Module):
    def __init__(self, ways: dict[Form, Point], cues: Cues, settings: Training) -> None:
        super().__init__()
        self.ways, self.cues, self.settings = ways, cues, settings
        self.network = Network(len(ways), settings)
        text = json.dumps(list(ways.items()))
        self.register_buffer("forms", torch.tensor(list(text.encode()), dtype=torch.uint8))

    @classmethod
    def shaped_as(cls, weights: Mapping[str, Tensor], settings: Training) -> Model:
        """Its size depends on what it was taught."""
        rows = json.loads(weights["forms"].numpy().tobytes())
        ways = {Form._make((*form, tuple(heading))): (x, y) for (*form, heading), (x, y) in rows}
        cues = Cues()
        for name, blank in list(cues.named_buffers()):
            setattr(cues, name, weights[f"cues.{name}"].to(blank.dtype, copy=True))
        return cls(ways, cues, settings)

    @classmethod
    def starter(cls) -> Model:
        config, saved = checkpoint.read(checkpoint.STARTER)
        weights = {
            name.removeprefix("model."): own for name, own in saved.items() if name.startswith("model.")
        }
        (model := cls.shaped_as(weights, config.training)).load_state_dict(weights)
        return model

    def fit(
        self, network: Network, examples: Sequence[fitting.Example], optimise: Optimise, stage: str
    ) -> None:
        """`network` takes the place of its own."""
        self.network = fitting.trained(
            network, examples, list(self.ways), self.settings.batch, optimise, stage
        )
        taught = [(own.tokens, own.features, own.lesson) for own in examples if own.lesson]
        wishes = [_wish(tokens, step, self.chances(step)) for tokens, step, _ in taught]
        self.cues.fit(wishes, [lesson for *_, lesson in taught])

    @torch.no_grad()
    def chances(self, step: Features[np.ndarray]) -> Chances:
        batch = batched([step])
        return Chances(self.network(batch), batch, list(self.ways))

    def watch(self, tokens: Tokens, step: Features[np.ndarray], chances: Chances) -> Watch | None:
        """If the step waits, and for an event."""
        return self.cues.watch(_wish(tokens, step, chances)) if chances.scores.cue.asked > 0 else None

    def heeding(self, tokens: Tokens, step: Features[np.ndarray], media: Media) -> Chances:
        """Given whether the event that it waits for has come."""
        if not (watch := self.watch(tokens, step, chances := self.chances(step))):
            return chances
        stream, heard = Stream(self.cues.marks, watch.kinds), tokens.percept.heard
        for sound, clip in media() if watch.kinds != {Happening.SAID} else ():
            watch.take(stream.take(sound, clip.frames if clip else ()))
        watch.take([Event(Happening.SAID, 0, text=heard.text)] if heard else [])
        return self.chances(watch.applied(step))


def _wish(tokens: Tokens, step: Features[np.ndarray], chances: Chances) -> Wish:
    return Wish.of(tokens.words, step, chances.scores.due[0].numpy())
