"""Which input decides each step: drop one at a time, and see how the right action's likelihood changes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, takewhile
from pathlib import Path
from statistics import mean, median
from typing import Any, Unpack

import numpy as np
import torch
from PIL import Image

from focusgui.core.actions import TOUCHES, ActionType
from focusgui.core.choices import Split
from focusgui.core.episodes import Step, steps_of
from focusgui.core.errors import FocusError
from focusgui.core.media import Clip
from focusgui.core.observation import Observation
from focusgui.datasets import Data, load_episodes
from focusgui.datasets.problems import media_problems
from focusgui.datasets.steps import observe, observe_all
from focusgui.engine.encode import Engine
from focusgui.evaluation import choose
from focusgui.policies.agent import Agent
from focusgui.policies.opening import Loading, Named
from focusgui.scoring.results import PROBE, write_summary
from focusgui.system import processes
from focusgui.system.outputs import new_folder, require_unused
from focusgui.system.progress import track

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
    skip_bad: bool = False,
    **loading: Unpack[Loading],
) -> dict[str, Any]:
    """Probe an adapter, or else a frozen backbone as the paper does. `by_step` has each input's gain."""
    named = Named(adapter, backbone, **loading)
    dataset = load_episodes(data, skip_bad=skip_bad)
    episodes, overlap = choose(dataset, split, named, limit)
    steps = steps_of(episodes)
    with processes.claim(out):
        if out is not None:
            require_unused(Path(out))
        media_problems(steps).require_none()
        if not isinstance(agent := named.open(), Agent):
            raise FocusError("only a local model can be probed")

        own, encoded = processes.mine(len(steps)), agent.method.recorded(processes.share(steps))
        pairs = track(zip(own, encoded, strict=True), "Probing", len(own))
        rows = processes.gather(
            [_probe(agent, steps[row], whole, _awaited(steps, row)) for row, whole in pairs]
        )
        summary = summarise(rows) | {"overlap": overlap, "skipped_episodes": len(dataset.skipped)}
        summary |= {"settings": agent.describe(), "by_step": rows}
        if out is not None and processes.state().is_main_process:
            with new_folder(Path(out)) as folder:
                write_summary(folder / PROBE, summary)
    return summary


def _awaited(steps: Sequence[Step], row: int) -> Step | None:
    """For a wait, the step of its episode that ends it."""
    following = (steps[i] for i in range(row, len(steps)))
    later = takewhile(lambda step: step.key[:2] == steps[row].key[:2], following)
    ending = next((step for step in later if step.gold.type != ActionType.NONE), None)
    return None if ending is steps[row] else ending


@torch.no_grad()
def _probe(agent: Agent, step: Step, whole: object, awaited: Step | None) -> Row:
    seen = observe_all(step, agent.backbone.inputs)
    [full] = agent.method.log_likelihoods([whole], step.gold)

    def falls(changed: Iterable[tuple[str, Observation]]) -> dict[str, float]:
        encoded = {name: agent.method.read(other) for name, other in changed}
        found = agent.method.log_likelihoods(list(encoded.values()), step.gold)
        return {name: full - other for name, other in zip(encoded, found, strict=True)}

    gains = effects = falls(_drops(seen))
    if awaited:  # an agent waits on nothing as on the wrong thing, so no drop shows what it waits for
        then = observe(awaited, agent.backbone.inputs)
        swapped = {"audio": replace(seen, sound=then.sound), "video": replace(seen, clip=then.clip)}
        effects = falls(swapped.items())
    effect, cue = max((abs(effects.get(name, 0)), name) for name in ("audio", "video"))
    left, top, right, bottom = step.gold.box if step.gold.box and step.gold.type in TOUCHES else (0, 0, 0, 0)
    return {
        "app": step.app,
        "episode_id": step.episode_id,
        "step_index": step.key[2],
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
        yield "history", replace(seen, history=(), history_screenshot=None, earlier=())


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
