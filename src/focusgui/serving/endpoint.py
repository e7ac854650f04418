"""Any OpenAI-compatible model as a policy."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from focusgui.core.choices import DialectName, ProviderName
from focusgui.core.dialects import CELL, Dialect, dialect_of
from focusgui.core.episodes import Step
from focusgui.core.errors import FocusError, explain, needs, require_choice
from focusgui.core.media import audible, fitted
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision, Policy
from focusgui.core.settings import Inputs
from focusgui.datasets.steps import observe, read_media
from focusgui.serving.hearing import transcript
from focusgui.serving.providers import PROVIDERS, provider_of
from focusgui.serving.wire import to_parts
from focusgui.system.progress import note
from focusgui.system.threads import ahead

with needs("endpoint"):
    import openai

KEY_VARIABLE = "FOCUSGUI_API_KEY"
TOKENS = 1024, 4096, 16_384  # of an answer with its reasoning; one that is cut off gets the next
PIXELS = 1280 * CELL**2  # of a screenshot that a server will not resize under its defaults
AT_ONCE = 4  # requests, in an evaluation
_INSTEAD = {"audio": "a transcript", "video": "frames"}
_WHOLE = Inputs(seconds=30)  # the server applies its own budgets


class EndpointError(FocusError):
    """A request failed. That says nothing about the model, so it is never scored."""


class Endpoint(Policy):
    """`url` ends in /v1. The model defaults to the first that it lists, and the key to FOCUSGUI_API_KEY.

    With `web_actions`, the prompt offers those as well as OmniGUI's 13. The `provider` is told by the host,
    and the `dialect` by the model's name, unless they are given.
    """

    def __init__(
        self,
        url: str,
        model: str | None = None,
        api_key: str | None = None,
        timeout: float = 120,
        retries: int = 3,
        web_actions: bool = False,
        provider: ProviderName | None = None,
        dialect: DialectName | None = None,
    ) -> None:
        require_choice("provider", provider or "vllm", ProviderName)
        require_choice("dialect", dialect or "json", DialectName)
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise FocusError("an endpoint's address looks like http://127.0.0.1:8000/v1")
        # Results carry the address, so it loses any password and query.
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
        self.provider_name, self.retries = provider or provider_of(parts.hostname), retries
        self.provider, self._tokens, self._sampling = PROVIDERS[self.provider_name], 0, {"temperature": 0}
        # Left to itself, the client would send OPENAI_API_KEY to whatever host this is.
        own = os.environ.get("OPENAI_API_KEY") if parts.hostname == "api.openai.com" else None
        key = api_key or os.environ.get(KEY_VARIABLE) or own or "none"
        self.client = openai.OpenAI(base_url=url, api_key=key, timeout=timeout, max_retries=retries)
        with self._asking():
            self.model: str = model or self.client.models.list().data[0].id
        self.dialect_name = dialect or dialect_of(self.model)
        self.dialect = Dialect.named(self.dialect_name, web_actions)
        self.system = self.dialect.system

    def act(self, observation: Observation) -> Decision:
        return self._decide(observation, None)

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
            "provider": self.provider_name,
            "dialect": self.dialect_name,
            "system": self.system,
        }

    def _predict(self, step: Step) -> Decision:
        video = read_media(step, step.video, Path.read_bytes) if step.video else None
        try:
            return self._decide(observe(step, _WHOLE), video)
        except EndpointError as error:
            raise EndpointError(
                f"{step}: {error}. Nothing was scored; repeat the command to go on"
            ) from error

    def _decide(self, seen: Observation, video: bytes | None) -> Decision:
        if self.dialect.pixels:
            width, height = (max(2, side // CELL) * CELL for side in fitted(seen.screenshot.size, PIXELS))
            history = tuple(self.dialect.history(line, (width, height)) for line in seen.history)
            seen = replace(seen, screenshot=seen.screenshot.resize((width, height)), history=history)
        failures = 0
        while True:
            size = self._tokens
            text, reason, own = self._complete(seen, video, TOKENS[size])
            output = self.dialect.translate(text, seen.screenshot.size)
            decision = Decision(output, own.get("priorities"), None, own.get("tokens"), own.get("confidence"))
            # Our own server's answer is the model's, even if it is empty.
            if own or decision.action or (text.strip() and reason not in ("length", "content_filter")):
                return decision
            if reason == "length" and size + 1 == len(TOKENS):
                raise EndpointError(f"the answer of {self.model} was cut off at {TOKENS[size]:,} tokens")
            if reason == "length":
                self._tokens = size + 1
            elif (failures := failures + 1) > self.retries:
                fault = "filtered" if reason == "content_filter" else "empty"
                raise EndpointError(f"the answer of {self.model} was {fault} {failures} times")

    def _complete(self, seen: Observation, video: bytes | None, tokens: int) -> tuple[str, str | None, Any]:
        """The text, why it ended, and what our own server adds."""
        provider, sampling = self.provider, self._sampling
        unheard = None if provider.audio or not audible(seen.sound) else seen.sound
        parts = to_parts(seen, video, provider, "" if unheard is None else transcript(unheard))
        messages = [{"role": "system", "content": self.system}, {"role": "user", "content": parts}]
        options = {"model": self.model, "messages": messages, provider.limit: tokens} | sampling
        with self._asking():
            try:
                answer = self.client.chat.completions.create(**options, stream=provider.streams)
            except openai.BadRequestError as error:
                self._adapt(error)
                if (self.provider, self._sampling) == (provider, sampling):
                    raise
                return self._complete(seen, video, tokens)
            if provider.streams:
                choices = [chunk.choices[0] for chunk in answer if chunk.choices]
                return "".join(_text(own.delta.content) for own in choices), choices[-1].finish_reason, {}
            choice = answer.choices[0]
            return (
                _text(choice.message.content),
                choice.finish_reason,
                answer.model_extra.get("focusgui") or {},
            )

    def _adapt(self, refusal: Any) -> None:
        """Only its refusals tell what the model behind a provider takes."""
        if refusal.param == "temperature" and self._sampling:
            note(f"{self.model} takes no temperature, so its answers may vary")
            self._sampling = {}
        if (found := re.search(r"At most 0 (audio|video)", str(refusal))) and getattr(
            self.provider, found[1]
        ):
            note(f"{self.model} takes no {found[1]}, so it gets {_INSTEAD[found[1]]}")
            self.provider = self.provider._replace(**{found[1]: False})  # type: ignore[arg-type]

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


def _text(content: Any) -> str:
    """Some servers give a list of parts, with the reasoning among them."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return content or ""
