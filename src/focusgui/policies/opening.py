"""From options to a policy. They are checked, and an adapter's config is read, before a model loads."""

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from focusgui.core.choices import Decoding, Precision
from focusgui.core.dialects import Dialect, dialect_of
from focusgui.core.errors import FocusError, require_choice
from focusgui.core.policy import Policy
from focusgui.core.settings import Inputs
from focusgui.engine.store import Store
from focusgui.methods import checkpoint

if TYPE_CHECKING:
    from focusgui.engine.encode import Engine


class Loading(TypedDict, total=False):
    """How a backbone is loaded. `inputs` are for a frozen one: an adapter brings its own."""

    inputs: Inputs | None
    precision: Precision
    store: Store | None
    trust_remote_code: bool


class Named:
    """An adapter (a folder, a hub id or any policy), or else a frozen backbone."""

    def __init__(
        self,
        adapter: str | Path | Policy | None,
        backbone: str | Engine | None = None,
        decoding: Decoding | None = None,
        **loading: Unpack[Loading],
    ) -> None:
        require_choice("decoding", decoding or "free", Decoding)
        if unknown := loading.keys() - Loading.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        if adapter is None and backbone is None:
            raise FocusError("give an adapter, an endpoint, or a backbone to run frozen")
        if adapter is not None and (loading.pop("inputs", None) or decoding == "zoom"):
            raise FocusError("zoom and input settings are for a frozen backbone only; leave them out")
        self.adapter = checkpoint.locate(adapter) if isinstance(adapter, str | Path) else adapter
        self.backbone, self.decoding, self.loading = backbone, decoding, loading
        self.config = getattr(adapter, "config", None)
        if isinstance(self.adapter, Path):
            self.config = checkpoint.read_config(self.adapter)
        chooses = self.config is not None and self.config.training.method == "focus"
        if decoding and (chooses or isinstance(adapter, Policy)):
            raise FocusError("this policy has a decoding of its own; leave that setting out")

    def open(self) -> Policy:
        if isinstance(self.adapter, Policy):
            return self.adapter
        from focusgui.engine.encode import open_engine
        from focusgui.methods.steered import Translated
        from focusgui.policies.agent import Agent
        from focusgui.policies.zoom import Zoom

        if self.adapter is None and (dialect := self._dialect()):
            inputs = (self.loading.get("inputs") or Inputs()).model_copy(update={"system": dialect.system})
            engine = open_engine(self.backbone or "", **self.loading | Loading(inputs=inputs))
            agent = Agent(engine, method=Translated(engine, dialect))
        elif self.adapter is None:
            agent = Agent(open_engine(self.backbone or "", **self.loading))
        else:
            agent = Agent.from_pretrained(self.adapter, self.backbone, **self.loading)  # type: ignore[misc]
        if self.decoding not in (None, "free"):
            agent.method.decoding = "constrained"
        return Zoom(agent) if self.decoding == "zoom" else agent

    def _dialect(self) -> Dialect | None:
        """Of a frozen model that writes freely, unless the user has a system prompt of their own."""
        prompted = (self.loading.get("inputs") or Inputs()).system != Inputs().system
        if not isinstance(self.backbone, str) or prompted or self.decoding not in (None, "free"):
            return None
        return None if (name := dialect_of(self.backbone)) == "json" else Dialect.named(name)
