"""Time FocusGUI against the paper's recipe, turn and turn about, on the same model, steps and kernels.

On a CPU the model is `compact`. On a GPU it is Qwen2.5-Omni at the 7B size, with random weights.
"""

import argparse
import copy
import json
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
from PIL import Image

import focusgui
import random_models
from focusgui.backbones.base import Backbone
from focusgui.backbones.kernels import speed_up
from focusgui.backbones.qwen import QwenOmni
from focusgui.checkup.conformance import checks
from focusgui.core.episodes import Episode, Step, steps_of
from focusgui.core.media import SAMPLE_RATE, Clip
from focusgui.core.prompt import SYSTEM, user_text
from focusgui.core.settings import Inputs, Training
from focusgui.datasets import writer
from focusgui.datasets.steps import observe
from focusgui.engine import decode
from focusgui.engine.attention import Prefill
from focusgui.training.loop import fit
from recipe import Recipe

SETTINGS = Training(dropout=0)  # the paper's, less the dropout that would hide agreement
LARGE = {
    "history_pixels": 1024 * 2048,
    "screen_pixels": 1024 * 2048,
    "frame_pixels": 512 * 1024,
    "frames": 10,
}
LARGE_QWEN = {
    "history_pixels": 512 * 1024,
    "screen_pixels": 512 * 1024,
    "frame_pixels": 256 * 512,
    "frames": 10,
}
STEPS = 4  # in an episode; OmniGUI's mean is 3.6


def write_episodes(folder: Path, wanted: int) -> list[Episode]:
    """Sandbox tasks at a real phone's size, with sound and an ever-changing clip at each step."""
    phones = (own for own in map(focusgui.Sandbox, count()) if len(own.task.scenes) == STEPS)
    scenes = (scene for seed in count() for scene in focusgui.Sandbox(seed).task.scenes)
    speech, rng = next(scene.sound for scene in scenes if scene.cue == "audio"), np.random.default_rng(0)

    def tinted(screen: Image.Image, share: float) -> Image.Image:
        tint = Image.fromarray(rng.integers(0, 256, (16, 8, 3), np.uint8))
        return Image.blend(screen, tint.resize(screen.size, Image.Resampling.BILINEAR), share)

    def demonstration(number: int, phone: focusgui.Sandbox) -> writer.Demonstration:
        steps = []
        while not phone.succeeded:
            seen, gold = phone.observe(), phone.scene.gold
            clip = Clip(tuple(tinted(seen.screenshot, 0.3) for _ in range(24)))
            sound = np.resize(speech, 3 * SAMPLE_RATE) * np.float32(rng.uniform(0.5, 1))
            screenshot = tinted(seen.screenshot, 0.1).resize((2 * gold.size[0], 2 * gold.size[1]))
            gold = replace(gold, size=screenshot.size, box=gold.box and tuple(2 * edge for edge in gold.box))
            steps.append((replace(seen, screenshot=screenshot, clip=clip, sound=sound), gold, None))
            phone.act(phone.expert())
        return writer.Demonstration("sandbox", str(number), steps)

    writer.write(folder, map(demonstration, range(wanted), phones, strict=False))
    return focusgui.load_episodes(folder)


class Clock:
    """Seconds and peak memory of named pieces of work."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.peak_gb: dict[str, float] = {}

    def __call__(self, name: str, work: Callable[[], Any]) -> Any:
        cuda, done, samples = torch.cuda.is_available(), threading.Event(), [0]

        def watch() -> None:
            while not done.wait(0.1):
                samples.append(psutil.Process().memory_info().rss)

        if cuda:
            torch.cuda.synchronize()
            torch.cuda.reset_peak_memory_stats()
        threading.Thread(target=watch, daemon=True).start()
        started = time.perf_counter()
        result = work()
        if cuda:
            torch.cuda.synchronize()
        self.seconds[name] = time.perf_counter() - started
        done.set()
        self.peak_gb[name] = (torch.cuda.max_memory_allocated() if cuda else max(samples)) / 1e9
        return result


def forget(backbone: Backbone) -> None:
    backbone.recent.clear()
    if backbone.ears:
        backbone.ears.recent.clear()


def compare(backbone: Backbone, episodes: list[Episode], work: Path) -> dict[str, Any]:
    """One run at one size. The recipe's epochs cost the same, so one is timed."""
    clock, recipe, steps = Clock(), Recipe(backbone), steps_of(episodes)
    unseen = [step for step in steps if step.index == 2]  # each has a history screenshot
    engine = focusgui.Engine(backbone, focusgui.Store(work / "store"))
    forget(backbone)
    channels = clock(
        "recipe features", lambda: torch.stack(list(map(recipe.channels, recipe.read_all(steps))))
    )
    options = {"method": "paper", "paper_settings": True, "dev": [], "dropout": SETTINGS.dropout}
    agent = clock("train", lambda: focusgui.train(episodes, engine, **options))
    method, adapter = agent.method, agent.method.adapter
    losses = clock("recipe epoch", lambda: recipe.epoch(copy.deepcopy(adapter), steps, channels, SETTINGS))
    first_batch = list(losses)[: SETTINGS.batch]
    examples = method.examples(steps, method.survey(steps, method.channels))
    [found] = examples.losses(next(examples.load([first_batch])))
    expected = clock("recipe predict", lambda: [recipe.predict(adapter, step) for step in unseen])
    outputs = clock("predict", partial(predict_cold, agent, unseen))
    clock("epoch", partial(fit, SETTINGS, None, adapter, examples, None))
    seconds = clock.seconds
    seconds["epoch"] /= SETTINGS.epochs
    engine.store.clear()
    return {
        "loss_difference": max(abs(losses[i] - x) for i, x in zip(first_batch, found.tolist(), strict=True)),
        "same_outputs": outputs == expected,
        "train_speedup": (seconds["recipe features"] + 3 * seconds["recipe epoch"]) / seconds["train"],
        "epoch_speedup": seconds["recipe epoch"] / seconds["epoch"],
        "predict_speedup": seconds["recipe predict"] / seconds["predict"],
        "steps": len(steps),
        "predicted_steps": len(unseen),
        "outputs": expected,
        "seconds": seconds,
        "peak_gb": clock.peak_gb,
    }


def predict_cold(agent: focusgui.Agent, steps: list[Step]) -> list[str]:
    """From the files, with nothing remembered: not even the history screenshot."""
    outputs = []
    for step in steps:
        forget(agent.backbone)
        outputs.append(agent.act(observe(step, agent.backbone.inputs)).output)
    return outputs


def stages(backbone: Backbone, step: Step) -> dict[str, float]:
    """Seconds for each stage of encoding one step: the least of three tries."""
    engine, tries = focusgui.Engine(backbone), [Clock() for _ in range(3)]
    for clock in tries:
        forget(backbone)
        seen = clock("media", lambda: backbone.prepare(observe(step, backbone.inputs)))
        prompt = clock("encoders", partial(backbone.embed, seen))
        clock("prompt", partial(engine.prefill, prompt, Prefill()))
    return {name: min(own.seconds[name] for own in tries) for name in clock.seconds} | {
        "tokens": len(prompt.ids)
    }


def stock_backbone(model: str, precision: str, steps: list[Step]) -> Backbone:
    if model == "compact":
        return focusgui.load_backbone(model, None, precision, stock=True)
    texts = [SYSTEM, *(user_text(step.goal, step.index, step.history, "").text for step in steps)]
    sizes = getattr(random_models, model.upper().replace("-", "_"))
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        torch.set_default_dtype(getattr(torch, precision))
        qwen, processor = random_models.build_qwen_omni(
            sizes, texts + [s.gold.action.to_json() for s in steps]
        )
        torch.set_default_dtype(torch.float32)
    return QwenOmni(model, qwen, processor, Inputs(whisper=None), None)


def main() -> None:
    cuda = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model", choices=["compact", "qwen-7b", "tiny-qwen"], default="qwen-7b" if cuda else "compact"
    )
    parser.add_argument(
        "--precision", choices=["float32", "bfloat16"], default="bfloat16" if cuda else "float32"
    )
    parser.add_argument("--sizes", nargs="+", choices=["default", "large"], default=["default", "large"])
    parser.add_argument("--episodes", type=int, default=8, help=f"each has {STEPS} steps and one prediction")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--json", type=Path, help="a file for every time and peak of memory")
    args = parser.parse_args()
    decode.MAX_TOKENS = 20  # a tap; barely trained or random models would ramble on
    with tempfile.TemporaryDirectory() as folder:
        episodes = write_episodes(Path(folder, "data"), args.episodes)
        steps = steps_of(episodes)
        backbone = stock_backbone(args.model, args.precision, steps)
        large = backbone.inputs.model_copy(update=LARGE if args.model == "compact" else LARGE_QWEN)
        budgets = {size: large if size == "large" else backbone.inputs for size in args.sizes}
        report: dict[str, Any] = {size: {} for size in budgets}
        for size, backbone.inputs in budgets.items():
            report[size]["stock kernels"] = stages(backbone, steps[2])
        for owner in filter(None, (backbone, backbone.ears)):
            speed_up(owner.model)
        print(f"{args.model}, {args.precision}, on {torch.cuda.get_device_name() if cuda else 'the CPU'}")
        for name, check in checks(focusgui.Engine(backbone)):
            print(f"{name}: {check()}", flush=True)
        for size, backbone.inputs in budgets.items():
            report[size]["our kernels"] = stages(backbone, steps[2])
            if cuda:  # kernels are loaded and memory is claimed on first use
                compare(backbone, episodes[:2], Path(folder))
            report[size]["runs"] = [compare(backbone, episodes, Path(folder)) for _ in range(args.runs)]
            summarise(size, report[size])
            if args.json:
                args.json.write_text(json.dumps(report, indent=1))


def summarise(size: str, found: dict[str, Any]) -> None:
    def spread(values: list[float]) -> str:
        return f"{np.median(values):.3g} ({min(values):.3g} to {max(values):.3g})"

    runs = found["runs"]
    print(f"\n{size} budgets; the losses differ by at most {max(run['loss_difference'] for run in runs):.0e}")
    for kernels in "stock kernels", "our kernels":
        print(
            f"  a step with {kernels}:",
            ", ".join(f"{name} {own:.4g}" for name, own in found[kernels].items()),
        )
    for name in runs[0]["seconds"]:
        peak = max(run["peak_gb"][name] for run in runs)
        print(f"  {name}: {spread([run['seconds'][name] for run in runs])} s, {peak:.1f} GB")
    for name in "train", "epoch", "predict":
        print(f"  {name}: {spread([run[f'{name}_speedup'] for run in runs])} times as fast", flush=True)


if __name__ == "__main__":
    main()
