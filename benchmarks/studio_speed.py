"""How long the studio takes to start on a large folder, to show it in Chromium, and to save an edit."""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import focusgui
from focusgui.datasets.omnigui import INDEX
from focusgui.datasets.writer import write_index
from focusgui.devices.browser.launch import find_chromium

WRITTEN = 20  # episodes with media of their own, which the others share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=2000)
    parser.add_argument("--times", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        focusgui.write_sandbox(folder := Path(scratch, "demos"), WRITTEN)
        few = json.loads((folder / INDEX).read_bytes())
        copies = range(args.episodes // WRITTEN)
        rows = [row | {"episode_id": f"{row['episode_id']}-{n}"} for n in copies for row in few]
        write_index(folder / INDEX, rows)
        browser, seconds = (
            playwright.chromium.launch(executable_path=find_chromium()),
            {"start": [], "open": [], "edit": []},
        )
        for number in range(args.times):
            page = browser.new_page()  # with an empty cache
            started = time.perf_counter()
            with focusgui.open_studio(folder, runs=Path(scratch, "runs")) as studio:
                seconds["start"].append(time.perf_counter() - started)
                started = time.perf_counter()
                page.goto(studio.url, wait_until="commit")
                page.wait_for_function("() => document.querySelector('#screen .loaded')")
                seconds["open"].append(time.perf_counter() - started)
                page.fill("#wording [name=goal]", f"Goal {number}")
                started = time.perf_counter()
                page.click("#save-goal")
                page.wait_for_function(
                    "() => document.querySelector('#toast').textContent === 'Saved the goal.'"
                )
                seconds["edit"].append(time.perf_counter() - started)
                listed = page.inner_text("#count")
            page.close()
    print(f"{listed}, {len(rows):,} steps; load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    for name, own in seconds.items():
        print(f"{name}: median {statistics.median(own):.2f} s, slowest {max(own):.2f} s")


if __name__ == "__main__":
    main()
