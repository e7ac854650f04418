"""Checks that the engine gives a backbone's own results. They run on any weights, in a minute or two."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import torch
from PIL import ImageOps

from focusgui.backbones.base import Backbone, Modality
from focusgui.core.errors import FocusError
from focusgui.core.media import Clip
from focusgui.core.observation import Observation
from focusgui.devices.sandbox import Sandbox
from focusgui.engine.encode import Engine
from focusgui.engine.exactness import same_cached, same_logits
from focusgui.engine.schema import Schema


def checks(engine: Engine) -> Iterator[tuple[str, Callable[[], str]]]:
    """Each check's name, and a function that returns what it found or raises FocusError."""
    seen = sample()
    yield "all inputs", partial(same_logits, engine, seen)
    yield "screenshot alone", partial(same_logits, engine, Observation(seen.goal, seen.screenshot))
    yield "cached path", partial(same_cached, engine, seen)
    yield "modality labels", partial(right_labels, engine.backbone, seen)
    yield "screen grid", partial(right_grid, engine.backbone, seen)
    yield (
        "constrained decoding",
        lambda: f"{len(Schema(engine.backbone).openings)} action types can be told apart",
    )


def sample() -> Observation:
    """A sandbox step with every modality."""
    scenes = (scene for seed in count() for scene in Sandbox(seed).task.scenes)
    scene = next(scene for scene in scenes if scene.cue == "video" and scene.sound is not None)
    earlier = ImageOps.mirror(scene.screenshot)
    return Observation(
        "Tap Save", scene.screenshot, 2, ("wait()", "back()"), earlier, scene.clip, scene.sound
    )


def right_labels(backbone: Backbone, seen: Observation) -> str:
    """Changing one input must change the tokens that bear its label, and no others."""
    assert seen.clip and seen.history_screenshot and seen.sound is not None
    changed = {
        Modality.SCREEN: replace(seen, screenshot=ImageOps.invert(seen.screenshot)),
        Modality.HISTORY: replace(seen, history_screenshot=ImageOps.invert(seen.history_screenshot)),
        Modality.VIDEO: replace(seen, clip=Clip(tuple(map(ImageOps.invert, seen.clip.frames)))),
    }
    if backbone.hears:
        changed[Modality.AUDIO] = replace(seen, sound=(50 * seen.sound[::-1]).clip(-1, 1))
    with torch.no_grad():
        before = backbone.embed_media(seen)
        for kind, other in changed.items():
            moved = (backbone.embed_media(other).embeds - before.embeds).float().norm(dim=-1)
            own = before.labels == kind
            if not own.any() or moved[~own].max() > 0.05 * moved[own].mean() or not moved[own].any():
                raise FocusError(f"the tokens labelled {kind.name.lower()} are not those that it changes")
    return ", ".join(f"{kind.name.lower()} {int((before.labels == kind).sum())}" for kind in changed)


@torch.no_grad()
def right_grid(backbone: Backbone, seen: Observation) -> str:
    """Blotting a ninth of the screen must change that ninth of the grid most, upright and on its side."""
    if not backbone.has_grid:
        return "none: the decoder writes the points"
    shapes = []
    for screen in (seen.screenshot, seen.screenshot.rotate(90, expand=True)):
        marked, (width, height) = screen.copy(), screen.size
        marked.paste("red", (2 * width // 3, height // 3, width, 2 * height // 3))
        before, after = (backbone.embed_media(Observation("", image)) for image in (screen, marked))
        change = (after.embeds - before.embeds).float().norm(dim=-1)[before.grid]
        if torch.nn.functional.adaptive_avg_pool2d(change[None], 3).argmax() != 5:
            raise FocusError(f"the cells of a {width}x{height} screen do not show their own pixels")
        shapes.append("{} rows by {}".format(*before.grid.shape))
    return " and ".join(shapes)
