"""Checks that the engine gives a backbone's own results. They run on any weights, in a minute or two."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import torch
from PIL import ImageOps
from torch import Tensor

from focusgui.actions import Action, ActionType
from focusgui.backbones.base import Backbone, Modality
from focusgui.devices.sandbox import Sandbox
from focusgui.engine.attention import Prefill
from focusgui.engine.encode import Engine
from focusgui.engine.schema import Schema
from focusgui.engine.suffix import Prompts, target_ids
from focusgui.errors import FocusError, explain
from focusgui.media import Clip
from focusgui.observation import Observation

# Of the logits' size. In bfloat16, rounding alone gives 0.05 on SmolVLM2's real weights.
TOLERANCE = {"float32": 1e-3, "bfloat16": 0.15}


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


def require_exact(engine: Engine) -> None:
    try:
        same_cached(engine, replace(sample(), clip=None, sound=None))
    except (FocusError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise FocusError(
            f"the engine cannot serve {engine.backbone.name} exactly: {explain(error)}"
        ) from error


def sample() -> Observation:
    """A sandbox step with every modality."""
    scenes = (scene for seed in count() for scene in Sandbox(seed).task.scenes)
    scene = next(scene for scene in scenes if scene.cue == "video" and scene.sound is not None)
    earlier = ImageOps.mirror(scene.screenshot)
    return Observation(
        "Tap Save", scene.screenshot, 2, ("wait()", "back()"), earlier, scene.clip, scene.sound
    )


def own_logits(
    backbone: Backbone, seen: Observation, following: list[int], residual: Tensor | None = None
) -> Tensor:
    """From the makers' forward pass, on the whole prompt and then `following`."""
    prompt = backbone.embed(seen)
    # A model may write a media placeholder, so the hook below puts the true tokens in.
    written = prompt.ids.new_tensor(following)

    def steer(options: dict[str, Tensor]) -> None:
        embeds, end = options["inputs_embeds"].clone(), len(prompt.ids)
        embeds[0, end:] = backbone.embed_tokens(written)
        if residual is not None:
            embeds[0, end - len(residual) : end] += residual.to(embeds)
        options["inputs_embeds"] = embeds

    with backbone.at_decoder(steer):
        text = torch.cat([prompt.ids[prompt.text_start :], prompt.ids[-1].expand_as(written)])
        return backbone.own_forward(seen, text).logits[0].float()


@torch.no_grad()
def same_logits(engine: Engine, seen: Observation) -> str:
    backbone = engine.backbone
    prompt = backbone.embed(seen)
    ours = backbone.logits(engine.prefill(prompt, Prefill())[prompt.text_start :])
    return _compare(backbone, ours, own_logits(backbone, seen, [])[prompt.text_start :])


@torch.no_grad()
def same_cached(engine: Engine, seen: Observation) -> str:
    backbone, step = engine.backbone, engine.encode(seen)
    target = target_ids(backbone, Action(ActionType.TAP, (120, 900)))
    residual = step.embeds[-4:].float().flip(0).cpu()
    [states] = Prompts(backbone, engine.shared, [step], residual[None]).states_before([target])
    return _compare(
        backbone, backbone.logits(states), own_logits(backbone, seen, target[:-1], residual)[-len(target) :]
    )


def _compare(backbone: Backbone, ours: Tensor, theirs: Tensor) -> str:
    theirs = theirs.to(ours)
    gap = float((ours - theirs).norm() / (theirs - theirs.mean(-1, keepdim=True)).norm())
    if not gap < TOLERANCE[backbone.precision]:
        raise FocusError(f"the engine's logits differ from the model's own by {gap:.1e} of their size")
    return f"logits are within {gap:.0e} of the model's own"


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
