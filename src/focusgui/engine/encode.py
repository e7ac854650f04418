"""Steps encoded once: from the store where it has them, and else by the backbone and the senses."""

import hashlib
from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version

from torch import Tensor

from focusgui.backbones.base import Backbone
from focusgui.backbones.loading import load_backbone
from focusgui.core.choices import Precision
from focusgui.core.episodes import Step
from focusgui.core.errors import FocusError
from focusgui.core.observation import Observation
from focusgui.core.settings import Inputs
from focusgui.datasets.steps import content, observe
from focusgui.engine.encoder import ENCODING, Encoded, Encoder
from focusgui.engine.exactness import require_exact
from focusgui.engine.store import Store
from focusgui.senses import Sense
from focusgui.system.threads import ahead

READ_AHEAD = 4  # steps whose media are decoded while the model works
Parts = dict[str, dict[str, Tensor] | None]  # by key in the store: the pass, and then each sense


class Engine(Encoder):
    def __init__(self, backbone: Backbone, store: Store | None = None) -> None:
        super().__init__(backbone)
        self.store = store or Store()
        self.passes = 0  # how many steps were encoded and not found in the store
        self._stamp = f"{ENCODING} {version('focusgui')} {version('transformers')} {backbone.fingerprint}"
        if not backbone.proven:
            require_exact(self)

    def encode(self, observation: Observation, senses: Sequence[Sense] = ()) -> Encoded:
        self.passes += 1
        step = self.one_pass(observation)
        for sense in senses:
            step.sensed.update(sense.measure(observation, self.backbone.inputs))
        return step

    def encoded(self, steps: Iterable[Step], senses: Sequence[Sense] = ()) -> Iterator[Encoded]:
        """What `encode` gives for recorded steps."""
        for step, parts, seen in ahead(partial(self._read, senses), steps, READ_AHEAD):
            for (key, found), sense in zip(parts.items(), [None, *senses], strict=True):
                if seen and not found:
                    parts[key] = found = self._compute(step, seen, sense)
                    self.store.put(key, found)
            own, *sensed = filter(None, parts.values())
            yield replace(Encoded.from_tensors(own), sensed=dict(ChainMap(*sensed)))

    def _read(self, senses: Sequence[Sense], step: Step) -> tuple[Step, Parts, Observation | None]:
        inputs, own = self.backbone.inputs, content(step)
        stamps = [self._stamp, *(f"{sense.name} {inputs.seconds} {inputs.frame_pixels}" for sense in senses)]
        keys = (hashlib.sha256(f"{stamp} {own}".encode()).hexdigest() for stamp in stamps)
        parts = {key: self.store.get(key) for key in keys}
        return step, parts, None if all(parts.values()) else observe(step, inputs)

    def _compute(self, step: Step, seen: Observation, sense: Sense | None) -> dict[str, Tensor]:
        try:
            return sense.measure(seen, self.backbone.inputs) if sense else self.encode(seen).tensors()
        except FocusError as error:
            raise FocusError(f"{step}: {error}") from error


def open_engine(
    backbone: str | Engine,
    inputs: Inputs | None = None,
    precision: Precision = "auto",
    store: Store | None = None,
    trust_remote_code: bool = False,
    revision: str | None = None,
) -> Engine:
    """Load a backbone by name, or check that a loaded engine is what the options ask for."""
    if not isinstance(backbone, Engine):
        return Engine(load_backbone(str(backbone), inputs, precision, revision, trust_remote_code), store)
    frozen = backbone.backbone
    if inputs not in (None, frozen.inputs) or precision not in ("auto", frozen.precision):
        raise FocusError("this engine was loaded with other input settings or another precision")
    if store not in (None, backbone.store):
        raise FocusError("this engine has its own store")
    return backbone
