"""A run on disk: an episode, the model's outputs, and `run.json`."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from focusgui.core.actions import Action, ActionType
from focusgui.core.episodes import Gold
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision, Policy
from focusgui.datasets.omnigui import INDEX, UNTAKEN
from focusgui.datasets.writer import write_index, write_step
from focusgui.scoring.predictions import PREDICTIONS, to_line
from focusgui.scoring.results import RUN, write_summary

EPISODE = "T0001"


class Journal:
    """Saves steps while the run goes on."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.pool = folder, ThreadPoolExecutor(1)
        self.saves: list[Future[None]] = []
        self.rows: list[dict[str, Any]] = []

    def add(self, app: str, seen: Observation, decision: Decision, seconds: dict[str, float] | None) -> None:
        """A step that a person took has no `seconds`."""
        for save in self.saves[-2:-1]:  # so that a full disk stops the run
            save.result()
        self.saves.append(self.pool.submit(self._save, app, seen, decision, seconds))

    def _save(
        self, app: str, seen: Observation, decision: Decision, seconds: dict[str, float] | None
    ) -> None:
        gold = Gold.of(decision.action or Action(ActionType.NONE), seen.screenshot.size)
        row = write_step(self.folder, app, EPISODE, seen, gold)
        if seconds is None or "act" in seconds:
            self.rows.append(row)
        else:  # it has no right answer, so only the report reads it
            write_index(self.folder / UNTAKEN, [row])
        write_index(self.folder / INDEX, self.rows)
        with (self.folder / PREDICTIONS).open("a", encoding="utf-8") as file:
            more = {"by_person": True} if seconds is None else {"seconds": seconds}
            file.write(to_line((app, EPISODE, seen.step), decision, **more))

    def close(self, goal: str | None, outcome: str, reason: str, policy: Policy) -> None:
        self.pool.shutdown()
        self.folder.mkdir(exist_ok=True)
        summary = {"goal": goal, "outcome": outcome, "reason": reason, "settings": policy.describe()}
        write_summary(self.folder / RUN, summary)
        for save in self.saves:
            save.result()
