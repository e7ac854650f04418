"""Any OpenAI-compatible model as a policy."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from focusgui.core.episodes import Step
from focusgui.core.errors import FocusError, explain, needs
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision, Policy
from focusgui.core.prompt import SYSTEM, WEB_ACTIONS
from focusgui.core.settings import Inputs
from focusgui.datasets.steps import observe, read_media
from focusgui.serving.wire import to_parts
from focusgui.system.threads import ahead

with needs("endpoint"):
    import openai

KEY_VARIABLE = "FOCUSGUI_API_KEY"
MAX_TOKENS = 512
AT_ONCE = 4  # requests, in an evaluation
_WHOLE = Inputs(seconds=30)  # the server applies its own budgets


class EndpointError(FocusError):
    """A request failed. That says nothing about the model, so it is never scored."""


class Endpoint(Policy):
    """`url` ends in /v1. The model defaults to the first that it lists, and the key to FOCUSGUI_API_KEY.

    With `web_actions`, the prompt offers those as well as OmniGUI's 13.
    """

    def __init__(
        self,
        url: str,
        model: str | None = None,
        api_key: str | None = None,
        timeout: float = 120,
        retries: int = 3,
        web_actions: bool = False,
    ) -> None:
        self.system = SYSTEM + WEB_ACTIONS * web_actions
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise FocusError("an endpoint's address looks like http://127.0.0.1:8000/v1")
        # Results carry the address, so it loses any password and query.
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
        self.dashscope = parts.hostname.startswith("dashscope")  # it only streams, and spells audio its way
        # Left to itself, the client would send OPENAI_API_KEY to whatever host this is.
        own = os.environ.get("OPENAI_API_KEY") if parts.hostname == "api.openai.com" else None
        key = api_key or os.environ.get(KEY_VARIABLE) or own or "none"
        self.client = openai.OpenAI(base_url=url, api_key=key, timeout=timeout, max_retries=retries)
        with self._asking():
            self.model: str = model or self.client.models.list().data[0].id

    def act(self, observation: Observation) -> Decision:
        return self._ask(to_parts(observation, bare_audio=not self.dashscope))

    def predict(self, steps: Sequence[Step]) -> Iterator[Decision]:
        """A server with `focus` remembers a run's earlier screens, so it is asked in order."""
        for first in map(self._predict, steps[:1]):
            yield first
            threads = AT_ONCE if first.confidence is None else 1
            yield from ahead(self._predict, steps[1:], threads - 1, threads)

    def describe(self) -> dict[str, object]:
        return {
            "method": "endpoint",
            "decoding": "the server's",
            "endpoint": self.url,
            "model": self.model,
            "system": self.system,
        }

    def _predict(self, step: Step) -> Decision:
        video = read_media(step, step.video, Path.read_bytes) if step.video else None
        try:
            return self._ask(to_parts(observe(step, _WHOLE), video, not self.dashscope))
        except EndpointError as error:
            raise EndpointError(
                f"{step}: {error}. Nothing was scored; repeat the command to go on"
            ) from error

    def _ask(self, parts: list[dict[str, Any]]) -> Decision:
        messages = [{"role": "system", "content": self.system}, {"role": "user", "content": parts}]
        options = {"model": self.model, "messages": messages, "temperature": 0, "max_tokens": MAX_TOKENS}
        with self._asking():
            if self.dashscope:
                chunks = self.client.chat.completions.create(**options, stream=True, modalities=["text"])
                return Decision("".join(c.choices[0].delta.content or "" for c in chunks if c.choices))
            answer = self.client.chat.completions.create(**options)
            own = answer.model_extra.get("focusgui") or {}
            return Decision(
                answer.choices[0].message.content or "",
                own.get("priorities"),
                tokens=own.get("tokens"),
                confidence=own.get("confidence"),
            )

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except openai.OpenAIError as error:
            raise EndpointError(
                f"the request to {self.url} failed: {explain(error)[:300].rstrip('.')}"
            ) from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise EndpointError(
                f"{self.url} did not answer as an OpenAI-compatible /v1 endpoint does"
            ) from error
