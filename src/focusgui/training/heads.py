"""Train the `focus` heads. They read only what the one pass kept, so the decoder never runs."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from focusgui import processes
from focusgui.actions import TOUCHES, TYPES
from focusgui.agent import Agent
from focusgui.engine.encode import Engine
from focusgui.episodes import Step
from focusgui.focus.heads import Heads, head_scores
from focusgui.focus.percept import Percept
from focusgui.focus.pointer import peak
from focusgui.progress import note, track
from focusgui.scoring.rules import hits

AUDITIONS = 150  # touches by which attention heads are chosen
BATCH = 24
UPDATES = 800  # within the limits below
EPOCHS = 12, 40
DECODER_WEIGHTS = (0.0, 0.25, 0.5, 0.75, 1.0)


def choose_heads(heads: Heads, engine: Engine, steps: Sequence[Step]) -> None:
    """Keep the attention heads that look at the gold boxes, so that all steps' attention fits in memory."""
    touches = [row for row, step in enumerate(steps) if step.gold.type in TOUCHES]
    own = processes.mine(len(steps))
    sample = [steps[row] for row in touches[:: math.ceil(len(touches) / AUDITIONS) or 1] if row in own]
    encoded = track(engine.encoded(sample), "Choosing heads", len(sample))
    scores = processes.gather(
        [head_scores(e.percept, step.gold) for e, step in zip(encoded, sample, strict=True)]
    )
    if scores:
        heads.chosen.copy_(torch.stack(scores).sum(0).topk(len(heads.chosen)).indices.sort().values)


def fit_heads(
    heads: Heads, steps: Sequence[Step], percepts: Sequence[Percept], channels: torch.Tensor, seed: int
) -> None:
    """This is quick, so each process does all of it."""
    heads.reader.fit(percepts, channels, [step.gold.type for step in steps])
    heads.fit_enter(percepts, [step.gold for step in steps])
    per_epoch = math.ceil(len(steps) / BATCH)
    epochs = min(max(round(UPDATES / per_epoch), EPOCHS[0]), EPOCHS[1])
    groups = [{"params": part.parameters()} for part in (heads.reader, heads.pointer)]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [5e-3, 1e-2], epochs * per_epoch, pct_start=0.15
    )
    orders = (np.random.default_rng([seed, epoch]).permutation(len(steps)) for epoch in range(epochs))
    batches = [batch.tolist() for order in orders for batch in np.array_split(order, per_epoch)]
    torch.manual_seed(seed)
    heads.train()
    for batch in track(batches, "Pointer and reader"):
        heads.loss(
            [percepts[row] for row in batch], channels[batch], [steps[row].gold for row in batch]
        ).backward()
        torch.nn.utils.clip_grad_norm_(heads.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    heads.eval()


@torch.no_grad()
def settle(agent: Agent, heads: Heads, dev: Sequence[Step]) -> None:
    """Let the dev split say how far to trust the decoder beside the heads. Ties go to the heads."""
    own = [dev[row] for row in processes.mine(len(dev))]
    schema, rows = agent.schema, []
    assert schema is not None
    for start in track(range(0, len(own), BATCH), "Weighing on dev"):
        steps = own[start : start + BATCH]
        encoded = list(agent.engine.encoded(steps))
        touches = {row: step.gold.type for row, step in enumerate(steps) if step.gold.type in TOUCHES}
        with agent.steered(encoded) as (prompts, _):
            types, written = schema.type_scores(prompts), schema.actions(prompts, touches)
        for row, step in enumerate(steps):
            advice = heads.advise(encoded[row].percept, encoded[row].channels)
            votes = [torch.lerp(advice.types, types[row], weight).argmax() for weight in DECODER_WEIGHTS]
            points = (peak(advice.map), written[row].point) if row in touches else (None, None)
            right = [TYPES[vote] == step.gold.type for vote in votes]
            rows.append([*right, *(point is not None and hits(point, step.gold) for point in points)])
    *by_weight, pointed, wrote = np.sum(processes.gather(rows), axis=0)
    heads.decoder_weight.fill_(DECODER_WEIGHTS[np.argmax(by_weight)])
    heads.points.fill_(bool(pointed >= wrote))
    note(
        f"On dev, the pointer hit {pointed} targets and written coordinates {wrote}; "
        f"the decoder has {float(heads.decoder_weight):.0%} of the vote on the action type"
    )
