"""Time each command on a small input and on one ten times as large, from the shell and from Python.

Python's times leave out starting and importing. All inputs are synthetic.
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from urllib.request import urlopen

import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import sync_playwright

import focusgui
from focusgui.core.episodes import steps_of
from focusgui.core.media import Clip, write_clip, write_sound
from focusgui.datasets.steps import observe
from focusgui.devices.browser.launch import find_chromium

MEMORY_GB = 0.2  # the store's budget: more than the small input needs, and far less than the large one


def measure(name: str, arguments: list[object], twin: Callable[[], object] | None = None) -> None:
    started = time.perf_counter()
    command = [sys.executable, "-m", "focusgui", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    seconds = time.perf_counter() - started
    own = f"{timed(twin):.1f} s" if twin else ""
    print(f"| {name} | {seconds:.1f} s | {peak / 1e9:.2f} GB | {own} |", flush=True)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def repeated(folder: Path, steps: int, size: tuple[int, int], media: bool) -> None:
    """A dataset in which every step has files of its own, with predictions for it."""
    folder.mkdir()
    rng, screen = np.random.default_rng(0), focusgui.Sandbox(0).observe().screenshot.resize(size)
    screen.paste(Image.effect_noise((size[0], size[1] // 4), 30))  # a photograph makes a screenshot large
    files = {"png": io.BytesIO()} | ({"mp4": io.BytesIO(), "wav": io.BytesIO()} if media else {})
    screen.save(files["png"], "png")
    if media:
        write_clip(files["mp4"], Clip((screen,) * 24))
        write_sound(files["wav"], rng.uniform(-0.1, 0.1, 48_000).astype(np.float32))
    rows, lines = [], []
    for number in range(steps):
        for kind, content in files.items():
            (folder / f"{number}.{kind}").write_bytes(content.getvalue())
        key = {"app": "app", "episode_id": f"T{number // 4}", "step_index": number % 4}
        paths = zip(("image_path", "video_path", "audio_path"), files, strict=False)
        rows.append(
            key
            | {name: f"{number}.{kind}" for name, kind in paths}
            | {"instruction": "Tap Save", "image_width": size[0], "image_height": size[1]}
            | {"result_action_type": 0, "result_touch_xy": json.dumps([[0, 0], [size[0] // 2, size[1]]])}
            | {"action_history": [{"action_text": "click(start_box='(250,500)')"}] * (number % 4)}
        )
        lines.append(
            key | {"output": json.dumps({"action_type": 0, "coordinate": [int(rng.integers(700)), 9]})}
        )
    (folder / "merged_sorted.json").write_text(json.dumps(rows))
    (folder / "predictions.jsonl").write_text("\n".join(map(json.dumps, lines)))


def without_a_model(work: Path, scale: int) -> None:
    episodes, steps, out = 10 * scale, 10_000 * scale, work / "sandbox"
    twin = work / "twin"
    measure(
        f"`sandbox`, {episodes} episodes",
        ["sandbox", out, "--episodes", episodes],
        lambda: focusgui.write_sandbox(twin, episodes),
    )
    repeated(many := work / "many", steps, (36, 80), media=False)
    measure(f"`inspect`, {steps:,} tiny screenshots", ["inspect", many], lambda: focusgui.inspect(many))
    measure(f"`score`, {steps:,} steps", ["score", many, many], lambda: focusgui.score(many, many))
    repeated(full := work / "full", 260 * scale, (720, 1600), media=True)
    page = work / "report.html"
    arguments = ["report", full, "--data", full, "--out", page]
    measure(
        f"`report`, {260 * scale:,} steps at 720x1600 with clips and sound",
        arguments,
        lambda: focusgui.write_report(full, page, full),
    )
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=find_chromium()).new_page()
        shown = "document.querySelector('#screen img').naturalWidth > 0"
        seconds = timed(lambda: (tab.goto(page.as_uri()), tab.wait_for_function(shown)))
        print(f"| Opening that report | {seconds:.1f} s | | |")


def with_a_model(work: Path, scale: int) -> None:
    """The Python twins run on the small input only."""
    data, adapter, store = (
        work / "data",
        work / "adapter",
        ["--store", work / "store", "--memory-gb", MEMORY_GB],
    )
    focusgui.write_sandbox(data, 4 * scale)
    steps, own = steps_of(focusgui.load_episodes(data)), {"store": focusgui.Store(work / "twin", MEMORY_GB)}
    for name, arguments, twin in (
        ("`train`", ["train", data, "--out", adapter], lambda: focusgui.train(data, **own)),
        (
            "`eval --split train`, from the store",
            ["eval", data, "--adapter", adapter, "--split=train", "--out", work / "result"],
            lambda: focusgui.evaluate(data, adapter, split="train", **own),
        ),
    ):
        measure(
            f"{name}, {4 * scale} episodes ({len(steps)} steps)",
            [*arguments, *store],
            twin if scale == 1 else None,
        )
    if scale == 1:
        agent = focusgui.Agent.from_pretrained(adapter)
        seen = [observe(step, agent.backbone.inputs) for step in steps[:10]]
        command = [sys.executable, "-m", "focusgui", "serve", "--adapter", str(adapter), "--port=0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            endpoint = focusgui.Endpoint(
                next(line for line in server.stderr if "Serving" in line).split()[-1]
            )
            http, python = (median(timed(lambda p=p, s=s: p.act(s)) for s in seen) for p in (endpoint, agent))
            health = slowest_health(endpoint, seen[0])
            server.terminate()
        print(f"| One step through `serve`, and `Agent.act` | {http:.2f} s | | {python:.2f} s |")
        print(f"| The slowest `/health`, beside 16 clients | {health:.3f} s | | |")


def slowest_health(endpoint: focusgui.Endpoint, seen: focusgui.Observation) -> float:
    with ThreadPoolExecutor(16) as pool:
        clients, seconds = [pool.submit(endpoint.act, seen) for _ in range(16)], []
        while not all(client.done() for client in clients):
            seconds.append(timed(lambda: urlopen(endpoint.url.removesuffix("v1") + "health").read()))
            time.sleep(0.05)
    return max(seconds)


def main() -> None:
    parts = {"light": without_a_model, "model": with_a_model}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    print("| Work | Shell | Peak memory | Python |\n| --- | --- | --- | --- |")
    measure("`--help`", ["--help"])
    for name in parser.parse_args().parts:
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as work:
                parts[name](Path(work), scale)


if __name__ == "__main__":
    main()
