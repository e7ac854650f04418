"""Episodes in, a trained agent out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from focusgui import processes
from focusgui.agent import Agent, new_adapter
from focusgui.backbones import load_backbone
from focusgui.checkpoint import AdapterConfig
from focusgui.choices import Method, Precision
from focusgui.datasets import Data, load_episodes
from focusgui.engine.encode import Engine
from focusgui.engine.store import Store
from focusgui.episodes import Step, split_episodes, steps_of
from focusgui.errors import FocusError
from focusgui.training.residual import Examples, fit
from focusgui.focus.adapter import FocusAdapter
from focusgui.inspection import require_media
from focusgui.outputs import require_unused
from focusgui.progress import note, track
from focusgui.settings import Inputs, Training


def train(
    data: Data,
    backbone: str | Engine = "compact",
    out: str | Path | None = None,
    *,
    method: Method = "focus",
    dev: Data | None = None,
    paper_settings: bool = False,
    inputs: Inputs | None = None,
    precision: Precision = "auto",
    store: Store | None = None,
    **settings: Any,
) -> Agent:
    """Train an adapter, and save it if `out` is given.

    `data` is split 70/10/20 by episode, unless `dev` is given: then all of it is for training.
    `settings` are fields of `Training`, such as `epochs` and `seed`. Pass an `Engine` as the backbone
    to share one loaded model between calls.
    """
    training = Training.for_method(method, paper_settings, **settings)
    episodes = load_episodes(data)
    if dev is None:
        split = split_episodes(episodes)
        train_episodes, dev_episodes = split["train"], split["dev"]
    else:
        train_episodes, dev_episodes = episodes, load_episodes(dev)
    if not train_episodes:
        raise FocusError("there are no episodes to train on")
    require_media(steps_of(train_episodes + dev_episodes))
    if out is not None:
        require_unused(Path(out))
    engine = (
        backbone
        if isinstance(backbone, Engine)
        else Engine(load_backbone(backbone, inputs, precision), store)
    )
    frozen = engine.backbone

    torch.manual_seed(training.seed)
    adapter = new_adapter(frozen, training)
    note(f"Training on {len(train_episodes)} episodes, with {len(dev_episodes)} for dev")
    if not dev_episodes:
        note("There are too few episodes for a dev split, so the last epoch is kept")
    trainable, fixed = (sum(p.numel() for p in model.parameters()) for model in (adapter, frozen.model))
    note(
        f"Trainable parameters: {trainable:,} of {trainable + fixed:,} ({trainable / (trainable + fixed):.3%})"
    )
    examples, dev_examples = (_encode(engine, steps_of(part)) for part in (train_episodes, dev_episodes))
    if isinstance(adapter, FocusAdapter):
        adapter.standardise.fit(torch.stack(list(examples.channels)))
    config = AdapterConfig(
        backbone=frozen.name,
        revision=frozen.revision,
        identity=frozen.identity,
        inputs=frozen.inputs,
        training=training,
        train_episodes=[episode.key for episode in train_episodes],
        dev_episodes=[episode.key for episode in dev_episodes],
        dev_losses=fit(adapter, examples, dev_examples, training),
    )
    agent = Agent(engine, config, adapter)
    if out is not None and processes.state().is_main_process:
        agent.save_pretrained(out)
    processes.state().wait_for_everyone()
    return agent


def _encode(engine: Engine, steps: Sequence[Step]) -> Examples:
    own = [steps[row] for row in processes.mine(len(steps))]
    channels = [step.channels.clone() for step in track(engine.encoded(own), "Encoding", len(own))]
    return Examples(engine, steps, processes.gather(channels))
