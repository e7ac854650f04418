"""Which goals are weak and which recorded steps may be mistakes, as told by models that never saw them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from focusgui.backbones.catalogue import LITE
from focusgui.core.episodes import Step, steps_of
from focusgui.core.errors import FocusError
from focusgui.datasets import Data, load_episodes
from focusgui.datasets.splits import without
from focusgui.engine.encode import Engine, open_engine
from focusgui.policies.agent import Agent
from focusgui.scoring.rules import is_exact
from focusgui.system.progress import note, track
from focusgui.training import train

FOLDS = 3
Row = dict[str, Any]


def review(data: Data, backbone: str | Engine = LITE, **settings: Any) -> dict[str, list[Row]]:
    """Hold out each third of the episodes in turn, since a model repeats the mistakes that it was taught.

    `goals` has every goal, weakest first. `steps` has those where the model would act otherwise, and starts
    with the likeliest mistakes: it is sure of its own action, and gives the recorded one little chance.
    `settings` go to `train`.
    """
    episodes, engine = load_episodes(data), open_engine(backbone)
    if len(episodes) < FOLDS:
        raise FocusError(f"a review needs at least {FOLDS} episodes")
    order, rows = np.random.default_rng(0).permutation(len(episodes)), list[Row]()
    for fold in range(FOLDS):
        note(f"Reviewing part {fold + 1} of {FOLDS}")
        held = [episodes[number] for number in sorted(order[fold::FOLDS])]
        rows += _tried(train(without(episodes, held), engine, dev=held, **settings), steps_of(held))
    steps = sorted((row for row in rows if not row["agrees"]), key=lambda row: -row["suspicion"])
    return {"goals": _goals(rows), "steps": steps}


@torch.no_grad()
def _tried(agent: Agent, steps: Sequence[Step]) -> Iterator[Row]:
    for step, read in zip(steps, track(agent.method.recorded(steps), "Comparing", len(steps)), strict=True):
        [decision], [likelihood] = (
            agent.method.decide([read]),
            agent.method.log_likelihoods([read], step.gold),
        )
        action, chance = decision.action, math.exp(likelihood)
        sure = 1.0 if decision.confidence is None else decision.confidence
        yield {
            "episode": f"{step.app}/{step.episode_id}",
            "step": step.key[2],
            "goal": step.goal,
            "screenshot": step.screenshot,
            "recorded": step.gold.action.in_words(),
            "predicted": action.in_words() if action else "no valid action",
            "output": decision.output,
            "agrees": is_exact(action, step.gold),
            "confidence": decision.confidence,
            "chance": chance,
            "suspicion": sure * (1 - chance),
        }


def _goals(rows: Sequence[Row]) -> list[Row]:
    by_goal = defaultdict[str, list[Row]](list)
    for row in rows:
        by_goal[row["goal"]].append(row)
    goals = [
        {
            "goal": goal,
            "episodes": list(dict.fromkeys(row["episode"] for row in own)),
            "steps": len(own),
            "wrong": sum(not row["agrees"] for row in own),
            "chance": float(np.mean([row["chance"] for row in own])),
        }
        for goal, own in by_goal.items()
    ]
    return sorted(goals, key=lambda row: (-row["wrong"] / row["steps"], row["chance"]))
