"""What the studio can do besides editing: record, train, review and try. One runs at a time."""

import shutil
import threading
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from focusgui.core.actions import Action, ActionType
from focusgui.core.errors import FocusError
from focusgui.core.policy import Policy
from focusgui.core.secrets import Secrets
from focusgui.datasets.editing import Recordings
from focusgui.datasets.omnigui import INDEX, MEDIA
from focusgui.devices import open_device
from focusgui.devices.base import Device, LiveDevice
from focusgui.live.correction import Answer, Teacher
from focusgui.live.loop import Turn, run
from focusgui.live.recorder import Ending, record
from focusgui.scoring.results import write_summary
from focusgui.studio.job import Job, Made
from focusgui.system.outputs import require_unused
from focusgui.system.progress import note

CLOSING = 10  # seconds that a job gets to stop


class Workshop:
    def __init__(
        self,
        folder: Path,
        runs: Path,
        device: str | Device | None,
        adapter: str | Path | Policy | None,
        options: dict[str, Any],
    ) -> None:
        if not (folder / INDEX).exists() and not (folder / MEDIA).is_dir():
            if folder.is_dir() and any(folder.iterdir()):
                raise FocusError(f"{folder} has no {INDEX}; give a folder that `record` wrote, or a new one")
            require_unused(folder)
            (folder / MEDIA).mkdir(parents=True)
        self.recordings, self.runs, self.device, self._options = Recordings(folder), runs, device, options
        options.setdefault("headless", False)
        self.recordings.episodes()  # an index that cannot be read is named in the terminal
        self.home = runs / f"studio-{folder.resolve().name}"
        self.review_file = self.home / "review.json"
        self.secrets = device.secrets if isinstance(device, Device) else Secrets(options.get("secrets"))
        self.adapter = adapter or (self.home / f"adapter-{last}" if (last := self._last_trained()) else None)
        self.job: Job | None = None
        self._agent = adapter if isinstance(adapter, Policy) else None
        self._opened: Device | None = None
        self._lock = threading.Lock()

    def start(self, kind: str, work: Callable[[Job], Made]) -> None:
        with self._lock:
            if self.job and not self.job.made:
                raise FocusError("wait for the work that is going on, or stop it")
            self.job = Job(self.job.number + 1 if self.job else 1, kind, work)

    def record(self, job: Job, goal: str, afresh: bool) -> Made:
        def person() -> Ending:
            while (
                answer := job.ask("Recording. Do the task on the screen, then say how it ended.")
            ) == "resume":
                pass
            return answer

        device = self._ready(goal, afresh)
        episode = record(self.recordings.folder, goal, device, person)
        if episode is None:
            return {"message": "Discarded; nothing was saved."}
        return {"message": f"Saved {episode}. Type the next goal.", "episode": f"{device.name}/{episode}"}

    def train(self, _: Job) -> Made:
        note("Loading the model")
        from focusgui.training import train

        out = self.home / f"adapter-{self._last_trained() + 1}"
        # One that was stopped may have had other recordings.
        shutil.rmtree(out.with_name(f"{out.name}.unfinished"), ignore_errors=True)
        self._agent, self.adapter = train(self._data(), out=out), out
        return {"message": f"Saved the adapter to {out}. Try a goal."}

    def review(self, _: Job) -> Made:
        note("Loading the model")
        from focusgui.analysis.review import review

        found = review(self._data())
        self.home.mkdir(parents=True, exist_ok=True)
        write_summary(self.review_file, found)
        return {"message": "The review is ready.", "view": "review"}

    def attempt(self, job: Job, goal: str, afresh: bool, careful: bool) -> Made:
        def show(turn: Turn) -> None:
            job.require_wanted()
            action, sure = turn.decision.action, turn.decision.confidence
            words = action.in_words() if action else "no valid action"
            note(f"Step {turn.step}: {words}" + ("" if sure is None else f", {sure:.0%} sure"))

        if self.adapter is None:
            raise FocusError("train first, or start the studio with --adapter")
        if self._agent is None:
            note("Loading the model")
            from focusgui.policies.opening import Named

            self._agent = Named(self.adapter).open()
        device, out = (
            self._ready(goal, afresh),
            self.home / f"run-{datetime.now():%Y%m%d-%H%M%S}-{job.number}",
        )
        teacher = _AtThePage(self.recordings.folder, job, careful or device.confirms)
        result = run(goal, self._agent, device, out, confirm=False, show=show, teacher=teacher)
        ended = ": ".join(filter(None, (result.outcome.label.capitalize(), result.reason)))
        if result.episode:
            added = f"{ended}. Added it as {result.episode}; train again to learn from it."
            return {"message": added, "episode": f"{device.name}/{result.episode}"}
        return {"message": f"{ended}.", "view": "runs", "episode": out.relative_to(self.runs).as_posix()}

    def close(self) -> None:
        if self.job:
            self.job.stop()
            self.job.thread.join(CLOSING)
        if self._opened:
            self._opened.close()

    def _data(self) -> Path:
        if not self.recordings.episodes():
            raise FocusError("record some demonstrations first")
        return self.recordings.folder

    def _last_trained(self) -> int:
        numbers = (path.name.removeprefix("adapter-") for path in self.home.glob("adapter-*"))
        return max((int(number) for number in numbers if number.isdecimal()), default=0)

    def _ready(self, goal: str, afresh: bool) -> Device:
        """One window serves every job, unless the person has closed it."""
        if not goal.strip():
            raise FocusError("type a goal first")
        if self.device is None:
            raise FocusError("start the studio with --device to record and try goals")
        if isinstance(self._opened, LiveDevice) and self._opened.tape.fault:
            self._opened.close()
            self._opened = None
        if isinstance(self.device, str) and not self._opened:
            self._opened = open_device(self.device, **self._options)
            return self._opened
        device = self._opened or self.device
        assert isinstance(device, Device)
        if afresh and device.name == "browser":
            device.perform(Action(ActionType.HOME))
        return device


class _AtThePage(Teacher):
    def __init__(self, dataset: Path, job: Job, careful: bool) -> None:
        super().__init__(dataset)
        self.job, self.careful = job, careful

    def steps_in(self, action: Action) -> bool:
        return self.job.stepping_in or self.job.stopping or (self.careful and action.type != ActionType.NONE)

    def take_over(self, reason: str) -> Answer:
        return self.job.ask(
            f"Your turn: {reason}. Take a step or more on the screen, or let the agent go on."
        )
