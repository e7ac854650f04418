"""Time what a live step costs outside the model, in headless Chromium on a small local page."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from focusgui import Action, ActionType, Browser

PAGE = '<input style="width:480px;height:100px"><button style="width:480px;height:100px">Save</button>'
STEPS = 50


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        (page := Path(folder, "page.html")).write_text(PAGE)
        with Browser(page.as_uri()) as browser:
            parts: dict[str, Callable[[], object]] = {
                "observing": browser.observe,
                "a tap": partial(browser.act, Action(ActionType.TAP, (500, 60))),
                "typing ten characters": partial(browser.act, Action(ActionType.INPUT, text="tea, milk.")),
            }
            times: dict[str, list[float]] = {name: [] for name in parts}
            for _ in range(STEPS):
                for name, work in parts.items():
                    started = time.perf_counter()
                    work()
                    times[name].append(1000 * (time.perf_counter() - started))
    for name, own in times.items():
        print(f"{name}: median {median(own):.0f} ms, 90th percentile {quantiles(own, n=10)[-1]:.0f} ms")


if __name__ == "__main__":
    main()
