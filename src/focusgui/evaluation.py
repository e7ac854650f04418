"""Run a policy over recorded episodes, and score it."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from focusgui import checkpoint, processes
from focusgui.agent import Agent
from focusgui.checkpoint import AdapterConfig
from focusgui.choices import Decoding, Precision, Rule, Split
from focusgui.datasets import Data, load_episodes
from focusgui.engine.encode import Engine, open_engine
from focusgui.engine.store import Store
from focusgui.episodes import Episode, split_episodes, steps_of
from focusgui.errors import FocusError
from focusgui.inspection import require_media
from focusgui.outputs import new_folder, require_unused
from focusgui.policy import Policy
from focusgui.progress import note, track
from focusgui.scoring import require_rule, score
from focusgui.scoring.metrics import Metrics
from focusgui.scoring.predictions import PREDICTIONS
from focusgui.settings import Inputs
from focusgui.zoom import Zoom

METRICS = "metrics.json"


def evaluate(
    data: Data,
    adapter: str | Path | Policy | None = None,
    out: str | Path | None = None,
    *,
    backbone: str | Engine | None = None,
    split: Split = "test",
    limit: int | None = None,
    rule: Rule = "default",
    decoding: Decoding | None = None,
    inputs: Inputs | None = None,
    precision: Precision = "auto",
    store: Store | None = None,
) -> Metrics:
    """Score an adapter (a folder, or any policy) or else a frozen backbone on `limit` episodes of a split.

    `decoding` and `inputs` are for a frozen backbone: an adapter brings its own.
    """
    require_rule(rule)
    if adapter is None and backbone is None:
        raise FocusError("give an adapter, or a backbone to evaluate frozen")
    if adapter is not None and (decoding or inputs):
        raise FocusError("an adapter brings its own decoding and input settings; leave them out")
    if decoding not in (None, *get_args(Decoding)):
        raise FocusError(f"unknown decoding {decoding!r}; use {', '.join(get_args(Decoding))}")
    config = adapter.config if isinstance(adapter, Agent) else None
    if isinstance(adapter, str | Path):
        config = checkpoint.read_config(Path(adapter))
    episodes = _choose(load_episodes(data), split, config)[:limit]
    if not episodes:
        raise FocusError(f"the {split} split has no episodes; use the split `all` to score every episode")
    steps = steps_of(episodes)
    require_media(steps)
    if out is not None:
        require_unused(Path(out))

    if isinstance(adapter, Policy):
        policy = adapter
    elif adapter is not None:
        policy = Agent.from_pretrained(adapter, backbone, precision, store)
    else:
        engine = open_engine(backbone or "compact", inputs, precision, store)
        frozen = Agent(engine, constrained=decoding in ("constrained", "zoom"))
        policy = Zoom(frozen) if decoding == "zoom" else frozen
    own = [steps[row] for row in processes.mine(len(steps))]
    answers = processes.gather(
        [(d.output, d.priorities) for d in track(policy.predict(own), "Predicting", len(own))]
    )

    keys = [(step.app, step.episode_id, step.index) for step in steps]
    metrics = score(episodes, {key: output for key, (output, _) in zip(keys, answers, strict=True)}, rule)
    del metrics["dataset_episodes"]
    versions = {name: version(name) for name in ("focusgui", "torch", "transformers")}
    metrics["settings"] = {"split": split, **policy.describe(), "versions": versions}
    if out is not None and processes.state().is_main_process:
        with new_folder(Path(out)) as folder, (folder / PREDICTIONS).open("w", encoding="utf-8") as file:
            for key, answer in zip(keys, answers, strict=True):
                names = "app", "episode_id", "step_index", "output", "priorities"
                print(json.dumps(dict(zip(names, (*key, *answer), strict=True))), file=file)
            (folder / METRICS).write_text(json.dumps(metrics, indent=1), encoding="utf-8")
    processes.state().wait_for_everyone()
    return metrics


def _choose(episodes: Sequence[Episode], split: Split, config: AdapterConfig | None) -> list[Episode]:
    """The split moves when episodes are added, so what an adapter has seen overrides it."""
    if split not in get_args(Split):
        raise FocusError(f"unknown split {split!r}; use {', '.join(get_args(Split))}")
    chosen = split_episodes(episodes)[split]
    if config is None or split == "all":
        return chosen
    seen = {"train": set(config.train_episodes), "dev": set(config.dev_episodes)}
    if split != "test":
        return [episode for episode in episodes if episode.key in seen[split]]
    unseen = [episode for episode in chosen if not any(episode.key in keys for keys in seen.values())]
    if len(unseen) < len(chosen):
        note(f"Leaving out {len(chosen) - len(unseen)} test episodes that the adapter saw in training")
    return unseen
