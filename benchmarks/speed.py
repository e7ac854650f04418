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
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
from PIL import Image

import focusgui
import random_models
from focusgui.backbones.base import Backbone, Modality
from focusgui.backbones.compact import Compact
from focusgui.backbones.kernels import linear
from focusgui.backbones.qwen import QwenOmni
from focusgui.core.episodes import Episode, Step, steps_of
from focusgui.core.media import SAMPLE_RATE, Clip
from focusgui.core.settings import Inputs, Training
from focusgui.datasets import writer
from focusgui.datasets.steps import observe
from focusgui.engine import decode
from focusgui.engine.attention import Prefill
from focusgui.engine.suffix import target_ids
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
STEPS = 4  # in the large episode; OmniGUI's mean is 3.6


def large_episode(folder: Path) -> list[Episode]:
    """A sandbox task at a real phone's size, with sound and an ever-changing clip at each step."""
    phone = next(p for seed in range(99) if len((p := focusgui.Sandbox(seed)).task.scenes) == STEPS)
    speech = next(
        s.sound for seed in range(99) for s in focusgui.Sandbox(seed).task.scenes if s.cue == "audio"
    )
    rng, steps = np.random.default_rng(0), []
    while not phone.succeeded:
        seen, gold = phone.observe(), phone.scene.gold
        noise = (Image.fromarray(rng.integers(0, 256, (16, 8, 3), np.uint8)) for _ in range(24))
        frames = tuple(Image.blend(seen.screenshot, tint.resize(gold.size), 0.3) for tint in noise)
        sound = np.resize(speech, 3 * SAMPLE_RATE) * np.float32(rng.uniform(0.5, 1))
        screenshot = seen.screenshot.resize((2 * gold.size[0], 2 * gold.size[1]))
        gold = replace(gold, size=screenshot.size, box=gold.box and tuple(2 * edge for edge in gold.box))
        steps.append((replace(seen, screenshot=screenshot, clip=Clip(frames), sound=sound), gold, None))
        phone.act(phone.expert())
    writer.write(folder, [writer.Demonstration("sandbox", "large", steps)])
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


def compare(theirs: Backbone, ours: Backbone, episodes: list[Episode], work: Path) -> dict[str, Any]:
    """The row for one size. The recipe's epochs cost the same, so one is timed."""
    clock, recipe, steps = Clock(), Recipe(theirs), steps_of(episodes)
    unseen = [step for step in steps if step.index == 2][:3]  # each has a history screenshot
    engine = focusgui.Engine(ours, focusgui.Store(work / "store"))
    channels = clock("recipe features", lambda: torch.stack([recipe.channels(step) for step in steps]))
    options = {"method": "paper", "paper_settings": True, "dev": [], "dropout": SETTINGS.dropout}
    agent = clock("train", lambda: focusgui.train(episodes, engine, **options))
    method, adapter = agent.method, agent.method.adapter
    losses = clock("recipe epoch", lambda: recipe.epoch(copy.deepcopy(adapter), steps, channels, SETTINGS))
    first_batch = list(losses)[: SETTINGS.batch]
    examples = method.examples(steps, method.survey(steps, method.channels))
    [found] = examples.losses(first_batch)
    expected = clock("recipe predict", lambda: [recipe.predict(adapter, step) for step in unseen])
    outputs = clock("predict", partial(predict_cold, agent, unseen))
    clock("epoch", partial(fit, SETTINGS, None, adapter, examples, None))
    seconds = clock.seconds
    seconds["epoch"] /= SETTINGS.epochs
    return {
        "loss_difference": max(abs(losses[i] - x) for i, x in zip(first_batch, found.tolist(), strict=True)),
        "same_outputs": outputs == expected,
        "train_speedup": (seconds["recipe features"] + 3 * seconds["recipe epoch"]) / seconds["train"],
        "epoch_speedup": seconds["recipe epoch"] / seconds["epoch"],
        "predict_speedup": seconds["recipe predict"] / seconds["predict"],
        "stages": stages(engine, steps, seconds["epoch"]),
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


def stages(engine: focusgui.Engine, steps: list[Step], epoch_seconds: float) -> dict[str, Any]:
    """Each stage's arithmetic per second, as a share of the machine's rate on one large product."""
    backbone, clock, config = engine.backbone, Clock(), engine.backbone.decoder.config
    square = torch.randn(2048, 2048, device=backbone.device, dtype=backbone.dtype)
    linear(square, square)
    clock("product", lambda: [linear(square, square).shape for _ in range(20)])
    rate = 20 * 2 * 2048**3 / clock.seconds["product"]

    def weights(module: torch.nn.Module) -> int:
        return sum(layer.weight.numel() for layer in module.modules() if isinstance(layer, torch.nn.Linear))

    seen = clock("media", lambda: observe(steps[2], backbone.inputs))
    forget(backbone)
    if backbone.ears and seen.sound is not None:
        clock("whisper", lambda: backbone.ears.listen(seen.sound))
    prompt = backbone.embed(seen)
    clock("prefill", lambda: engine.prefill(prompt, Prefill()))
    length, attention = len(prompt.ids), config.num_hidden_layers * config.hidden_size
    tokens = sum(SETTINGS.positions + len(target_ids(backbone, step.gold.action)) - 1 for step in steps)
    # Two operations a weight and token; attention adds four a pair of tokens, and causality halves that.
    suffix = tokens * (
        4 * (weights(backbone.decoder) + backbone.width * config.vocab_size) + 8 * attention * length
    )
    work = {"prefill": 2 * length * (weights(backbone.decoder) + attention * length), "suffix": suffix}
    clock.seconds["suffix"] = epoch_seconds
    if isinstance(backbone, Compact):
        tower, vision = backbone.model.model.vision_model, backbone.model.config.vision_config
        tile = backbone.tiles(seen.screenshot, backbone.inputs.screen_pixels)[2][0]
        forget(backbone)
        patches = (tile.width // vision.patch_size) ** 2
        clock("tile", lambda: backbone.see(tile))
        work["tile"] = patches * (
            2 * weights(tower) + 4 * vision.num_hidden_layers * vision.hidden_size * patches
        )
    return {
        "third_step_tokens": length,
        "third_step_media_share": float((prompt.labels != Modality.TEXT).float().mean()),
        "product_gflops": rate / 1e9,
        "seconds": clock.seconds,
        "share_of_product_rate": {name: count / clock.seconds[name] / rate for name, count in work.items()},
    }


def backbones(model: str, size: str, precision: str) -> tuple[Backbone, Backbone]:
    """The recipe's backbone and ours, with the same kernels and precision."""
    if model == "compact":
        inputs = Inputs(**LARGE) if size == "large" else Inputs()
        return focusgui.load_backbone(model, inputs, precision), focusgui.load_backbone(
            model, inputs, precision
        )
    inputs = Inputs(whisper=None, **(LARGE_QWEN if size == "large" else {}))
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        qwen, processor = random_models.build_qwen_omni(
            getattr(random_models, model.upper().replace("-", "_"))
        )
    qwen.to(getattr(torch, precision))
    return QwenOmni(model, qwen, processor, inputs, None), QwenOmni(model, qwen, processor, inputs, None)


def main() -> None:
    cuda = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model", choices=["compact", "qwen-7b", "tiny-qwen"], default="qwen-7b" if cuda else "compact"
    )
    parser.add_argument(
        "--precision", choices=["float32", "bfloat16"], default="bfloat16" if cuda else "float32"
    )
    parser.add_argument("--sizes", nargs="+", choices=["sandbox", "large"], default=["sandbox", "large"])
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    decode.MAX_TOKENS = 32  # a whole action; barely trained or random models would ramble on
    report: dict[str, Any] = {
        "model": args.model,
        "precision": args.precision,
        "threads": torch.get_num_threads(),
    }
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder, "data")
            if size == "sandbox":
                focusgui.write_sandbox(data, episodes=3)
            episodes = large_episode(data) if size == "large" else focusgui.load_episodes(data)
            report[size] = compare(*backbones(args.model, size, args.precision), episodes, Path(folder))
    names = "train_speedup", "epoch_speedup", "predict_speedup"
    if args.json:
        print(json.dumps({name: report[args.sizes[-1]][name] for name in names} | report, indent=1))
        return
    print(f"{'':20}{'3 epochs':>10}{'an epoch':>10}{'predict':>10}{'loss gap':>10}  same outputs")
    for size in args.sizes:
        found = report[size]
        speedups = "".join(f"{found[name]:9.1f}x" for name in names)
        print(f"{size:20}{speedups}{found['loss_difference']:10.0e}  {found['same_outputs']}")


if __name__ == "__main__":
    main()
