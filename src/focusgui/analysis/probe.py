"""Which input decides each step: drop one at a time, and see how the right action's likelihood changes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, takewhile
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
import torch
from PIL import Image

from focusgui import checkpoint, processes
from focusgui.actions import TOUCHES, TYPES, ActionType
from focusgui.agent import Agent
from focusgui.choices import Precision, Split
from focusgui.datasets import Data, load_episodes
from focusgui.engine.encode import Encoded, Engine, open_engine
from focusgui.engine.store import Store
from focusgui.engine.suffix import action_losses, target_ids
from focusgui.episodes import Gold, Step, steps_of
from focusgui.errors import FocusError
from focusgui.evaluation import choose
from focusgui.focus.pointer import coverage
from focusgui.inspection import media_problems
from focusgui.media import Clip
from focusgui.observation import Observation, observe
from focusgui.outputs import new_folder, require_unused
from focusgui.progress import track
from focusgui.results import PROBE, write_summary
from focusgui.settings import Inputs

MODALITIES = ("screen", "video", "audio", "history")
LEAST_EFFECT = 0.1  # nats: a sound or clip is a cue if it changes the probability by a tenth
Row = dict[str, Any]


def probe(
    data: Data,
    adapter: str | Path | Agent | None = None,
    out: str | Path | None = None,
    *,
    backbone: str | Engine | None = None,
    split: Split = "test",
    limit: int | None = None,
    inputs: Inputs | None = None,
    precision: Precision = "auto",
    store: Store | None = None,
    trust_remote_code: bool = False,
) -> dict[str, Any]:
    """Probe an adapter, or else a frozen backbone as the paper does. `by_step` has each input's gain."""
    if (adapter is None and backbone is None) or (adapter is not None and inputs):
        raise FocusError("give an adapter, or a backbone with its input settings")
    if isinstance(adapter, str | Path):
        adapter = checkpoint.locate(adapter)
    config = (
        checkpoint.read_config(adapter) if isinstance(adapter, Path) else getattr(adapter, "config", None)
    )
    steps = steps_of(choose(load_episodes(data), split, config, limit))
    if out is not None:
        require_unused(Path(out))
    media_problems(steps).require_none()
    if isinstance(adapter, Path):
        adapter = Agent.from_pretrained(adapter, backbone, precision, store, trust_remote_code)
    agent = adapter or Agent(open_engine(backbone or "", inputs, precision, store, None, trust_remote_code))

    own = processes.mine(len(steps))
    pairs = track(zip(own, agent.engine.encoded(steps[row] for row in own), strict=True), "Probing", len(own))
    rows = processes.gather([_probe(agent, steps[row], whole, _awaited(steps, row)) for row, whole in pairs])
    summary = summarise(rows) | {"settings": agent.describe(), "by_step": rows}
    if out is not None and processes.state().is_main_process:
        with new_folder(Path(out)) as folder:
            write_summary(folder / PROBE, summary)
    return summary


def _awaited(steps: Sequence[Step], row: int) -> Step | None:
    """For a wait, the step of its episode that ends it."""
    later = takewhile(
        lambda step: step.key[:2] == steps[row].key[:2], (steps[i] for i in range(row, len(steps)))
    )
    ending = next((step for step in later if step.gold.type != ActionType.NONE), None)
    return None if ending is steps[row] else ending


def _probe(agent: Agent, step: Step, whole: Encoded, awaited: Step | None) -> Row:
    seen = observe(step, agent.backbone.inputs)
    [full] = log_likelihoods(agent, [whole], step.gold)

    def falls(changed: Iterable[tuple[str, Observation]]) -> dict[str, float]:
        encoded = {name: agent.engine.encode(other) for name, other in changed}
        found = log_likelihoods(agent, list(encoded.values()), step.gold)
        return {name: full - other for name, other in zip(encoded, found, strict=True)}

    gains = effects = falls(_drops(seen))
    if awaited:  # an agent waits on nothing as on the wrong thing, so no drop shows what it waits for
        then = observe(awaited, agent.backbone.inputs)
        effects = falls(
            [("audio", replace(seen, sound=then.sound)), ("video", replace(seen, clip=then.clip))]
        )
    effect, cue = max((abs(effects.get(name, 0)), name) for name in ("audio", "video"))
    left, top, right, bottom = step.gold.box if step.gold.box and step.gold.type in TOUCHES else (0, 0, 0, 0)
    return {
        "app": step.app,
        "episode_id": step.episode_id,
        "step_index": step.index,
        "action": step.gold.type.name,
        "known_cue": step.cue,
        "cue": cue if effect > LEAST_EFFECT else None,
        "cue_effect": effect,
        "log_likelihood": full,
        "gains": gains,
        "dominant": max(gains, key=gains.__getitem__),
        "target_share": (right - left) * (bottom - top) / (step.gold.size[0] * step.gold.size[1]) or None,
        "clip_change": _change(seen.clip) if seen.clip else None,
    }


def _drops(seen: Observation) -> Iterator[tuple[str, Observation]]:
    """The observation without each input that it has. A prompt needs a screenshot, so that goes blank."""
    yield "screen", replace(seen, screenshot=Image.new("RGB", seen.screenshot.size, "grey"))
    if seen.clip is not None:
        yield "video", replace(seen, clip=None)
    if seen.sound is not None:
        yield "audio", replace(seen, sound=None)
    if seen.history or seen.history_screenshot:
        yield "history", replace(seen, history=(), history_screenshot=None)


@torch.no_grad()
def log_likelihoods(agent: Agent, steps: Sequence[Encoded], gold: Gold) -> list[float]:
    """In nats, of the right answer, under whichever part of the agent chooses the action."""
    heads = agent.heads
    with agent.steered(steps) as (prompts, _):
        if heads is None or not heads.points:
            targets = [target_ids(agent.backbone, gold.action)] * len(steps)
            losses = action_losses(agent.backbone, prompts.states_before(targets), targets)
            return (-losses * len(targets[0])).tolist()
        advice = [heads.advise(step.percept, step.channels) for step in steps]
        totals = agent.type_scores(prompts, advice).log_softmax(-1)[:, TYPES.index(gold.type)]
    for row, (step, advised) in enumerate(zip(steps, advice, strict=True)):
        if gold.type in TOUCHES:
            totals[row] += advised.map[coverage(gold, *advised.map.shape) > 0].sum().clamp(min=1e-12).log()
        elif gold.type == ActionType.INPUT:
            first, last = step.percept.find(gold.text or "") or (-1, -1)
            totals[row] += advised.ends[0, first] + advised.ends[1, last]
    return totals.tolist()


def _change(clip: Clip) -> float:
    """The share of pixels that differ from the first frame, in the frame where it is largest."""
    frames = np.array([frame.convert("L") for frame in clip.frames], np.int16)
    return float((np.abs(frames - frames[0]) > 16).mean((1, 2)).max())


def summarise(rows: Sequence[Row]) -> dict[str, Any]:
    def average(values: list[Any], how: Any = mean) -> float | None:
        values = [value for value in values if value is not None]
        return float(how(values)) if values else None

    episodes = [list(own) for _, own in groupby(rows, lambda row: (row["app"], row["episode_id"]))]
    switches = [[a["dominant"] != b["dominant"] for a, b in pairwise(own)] for own in episodes]
    counts, known = Counter(row["dominant"] for row in rows), [row for row in rows if row["known_cue"]]
    return {
        "steps": len(rows),
        "episodes": len(episodes),
        "dominant": {name: counts[name] / len(rows) for name in MODALITIES},
        "mean_gain": {name: average([row["gains"].get(name) for row in rows]) for name in MODALITIES},
        "switch_rate": average([switched for own in switches for switched in own]),
        "episodes_with_switch": average([any(own) for own in switches if own]),
        "interference": average([min(row["gains"].values()) < 0 for row in rows]),
        "target_share": average([row["target_share"] for row in rows], median),
        "clip_change": average([row["clip_change"] for row in rows], median),
        "with_cue": average([row["cue"] is not None for row in rows]),
        "known_cue_steps": len(known),
        "cue_named": average([row["cue"] == row["known_cue"] for row in known]),
        "cue_dominant": average([row["dominant"] == row["known_cue"] for row in known]),
        "false_cue": average([row["cue"] is not None for row in rows if known and not row["known_cue"]]),
    }
