"""Train and compare variants of the adapter, over several seeds, on one encoding of the data."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, Unpack, get_args

from focusgui.backbones.catalogue import LITE
from focusgui.core.choices import Channel, Part, Rule, Study
from focusgui.core.episodes import steps_of
from focusgui.core.errors import FocusError, require_choice
from focusgui.core.settings import Training
from focusgui.datasets import Data, count_skipped, load_episodes
from focusgui.datasets.problems import media_problems
from focusgui.datasets.splits import split_episodes, without
from focusgui.datasets.steps import data_digest
from focusgui.engine.encode import Engine, open_engine
from focusgui.evaluation import evaluate
from focusgui.methods import method_class
from focusgui.policies.opening import Loading
from focusgui.scoring.intervals import differences, intervals
from focusgui.scoring.metrics import Run, episode_metrics, judge
from focusgui.scoring.overlap import Overlap
from focusgui.scoring.predictions import read_predictions
from focusgui.scoring.results import ABLATION, write_summary
from focusgui.system import processes
from focusgui.system.outputs import SETTINGS, require_settings, require_unused, write_json
from focusgui.system.progress import note
from focusgui.training import divide, job_settings, train

BASELINE = "paper"
Variants = dict[str, dict[str, Any]]  # each one's changes to the training settings


def variants(positions: Sequence[int], latents: Sequence[int]) -> dict[Study, Variants]:
    default = Training()
    controls = "uniform", "static", "concat", "fullmodal", "constant"
    parts: Variants = {f"no-{channel}": {"without": (channel,)} for channel in get_args(Channel)}
    parts |= {"no-bottleneck": {"bottleneck": False}, "replace": {"additive": False}}
    parts |= {"focus": {"method": "focus"}}
    sizes = [size for size in product(positions, latents) if size != (default.positions, default.latent)]
    grid = {f"k{k}-dz{d_z}": {"positions": k, "latent": d_z} for k, d_z in sizes}
    senses = {f"focus-no-{part}": {"method": "focus", "without": (part,)} for part in get_args(Part)}
    rivals = {name: {"method": name} for name in controls}
    return {"controls": rivals, "components": parts, "grid": grid, "senses": senses}


def ablate(
    data: Data,
    out: str | Path,
    backbone: str | Engine | None = None,
    *,
    dev: Data | None = None,
    test: Data | None = None,
    seeds: Sequence[int] = (0, 1, 2),
    only: Sequence[str] = (),
    positions: Sequence[int] = (1, 4, 8),
    latents: Sequence[int] = (16, 64, 256),
    epochs: int | None = None,
    paper_settings: bool = False,
    rule: Rule = "default",
    skip_bad: bool = False,
    **loading: Unpack[Loading],
) -> dict[str, Any]:
    """Each variant's scores, and its paired differences from `paper`. `only` names studies or variants.

    On `lite` there is only the study `senses`, against `focus`.
    Finished runs stay in `out`, so a later call continues, or adds seeds and variants.
    """
    require_choice("rule", rule, Rule)
    backbone, studies = backbone or "compact", variants(positions, latents)
    lite = backbone.lite if isinstance(backbone, Engine) else backbone == LITE
    baseline = "focus" if lite else BASELINE
    studies = {study: own for study, own in studies.items() if study == "senses" or not lite}
    out, chosen = Path(out), _chosen(baseline, studies, only)
    shared: dict[str, Any] = {"method": baseline, "paper_settings": paper_settings, "epochs": epochs}
    for _, changes in chosen.values():
        method_class(changes.get("method", baseline)).settings_for(**shared | changes)
    episodes = load_episodes(data, skip_bad=skip_bad)
    held, tested = (None if own is None else load_episodes(own, skip_bad=skip_bad) for own in (dev, test))
    train_episodes, dev_episodes = divide(episodes, held)
    if dev is not None and test is None:
        raise FocusError("with dev episodes given, all of the data is for training; give test episodes too")
    given = split_episodes(episodes)["test"] if tested is None else tested
    if not (tests := without(given, train_episodes + dev_episodes)):
        raise FocusError("there are no test episodes that training would not see; give some with --test")
    with processes.claim(out):
        if not (out / SETTINGS).exists():
            require_unused(out)
        media_problems(steps_of(train_episodes + dev_episodes + tests)).require_none()
        engine = open_engine(backbone, **loading)
        steps = steps_of(train_episodes), steps_of(dev_episodes)
        settings = job_settings(engine.frozen, method_class(baseline).settings_for(**shared), *steps)
        settings |= {"test": data_digest(steps_of(tests)), "rule": rule}
        require_settings(out / SETTINGS, settings)
        processes.state().wait_for_everyone()
        if processes.state().is_main_process:
            out.mkdir(exist_ok=True)
            write_json(out / SETTINGS, settings)

        for seed, (name, (_, changes)) in product(seeds, chosen.items()):
            adapter, result = (out / name / f"seed-{seed}" / part for part in ("adapter", "eval"))
            if not adapter.exists():
                note(f"\n{name}, seed {seed}")
                train(train_episodes, engine, adapter, dev=dev_episodes, seed=seed, **shared | changes)
            if not result.exists():
                evaluate(tests, adapter, result, backbone=engine, split="all", rule=rule)
        # The table has whatever earlier calls finished, too.
        every = _chosen(baseline, studies, ())
        results = {name: [out / name / f"seed-{seed}" / "eval" for seed in seeds] for name in every}
        runs: dict[str, list[Run]] = {
            name: [judge(tests, read_predictions(result), rule) for result in own]
            for name, own in results.items()
            if all(map(Path.exists, own))
        }
        summary = {
            "rule": rule,
            "episodes": len(tests),
            "steps": len(steps_of(tests)),
            "overlap": Overlap(train=0, dev=0, left_out=len(given) - len(tests), by="content"),
            "skipped_episodes": count_skipped(episodes, held, tested),
            "seeds": list(seeds),
            "encoded_steps": engine.passes,
            "variants": {name: _row(name, *every[name], runs) for name in runs},
        }
        if processes.state().is_main_process:
            write_summary(out / ABLATION, summary)
    return summary


def _chosen(
    baseline: str, studies: dict[Study, Variants], only: Sequence[str]
) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each variant's study and changes. The baseline is always there, and first."""
    every = {name: (study, changes) for study, own in studies.items() for name, changes in own.items()}
    if unknown := set(only) - {baseline, *studies, *every}:
        raise FocusError(f"unknown variant {min(unknown)!r}; use {', '.join([*studies, *every])}")
    wanted = {name: row for name, row in every.items() if not only or name in only or row[0] in only}
    return {baseline: ("baseline", {}), **wanted}


def _row(name: str, study: str, changes: dict[str, Any], runs: dict[str, list[Run]]) -> dict[str, Any]:
    baseline = (
        "focus" if "focus" in runs and (name.startswith("focus-") or BASELINE not in runs) else BASELINE
    )
    training = Training().model_copy(update=changes)
    return {
        "study": study,
        "positions": training.positions,
        "latent": training.latent,
        "intervals": intervals(runs[name]),
        "exact_match_by_seed": [episode_metrics(run)["exact_match"] for run in runs[name]],
        "baseline": baseline,
        "differences": differences(runs[name], runs[baseline]),
    }
