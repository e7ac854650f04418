"""A simulated phone with a scripted expert. Everything it makes is synthetic."""

from pathlib import Path
from random import Random

from focusgui.actions import Action
from focusgui.choices import PoolName
from focusgui.datasets import writer
from focusgui.devices.sandbox.pools import POOLS
from focusgui.devices.sandbox.tasks import Author, Scene
from focusgui.observation import Observation
from focusgui.progress import track
from focusgui.scoring.rules import is_exact


class Sandbox:
    """One task. The right action leads to the next scene, and a wrong one ends the task as failed."""

    def __init__(self, seed: int | str = 0, pool: PoolName = "train") -> None:
        self.task = Author(Random(f"{pool}-{seed}"), POOLS[pool]).task()
        self.history: list[str] = []
        self.failed = False

    @property
    def succeeded(self) -> bool:
        return len(self.history) == len(self.task.scenes)

    @property
    def scene(self) -> Scene:
        if self.failed or self.succeeded:
            raise RuntimeError("the task is over")
        return self.task.scenes[len(self.history)]

    def observe(self) -> Observation:
        scene, step = self.scene, len(self.history)
        earlier = self.task.scenes[step - 2].screenshot if step >= 2 else None
        history = tuple(self.history)
        return Observation(self.task.goal, scene.screenshot, step, history, earlier, scene.clip, scene.sound)

    def act(self, action: Action) -> None:
        if is_exact(action, self.scene.gold):
            self.history.append(action.to_history())
        else:
            self.failed = True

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
