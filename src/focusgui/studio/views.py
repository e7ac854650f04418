"""Recordings, saved runs and the last review, as the page takes them."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from focusgui.core.actions import parse_action
from focusgui.core.episodes import Step
from focusgui.core.errors import FocusError
from focusgui.report.media import Media
from focusgui.report.sources import collect
from focusgui.report.viewer import Described, describe_action, describe_result, describe_step
from focusgui.scoring.results import RUN, folders_with, read_summary
from focusgui.studio.workshop import Workshop

MOST_FINDINGS = 200


def episode(shop: Workshop, name: str, media: Media) -> Described:
    found, steps = shop.recordings.episode(name), []
    findings = [row for row in _review(shop).get("steps", ()) if row["episode"] == name]
    for step in found.steps:
        steps.append(described := describe_step(step, media))
        for row in findings:
            if _is_about(row, step) and (action := parse_action(row["output"])):
                described |= {"predicted": describe_action(action), "confidence": row["confidence"]}
    return {"steps": steps, "wordings": found.wordings, "leftOut": found.left_out}


def runs(shop: Workshop) -> list[Described]:
    """The newest first."""
    listed = []
    for name, folder in _run_folders(shop).items():
        try:
            summary = read_summary(folder / RUN)
        except FocusError:  # opening it gives the reason
            summary = {"outcome": "unreadable"}
        listed.append({key: summary.get(key) or "" for key in ("goal", "outcome", "checks")} | {"name": name})
    return listed


def run(shop: Workshop, name: str, media: Media) -> Described:
    [result, *_] = collect([run_folder(shop, name)], None).results
    if not (steps := [step | {"episode": name} for step in describe_result(result, media)]):
        raise FocusError(f"{name} ended before its first step")
    return {"steps": steps}


def run_folder(shop: Workshop, name: str) -> Path:
    if not (folder := _run_folders(shop).get(name)):
        raise FocusError(f"there is no run named {name} in {shop.runs}")
    return folder


def review(shop: Workshop) -> Described | None:
    """Less what has been fixed or deleted since."""

    @cache
    def steps_of(name: str) -> tuple[Step, ...]:
        with suppress(FocusError):  # it is deleted, or shows its fault when opened
            return shop.recordings.episode(name).steps
        return ()

    if not (found := _review(shop)):
        return None
    goals = {listed.name: listed.goal for listed in shop.recordings.episodes()}
    steps = [
        row | {"step": step.key[2]}
        for row in found["steps"][:MOST_FINDINGS]
        for step in steps_of(row["episode"])
        if _is_about(row, step)
    ]
    now = (
        row | {"episodes": [name for name in row["episodes"] if goals.get(name) == row["goal"]]}
        for row in found["goals"]
    )
    return {"goals": [row for row in now if row["episodes"]], "steps": steps}


def _review(shop: Workshop) -> dict[str, Any]:
    return read_summary(shop.review_file) if shop.review_file.exists() else {}


def _is_about(row: Described, step: Step) -> bool:
    return (row["screenshot"], row["goal"], row["recorded"]) == (
        step.screenshot,
        step.goal,
        step.gold.action.in_words(),
    )


def _run_folders(shop: Workshop) -> dict[str, Path]:
    folders = sorted(folders_with(shop.runs, RUN), key=lambda folder: -(folder / RUN).stat().st_mtime)
    return {folder.relative_to(shop.runs.resolve()).as_posix(): folder for folder in folders}
