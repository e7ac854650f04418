"""Let a policy drive a device until the task ends."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import Any

from PIL import Image

from focusgui.core.actions import IDLE, Action, ActionType
from focusgui.core.errors import DeviceError, FocusError, HandOver
from focusgui.core.limits import MAX_STEPS, MAX_WAIT, MIN_CONFIDENCE
from focusgui.core.media import audible, differ
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision, Policy
from focusgui.core.secrets import Secrets
from focusgui.devices import open_device
from focusgui.devices.base import Capture, Device, LiveDevice
from focusgui.live.correction import Lesson, Teacher
from focusgui.live.journal import Journal
from focusgui.live.waiting import NONE, Turn, look, looks
from focusgui.system.outputs import require_unused
from focusgui.system.progress import console, note

SURE = 0.8  # that a whole run went right; a false "done" costs more than a needless "unsure"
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
    UNSURE = "unsure", 10
    TIME_LIMIT = "time limit", 11
    INTERRUPTED = "interrupted", 130

    def __init__(self, label: str, status: int) -> None:
        self.label, self.status = label, status


Ending = tuple[Outcome, str]
_ENDINGS = {ActionType.TASK_COMPLETE: Outcome.DONE, ActionType.TASK_IMPOSSIBLE: Outcome.IMPOSSIBLE}


@dataclass
class Run:
    outcome: Outcome = Outcome.STEP_LIMIT
    reason: str = ""
    turns: list[Turn] = field(default_factory=list)  # the agent's own
    episode: str | None = None  # the id of the demonstration that a teacher's help made


def run(
    goal: str | None,
    policy: Policy,
    device: str | Device,
    out: str | Path | None = None,
    *,
    max_steps: int = MAX_STEPS,
    max_wait: float = MAX_WAIT,
    min_confidence: float = MIN_CONFIDENCE,
    dry_run: bool = False,
    confirm: bool | Callable[[Action], bool] | None = None,
    show: Callable[[Turn], object] | None = None,
    teacher: Teacher | None = None,
    advisor: Policy | None = None,
    **options: Any,
) -> Run:
    """Run one task, and save it as an episode in the new folder `out`. The sandbox brings its own goal.

    `confirm` asks before each action but a wait; by default it does on a real phone. A dry run waits as
    the policy says, and stops at its first other action. `show` gets each step before it is carried out.
    It stops rather than act with less than `min_confidence`, or end a run that is less than 80% likely
    to have gone right as a whole; 0 turns both off. An `advisor` decides such a step instead, or with a
    `teacher` a person takes over.
    A wait in a browser or on a phone is one step however long, does not count, and lasts `max_wait` seconds
    at most. `options` go to `open_device`.
    """
    if teacher and dry_run:
        raise FocusError("a dry run cannot be corrected")
    if out is not None:
        require_unused(Path(out))
    brought = device.startswith("sandbox") if isinstance(device, str) else device.goal
    if not (goal or "").strip() and not brought:
        raise FocusError("give a goal")
    result, journal = Run(), Journal(Path(out)) if out else None
    goal = goal and Secrets(options.get("secrets")).hide(goal)  # it is saved even if the device fails to open
    try:
        with ExitStack() as stack:
            if isinstance(device, str):
                options.setdefault("headless", not teacher)
                device = stack.enter_context(open_device(device, **options))
            lesson = stack.enter_context(Lesson(teacher, device)) if teacher else None
            device.begin(goal or device.goal)
            goal = device.goal
            if not callable(confirm):
                confirm = _ask if (device.confirms if confirm is None else confirm) else lambda _: True
            vouched, patience, ending = 0, _Patience(), None  # a person has vouched for that many turns
            live, waited = device if isinstance(device, LiveDevice) else None, None
            deciding, advised = policy, 0  # the turns up to the advisor's last are not doubted again
            while not ending and sum(not (live and own.waits) for own in result.turns[vouched:]) < max_steps:
                if live and waited:
                    sure = not min_confidence or (result.turns[-1].decision.confidence or 1) >= SURE
                    seen, turn, objection = _outwait(live, deciding, waited, sure, max_wait, lesson)
                else:
                    (seen, turn), objection = look(device, policy), None
                    deciding = policy
                doubted = [*result.turns[max(vouched, advised) :], turn]
                if advisor and not objection and _doubt(doubted, min_confidence):
                    turn, deciding = _advised(turn, advisor, seen), advisor
                if deciding is advisor:
                    doubted, advised = [turn], len(result.turns) + 1
                result.turns.append(turn)
                taught: list[tuple[Observation, Action]] | None = []
                try:
                    if show:
                        show(turn)
                    objection = objection or _doubt(doubted, min_confidence)
                    objection = objection or _objection(patience, dry_run, confirm, turn, seen)
                    if lesson:
                        taught = lesson.consult(seen, turn.decision.action, objection and objection[1])
                    if taught:
                        ending = _ending(taught[-1][1], "you finished it")
                    elif taught is None or (objection and not lesson):
                        ending = objection or (Outcome.DECLINED, "you stopped the run")
                    else:
                        ending = _carry_out(device, turn)
                    waited = seen if turn.waits and not taught else None
                    if objection or taught:
                        vouched, patience = len(result.turns), _Patience()
                finally:
                    if journal and not taught:
                        journal.add(device.name, seen, turn.decision, turn.seconds)
                    elif journal and taught:
                        for own, action in taught:
                            journal.add(device.name, own, Decision(action.to_json()), None)
            result.outcome, result.reason = ending or (Outcome.STEP_LIMIT, "")
            if lesson and result.outcome in _ENDINGS.values():
                result.episode = lesson.save()
    except HandOver as error:
        result.outcome, result.reason = Outcome.HANDED_OVER, str(error)
    except KeyboardInterrupt:
        result.outcome = Outcome.INTERRUPTED
    except Exception as error:
        # A bad option is no run.
        if journal and (isinstance(device, Device) or isinstance(error, DeviceError)):
            journal.close(goal, "error", str(error), policy)
        raise
    if journal:
        journal.close(goal, result.outcome.label, result.reason, policy)
    return result


def _outwait(
    device: LiveDevice, policy: Policy, began: Observation, sure: bool, seconds: float, lesson: Lesson | None
) -> tuple[Observation, Turn, Ending | None]:
    """Until the policy would do something else, a limit is reached, or the teacher steps in.

    A vigil outlasts a still, silent screen only if the policy is `sure` that it should wait.
    """
    deadline, patience = time.monotonic() + seconds, _Patience(idle=1)
    for looked in looks(device, policy, began):
        if isinstance(looked, Capture):
            seen = None if sure else replace(began, clip=looked.clip, sound=looked.sound)
        elif looked[1].waits:
            seen = looked[0]
        else:
            return *looked, None
        if reason := seen and patience.exhausted(seen, NONE):
            ending: Ending | None = Outcome.STUCK, reason
            break
        ending = (Outcome.TIME_LIMIT, f"it waited for {seconds:g} s") if time.monotonic() > deadline else None
        if ending or (lesson and lesson.is_called()):
            break
    seen = device.observe() if isinstance(looked, Capture) else looked[0]
    return seen, Turn(seen.step, Decision(NONE.to_json()), {}, audible(seen.sound)), ending


def _advised(turn: Turn, advisor: Policy, seen: Observation) -> Turn:
    started, decision = time.perf_counter(), advisor.act(seen)
    return replace(turn, decision=decision, seconds=turn.seconds | {"advice": time.perf_counter() - started})


def _doubt(turns: list[Turn], least: float) -> Ending | None:
    """Waits, scrolls and hovers change nothing, so a doubt about one does not count."""
    action, confidence = turns[-1].decision.action, turns[-1].decision.confidence
    if action is None or confidence is None:
        return None
    if confidence == 0 < least:
        return Outcome.UNSURE, "this goal is unlike any that the agent was taught"
    decisions = [turn.decision for turn in (turns if action.type in _ENDINGS else turns[-1:])]
    chance = math.prod(own.confidence or 0 for own in decisions if own.action and own.action.type not in IDLE)
    if chance >= (max(least, SURE) if least and action.type in _ENDINGS else least):
        return None
    what = (
        "that every step was right" if action.type in _ENDINGS else f"of its next action, {action.in_words()}"
    )
    return Outcome.UNSURE, f"the agent is only {chance:.0%} sure {what}"


def _objection(
    patience: _Patience, dry_run: bool, confirm: Callable[[Action], bool], turn: Turn, seen: Observation
) -> Ending | None:
    """What speaks against acting, besides doubt."""
    if (action := turn.decision.action) is None:
        return Outcome.INVALID_OUTPUT, f"the model wrote {turn.decision.output[:200]!r}"
    if reason := patience.exhausted(seen, action):
        return Outcome.STUCK, reason
    if action.type != ActionType.NONE and dry_run:
        return Outcome.DRY_RUN, f"the next action would be {action.in_words()}"
    if action.type not in (ActionType.NONE, *_ENDINGS) and not confirm(action):
        return Outcome.DECLINED, f"it was not allowed to {action.in_words()}"
    return None


def _carry_out(device: Device, turn: Turn) -> Ending | None:
    """Return the run's end, if this is it."""
    action, started = turn.decision.action, time.perf_counter()
    assert action is not None
    if turn.waits and isinstance(device, LiveDevice):  # the next turn takes as long as it needs
        device.history.append(action.to_history())
    else:
        device.act(action)
    turn.seconds["act"] = time.perf_counter() - started
    if device.failed:
        return Outcome.WRONG, f"the task did not ask for this: {action.in_words()}"
    return _ending(action)


def _ending(action: Action, reason: str = "") -> Ending | None:
    return (_ENDINGS[action.type], reason) if action.type in _ENDINGS else None


def _ask(action: Action) -> bool:
    try:
        return console.input(
            f"Next: {action.in_words()}. Go ahead? [y/N] ", markup=False
        ).strip().lower() in ("y", "yes")
    except EOFError:
        note("\nThere is nobody to ask; --yes acts without asking")
        return False


class _Patience:
    """Notices repeats and short cycles on a screen that they do not change."""

    def __init__(self, idle: int = 0) -> None:
        self.past: list[tuple[Image.Image, Action]] = []
        self.idle = idle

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
            f"it chose to {action.in_words()} {repeats} times on one screen" if repeats >= REPEATS else None
        )


def _alike(first: Action, second: Action) -> bool:
    near = math.dist(first.point or (0, 0), second.point or (0, 0)) <= SAME_PLACE
    return near and replace(first, point=None, end=None) == replace(second, point=None, end=None)
