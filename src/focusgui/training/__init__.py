"""Episodes in, a trained agent out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from focusgui import processes
from focusgui.agent import Agent, new_adapter, new_heads
from focusgui.checkpoint import AdapterConfig
from focusgui.choices import Method, Precision
from focusgui.datasets import Data, load_episodes
from focusgui.engine.encode import Engine, open_engine
from focusgui.engine.store import Store
from focusgui.episodes import Step, split_episodes, steps_of
from focusgui.errors import FocusError
from focusgui.focus.adapter import FocusAdapter
from focusgui.focus.heads import Heads
from focusgui.focus.percept import Percept
from focusgui.inspection import require_media
from focusgui.outputs import require_unused
from focusgui.progress import note, track
from focusgui.settings import Inputs, Training
from focusgui.training.heads import choose_heads, fit_heads, settle
from focusgui.training.residual import Examples, fit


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
    engine = open_engine(backbone, inputs, precision, store)
    frozen = engine.backbone

    torch.manual_seed(training.seed)
    agent = Agent(engine, None, new_adapter(frozen, training), new_heads(frozen, training))
    note(f"Training on {len(train_episodes)} episodes, with {len(dev_episodes)} for dev")
    if not dev_episodes:
        note("There are no episodes for a dev split, so the last epoch is kept")
    trainable = sum(parameter.numel() for parameter in agent.trained.parameters())
    total = trainable + frozen.model.num_parameters()
    note(f"Trainable parameters: {trainable:,} of {total:,} ({trainable / total:.3%})")
    dev_losses = _fit(agent, steps_of(train_episodes), steps_of(dev_episodes), training)
    agent.config = AdapterConfig(
        backbone=frozen.name,
        revision=frozen.revision,
        identity=frozen.identity,
        inputs=frozen.inputs,
        training=training,
        train_episodes=[episode.key for episode in train_episodes],
        dev_episodes=[episode.key for episode in dev_episodes],
        dev_losses=dev_losses,
    )
    if out is not None and processes.state().is_main_process:
        agent.save_pretrained(out)
    processes.state().wait_for_everyone()
    return agent


def _fit(agent: Agent, steps: Sequence[Step], dev: Sequence[Step], training: Training) -> list[float]:
    engine, adapter, heads = agent.engine, agent.adapter, agent.heads
    if heads:
        choose_heads(heads, engine, steps)
    channels, percepts = _encode(engine, steps, heads)
    dev_channels, _ = _encode(engine, dev, None)
    if isinstance(adapter, FocusAdapter):
        adapter.standardise.fit(torch.stack(channels))
    dev_losses = fit(
        adapter, Examples(engine, steps, channels), Examples(engine, dev, dev_channels), training
    )
    adapter.eval()
    if heads:
        fit_heads(heads, steps, percepts, torch.stack(channels), training.seed)
        if dev:
            settle(agent, heads, dev)
    return dev_losses


def _encode(engine: Engine, steps: Sequence[Step], heads: Heads | None) -> tuple[list[Tensor], list[Percept]]:
    """Fill the store with this process's steps, and return the small parts of everyone's."""
    own, channels, percepts = [steps[row] for row in processes.mine(len(steps))], [], []
    for step in track(engine.encoded(own), "Encoding", len(own)):
        channels.append(step.channels.clone())
        if heads:
            percepts.append(heads.trim(step.percept))
    return processes.gather(channels), processes.gather(percepts)
