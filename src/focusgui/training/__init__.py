"""Episodes in, a trained agent out."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from focusgui.backbones.base import Backbone
from focusgui.backbones.catalogue import LITE
from focusgui.backbones.lite import Lite
from focusgui.core.choices import Precision
from focusgui.core.episodes import Episode, Step, in_every_wording, steps_of
from focusgui.core.errors import FocusError
from focusgui.core.settings import Inputs, Training
from focusgui.datasets import Data, count_skipped, load_episodes
from focusgui.datasets.inspection import longest_prompt
from focusgui.datasets.problems import media_problems
from focusgui.datasets.splits import fingerprint, is_benchmark, split_episodes, without
from focusgui.datasets.steps import data_digest
from focusgui.engine.encode import Engine, open_engine
from focusgui.engine.store import Store
from focusgui.methods import method_class
from focusgui.methods.checkpoint import AdapterConfig, checksum
from focusgui.policies.agent import Agent
from focusgui.system import processes
from focusgui.system.outputs import Unfinished, require_unused
from focusgui.system.progress import note
from focusgui.training.loop import fit


def train(
    data: Data,
    backbone: str | Engine | None = None,
    out: str | Path | None = None,
    *,
    method: str = "focus",
    dev: Data | None = None,
    paper_settings: bool = False,
    inputs: Inputs | None = None,
    precision: Precision = "auto",
    store: Store | None = None,
    trust_remote_code: bool = False,
    skip_bad: bool = False,
    **settings: Any,
) -> Agent:
    """Train an adapter, and save it if `out` is given. A call that was cut short then goes on.

    `focus` learns from all of your recordings, on `lite` unless you name a backbone. For other methods, and
    for a benchmark, `data` is split 70/10/20 by episode, unless `dev` is given: then all is for training.
    `settings` are fields of `Training`, such as `epochs` and `seed`. Pass an `Engine` as the backbone
    to share one loaded model between calls.
    """
    kind = method_class(method)
    training = kind.settings_for(method, paper_settings, **settings)
    episodes = load_episodes(data, skip_bad=skip_bad)
    held = None if dev is None else load_episodes(dev, skip_bad=skip_bad)
    whole = held is None and kind.holds_out and not is_benchmark(episodes)
    train_episodes, dev_episodes = divide(episodes, [] if whole else held)
    backbone = backbone or kind.usual_backbone
    steps, dev_steps = in_every_wording(train_episodes), steps_of(dev_episodes)
    if any(step.gold.action.for_the_web for step in steps + dev_steps):
        training = training.model_copy(update={"web_actions": True})
    with processes.claim(out):
        if out is not None:
            require_unused(Path(out))
        if not isinstance(backbone, Engine):
            media_problems(steps_of(train_episodes) + dev_steps).require_none()
        if not isinstance(backbone, Engine) and backbone != LITE:
            longest = longest_prompt(steps + dev_steps, inputs or Inputs())
            note("Longest prompt: {step}, about {estimated_tokens} tokens on compact".format_map(longest))
        engine = open_engine(backbone, inputs, precision, store, trust_remote_code)
        frozen = engine.frozen
        config = AdapterConfig(
            backbone=frozen.name,
            revision=frozen.revision,
            code=frozen.code,
            identity=frozen.identity,
            inputs=frozen.inputs,
            training=training,
            train_episodes=list(map(fingerprint, train_episodes)),
            dev_episodes=list(map(fingerprint, dev_episodes)),
            skipped_episodes=count_skipped(episodes, held),
            dev_losses=[],
            apps=Counter(episode.app for episode in train_episodes),
        )
        job = None if out is None else Unfinished(Path(out), job_settings(frozen, training, steps, dev_steps))

        torch.manual_seed(training.seed)
        learner = kind(engine, training)
        note(
            f"Training on {len(train_episodes)} episodes"
            + f", with {len(dev_episodes)} for dev" * bool(dev_episodes)
        )
        if not (dev_episodes or kind.holds_out):
            note("There are no episodes for a dev split, so the last epoch is kept")
        if trainable := sum(parameter.numel() for parameter in learner.parameters()):
            note(f"Trainable parameters: {trainable:,}")
        config.dev_losses.extend(learner.fit(steps, dev_steps, partial(fit, training, job)))
        agent = Agent(engine, config.model_copy(update={"checksum": checksum(learner.state_dict())}), learner)
        if out is not None and job and processes.state().is_main_process:
            agent.save_pretrained(out)
            job.finish()
    processes.state().wait_for_everyone()
    return agent


def divide(episodes: list[Episode], dev: list[Episode] | None) -> tuple[list[Episode], list[Episode]]:
    """The episodes for training and for dev. None is in both, or is a benchmark's own test episode."""
    if dev is None:
        split = split_episodes(episodes)
        trained, held = split["train"], split["dev"]
    else:
        trained = without(episodes, [episode for episode in episodes if episode.split == "test"])
        held = without(dev, trained)
        if len(held) < len(dev):
            note(f"Leaving out {len(dev) - len(held)} dev episodes that are in the training data too")
    if not trained:
        raise FocusError("there are no episodes to train on")
    return trained, held


def job_settings(
    backbone: Backbone | Lite, training: Training, steps: Sequence[Step], dev: Sequence[Step]
) -> dict[str, Any]:
    """All that the trained weights depend on."""
    return {
        "data": data_digest(steps),
        "dev": data_digest(dev),
        "backbone": backbone.identity,
        "precision": backbone.precision,
        "inputs": backbone.inputs.model_dump(),
        "training": training.model_dump(),
    }
