"""The paper's training loop, for any method's weights and losses."""

import copy
import math
import time

import numpy as np
import torch

from focusgui.core.errors import FocusError
from focusgui.core.settings import Training
from focusgui.methods.base import Examples
from focusgui.system import processes
from focusgui.system.outputs import Unfinished
from focusgui.system.progress import note, track
from focusgui.training import snapshot

SAVE_EVERY = 20  # seconds


@torch.no_grad()
def mean_loss(examples: Examples, size: int) -> float:
    own = processes.mine(examples.size)
    batches = [own[i : i + size] for i in range(0, len(own), size)]
    loaded = track(examples.load(batches), "Dev loss", len(batches))
    total = sum(float(part.sum()) for batch in loaded for part in examples.losses(batch))
    return float(processes.total(torch.tensor(float(total)))) / examples.size


def _batches(examples: Examples, size: int, rng: np.random.Generator) -> list[list[int]]:
    if examples.lengths:
        order = (np.array(examples.lengths) * rng.uniform(0.8, 1.2, examples.size)).argsort()
    else:
        order = rng.permutation(examples.size)
    batches = [order[first : first + size].tolist() for first in range(0, len(order), size)]
    return [batches[row] for row in rng.permutation(len(batches))] if examples.lengths else batches


def fit(
    settings: Training,
    job: Unfinished | None,
    adapter: torch.nn.Module,
    train: Examples,
    dev: Examples | None,
    stage: str = "training",
    **changes: object,
) -> list[float]:
    """Train in place, keep the epoch with the best dev loss, and return every epoch's dev loss."""
    settings = settings.model_copy(update=changes)
    parameters = [own for own in adapter.parameters() if own.requires_grad]
    optimiser = torch.optim.AdamW(
        parameters, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    at, best = snapshot.restore(job, stage, adapter, optimiser) if job else (snapshot.Position(), {})
    per_epoch = math.ceil(train.size / settings.batch)
    total, limit = settings.epochs * per_epoch, settings.max_seconds or math.inf
    if at.updates:
        note(f"Continuing after {at.updates} of {total} updates")
    started, saved = time.monotonic() - at.seconds, at.seconds
    while not at.over:
        epoch, first = divmod(at.updates, per_epoch)
        batches = _batches(train, settings.batch, np.random.default_rng([settings.seed, epoch]))
        loaded = train.load(batches[first:])
        adapter.train()
        for update in track(
            range(first, per_epoch), f"{stage.capitalize()}, epoch {epoch + 1} of {settings.epochs}"
        ):
            if job and at.seconds - saved > SAVE_EVERY:
                snapshot.save(job, stage, at, adapter, optimiser, best)
                saved = at.seconds
            seed = int(np.random.SeedSequence([settings.seed, epoch, update]).generate_state(1)[0])
            # Seeding a device that is not in use takes longer than a small update.
            (torch.manual_seed if torch.cuda.is_initialized() else torch.default_generator.manual_seed)(seed)
            if settings.decay:
                done = max(at.updates / total, at.seconds / limit)
                optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - done)
            for losses in train.losses(next(loaded)):
                (losses.sum() / len(batches[update])).backward()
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
        if dev and dev.size:
            adapter.eval()
            at.dev_losses.append(mean_loss(dev, 2 * settings.batch))
            note(f"Epoch {epoch + 1}: dev loss {at.dev_losses[-1]:.4f}")
            if at.dev_losses[-1] == min(at.dev_losses):
                best = copy.deepcopy(adapter.state_dict())
        if job:
            snapshot.save(job, stage, at, adapter, optimiser, best)
    if best:
        adapter.load_state_dict(best)
    return at.dev_losses
