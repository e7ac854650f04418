"""Cues over real music, speech and footage, in the Plyr player: record, or run an adapter live."""

import argparse
import mimetypes
import subprocess
import time
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import psutil

import focusgui
from demonstrator import served
from focusgui import Action, ActionType, Browser
from player_media import WORLDS
from player_tasks import KINDS, NOUNS, Task, make

PLYR, VIEWPORT = "plyr@3.8.3", (500, 500)
IN_TIME = 2.5  # seconds after a cue is known, within which a deed counts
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["record", "run"])
    parser.add_argument("folder", type=Path, help="the dataset to add to, or the adapter")
    parser.add_argument("--world", choices=list(WORLDS), required=True)
    parser.add_argument("--kinds", nargs="+", choices=list(KINDS), default=list(KINDS))
    parser.add_argument("--episodes", type=int, default=12, help="runs of each kind")
    parser.add_argument("--at", type=float, help="seconds until the cue; default: 5 to 8")
    args = parser.parse_args()
    world, site = WORLDS[args.world], Site(args.folder.parent)
    with served(site) as url, Browser(url, viewport=VIEWPORT) as browser:
        if args.job == "record":
            for kind, number in ((own, n) for own in args.kinds for n in range(KINDS[own])):
                site.play(browser, url, task := make(world, kind, number, True))
                focusgui.record(args.folder, task.goal, browser, partial(person, browser, task))
                assert lateness(browser, task) is not None, f"the script failed on {kind} {number}"
            return
        agent = focusgui.Agent.from_pretrained(args.folder)
        site.play(browser, url, make(world, "word", 0, False))
        time.sleep(2)
        agent.act(browser.observe())  # this loads the senses
        for kind in args.kinds:
            late, cores = [], []
            for number in range(args.episodes):
                site.play(browser, url, task := make(world, kind, number, False, args.at))
                started, used = time.monotonic(), time.process_time()
                run = focusgui.run(task.goal, agent, browser, max_steps=4, max_wait=task.known + IN_TIME)
                cores.append((time.process_time() - used) / (time.monotonic() - started))
                if (seconds := lateness(browser, task)) is None:
                    print(f"  {task.goal} | {task.begins:.1f} s | {browser.evaluate('deeds')} {run.reason}")
                else:
                    late.append(seconds)
            median, high = np.quantile(late or [np.nan], [0.5, 0.9])
            print(
                f"{kind}: {len(late)} of {args.episodes}, in {median:.2f} s (90th percentile {high:.2f}); "
                f"{np.mean(cores):.2f} cores, {psutil.Process().memory_info().rss / 1e9:.2f} GB",
                flush=True,
            )


if __name__ == "__main__":
    main()
