"""The episode viewer's files: a script for each result and the steps' media, all loaded on demand."""

import json
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from focusgui.core.actions import Action, Point, parse_action
from focusgui.core.boxes import to_scale
from focusgui.core.episodes import Step
from focusgui.core.media import open_container, read_clip, read_image, read_sound, write_clip, write_sound
from focusgui.datasets.steps import read_media
from focusgui.report.sources import Result
from focusgui.scoring.metrics import Verdict
from focusgui.scoring.predictions import Prediction
from focusgui.system.progress import track
from focusgui.system.threads import ahead

THREADS = 4  # each holds a decoded screenshot or clip
ARROW = 100  # on the 0-1000 scale
LONGER_SIDE = 1400  # pixels: a larger screenshot is halved until it fits
SECONDS, CLIP_PIXELS = 30, 360 * 800  # of media that browsers cannot play as they are


def write(results: Sequence[Result], folder: Path) -> None:
    names: dict[tuple[Path, str], str] = {}
    jobs: list[Callable[[], object]] = []
    (folder / "media").mkdir()

    def media(step: Step, name: str | None, suffix: str, convert: Callable[[Path, Path], None]) -> str | None:
        if name and (step.root, name) not in names:
            names[step.root, name] = f"media/{len(names)}.{suffix}"
            jobs.append(partial(read_media, step, name, partial(convert, folder / names[step.root, name])))
        return names[step.root, name] if name else None

    def files(step: Step) -> dict[str, str | None]:
        image, video = media(step, step.screenshot, "jpg", _picture), media(step, step.video, "mp4", _clip)
        return {"image": image, "video": video, "audio": media(step, step.audio, "wav", _sound)}

    for number, result in enumerate(results):
        steps = [_describe(verdict, line) | files(verdict.step) for verdict, line in result.answers(1)]
        # A page opened from disk may not fetch JSON, but it may load a script.
        content = json.dumps({"outcome": result.outcome, "steps": steps}, separators=(",", ":"))
        (folder / f"run-{number}.js").write_text(f"showRun({number},{content})", encoding="utf-8")
    for _ in track(ahead(lambda job: job(), jobs, 2 * THREADS, THREADS), "Copying media", len(jobs)):
        pass


def _describe(verdict: Verdict, line: Prediction | None) -> dict[str, Any]:
    step, gold = verdict.step, verdict.step.gold
    action = parse_action(line.output) if line else None
    return {
        "episode": f"{step.app} / {step.episode_id}",
        "index": step.index,
        "goal": step.goal,
        "history": step.history,
        "dimension": step.dimension or "unlabelled",
        "size": gold.size,
        "type": gold.type.name,
        "gold": gold.action.to_history(),
        "box": gold.box and to_scale(gold.box, gold.size),
        "goldEnd": _end(gold.action),
        "predicted": action and action.to_history(),
        "point": action and action.point,
        "end": action and _end(action),
        "exact": verdict.exact,
        "typeMatch": verdict.type_match,
    } | (line.model_dump(exclude={"app", "episode_id", "step_index"}) if line else {})


def _end(action: Action) -> Point | None:
    """A scroll is drawn as a short arrow in its direction."""
    if not (action.point and action.by and any(action.by)):
        return action.end
    x, y = (
        round(at + ARROW * by / max(map(abs, action.by)))
        for at, by in zip(action.point, action.by, strict=True)
    )
    return x, y


def _picture(target: Path, source: Path) -> None:
    image = read_image(source)
    image.reduce(-(-max(image.size) // LONGER_SIDE)).save(target, quality=85)


def _clip(target: Path, source: Path) -> None:
    with open_container(source) as container:
        form, codecs = container.format.name, [s.codec_context.name for s in container.streams.video]
    if "mp4" in form and codecs == ["h264"]:
        shutil.copyfile(source, target)
    else:
        write_clip(target, read_clip(source, SECONDS, CLIP_PIXELS))


def _sound(target: Path, source: Path) -> None:
    """As the model heard it."""
    if (sound := read_sound(source, SECONDS)) is None:
        raise ValueError("it has no sound")
    write_sound(target, sound)
