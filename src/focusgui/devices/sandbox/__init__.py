"""A simulated phone with a scripted expert. Everything it makes is synthetic."""

from pathlib import Path
from random import Random

from focusgui.core.actions import Action
from focusgui.core.choices import PoolName
from focusgui.datasets import writer
from focusgui.devices.base import Capture, Device
from focusgui.devices.sandbox.pools import POOLS
from focusgui.devices.sandbox.tasks import Author, Scene
from focusgui.scoring.rules import is_exact
from focusgui.system.progress import note, track


class Sandbox(Device):
    """One task. The right action leads to the next scene, and a wrong one ends the task as failed.

    Begun with a goal of your own, it cannot judge: every action leads to the task's next scene.
    """

    name = "sandbox"

    def __init__(self, seed: int | str = 0, pool: PoolName = "train") -> None:
        super().__init__()
        self.task = Author(Random(f"{pool}-{seed}"), POOLS[pool]).task()
        self.goal = self.task.goal

    def begin(self, goal: str) -> None:
        super().begin(goal)
        self.failed = False
        if goal != self.task.goal:
            note(f"The sandbox can judge only its own goal, which is: {self.task.goal}")

    @property
    def succeeded(self) -> bool:
        return self.goal == self.task.goal and len(self.history) == len(self.task.scenes) and not self.failed

    @property
    def scene(self) -> Scene:
        if self.failed or self.succeeded:
            raise RuntimeError("the task is over")
        return self.task.scenes[min(len(self.history), len(self.task.scenes) - 1)]

    def capture(self) -> Capture:
        return Capture(self.scene.screenshot, self.scene.clip, self.scene.sound)

    def perform(self, action: Action) -> None:
        self.failed = self.goal == self.task.goal and not is_exact(action, self.scene.gold)

    def expert(self) -> Action:
        return self.scene.gold.action


def write_sandbox(out: str | Path, episodes: int = 200, seed: int = 0, pool: PoolName = "train") -> None:
    """Record the expert on `episodes` tasks, in the OmniGUI layout."""
    numbers = track(range(episodes), "Writing episodes")
    writer.write(Path(out), (_demonstrate(f"{seed}-{number:04d}", pool) for number in numbers))


def _demonstrate(seed: str, pool: PoolName) -> writer.Demonstration:
    phone, steps = Sandbox(seed, pool), []
    while not phone.succeeded:
        steps.append((phone.observe(), phone.scene.gold, phone.scene.cue))
        phone.act(phone.expert())
    return writer.Demonstration("sandbox", f"{pool}-{seed}", steps, phone.task.dimension)
