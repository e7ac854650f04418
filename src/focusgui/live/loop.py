"""Let a policy drive a device until the task ends."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from PIL import Image

from focusgui.core.actions import Action, ActionType
from focusgui.core.episodes import Gold
from focusgui.core.errors import FocusError, HandOver
from focusgui.core.media import audible, differ
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision, Policy
from focusgui.datasets.writer import EpisodeWriter
from focusgui.devices import open_device
from focusgui.devices.base import Device
from focusgui.scoring.predictions import PREDICTIONS, to_line
from focusgui.scoring.results import RUN, write_summary
from focusgui.system.outputs import require_unused
from focusgui.system.progress import console, note

MAX_STEPS = 50
REPEATS = 3  # of one action on one screen
IDLE_WAITS = 15  # in a row, with nothing to see or hear
SAME_PLACE = 20  # on the 0-1000 scale


class Outcome(Enum):
    """How a run ended, and the command's exit status. 1 is an error, and 2 a mistake in the options."""

    DONE = "done", 0
    DRY_RUN = "dry run", 0
    IMPOSSIBLE = "impossible", 3
    STUCK = "stuck", 4
    INVALID_OUTPUT = "invalid output", 5
    DECLINED = "declined", 6
    STEP_LIMIT = "step limit", 7
    HANDED_OVER = "handed over", 8
    WRONG = "wrong", 9  # only the sandbox can tell
    INTERRUPTED = "interrupted", 130

    def __init__(self, label: str, status: int) -> None:
        self.label, self.status = label, status


_ENDINGS = {ActionType.TASK_COMPLETE: Outcome.DONE, ActionType.TASK_IMPOSSIBLE: Outcome.IMPOSSIBLE}


@dataclass(frozen=True)
class Turn:
    step: int
    decision: Decision
    seconds: dict[str, float]  # spent to observe, in the model, and to act
    audible: bool


@dataclass
class Run:
    outcome: Outcome = Outcome.STEP_LIMIT
    reason: str = ""
    turns: list[Turn] = field(default_factory=list)


def run(
    goal: str | None,
    policy: Policy,
    device: str | Device,
    out: str | Path | None = None,
    *,
    max_steps: int = MAX_STEPS,
    dry_run: bool = False,
    confirm: bool | Callable[[Action], bool] | None = None,
    show: Callable[[Turn], object] | None = None,
) -> Run:
    """Run one task, and save it as an episode in the new folder `out`. The sandbox brings its own goal.

    `confirm` asks before each action but a wait; by default it does on a real phone. A dry run waits as
    the policy says, and stops at its first other action. `show` gets each step before it is carried out.
    """
    if out is not None:
        require_unused(Path(out))
    if isinstance(device, str):
        with open_device(device) as opened:
            return run(
                goal, policy, opened, out, max_steps=max_steps, dry_run=dry_run, confirm=confirm, show=show
            )
    if not (goal := goal or device.goal).strip():
        raise FocusError("give a goal")
    if not callable(confirm):
        confirm = _ask if (device.confirms if confirm is None else confirm) else lambda _: True
    result, patience, journal = Run(), _Patience(), _Journal(Path(out), device.name) if out else None
    device.begin(goal)
    try:
        for step in range(max_steps):
            started = time.perf_counter()
            seen = device.observe()
            observed = time.perf_counter()
            decision = policy.act(seen)
            seconds = {"observe": observed - started, "model": time.perf_counter() - observed}
            result.turns.append(turn := Turn(step, decision, seconds, audible(seen.sound)))
            try:
                if show:
                    show(turn)
                ending = _carry_out(turn, seen, device, patience, dry_run, confirm)
            finally:
                if journal:
                    journal.add(seen, turn)
            if ending:
                result.outcome, result.reason = ending
                break
    except HandOver as error:
        result.outcome, result.reason = Outcome.HANDED_OVER, str(error)
    except KeyboardInterrupt:
        result.outcome = Outcome.INTERRUPTED
    except Exception as error:
        if journal:
            journal.close(goal, "error", str(error), policy)
        raise
    if journal:
        journal.close(goal, result.outcome.label, result.reason, policy)
    return result


def _carry_out(
    turn: Turn,
    seen: Observation,
    device: Device,
    patience: "_Patience",
    dry_run: bool,
    confirm: Callable[[Action], bool],
) -> tuple[Outcome, str] | None:
    """Act, unless something speaks against it. Return the run's end, if this is it."""
    if (action := turn.decision.action) is None:
        return Outcome.INVALID_OUTPUT, f"the model wrote {turn.decision.output[:200]!r}"
    if reason := patience.exhausted(seen, action):
        return Outcome.STUCK, reason
    ending = _ENDINGS.get(action.type)
    if action.type != ActionType.NONE and dry_run:
        return Outcome.DRY_RUN, f"the next action would be {action.to_history()}"
    if action.type != ActionType.NONE and not ending and not confirm(action):
        return Outcome.DECLINED, action.to_history()
    started = time.perf_counter()
    device.act(action)
    turn.seconds["act"] = time.perf_counter() - started
    if device.failed:
        return Outcome.WRONG, f"{action.to_history()} was not what the task asked for"
    return (ending, "") if ending else None


def _ask(action: Action) -> bool:
    try:
        return console.input(f"{action.to_history()}? [y/N] ", markup=False).strip().lower() in ("y", "yes")
    except EOFError:
        note("\nThere is nobody to ask; --yes acts without asking")
        return False


class _Patience:
    """Notices repeats and short cycles on a screen that they do not change."""

    def __init__(self) -> None:
        self.past: list[tuple[Image.Image, Action]] = []
        self.idle = 0

    def exhausted(self, seen: Observation, action: Action) -> str | None:
        if action.type == ActionType.NONE:
            frames = seen.clip.frames if seen.clip else ()
            lively = audible(seen.sound) or any(differ(frames[0], frame) for frame in frames[1::2])
            self.idle = 0 if lively else self.idle + 1
            return (
                f"it waited {self.idle} times on a still, silent screen" if self.idle >= IDLE_WAITS else None
            )
        self.idle, self.past = 0, [*self.past[-4 * REPEATS :], (seen.screenshot, action)]
        repeats = sum(
            _alike(action, other) and not differ(seen.screenshot, screen) for screen, other in self.past
        )
        return (
            f"{action.to_history()} came {repeats} times on the same screen" if repeats >= REPEATS else None
        )


def _alike(first: Action, second: Action) -> bool:
    near = math.dist(first.point or (0, 0), second.point or (0, 0)) <= SAME_PLACE
    return near and (first.type, first.text) == (second.type, second.text)


class _Journal:
    """Saves steps while the run goes on. A step whose action was not carried out is saved as a wait."""

    def __init__(self, folder: Path, app: str) -> None:
        self.writer, self.pool = EpisodeWriter(folder, app), ThreadPoolExecutor(1)
        self.saves: list[Future[None]] = []

    def add(self, seen: Observation, turn: Turn) -> None:
        for save in self.saves[-2:-1]:  # so that a full disk stops the run
            save.result()
        self.saves.append(self.pool.submit(self._save, seen, turn))

    def _save(self, seen: Observation, turn: Turn) -> None:
        taken = turn.decision.action if "act" in turn.seconds else None
        self.writer.add(seen, Gold.of(taken or Action(ActionType.NONE), seen.screenshot.size))
        with (self.writer.folder / PREDICTIONS).open("a", encoding="utf-8") as file:
            file.write(
                to_line((self.writer.app, self.writer.id, turn.step), turn.decision, seconds=turn.seconds)
            )

    def close(self, goal: str, outcome: str, reason: str, policy: Policy) -> None:
        self.pool.shutdown()
        for save in self.saves:
            save.result()
        if self.saves:
            summary = {"goal": goal, "outcome": outcome, "reason": reason, "settings": policy.describe()}
            write_summary(self.writer.folder / RUN, summary)
