"""The path that a GPU takes. Without one, the CPU checks its sums and meta tensors its placement."""

import copy
from dataclasses import replace

import pytest
import torch
from accelerate.hooks import AlignDevicesHook, add_hook_to_module
from torch.testing import assert_close

import focusgui
from focusgui.checkup.conformance import checks, sample
from focusgui.core.episodes import steps_of
from focusgui.engine import decode, prefixes, suffix
from focusgui.engine.attention import Past
from focusgui.engine.suffix import Continuation, Prompts
from focusgui.methods import method_class
from focusgui.methods.paper.channels import CHANNELS

CLOSE = {"atol": 1e-4, "rtol": 1e-4, "check_device": False}
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize("engine", ["smolvlm", "qwen_omni", "qwen3_omni"], indirect=True)
def test_feeding_in_any_pieces_gives_the_states_and_gradient_of_one_feed(engine, monkeypatch):
    seen, generator = sample(), torch.manual_seed(0)
    steps = [engine.encode(own) for own in (seen, replace(seen, clip=None), replace(seen, goal="Go"))]
    residuals = torch.randn(3, 4, engine.backbone.width, generator=generator).requires_grad_()
    prompts = Prompts(engine.backbone, engine.shared, steps, residuals)
    tokens = {
        row: torch.randint(200, [count], generator=generator).tolist()
        for row, count in enumerate((150, 9, 30))
    }

    def whole():
        states = Continuation(prompts).feed(tokens)
        return states, torch.autograd.grad(torch.cat(states).sin().mean(), residuals)

    expected = whole()
    monkeypatch.setattr(suffix, "continuing", prefixes.Stacked)
    assert_close(whole(), expected, **CLOSE)
    continuation, left, states = Continuation(prompts), copy.deepcopy(tokens), [[], [], []]
    while left := {row: ids for row, ids in left.items() if ids}:
        pieces = {row: [ids.pop(0) for _ in ids[: 1 + row]] for row, ids in left.items()}
        with torch.no_grad():
            for row, own in zip(pieces, continuation.feed(pieces), strict=True):
                states[row].append(own)
    assert_close(list(map(torch.cat, states)), expected[0], **CLOSE)
    assert any(continuation.plan.replays.values()) == engine.backbone.replayable


@pytest.mark.parametrize("method", ["paper", "constant", "lora"])
def test_training_moves_all_that_it_needs_to_the_models_device(model, inputs, data, method):
    engine = focusgui.Engine(
        backbone := focusgui.load_backbone(model("qwen_omni"), inputs, "float32", stock=True)
    )
    steps, kind = steps_of(focusgui.load_episodes(data))[:2], method_class(method)
    batch = [0, 1], dict(enumerate(engine.encoded(steps)))
    backbone.model.to(meta := torch.device("meta"))
    backbone.device, engine.shared = (
        meta,
        Past(*([own.to(meta) for own in part] for part in vars(engine.shared).values())),
    )
    learner = kind(engine, kind.settings_for(method))
    if method == "lora":
        losses = learner._losses(steps, batch)
    else:
        losses = learner.examples(steps, torch.zeros(2, sum(CHANNELS.values()))).losses(batch)
    torch.cat(list(losses)).sum().backward()
    assert {weight.grad.device for weight in learner.parameters()} == {meta}


@cuda
@pytest.mark.parametrize("method", ["paper", "lora"])
def test_a_decoder_may_be_spread_over_devices(model, inputs, data, method, monkeypatch):
    monkeypatch.setattr(decode, "MAX_TOKENS", 6)

    def trained(spread):
        backbone = focusgui.load_backbone(model("qwen_omni"), inputs, "float32")
        if spread:  # the CPU stands in for a second card
            for module in backbone.decoder.layers[-1], backbone.decoder.norm:
                add_hook_to_module(
                    module.cpu(), AlignDevicesHook("cpu", io_same_device=module is backbone.decoder.norm)
                )
            backbone = type(backbone)(
                backbone.name, backbone.model, backbone.processor, inputs, backbone.ears
            )
        agent = focusgui.train(data, focusgui.Engine(backbone), method=method, epochs=1)
        return agent.config.dev_losses, agent.act(sample()).output

    (losses, output), (expected, _) = trained(True), trained(False)
    assert output and losses == pytest.approx(expected, rel=0.05)


@cuda
@pytest.mark.parametrize("family", ["smolvlm", "qwen_omni", "qwen_vl", "qwen3_vl", "qwen3_omni"])
def test_the_default_precision_and_kernels_agree_with_the_stock_model(model, inputs, family):
    ours, stock = (focusgui.load_backbone(model(family), inputs, stock=stock) for stock in (False, True))
    found, expected = (own.embed(sample()).embeds.float() for own in (ours, stock))
    assert ours.precision == "bfloat16" and (found - expected).norm() < 0.02 * expected.norm()
    assert len([check() for _, check in checks(focusgui.Engine(ours))]) == 6
