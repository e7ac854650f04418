"""Steps encoded once: from the store where it has them, and else by the backbone."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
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
from focusgui.engine.cuda import download, uploaded
from focusgui.engine.encoder import ENCODING, Encoded, Encoder
from focusgui.engine.exactness import require_exact
from focusgui.engine.sensing import Senses
from focusgui.engine.store import Store
from focusgui.system.threads import ahead, behind

HELPERS = 8  # threads that read for a GPU, and as many that write; a CPU needs its cores for the model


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

    def encoded(self, steps: Iterable[Step], continued: bool = False) -> Iterator[Encoded]:
        """What `encode` gives for recorded steps. With `continued`, their prefixes go to the GPU."""
        with behind(_helpers(self.backbone)) as start:
            for step, key, found in read_ahead(self.backbone, partial(self._read, continued), steps):
                if isinstance(found, Observation):
                    try:
                        found = self.encode(found).tensors()
                    except FocusError as error:
                        raise FocusError(f"{step}: {error}") from error
                    start(partial(self._write, key, download(found, self.backbone.device)))
                yield Encoded.from_tensors(found)

    def _read(self, continued: bool, step: Step) -> tuple[Step, str, dict[str, Tensor] | Observation]:
        key = hashlib.sha256(f"{self._stamp} {content(step)}".encode()).hexdigest()
        if (found := self.store.get(key)) is None:
            return step, key, self.backbone.prepare(observe(step, self.backbone.inputs))
        needed = ("keys", "values") if continued else ()
        return step, key, found | {name: uploaded(found[name], self.backbone.device) for name in needed}

    def _write(self, key: str, tensors: Callable[[], dict[str, Tensor]]) -> None:
        self.store.put(key, tensors())


def read_ahead[T](backbone: Backbone, read: Callable[[Step], T], steps: Iterable[Step]) -> Iterator[T]:
    """Steps are read while the model works."""
    return ahead(read, steps, 3 + _helpers(backbone), _helpers(backbone))


def _helpers(backbone: Backbone) -> int:
    return 1 if backbone.device.type == "cpu" else HELPERS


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
