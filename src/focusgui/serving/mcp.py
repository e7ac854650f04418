"""A device as tools for another agent, over the Model Context Protocol."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from focusgui.core.actions import Action, ActionType, json_name, read_fields
from focusgui.core.errors import FocusError, needs
from focusgui.core.limits import MAX_WAIT
from focusgui.core.media import audible, write_sound
from focusgui.core.policy import Policy
from focusgui.devices import open_device
from focusgui.devices.base import Device, LiveDevice
from focusgui.live.errand import Errand
from focusgui.live.loop import Run, run
from focusgui.serving.hearing import Awaited, transcript, wait_for

with needs("mcp"):
    from mcp.server.mcpserver import Audio, Elicit, Image, MCPServer, Resolve
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations

Seconds = Annotated[float, Field(gt=0, le=MAX_WAIT)]
_ENDS = ActionType.NONE, ActionType.TASK_COMPLETE, ActionType.TASK_IMPOSSIBLE
Kind: Any = Literal[tuple(kind.name.lower() for kind in ActionType if kind not in _ENDS)]
READS = ToolAnnotations(read_only_hint=True)


class Deed(BaseModel):
    """Points are [x, y], from 0 to 1000 across the screenshot and down it."""

    type: Kind
    point: list[int] | None = Field(None, description="Where to touch or scroll, or a path's start.")
    end: list[int] | None = Field(None, description="Of a swipe or drag.")
    text: str | None = Field(None, description="To type; a final line break presses Enter.")
    keys: str | None = Field(None, description="To press, as in 'Control+a Delete'.")
    by: list[int] | None = Field(None, description="How far a scroll goes right and down; 1000 is a screen.")

    def action(self) -> Action:
        kind = ActionType.read(self.type)
        action = read_fields(kind, {json_name(kind, name): value for name, value in self})
        if not action.complete:
            raise ToolError(f"{self.type} lacks an argument, or has one that is out of range")
        return action


class Consent(BaseModel):
    go_ahead: bool


def serve_mcp(
    device: str | Device,
    policy: Policy | None = None,
    out: str | Path | None = None,
    confirm: bool | None = None,
    **options: Any,
) -> None:
    """Serve on standard input and output until the client leaves. `options` go to `open_device`.

    With `confirm`, the default on a phone, the client's user is asked before each action. The policy's
    runs are saved in `out`.
    """
    if isinstance(device, str):
        with open_device(device, **options) as opened:
            return serve_mcp(opened, policy, out, confirm)
    if not isinstance(device, LiveDevice):
        raise FocusError("only a browser or a phone can be served")
    session = _Session(device, device.confirms if confirm is None else confirm)
    server = MCPServer("focusgui", instructions="A screen that you can see, hear and operate.")
    _add_senses(server, session)
    if policy:
        _add_agent(server, session, policy, None if out is None else Path(out))
    try:
        server.run()
    finally:
        session.stop()


class _Session:
    def __init__(self, device: LiveDevice, confirms: bool) -> None:
        self.device, self.confirms, self._lock = device, confirms, threading.Lock()
        self.errand: Errand[Run] | None = None  # a run that waits for consent

    @contextmanager
    def turn(self, going_on: bool = False) -> Iterator[LiveDevice]:
        with self._lock:
            try:
                if not going_on:
                    self.stop()
                yield self.device
            except FocusError as error:
                raise ToolError(str(error)) from error

    def stop(self) -> None:
        if self.errand and self.errand.asks:
            self.errand.answer(False)

    def ask(self, action: Action | None, when: str = "Next") -> Consent | Elicit[Consent]:
        if self.confirms and action:
            return Elicit(f"{when}: {action.in_words()}. Go ahead?", Consent)
        return Consent(go_ahead=True)

    def screen(self) -> Image:
        self.device.screenshot().save(file := io.BytesIO(), "jpeg", quality=85)
        return Image(data=file.getvalue(), format="jpeg")


def _add_senses(server: MCPServer, session: _Session) -> None:
    def may_act(action: Deed) -> Consent | Elicit[Consent]:
        return session.ask(action.action())

    def may_react(until: Awaited, then: Deed | None) -> Consent | Elicit[Consent]:
        return session.ask(then.action() if then else None, f"After waiting for {until}")

    def require(consent: Consent) -> None:
        if not consent.go_ahead:
            raise ToolError("the user did not allow this action")

    @server.tool(annotations=READS, structured_output=False)
    def look() -> Image:
        """A screenshot."""
        with session.turn(going_on=True):
            return session.screen()

    @server.tool(annotations=READS, structured_output=False)
    def listen(recording: bool = False) -> list[str | Audio]:
        """The words of the last 30 s at most, since the last listen or wait. `recording` adds the sound."""
        with session.turn() as device:
            sound = device.capture().sound
            if sound is None or not audible(sound):
                return ["Nothing was heard."]
            write_sound(file := io.BytesIO(), sound)
            return [f"Heard: {transcript(sound)}", *[Audio(data=file.getvalue(), format="wav")] * recording]

    @server.tool(structured_output=False)
    def act(action: Deed, consent: Annotated[Consent, Resolve(may_act)]) -> Image:
        """Take one action, and get the screen after it."""
        require(consent)
        with session.turn() as device:
            device.begin("")  # a later wait is for what follows
            device.act(action.action())
            return session.screen()

    @server.tool(structured_output=False)
    def wait(
        until: Awaited,
        consent: Annotated[Consent, Resolve(may_react)],
        words: str = "",
        seconds: Seconds = 50,
        then: Deed | None = None,
    ) -> list[str | Image]:
        """Wait until a sound stands out, the sound ends, `words` are said or shown, or a video cuts.

        What happened since the last act, listen or wait counts too. `then` is done at once if it comes.
        """
        require(consent)
        with session.turn() as device:
            if not wait_for(device, until, words, seconds):
                return [f"It did not come within {seconds:g} s, and nothing was done.", session.screen()]
            if then:
                device.act(then.action())
            return ["It came" + ", and the action was taken." * bool(then), session.screen()]


def _add_agent(server: MCPServer, session: _Session, policy: Policy, out: Path | None) -> None:
    def report(errand: Errand[Run]) -> list[str | Image]:
        if errand.asks:
            return [
                f"The agent would {errand.asks.in_words()}. Call go_on to ask the user.",
                session.screen(),
            ]
        result = errand.result()
        done = [own.decision.action for own in result.turns if "act" in own.seconds]
        ending = ": ".join(filter(None, (result.outcome.label.capitalize(), result.reason)))
        return ["\n".join([ending, *(own.in_words() for own in done if own)]), session.screen()]

    def may_go_on() -> Consent | Elicit[Consent]:
        return session.ask(session.errand.asks if session.errand else None)

    @server.tool(name="run", structured_output=False)
    def run_goal(goal: str, max_wait: Seconds = 50) -> list[str | Image]:
        """Let the trained agent do a task from this screen on. It stops where it is unsure."""
        with session.turn() as device:
            folder = out and next(own for n in count(1) if not (own := out / f"run-{n}").exists())
            session.errand = Errand(
                lambda ask: run(
                    goal, policy, device, folder, max_wait=max_wait, confirm=session.confirms and ask
                )
            )
            return report(session.errand)

    def go_on(consent: Annotated[Consent, Resolve(may_go_on)]) -> list[str | Image]:
        """Ask the user whether the agent may take its next action. Any call but look ends the run instead."""
        with session.turn(going_on=True):
            if not (session.errand and session.errand.asks):
                raise ToolError("no run is waiting")
            session.errand.answer(consent.go_ahead)
            return report(session.errand)

    if session.confirms:
        server.tool(structured_output=False)(go_on)
