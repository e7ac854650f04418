"""The paper's training loop: cross-entropy on the action, through the frozen decoder."""

import copy
import math
import time
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from focusgui import processes
from focusgui.agent import Adapter
from focusgui.engine.encode import Engine
from focusgui.engine.suffix import Prompts, action_losses, target_ids
from focusgui.episodes import Step
from focusgui.errors import FocusError
from focusgui.lora import Lora
from focusgui.outputs import Unfinished
from focusgui.progress import note, track
from focusgui.settings import Training
from focusgui.training import snapshot

SAVE_EVERY = 20  # seconds


class Examples:
    """Steps with their targets. Every process has all the channels, and runs only its own steps."""

    def __init__(
        self, engine: Engine, steps: Sequence[Step], channels: Sequence[Tensor], additive: bool = True
    ) -> None:
        self.engine, self.steps, self.channels, self.additive = engine, steps, channels, additive
        self.own = processes.mine(len(steps))
        self.targets = {row: target_ids(engine.backbone, steps[row].gold.action) for row in self.own}

    def losses(self, adapter: Adapter, batch: Sequence[int]) -> Iterator[Tensor]:
        """The losses of this process's share of a batch, in pieces that each fit in memory."""
        backbone, own = self.engine.backbone, [row in self.own for row in batch]
        rows = [row for row in batch if row in self.own]
        encoded = self.engine.encoded(self.steps[row] for row in rows)
        targets = [self.targets[row] for row in rows]
        if isinstance(adapter, Lora):
            for step, target in zip(encoded, targets, strict=True):
                yield action_losses(backbone, [adapter.states_before(step, target)], [target])
        elif rows:
            # The adapter sees the whole batch, so that dropout does not depend on how it is shared.
            residuals, _ = adapter(torch.stack([self.channels[row] for row in batch]))
            prompts = Prompts(backbone, self.engine.shared, list(encoded), residuals[own], self.additive)
            yield action_losses(backbone, prompts.states_before(targets), targets)

    @torch.no_grad()
    def mean_loss(self, adapter: Adapter, size: int) -> float:
        adapter.eval()
        batches = track([self.own[i : i + size] for i in range(0, len(self.own), size)], "Dev loss")
        total = sum(float(part.sum()) for batch in batches for part in self.losses(adapter, batch))
        return float(processes.total(torch.tensor(float(total)))) / len(self.steps)


def fit(
    adapter: Adapter, train: Examples, dev: Examples, settings: Training, job: Unfinished | None = None
) -> list[float]:
    """Train in place, keep the epoch with the best dev loss, and return every epoch's dev loss."""
    parameters = list(adapter.parameters())
    optimiser = torch.optim.AdamW(parameters, settings.learning_rate, weight_decay=settings.weight_decay)
    at, best = snapshot.restore(job, adapter, optimiser) if job else (snapshot.Position(), {})
    per_epoch = math.ceil(len(train.steps) / settings.batch)
    total, limit = settings.epochs * per_epoch, settings.max_seconds or math.inf
    if at.updates:
        note(f"Continuing after {at.updates} of {total} updates")
    started, saved = time.monotonic() - at.seconds, at.seconds
    while not at.over:
        epoch, first = divmod(at.updates, per_epoch)
        order = np.random.default_rng([settings.seed, epoch]).permutation(len(train.steps)).tolist()
        adapter.train()
        for update in track(range(first, per_epoch), f"Epoch {epoch + 1}"):
            if job and at.seconds - saved > SAVE_EVERY:
                snapshot.save(job, at, adapter, optimiser, best)
                saved = at.seconds
            torch.manual_seed(np.random.SeedSequence([settings.seed, epoch, update]).generate_state(1)[0])
            if settings.decay:
                done = max(at.updates / total, at.seconds / limit)
                optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - done)
            batch = order[update * settings.batch : (update + 1) * settings.batch]
            for losses in train.losses(adapter, batch):
                (losses.sum() / len(batch)).backward()
            processes.sum_gradients(parameters)
            if not torch.nn.utils.clip_grad_norm_(parameters, settings.clipping).isfinite():
                raise FocusError("training diverged; lower the learning rate")
            optimiser.step()
            optimiser.zero_grad()
            at.updates += 1
            [at.seconds, *_] = processes.gather([time.monotonic() - started])  # one clock for all
            at.over = at.updates == total or at.seconds >= limit
            if at.over:
                break
        if dev.steps:
            at.dev_losses.append(dev.mean_loss(adapter, 2 * settings.batch))
            note(f"Epoch {epoch + 1}: dev loss {at.dev_losses[-1]:.4f}")
            if at.dev_losses[-1] == min(at.dev_losses):
                best = copy.deepcopy(adapter.state_dict())
        if job:
            snapshot.save(job, at, adapter, optimiser, best)
    if best:
        adapter.load_state_dict(best)
    return at.dev_losses
