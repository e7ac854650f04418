"""Steps encoded once: from the store where it has them, and else by the backbone."""

import hashlib
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from torch import Tensor

from focusgui.backbones.base import Backbone
from focusgui.backbones.catalogue import LITE
from focusgui.backbones.lite import Lite
from focusgui.backbones.loading import load_backbone
from focusgui.core.choices import Precision
from focusgui.core.episodes import Step
from focusgui.core.errors import FocusError
from focusgui.core.observation import Observation
from focusgui.core.settings import Inputs
from focusgui.datasets.steps import content, observe
from focusgui.engine.encoder import ENCODING, Encoded, Encoder
from focusgui.engine.exactness import require_exact
from focusgui.engine.sensing import Senses
from focusgui.engine.store import Store
from focusgui.system.threads import ahead

READ_AHEAD = 4  # steps whose media are decoded while the model works


class Engine(Encoder):
    def __init__(self, backbone: Backbone | Lite, store: Store | None = None) -> None:
        self.frozen, self.store = backbone, store or Store()
        self.senses = Senses(backbone, self.store)
        self.passes = 0  # how many steps went through the backbone, and were not found in the store
        if isinstance(backbone, Backbone):
            super().__init__(backbone)
            self._stamp = f"{ENCODING} {version('focusgui')} {version('transformers')} {backbone.fingerprint}"
            if not backbone.proven:
                require_exact(self)

    @property
    def lite(self) -> bool:
        return isinstance(self.frozen, Lite)

    def encode(self, observation: Observation) -> Encoded:
        self.passes += 1
        return self.one_pass(observation)

    def encoded(self, steps: Iterable[Step]) -> Iterator[Encoded]:
        """What `encode` gives for recorded steps."""
        for step, key, found in ahead(self._read, steps, READ_AHEAD):
            if isinstance(found, Observation):
                try:
                    self.store.put(key, found := self.encode(found).tensors())
                except FocusError as error:
                    raise FocusError(f"{step}: {error}") from error
            yield Encoded.from_tensors(found)

    def _read(self, step: Step) -> tuple[Step, str, dict[str, Tensor] | Observation]:
        key = hashlib.sha256(f"{self._stamp} {content(step)}".encode()).hexdigest()
        return step, key, self.store.get(key) or observe(step, self.backbone.inputs)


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
        if backbone == LITE:
            return Engine(Lite(inputs or Inputs()), store)
        return Engine(load_backbone(str(backbone), inputs, precision, revision, trust_remote_code), store)
    frozen = backbone.frozen
    inputs = Lite(inputs).inputs if inputs and backbone.lite else inputs
    if inputs not in (None, frozen.inputs) or precision not in ("auto", frozen.precision):
        raise FocusError("this engine was loaded with other input settings or another precision")
    if store not in (None, backbone.store):
        raise FocusError("this engine has its own store")
    return backbone
