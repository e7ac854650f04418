"""Find and read what the other commands saved."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from focusgui.core.choices import Rule
from focusgui.core.episodes import Episode, StepKey
from focusgui.core.errors import FocusError
from focusgui.datasets import Data, load_episodes
from focusgui.datasets.omnigui import INDEX, read_run
from focusgui.scoring.metrics import Run, Verdict, episode_metrics, judge
from focusgui.scoring.overlap import Overlap
from focusgui.scoring.predictions import PREDICTIONS, Prediction, read_lines
from focusgui.scoring.results import ABLATION, METRICS, PROBE, RUN, folders_with, read_episodes, read_summary
from focusgui.scoring.rules import MEANINGS
from focusgui.scoring.scale import check_scale

Summary = dict[str, Any]
LIVE = "Live runs"


@dataclass
class Result:
    """One evaluation, the seeds of one variant, or one live run."""

    name: str
    rule: Rule
    settings: Summary
    live: Summary | None  # what run.json says of a live run, which has no right answers
    variant: bool  # of an ablation, and not one of its baselines
    overlap: Overlap | None
    skipped: int  # faulty episodes of its dataset
    runs: list[Run] = field(default_factory=list)
    lines: list[dict[StepKey, Prediction]] = field(default_factory=list)

    def answers(self, seeds: int | None = None) -> Iterator[tuple[Verdict, Prediction | None]]:
        for run, lines in zip(self.runs[:seeds], self.lines, strict=False):
            yield from ((verdict, lines.get(verdict.step.key)) for episode in run for verdict in episode)


@dataclass
class Found:
    results: list[Result] = field(default_factory=list)
    ablations: dict[str, Summary] = field(default_factory=dict)
    probes: dict[str, Summary] = field(default_factory=dict)

    @property
    def scored(self) -> list[Result]:
        return [result for result in self.results if result.live is None and not result.variant]

    @property
    def live(self) -> list[Result]:
        return [result for result in self.results if result.live is not None]

    @property
    def views(self) -> dict[str, list[Result]]:
        """What the viewer offers, by name. Live runs are the episodes of one view."""
        alone = {result.name: [result] for result in self.results if result.live is None}
        return alone | ({LIVE: self.live} if self.live else {})

    @property
    def featured(self) -> str:
        """The view that opens first."""
        best = max(self.scored, key=lambda r: episode_metrics(r.runs[0])["exact_match"], default=None)
        return best.name if best else next(iter(self.views))

    @property
    def rules(self) -> dict[Rule, str]:
        return {result.rule: MEANINGS[result.rule] for result in self.scored}

    @property
    def synthetic(self) -> bool:
        return any(episode[0].step.app == "sandbox" for result in self.scored for episode in result.runs[0])


def collect(roots: Sequence[Path], data: Data | None) -> Found:
    folders = list(dict.fromkeys(folder for root in roots for folder in _search(root)))
    skip_bad = data is not None and any(_summary(folder).get("skipped_episodes") for folder in folders)
    episodes = None if data is None else load_episodes(data, skip_bad=skip_bad)
    # The seeds of one variant are one result.
    groups = {folder: Path(re.sub(r"([/\\]seed-\d+)?([/\\]eval)?$", "", str(folder))) for folder in folders}
    top = Path(os.path.commonpath([group.parent for group in groups.values()]))
    found, results, variants = Found(), dict[Path, Result](), set[Path]()
    for folder, group in groups.items():
        name = group.relative_to(top).as_posix()
        if (folder / ABLATION).exists():
            found.ablations[name] = summary = read_summary(folder / ABLATION)
            baselines = {row["baseline"] for row in summary["variants"].values()}
            variants |= {folder / variant for variant in summary["variants"].keys() - baselines}
        elif (folder / PROBE).exists():
            found.probes[name] = read_summary(folder / PROBE)
        else:
            _add(results, group, name, folder, episodes, group in variants)
    found.results = list(results.values())
    return found


def _search(root: Path) -> list[Path]:
    if not (folders := list(folders_with(root, PREDICTIONS, ABLATION, PROBE, RUN))):
        raise FocusError(f"{root} is not a folder with the results of eval, run, probe or ablate")
    return folders


def _summary(folder: Path) -> Summary:
    return next((read_summary(folder / file) for file in (METRICS, RUN) if (folder / file).exists()), {})


def _add(
    results: dict[Path, Result],
    group: Path,
    name: str,
    folder: Path,
    episodes: list[Episode] | None,
    variant: bool,
) -> None:
    summary = _summary(folder)
    is_live = (folder / RUN).exists() or ((folder / INDEX).exists() and episodes is None)
    live = {"outcome": "cut short"} | summary if is_live else None
    rule, settings = summary.get("rule", "default"), summary.get("settings", {})
    result = Result(
        name, rule, settings, live, variant, summary.get("overlap"), summary.get("skipped_episodes", 0)
    )
    result = results.setdefault(group, result)
    episodes = list(filter(None, [read_run(folder)])) if live else episodes or read_episodes(folder)
    if live and not episodes:  # its device failed before the first step
        return
    if episodes and not ((first := episodes[0].steps[0]).root / first.screenshot).exists():
        raise FocusError(f"the data of {folder} is no longer in {first.root}; say where it is with --data")
    result.lines.append(lines := {line.key: line for line in read_lines(folder)})
    outputs = {key: line.output for key, line in lines.items()}
    check_scale(outputs, foreign=not (summary or live))
    result.runs.append(judge(episodes, outputs, result.rule))
    if len(result.runs[-1]) != len(result.runs[0]):
        raise FocusError(f"the seeds in {group} were evaluated on different episodes")
