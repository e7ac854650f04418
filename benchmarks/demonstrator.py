"""A script that plays a person on a real page. It may read the page's elements; the agent never does."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from random import Random
from socketserver import ThreadingMixIn
from typing import Any, NamedTuple
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import focusgui
from focusgui import ActionType, Browser, Observation
from focusgui.core.episodes import Gold
from focusgui.core.policy import Policy
from focusgui.datasets.writer import Demonstration
from focusgui.devices.gestures import aimed

MOST_SCROLLS = 12
MOST_STEPS = 25
# A page may be shown enlarged, in one frame.
_FIND = """([path, wanted]) => {
  const frame = document.querySelector("iframe");
  const scale = frame ? frame.getBoundingClientRect().width / frame.offsetWidth : 1;
  const page = frame?.contentDocument ?? document;
  const says = (own, text) => [own, ...own.querySelectorAll("*")].some((e) => e.textContent.trim() === text);
  let found = page;
  for (const [selector, text, index] of path) {
    const all = [...(found?.querySelectorAll(selector) ?? [])].filter((e) => e.checkVisibility());
    found = all.filter((e) => text === null || says(e, text))[index];
  }
  if (!found || wanted) return found ? found[wanted] : null;
  const { innerWidth: width, innerHeight: height } = page.defaultView;
  const edges = (r) => [r.left, r.top, Math.min(r.right, width), r.bottom];
  const box = edges([...found.getClientRects()].sort((a, b) => b.width - a.width)[0]);
  const scrolls = (e) => e.scrollHeight > e.clientHeight + 1 &&
    /auto|scroll/.test(getComputedStyle(e).overflowY);
  let pane = found.matches("option") ? found : found.parentElement;
  while (pane && !scrolls(pane)) pane = pane.parentElement;
  const inner = pane && !pane.matches("body, html");
  const view = inner ? edges(pane.getBoundingClientRect()) : [0, 0, width, height];
  view[3] = Math.min(view[3], height);
  const [x, y] = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
  const clear = found.contains(page.elementFromPoint(x, y)) && y + Math.min(6, y - box[1]) <= view[3];
  box[1] = Math.max(box[1], 0), box[3] = Math.min(box[3], height);
  const shown = (own) => own.map((edge) => edge * scale);
  return { box: shown(box), view: shown(view), clear, page: view[3] - view[1], above: y < view[1] };
}"""


@dataclass(frozen=True)
class Element:
    """Each call narrows it: `page("tr", "Genre")("input")` is the field in the row that says Genre."""

    browser: Browser
    path: tuple[tuple[str, str | None, int], ...] = ()

    def __call__(self, selector: str, text: str | None = None, index: int = 0) -> Element:
        return Element(self.browser, (*self.path, (selector, text, index)))

    def get(self, name: str = "") -> Any:
        """A property, or else the element's place. None if it is not there."""
        return self.browser.evaluate(_FIND, [list(map(list, self.path)), name])


class Replace(str):
    """Text to type over a field's own."""


Move = Element | str  # to click, or to type


class Task(NamedTuple):
    goal: str
    moves: Iterable[Move]
    finished: Callable[[], bool]  # the page's own verdict


class Lost(Exception):
    """The script cannot reach its element."""


def demonstrate(browser: Browser, app: str, name: str, task: Task) -> Demonstration | None:
    """None if the page does not accept it."""
    rng, steps = Random(f"{app} {name}"), list[tuple[Observation, Gold, None]]()
    browser.begin(task.goal)
    seen = browser.observe()
    size = seen.screenshot.size
    try:
        made = (gold for move in task.moves for gold in golds(move, size, rng))
        for gold in itertools.chain(made, [Gold(ActionType.TASK_COMPLETE, size)]):
            steps.append((seen, gold, None))
            browser.act(gold.action)
            seen = browser.observe()
    except Lost:
        return None
    return Demonstration(app, name, steps) if task.finished() else None


def golds(move: Move, size: tuple[int, int], rng: Random) -> Iterator[Gold]:
    """Like a person, it clicks off centre, and scrolls by uneven amounts until the element shows."""

    def within(box: list[float]) -> tuple[float, float]:
        x, y = (box[i] + rng.uniform(0.3, 0.7) * (box[i + 2] - box[i]) for i in (0, 1))
        return x, y

    if isinstance(move, str):
        yield Gold(
            ActionType.REPLACE if isinstance(move, Replace) else ActionType.INPUT, size, text=str(move)
        )
        return
    for _ in range(MOST_SCROLLS):
        if (place := move.get()) is None:
            break
        if place["clear"]:
            yield aimed(ActionType.TAP, within(place["box"]), size, tuple(place["box"]))
            return
        down = round(rng.uniform(0.4, 0.65) * place["page"]) * (-1) ** place["above"]
        yield replace(aimed(ActionType.SCROLL, within(place["view"]), size), by=(0, down))
    raise Lost


def attempt(browser: Browser, policy: Policy, task: Task) -> Counter[str]:
    """One live run with the defaults, as counts that add up over runs."""
    run = focusgui.run(task.goal, policy, browser, max_steps=MOST_STEPS)
    finished = task.finished()
    return Counter(
        runs=1,
        finished=int(finished),
        failed_as_done=int(not finished and run.outcome == focusgui.Outcome.DONE),
        finished_but_unsure=int(finished and run.outcome == focusgui.Outcome.UNSURE),
        acted=int(bool(browser.history)),
        steps=len(run.turns),
        model_ms=round(1000 * sum(turn.seconds.get("model", 0) for turn in run.turns)),
    )


@contextmanager
def served(application: Callable[..., Any]) -> Iterator[str]:
    """The address of a WSGI application, on loopback."""

    class Server(ThreadingMixIn, WSGIServer):
        daemon_threads = True

    class Quiet(WSGIRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    with make_server("127.0.0.1", 0, application, Server, Quiet) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()
