"""Record, train and run on a small local site with a media player, in real Chromium.

A script stands in for the person: it clicks and types in the page, and `record` sees only that input.
The page itself judges each task. Stages that are finished are skipped, so this can be run again.
"""

import argparse
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random
from statistics import median, quantiles

import focusgui
from focusgui import Action, ActionType, Browser
from focusgui.live.waiting import Turn
from tasks import Task, make_task

CENTRE = """label => {
  const box = [...document.querySelectorAll("button, input")]
    .find((element) => (element.ariaLabel ?? element.textContent) === label).getBoundingClientRect();
  return [(box.x + box.width / 2) / innerWidth, (box.y + box.height / 2) / innerHeight];
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def site() -> Iterator[Browser]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=Path(__file__).parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with Browser(f"http://127.0.0.1:{server.server_port}/site.html") as browser:
            yield browser
        server.shutdown()


def person(browser: Browser, task: Task) -> None:
    """Does the task with a person's delays."""
    rng = Random(task["goal"])
    for step in task["steps"]:
        time.sleep(
            max(0, step.get("from", 0) - browser.evaluate("audio.currentTime")) + rng.uniform(0.6, 1.3)
        )
        if "text" in step:
            browser.send(Action(ActionType.INPUT, text=step["text"]))
        else:
            x, y = browser.evaluate(CENTRE, step["label"])
            browser.send(Action(ActionType.TAP, (round(1000 * x), round(1000 * y))))
    time.sleep(0.5)


def record(browser: Browser, folder: Path, count: int) -> None:
    for number in range(len(focusgui.load_episodes(folder)) if folder.exists() else 0, count):
        browser.evaluate("task => start(task)", task := make_task(number, "train"))
        focusgui.record(folder, task["goal"], browser, partial(person, browser, task))
        if (verdict := browser.evaluate("verdict()")) != "success":
            raise SystemExit(f"The script failed demonstration {number}: {verdict}")


def attempt(browser: Browser, agent: focusgui.Agent, task: Task, out: Path) -> tuple[bool, list[Turn]]:
    """Success needs both the page's word and the agent's own."""
    browser.evaluate("task => start(task)", task)
    run = focusgui.run(task["goal"], agent, browser, out, max_steps=14)
    verdict = browser.evaluate("verdict()")
    print(f"{task['goal']:80} {run.outcome.label}; {verdict}", flush=True)
    return verdict == "success" and run.outcome == focusgui.Outcome.DONE, run.turns


def print_times(turns: list[Turn]) -> None:
    """A wait lasts on purpose, so it is left out of acting."""
    acted = [
        t
        for t in turns
        if "act" in t.seconds and t.decision.action.type in (ActionType.TAP, ActionType.INPUT)
    ]
    parts = {name: [turn.seconds[name] for turn in turns] for name in ("observe", "model")}
    parts["act"] = [turn.seconds["act"] for turn in acted]
    parts["all but the model"] = [turn.seconds["observe"] + turn.seconds["act"] for turn in acted]
    for name, seconds in parts.items():
        if len(seconds) > 1:
            middle, high = 1000 * median(seconds), 1000 * quantiles(seconds, n=10)[-1]
            print(f"{name}: median {middle:.0f} ms, 90th percentile {high:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/player"))
    parser.add_argument("--demonstrations", type=int, default=120)
    parser.add_argument("--tasks", type=int, default=20)
    parser.add_argument("--pool", choices=["dev", "test"], default="test")
    args = parser.parse_args()
    recordings, adapter = args.out / "recordings", args.out / "adapter"
    if not adapter.exists():
        with site() as browser:
            record(browser, recordings, args.demonstrations)
        focusgui.train(recordings, out=adapter)
    agent, runs = focusgui.Agent.from_pretrained(adapter), args.out / time.strftime("runs-%Y%m%d-%H%M%S")
    with site() as browser:
        results = [
            attempt(browser, agent, make_task(n, args.pool), runs / f"{n:02d}") for n in range(args.tasks)
        ]
    won = [success for success, _ in results]
    print(
        f"{sum(won)} of {len(won)} unseen tasks, and {sum(won[1::2])} of the {len(won[1::2])} that need sound"
    )
    print_times([turn for _, turns in results for turn in turns])
    print(f"Watch them in {focusgui.write_report(runs, runs / 'report.html')}")


if __name__ == "__main__":
    main()
