"""A result folder: predictions, their scores, and the episodes that they answer."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from focusgui.core.episodes import Episode
from focusgui.core.errors import FocusError, explain
from focusgui.datasets.omnigui import MEDIA
from focusgui.scoring.metrics import Metrics
from focusgui.scoring.predictions import PREDICTIONS
from focusgui.system.files import read_versioned
from focusgui.system.outputs import new_folder, replace_file, write_json

FORMAT_VERSION = 1
METRICS = "metrics.json"
EPISODES = "episodes.json"
RUN, PROBE, ABLATION = "run.json", "probe.json", "ablation.json"  # mark the folders of those commands
PROBE_FIGURES = {
    "switch_rate": "Adjacent steps whose dominant input differs",
    "episodes_with_switch": "Episodes with such a switch",
    "interference": "Steps with an interfering input",
    "target_share": "The median target's share of the screen",
    "clip_change": "The median clip's share of changed pixels",
    "with_cue": "Steps whose sound or clip is a cue",
    "cue_named": "Known cues that are named",
    "cue_dominant": "Known cues that are also dominant",
    "false_cue": "Other steps where a cue is named",
}


class _Episodes(BaseModel):
    format_version: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION)
    episodes: list[Episode]


def write_result(out: Path, episodes: Sequence[Episode], lines: Iterable[str], metrics: Metrics) -> None:
    # Media are found from the folder, so that it and the data can move together.
    roots = {root: _from(out.resolve(), root.resolve()) for root in _roots(episodes)}
    listed = _Episodes(episodes=_moved(episodes, roots)).model_dump_json(exclude_none=True)
    with new_folder(out) as folder:
        replace_file(folder / PREDICTIONS, "".join(lines).encode())
        replace_file(folder / EPISODES, listed.encode())
        write_summary(folder / METRICS, metrics)


def read_episodes(folder: Path) -> list[Episode]:
    try:
        episodes = _Episodes.model_validate_json((folder / EPISODES).read_bytes()).episodes
    except (OSError, ValueError) as error:
        raise FocusError(
            f"cannot read {folder / EPISODES}: {explain(error)}; give the dataset with --data"
        ) from error
    return _moved(episodes, {root: (folder / root).resolve() for root in _roots(episodes)})


def folders_with(root: Path, *files: str) -> Iterator[Path]:
    """Those in or under `root` that hold any of these."""
    for folder, below, names in os.walk(root.resolve()):
        below[:] = sorted(name for name in below if name != MEDIA and not name.startswith("."))
        if set(files) & set(names):
            yield Path(folder)


def write_summary(path: Path, summary: dict[str, Any]) -> None:
    write_json(path, {"format_version": FORMAT_VERSION} | summary)


def read_summary(path: Path) -> dict[str, Any]:
    return {k: v for k, v in read_versioned(path, FORMAT_VERSION).items() if k != "format_version"}


def _from(folder: Path, path: Path) -> Path:
    return Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path  # another drive


def _roots(episodes: Iterable[Episode]) -> set[Path]:
    return {episode.steps[0].root for episode in episodes}


def _moved(episodes: Iterable[Episode], roots: dict[Path, Path]) -> list[Episode]:
    return [replace(e, steps=tuple(replace(s, root=roots[s.root]) for s in e.steps)) for e in episodes]
