"""MiniWoB++ in Chromium: record scripted demonstrations, or run adapters live, judged by each page."""

import argparse
import mimetypes
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import distribution
from itertools import count, islice
from pathlib import Path
from typing import Any

from demonstrator import Element, Task, attempt, demonstrate, served
from focusgui import Browser
from focusgui.datasets import writer
from focusgui.policies.opening import Named
from miniwob_tasks import HELD_OUT, TUNING

PAGES = Path(str(distribution("miniwob").locate_file("miniwob/html")))
ZOOM, WIDTH, HEIGHT = 3, 160, 210  # its text is 10 pixels high
FRAME = f"""<body style="margin:0"><iframe
  style="border:0;width:{WIDTH}px;height:{HEIGHT}px;transform:scale({ZOOM});transform-origin:0 0"></iframe>"""
START = """async ([task, seed, wordings]) => {
  const frame = document.querySelector("iframe");
  await new Promise((loaded) => ((frame.onload = loaded), frame.contentWindow.location.replace(task)));
  const { core, Math, document: page } = frame.contentWindow;
  page.documentElement.style.overflow = "hidden"; // the score board lies beside the task
  core.EPISODE_MAX_TIME = 1e6;
  Math.seedrandom(seed);
  core.setDataMode(wordings);
  core.startEpisodeReal();
  core.cover_div.onclick = null; // or a stray click would start another episode
  // An icon has no size while its picture loads, and some get another picture under the pointer.
  const rules = [...page.styleSheets].flatMap((sheet) => [...sheet.cssRules]);
  const icons = rules.flatMap((rule) => rule.style?.content.match(/(?<=url\\(")[^"]+/) ?? []);
  core.icons = icons.map((src) => Object.assign(page.createElement("img"), { src }));
  await Promise.allSettled([...page.images, ...core.icons].map((image) => image.decode()));
  await new Promise((shown) => setTimeout(shown, 100));
  const said = core.getUtterance();
  return [said.utterance ?? said, core.currentFields];
}"""
FINISHED = "frames[0].WOB_DONE_GLOBAL && frames[0].WOB_RAW_REWARD_GLOBAL === 1"


def application(environ: dict[str, Any], start_response: Any) -> list[bytes]:
    """The wheel's pages, and at the root a frame that enlarges them."""
    path = PAGES / environ["PATH_INFO"].lstrip("/")
    kind = mimetypes.guess_type(path)[0] or "text/html"
    start_response("200 OK", [("Content-Type", kind), ("Cache-Control", "max-age=86400")])
    return [path.read_bytes() if path.is_file() and ".." not in path.parts else FRAME.encode()]


def start(browser: Browser, name: str, split: str, number: int) -> Task:
    """Where crowd workers wrote the goals, the test split has wordings of its own."""
    wordings = "test" if split == "test" else "train"
    query, fields = browser.evaluate(START, [f"miniwob/{name}.html", f"{name} {split} {number}", wordings])
    goal = " ".join(query.split())
    expert = (TUNING | HELD_OUT)[name]
    return Task(goal, expert(Element(browser), goal, fields), lambda: browser.evaluate(FINISHED))


def demonstrations(browser: Browser, name: str, split: str) -> Iterator[writer.Demonstration]:
    for number in count():
        if made := demonstrate(browser, name, f"{split}{number}", start(browser, name, split, number)):
            yield made
        else:
            print(f"The script failed on {name}, {split} episode {number}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["record", "run"])
    parser.add_argument("folders", nargs="+", help="the new dataset, or the adapters")
    parser.add_argument("--split", choices=["train", "dev", "test"], required=True)
    parser.add_argument("--episodes", type=int, default=20, help="of each task")
    parser.add_argument("--held-out", action="store_true", help="the twelve tasks that it was not tuned on")
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--decoding", choices=["free", "constrained"], help="for `paper` and `lora`")
    args = parser.parse_args()
    args.tasks = args.tasks or list(HELD_OUT if args.held_out else TUNING)
    with served(application) as url, Browser(url, viewport=(ZOOM * WIDTH, ZOOM * HEIGHT)) as browser:
        if args.job == "record":
            each = (islice(demonstrations(browser, name, args.split), args.episodes) for name in args.tasks)
            writer.write(Path(args.folders[0]), (episode for own in each for episode in own))
            return
        agents = [Named(folder, decoding=args.decoding).open() for folder in args.folders]
        totals = [Counter[str]() for _ in agents]
        for name in args.tasks:
            counts = [Counter[str]() for _ in agents]
            for number in range(args.episodes):
                for agent, own in zip(agents, counts, strict=True):
                    own.update(attempt(browser, agent, start(browser, name, args.split, number)))
            print(name, *(own["finished"] for own in counts), f"of {args.episodes}", flush=True)
            totals = [total + own for total, own in zip(totals, counts, strict=True)]
        for folder, total in zip(args.folders, totals, strict=True):
            print(folder, dict(total))


if __name__ == "__main__":
    main()
