"""Train the `focus` heads. They read only what the one pass kept, so the decoder never runs."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from focusgui.core.actions import TOUCHES
from focusgui.core.episodes import Step
from focusgui.engine.encode import Engine
from focusgui.methods.focus.heads import Heads, head_scores
from focusgui.methods.focus.percept import SENSES, Percept, perceive
from focusgui.system import processes
from focusgui.system.progress import track

AUDITIONS = 150  # touches by which attention heads are chosen
BATCH = 24
UPDATES = 800  # within the limits below
EPOCHS = 12, 40


def choose_heads(heads: Heads, engine: Engine, steps: Sequence[Step]) -> None:
    """Keep the attention heads that look at the gold boxes, so that all steps' attention fits in memory."""
    touches = [row for row, step in enumerate(steps) if step.gold.type in TOUCHES]
    own = processes.mine(len(steps))
    sample = [steps[row] for row in touches[:: math.ceil(len(touches) / AUDITIONS) or 1] if row in own]
    encoded = zip(track(engine.encoded(sample, SENSES), "Choosing heads", len(sample)), sample, strict=True)
    scores = processes.gather([head_scores(perceive(e, engine.shared), step.gold) for e, step in encoded])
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
        golds = [steps[row].gold for row in batch]
        heads.loss([percepts[row] for row in batch], channels[batch], golds).backward()
        torch.nn.utils.clip_grad_norm_(heads.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    heads.eval()
