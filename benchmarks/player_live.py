"""Cues over real music, speech and footage, in the Plyr player: record, or run an adapter live."""

import argparse
import mimetypes
import subprocess
import time
from functools import partial
from itertools import product
from pathlib import Path
from random import Random
from threading import Timer
from typing import Any, NamedTuple

import numpy as np
import psutil
from PIL import Image

import focusgui
from demonstrator import served
from focusgui import Action, ActionType, Browser
from focusgui.core.media import Clip, Sound
from focusgui.devices.base import Capture
from player_media import WORLDS
from player_tasks import KINDS, NOUNS, Task, make

PLYR, VIEWPORT = "plyr@3.8.3", (500, 500)
IN_TIME = 2.5  # seconds after a cue is known, within which a deed counts
SEEN, SPEECH = ("caption", "toast", "button", "cut"), ("word", "chinese")
CENTRE = """name => {
  const box = document.querySelector(`[data-plyr=${name}], #${name}`).getBoundingClientRect();
  return [(box.x + box.width / 2) / innerWidth, (box.y + box.height / 2) / innerHeight];
}"""


class Site:
    def __init__(self, folder: Path) -> None:
        if not (built := folder / "node_modules/plyr/dist").exists():
            subprocess.run(["npm", "install", "--silent", "--prefix", folder, PLYR], check=True)
        self.files = {name: (built / name).read_bytes() for name in ("plyr.js", "plyr.css", "plyr.svg")}
        self.files[""] = Path(__file__).with_name("player.html").read_bytes()

    def __call__(self, environ: dict[str, Any], start_response: Any) -> list[bytes]:
        kind = mimetypes.guess_type(name := environ["PATH_INFO"][1:])[0] or "text/html"
        start_response("200 OK", [("Content-Type", kind), ("Cache-Control", "no-store")])
        return [self.files.get(name, b"")]

    def play(self, browser: Browser, url: str, task: Task) -> None:
        def stamp(seconds: float) -> str:
            return f"{int(seconds // 60):02}:{seconds % 60:06.3f}"

        cues = "".join(f"{stamp(start)} --> {stamp(end)}\n{text}\n\n" for start, end, text in task.captions)
        self.files |= {"video.mp4": task.programme.video(), "captions.vtt": f"WEBVTT\n\n{cues}".encode()}
        browser.visit(url)
        title = f"The {task.programme.rng.choice(NOUNS)}"
        shown = {name: list(map(list, getattr(task, name))) for name in ("toasts", "buttons")}
        browser.evaluate("task => start(task)", shown | {"title": title})
        time.sleep(0.2)  # until it is drawn


def person(browser: Browser, task: Task) -> None:
    """Reacts from 0.3 to 2 s after the cue begins, or after a word ends."""
    if task.deed == "scroll":
        action = Action(ActionType.SCROLL, (500, 850), by=(0, 200))
    elif task.deed == "Escape":
        action = Action(ActionType.KEY, keys="Escape")
    delay = Random(task.begins).uniform(0, 1.7)
    time.sleep(task.known + delay - browser.evaluate("video.currentTime"))
    if task.deed not in ("scroll", "Escape"):
        x, y = browser.evaluate(CENTRE, task.deed)
        action = Action(ActionType.TAP, (round(1000 * x), round(1000 * y)))
    browser.send(action)
    time.sleep(0.4)


def lateness(browser: Browser, task: Task) -> float | None:
    """Seconds from when the cue could be known. None unless the one deed was right and in time."""
    match browser.evaluate("deeds"):
        case [[task.deed, at]] if task.begins <= at <= task.known + IN_TIME:
            return at - task.known
    return None


class Impaired(Browser):
    """The agent hears nothing, or its clip is one frame throughout. Screenshots stay as they are."""

    without = None

    def begin(self, goal: str) -> None:
        super().begin(goal)
        self.first = self.tape.clip([time.monotonic()])

    def news(self) -> tuple[Sound | None, tuple[Image.Image, ...]]:
        sound, frames = super().news()
        return self._heard(sound), self._seen_of(frames)

    def capture(self) -> Capture:
        screenshot, clip, sound = super().capture()
        return Capture(screenshot, clip and Clip(self._seen_of(clip.frames)), self._heard(sound))

    def _heard(self, sound: Sound | None) -> Sound | None:
        return 0 * sound if sound is not None and self.without == "sound" else sound

    def _seen_of(self, frames: tuple[Image.Image, ...]) -> tuple[Image.Image, ...]:
        return self.first * len(frames) if self.without == "clip" else frames


class Trial(NamedTuple):
    kind: str
    late: float | None  # as `lateness` gives it
    done: bool  # it said so
    heeded: bool  # of sound and clip, the cue's channel had the higher priority
    cores: float  # of the agent's process
    gigabytes: tuple[float, float]  # halfway to the cue, and just before it


def attempt(browser: Browser, agent: focusgui.Agent, kind: str, task: Task) -> Trial:
    memory = list[float]()
    for share in (0.5, 0.9):
        Timer(share * task.begins, lambda: memory.append(psutil.Process().memory_info().rss / 1e9)).start()
    started, used = time.monotonic(), time.process_time()
    run = focusgui.run(task.goal, agent, browser, max_steps=4, max_wait=task.known + IN_TIME)
    cores, late = (time.process_time() - used) / (time.monotonic() - started), lateness(browser, task)
    if late is None:
        print(f"  {task.goal} | {task.begins:.1f} s | {browser.evaluate('deeds')} {run.reason}", flush=True)
    weights = next((own.decision.priorities for own in run.turns if not own.waits), None)
    heeded = bool(weights) and max(("sound", "clip"), key=weights.get) == (
        "clip" if kind in SEEN else "sound"
    )
    return Trial(
        kind, late, run.outcome == focusgui.Outcome.DONE, heeded, cores, (*memory, np.nan, np.nan)[:2]
    )


def summarise(name: str, trials: list[Trial]) -> None:
    right = [own for own in trials if own.late is not None]
    median, high = np.quantile([own.late for own in right] or [np.nan], [0.5, 0.9])
    memory = np.fmax.reduce([own.gigabytes for own in trials]).round(3)
    print(
        f"{name}: {len(right)} of {len(trials)}, in {median:.2f} s (90th percentile {high:.2f}); "
        f"{sum(own.done for own in right)} ended as done, {sum(own.heeded for own in right)} "
        f"heeded its channel; {np.mean([own.cores for own in trials]):.2f} cores, {memory} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["record", "run"])
    parser.add_argument("folders", type=Path, nargs="+", help="the dataset to add to, or adapters")
    parser.add_argument("--world", choices=list(WORLDS), required=True)
    parser.add_argument("--kinds", nargs="+", choices=list(KINDS), default=list(KINDS))
    parser.add_argument("--episodes", type=int, default=4, help="of each kind; each adapter gets its own")
    parser.add_argument("--at", type=float, help="seconds until the cue; default: 5 to 8")
    parser.add_argument("--without", choices=["sound", "clip"])
    args = parser.parse_args()
    world, site, trials = WORLDS[args.world], Site(args.folders[0].parent), list[Trial]()
    with served(site) as url, Impaired(url, viewport=VIEWPORT) as browser:
        if args.job == "record":
            for kind, number in ((own, n) for own in args.kinds for n in range(KINDS[own])):
                site.play(browser, url, task := make(world, kind, number, True))
                focusgui.record(args.folders[0], task.goal, browser, partial(person, browser, task))
                assert lateness(browser, task) is not None, f"the script failed on {kind} {number}"
            return
        for place, folder in enumerate(args.folders):
            agent, browser.without = focusgui.Agent.from_pretrained(folder), None
            site.play(browser, url, task := make(world, "word", 0, False))
            browser.begin(task.goal)
            time.sleep(2)
            agent.act(browser.observe())  # this loads the senses
            browser.without = args.without
            for kind, number in product(args.kinds, range(args.episodes)):
                site.play(
                    browser, url, task := make(world, kind, place * args.episodes + number, False, args.at)
                )
                trials.append(attempt(browser, agent, kind, task))
    for kind in args.kinds:
        summarise(kind, [own for own in trials if own.kind == kind])
    summarise("sounds and sights", [own for own in trials if own.kind not in SPEECH] or trials)
    summarise("all", trials)


if __name__ == "__main__":
    main()
