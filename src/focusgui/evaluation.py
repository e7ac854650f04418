"""Run a policy over recorded episodes, and score it."""

import json
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from focusgui.core.choices import Decoding, Rule, Split
from focusgui.core.episodes import Episode, Step, StepKey, steps_of
from focusgui.core.errors import FocusError, require_choice
from focusgui.core.policy import Policy
from focusgui.datasets import Data, load_episodes
from focusgui.datasets.problems import media_problems
from focusgui.datasets.splits import split_episodes
from focusgui.datasets.steps import data_digest
from focusgui.methods.checkpoint import AdapterConfig
from focusgui.policies.opening import Loading, Named
from focusgui.scoring import score
from focusgui.scoring.metrics import Metrics, judge
from focusgui.scoring.overlap import Overlap
from focusgui.scoring.predictions import Prediction, to_line
from focusgui.scoring.results import write_result
from focusgui.system import processes
from focusgui.system.outputs import Unfinished, damaged, require_unused
from focusgui.system.progress import note, track

if TYPE_CHECKING:
    from focusgui.engine.encode import Engine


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
    skip_bad: bool = False,
    **loading: Unpack[Loading],
) -> Metrics:
    """Score an adapter (a folder, or any policy) or else a frozen backbone on `limit` episodes of a split.

    `inputs` are for a frozen backbone, and `decoding` is for all but `focus`. With `out`, a call that
    was cut short goes on where it stopped.
    """
    require_choice("rule", rule, Rule)
    named = Named(adapter, backbone, decoding, **loading)
    dataset = load_episodes(data, skip_bad=skip_bad)
    episodes, overlap = choose(dataset, split, named, limit)
    steps = steps_of(episodes)
    judge(episodes, {step.key: "" for step in steps}, rule)  # a rule that cannot score them says so now
    with processes.claim(out):
        if out is not None:
            require_unused(Path(out))
        if any(isinstance(given, str | Path) for given in (data, adapter, backbone)):
            media_problems(steps).require_none()
        policy = named.open()
        settings = {"split": split, "data": data_digest(steps), **policy.describe()}
        job = None if out is None else Unfinished(Path(out), settings)
        lines = _predict(policy, steps, job)

        metrics = score(episodes, {key: json.loads(line)["output"] for key, line in lines.items()}, rule)
        del metrics["dataset_episodes"]
        versions = {name: version(name) for name in ("focusgui", "torch", "transformers")}
        metrics["skipped_episodes"] = len(dataset.skipped)
        metrics |= {"overlap": overlap, "settings": settings | {"versions": versions}}
        if out is not None and job and processes.state().is_main_process:
            write_result(Path(out), episodes, (lines[step.key] for step in steps), metrics)
            job.finish()
    processes.state().wait_for_everyone()
    return metrics


def _predict(policy: Policy, steps: Sequence[Step], job: Unfinished | None) -> dict[StepKey, str]:
    """Each step's line of predictions.jsonl."""
    lines = dict(processes.gather(list(_kept(job)) if job else []))
    if lines:
        note(f"Continuing after {len(lines)} of {len(steps)} steps")
    # Rounding depends on a step's company, so batches stay as they are however the work is cut or shared.
    batches = [steps[start : start + policy.batch] for start in range(0, len(steps), policy.batch)]
    batches = [batch for batch in batches if any(step.key not in lines for step in batch)]
    own = [step for batch in processes.share(batches) for step in batch]
    name, fresh = f"{uuid.uuid4().hex}.jsonl", []
    for step, decision in zip(own, track(policy.predict(own), "Predicting", len(own)), strict=True):
        fresh.append((step.key, to_line(step.key, decision)))
        if job:
            job.append(name, fresh[-1][1])
    return lines | dict(processes.gather(fresh))


def _kept(job: Unfinished) -> Iterator[tuple[StepKey, str]]:
    for path in job.folder.glob("*.jsonl"):
        try:
            for line in path.read_text(encoding="utf-8").split("\n")[:-1]:  # the last may be cut short
                yield Prediction.model_validate_json(line).key, line + "\n"
        except ValueError as error:
            raise damaged(path, error) from error


def choose(
    episodes: Sequence[Episode], split: Split, named: Named, limit: int | None = None
) -> tuple[list[Episode], Overlap | None]:
    """The split moves when episodes are added or renamed, so what an adapter has seen overrides it."""
    require_choice("split", split, Split)
    config: AdapterConfig | None = named.config
    drawn = split == "test" or (config is None and split != "all")
    pool = split_episodes(episodes)[split] if drawn else episodes
    roles = config.roles(pool) if config else [None] * len(pool)
    wanted = None if drawn else split
    kept = [(e, role) for e, role in zip(pool, roles, strict=True) if wanted in ("all", role)]
    left_out = len(pool) - len(kept) if drawn else 0
    if not (kept := kept[:limit]):
        reason = f", but for {left_out} that the adapter saw in training" if left_out else ""
        raise FocusError(
            f"the {split} split has no episodes{reason}; give other episodes, or use the split `all`"
        )
    used, by = Counter(role for _, role in kept), config.recognises_by if config else "content"
    overlap = Overlap(train=used["train"], dev=used["dev"], left_out=left_out, by=by)
    return [episode for episode, _ in kept], overlap if config or named.adapter is None else None
