"""Steps as the viewer takes them, and the report's files of those: a script for each view, and the media."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from focusgui.core.actions import Action, Point, parse_action
from focusgui.core.boxes import to_scale
from focusgui.core.episodes import Step
from focusgui.report.media import Media
from focusgui.report.sources import Result
from focusgui.system.progress import track
from focusgui.system.threads import ahead

THREADS = 4  # each holds a decoded screenshot or clip
ARROW = 100  # on the 0-1000 scale
Described = dict[str, Any]


def write(views: Iterable[Sequence[Result]], folder: Path) -> None:
    media = Media(folder)
    for number, results in enumerate(views):
        steps = [step for result in results for step in describe_result(result, media)]
        # A page opened from disk may not fetch JSON, but it may load a script.
        content = json.dumps(steps, separators=(",", ":"))
        (folder / f"run-{number}.js").write_text(f"received({number},{content})", encoding="utf-8")
    jobs = media.jobs.values()
    for _ in track(ahead(lambda job: job(), jobs, 2 * THREADS, THREADS), "Copying media", len(jobs)):
        pass


def describe_step(step: Step, media: Media) -> Described:
    gold = step.gold
    return media.of(step) | {
        "episode": f"{step.app}/{step.episode_id}",
        "index": step.first + step.index,
        "goal": step.goal,
        "dimension": (step.dimension or "").replace("_", " "),
        "size": gold.size,
        "gold": describe_action(gold.action) | {"box": gold.box and to_scale(gold.box, gold.size)},
    }


def describe_result(result: Result, media: Media) -> Iterator[Described]:
    for verdict, line in result.answers(1):
        action = parse_action(line.output) if line else None
        step = describe_step(verdict.step, media) | {"predicted": action and describe_action(action)}
        step |= {"history": verdict.step.history}
        step |= line.model_dump(exclude={"app", "episode_id", "step_index"}) if line else {}
        if live := result.live:
            ending = {"outcome": live["outcome"], "reason": live.get("reason"), "checks": live.get("checks")}
            yield step | ending | {"episode": result.name, "gold": None}
        else:
            yield step | {"exact": verdict.exact, "typeMatch": verdict.type_match}


def describe_action(action: Action) -> Described:
    given = {name: value for name, value in asdict(action).items() if value is not None}
    return given | {"label": action.type.label, "words": action.in_words(), "tip": _tip(action)}


def _tip(action: Action) -> Point | None:
    """Where its arrow ends. A scroll is drawn as a short one in its direction."""
    if not (action.point and action.by and any(action.by)):
        return action.end
    x, y = (
        round(at + ARROW * by / max(map(abs, action.by)))
        for at, by in zip(action.point, action.by, strict=True)
    )
    return x, y
