"""Whether the one pass and the suffix give a backbone's own logits."""

import torch
from PIL import Image, ImageOps
from torch import Tensor

from focusgui.backbones.base import Backbone
from focusgui.core.actions import Action, ActionType
from focusgui.core.errors import FocusError, explain
from focusgui.core.observation import Observation
from focusgui.engine.attention import Prefill
from focusgui.engine.encoder import Encoder
from focusgui.engine.suffix import Prompts, target_ids

# Of the logits' size. In bfloat16, rounding alone gives 0.05 on SmolVLM2's real weights.
TOLERANCE = {"float32": 1e-3, "bfloat16": 0.15}


def require_exact(engine: Encoder) -> None:
    screen = Image.linear_gradient("L").resize((540, 1080)).convert("RGB")
    try:
        same_cached(engine, Observation("Tap Save", screen, 2, ("wait()", "back()"), ImageOps.flip(screen)))
    except (FocusError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise FocusError(
            f"the engine cannot serve {engine.backbone.name} exactly: {explain(error)}"
        ) from error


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
def same_logits(engine: Encoder, seen: Observation) -> str:
    backbone = engine.backbone
    prompt = backbone.embed(seen)
    ours = backbone.logits(engine.prefill(prompt, Prefill())[prompt.text_start :])
    return _compare(backbone, ours, own_logits(backbone, seen, [])[prompt.text_start :])


@torch.no_grad()
def same_cached(engine: Encoder, seen: Observation) -> str:
    backbone, step = engine.backbone, engine.one_pass(seen)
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
