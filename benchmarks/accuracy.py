"""Compare methods on sandbox episodes whose labels, layouts and voices training never saw.

Each finished run stays in the work folder, so the benchmark can be stopped, continued, or shared
between processes by --seeds and --rows. It prints Markdown tables of the runs that it was asked for.
"""

import argparse
import tomllib
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import torch
from PIL import Image

import focusgui
from focusgui.core.actions import ActionType
from focusgui.core.episodes import Episode, Step, steps_of
from focusgui.core.media import Clip, read_clip, read_sound, write_clip, write_sound
from focusgui.core.policy import Decision
from focusgui.engine.sensing import Percept
from focusgui.methods.focus import Read
from focusgui.methods.focus.tokens import Tokens
from focusgui.scoring.intervals import intervals
from focusgui.scoring.metrics import HEADLINE, Verdict, judge, step_metrics
from focusgui.scoring.predictions import read_predictions
from focusgui.scoring.rules import is_exact

EPISODES = {"train": 300, "dev": 70, "test": 100}
FROZEN = {"frozen": "free", "frozen-constrained": "constrained", "frozen-zoom": "zoom"}
TRAINED: dict[str, dict[str, Any]] = {
    "focus": {"method": "focus"},  # on `lite`; every other row is on the backbone
    "focus-backbone": {"method": "focus"},
    "constant": {"method": "constant"},
    "paper-own": {"method": "paper", "paper_settings": True},
    "paper-tuned": {"method": "paper"},
    "lora": {"method": "lora"},
}
REWORDED = tomllib.loads(Path(__file__).with_name("sandbox_goals.toml").read_text("utf-8"))
Run = list[list[Verdict]]


class Bench:
    def __init__(self, work: Path, real: Path | None, backbone: str) -> None:
        self.work, self.backbone = work, backbone
        for pool, count in EPISODES.items():
            if not (work / pool).exists():
                focusgui.write_sandbox(work / pool, count, pool=pool)
        self.data = {pool: focusgui.load_episodes(work / pool) for pool in EPISODES}
        self.data |= {"muted": self._changed(_muted), "stilled": self._changed(_stilled)}
        self.data["reworded"] = self._changed(lambda step: replace(step, goal=REWORDED[step.episode_id]))
        if real:
            self.data["real"] = focusgui.load_episodes(real)

    def _changed(self, change: Callable[[Step], Step]) -> list[Episode]:
        return [replace(episode, steps=tuple(map(change, episode.steps))) for episode in self.data["test"]]

    @cached_property
    def engine(self) -> focusgui.Engine:
        return focusgui.Engine(focusgui.load_backbone(self.backbone), focusgui.Store(memory_gb=0))

    def adapter(self, row: str, seed: int) -> Path:
        folder = self.work / f"{row}-{seed}"
        if not (folder / "adapter").exists():
            options = {"dev": self.data["dev"], "seed": seed, **TRAINED[row]}
            focusgui.train(self.data["train"], self.engine_of(row), folder / "adapter", **options)
        return folder / "adapter"

    def engine_of(self, row: str) -> focusgui.Engine | str:
        return "lite" if row == "focus" else self.engine

    def run(self, row: str, seed: int, data: str = "test") -> Run:
        out = self.work / (row if row in FROZEN else f"{row}-{seed}") / data
        if not out.exists():
            policy = {"decoding": FROZEN[row]} if row in FROZEN else {"adapter": self.adapter(row, seed)}
            focusgui.evaluate(self.data[data], out=out, backbone=self.engine_of(row), split="all", **policy)
        return judge(self.data[data], read_predictions(out))


def _muted(step: Step) -> Step:
    if step.audio and not (silent := step.root / f"{step.audio}.muted.wav").exists():
        write_sound(silent, np.zeros_like(read_sound(step.root / step.audio, 30)))
    return replace(step, audio=step.audio and f"{step.audio}.muted.wav")


def _stilled(step: Step) -> Step:
    if step.video and not (still := step.root / f"{step.video}.still.mp4").exists():
        frames = read_clip(step.root / step.video, 30, 10**7).frames
        write_clip(still, Clip(frames[-1:] * len(frames)))
    return replace(step, video=step.video and f"{step.video}.still.mp4")


def pooled(runs: list[Run], keep: Callable[[Step], bool]) -> dict[str, Any]:
    metrics = step_metrics([v for run in runs for episode in run for v in episode if keep(v.step)])
    return metrics | {"steps": metrics["steps"] // len(runs)}


def table(header: list[str], rows: list[list[Any]]) -> None:
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print(
            "|",
            " | ".join(f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row),
            "|",
        )


def spread(runs: list[Run], name: str) -> str:
    centre, low, high = intervals(runs)[name]
    return f"{100 * centre:.1f} ({100 * low:.0f}-{100 * high:.0f})"


def _groups(cue: str) -> dict[str, Callable[[Step], bool]]:
    """An agent that gets no cue keeps waiting, and so stays right on the waiting steps."""
    return {
        f"{cue} decides": lambda step: step.cue == cue,
        "the same, waits aside": lambda step: step.cue == cue and step.gold.type != ActionType.NONE,
        "all others": lambda step: step.cue != cue,
    }


@torch.no_grad()
def without_a_channel(agent: focusgui.Agent, steps: list[Step]) -> list[float]:
    """Exact match with every channel, and without each step's highest, lowest, and lowest that has tokens."""
    senses, right = agent.method.engine.senses, []
    blank = senses.perceive(focusgui.Observation("", Image.new("RGB", steps[0].gold.size, "grey")))._asdict()
    fields = {"history": ("history", "earlier"), "sound": ("heard", "sound")}

    def decide(percept: Percept, *removed: str) -> Decision:
        emptied = {field: blank[field] for name in removed for field in fields.get(name, (name,))}
        return agent.method.decide([Read(Tokens.of(percept._replace(**emptied)), None)])[0]

    for step, percept in zip(steps, senses.perceived(steps), strict=True):
        whole = decide(percept)
        ranked = sorted(whole.priorities, key=whole.priorities.get)
        filled = next(name for name in ranked if whole.priorities[name] > 0)
        others = (decide(percept, name) for name in (ranked[-1], ranked[0], filled))
        right.append([is_exact(own.action, step.gold) for own in (whole, *others)])
    return np.mean(right, 0).tolist()


def report_focus(bench: Bench, seeds: list[int], constant: list[Run] | None) -> None:
    runs = [bench.run("focus", seed) for seed in seeds]
    depths = {"first": range(1), "fourth on": range(3, 99)}
    rows = []
    for name, depth in depths.items():
        m = pooled(runs, lambda s, depth=depth: s.index in depth and s.gold.type != ActionType.TASK_COMPLETE)
        rows.append([name, m["steps"], m["type_match"], m["grounding"]])
    table(["Step", "Steps", "Type match", "Grounding"], rows)
    rows = []
    for data, cue in (("muted", "audio"), ("stilled", "video")):
        changed = [bench.run("focus", seed, data) for seed in seeds]
        for name, keep in _groups(cue).items():
            columns = [pooled(group, keep) for group in (runs, changed, constant) if group]
            rows.append([data, name, columns[0]["steps"], *(column["exact_match"] for column in columns)])
    table(["Change", "Steps where", "Steps", "focus", "focus, changed", "constant"], rows)
    reworded = [bench.run("focus", seed, "reworded") for seed in seeds]
    table(["Goals", *HEADLINE], [["reworded", *(spread(reworded, name) for name in HEADLINE)]])
    agents = (focusgui.Agent.from_pretrained(bench.adapter("focus", seed)) for seed in seeds)
    rows = [without_a_channel(agent, steps_of(bench.data["test"])) for agent in agents]
    header = ["Exact match", "without the highest channel", "the lowest", "the lowest that has tokens"]
    table(header, [np.mean(rows, 0).tolist()])
    if "real" in bench.data:
        print(
            "\nGrounding on real screens:",
            spread([bench.run("focus", seed, "real") for seed in seeds], "grounding"),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbone", default="compact")
    parser.add_argument("--work", type=Path, help="default: a folder in runs/ for the backbone")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--rows", nargs="+", choices=[*FROZEN, *TRAINED], default=[*FROZEN, *TRAINED])
    parser.add_argument("--real", type=Path, help="an index of taps on real screens, used only for testing")
    args = parser.parse_args()
    bench = Bench(args.work or Path("runs", f"accuracy-{Path(args.backbone).name}"), args.real, args.backbone)
    results = {
        row: [bench.run(row, seed) for seed in args.seeds[: 1 if row in FROZEN else None]]
        for row in args.rows
    }
    print(f"Synthetic: {len(bench.data['test'])} test episodes, {len(steps_of(bench.data['test']))} steps")
    rows = []
    for row, runs in results.items():
        invalid = mean(float(not v.valid) for run in runs for episode in run for v in episode)
        rows.append([row, *(spread(runs, name) for name in HEADLINE), invalid])
    table(["Method", *HEADLINE, "invalid"], rows)
    if "focus" in results:
        report_focus(bench, args.seeds, results.get("constant"))


if __name__ == "__main__":
    main()
