"""A chat-completions request, and our reply to it."""

import time
import uuid
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from focusgui.core.errors import FocusError
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision
from focusgui.core.settings import Inputs
from focusgui.serving.wire import Part, from_parts

# Each would change the answer, which sampling settings do not: the likeliest action is a valid sample.
UNMET = ("audio", "functions", "logit_bias", "logprobs", "stop", "top_logprobs", "web_search_options")


class _Message(BaseModel):
    role: str
    content: list[Part] | str | None = None


class _Function(BaseModel):
    name: str
    parameters: dict[str, Any] | None = None


class _Tool(BaseModel):
    function: _Function


class _Format(BaseModel):
    type: Literal["text", "json_object"]


class Chat(BaseModel):
    model_config = ConfigDict(extra="allow")

    messages: list[_Message]
    stream: bool | None = False
    n: Literal[1] | None = 1
    modalities: list[Literal["text"]] | None = None
    response_format: _Format | None = None
    tools: list[_Tool] | None = None
    tool_choice: Literal["none", "auto", "required"] | _Tool | None = None

    def observation(self, inputs: Inputs) -> Observation:
        if unmet := [name for name in UNMET if getattr(self, name, None)]:
            raise FocusError(f"{unmet[0]} is not supported; leave it out")
        turns = [own for own in self.messages if own.role not in ("system", "developer")]
        if not turns or turns[-1].role != "user":
            raise FocusError("the last message must be the user's, with the screenshot and the goal")
        content = turns[-1].content or []
        seen = from_parts([Part(type="text", text=content)] if isinstance(content, str) else content, inputs)
        if len(turns) > 1 and not seen.history:
            raise FocusError("earlier turns are not read; put the past actions under Action History:")
        return seen

    def tool(self) -> str | None:
        """The function that is called with the action, if the answer is to be a call."""
        if not self.tools or self.tool_choice == "none":
            return None
        chosen = self.tool_choice.function.name if isinstance(self.tool_choice, _Tool) else None
        for own in (tool.function for tool in self.tools if chosen in (None, tool.function.name)):
            if isinstance(known := (own.parameters or {}).get("properties"), dict) and "action_type" in known:
                return own.name
        raise FocusError("no tool fits: give one whose parameters are action_type and an action's arguments")


def completion(decision: Decision, model: str, tool: str | None, stream: bool) -> dict[str, Any]:
    """An output that is no action stays text."""
    message, reason = dict[str, Any](role="assistant", content=decision.output), "stop"
    if tool and decision.action:
        call = {"name": tool, "arguments": decision.action.to_json()}
        calls = [{"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": call}]
        message, reason = message | {"content": None, "tool_calls": calls}, "tool_calls"
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion.chunk" if stream else "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [{"index": 0, "delta" if stream else "message": message, "finish_reason": reason}],
        "focusgui": {
            "priorities": decision.priorities,
            "tokens": decision.tokens,
            "confidence": decision.confidence,
        },
    }
