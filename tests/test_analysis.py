from dataclasses import replace

import numpy as np
import pytest
import torch

import focusgui
from focusgui import ActionType, Agent, Engine, FocusError, Store
from focusgui.analysis.probe import summarise
from focusgui.core.episodes import Episode, Gold, Step, steps_of
from focusgui.core.settings import Training
from focusgui.datasets.splits import split_episodes
from focusgui.datasets.steps import observe
from focusgui.engine import decode
from focusgui.engine.exactness import own_logits
from focusgui.engine.suffix import target_ids
from focusgui.methods.paper import Paper
from focusgui.methods.paper.adapter import ConcatAdapter, FocusAdapter
from focusgui.methods.paper.channels import CHANNELS, split_channels
from focusgui.scoring.intervals import differences, intervals
from focusgui.scoring.metrics import Verdict


@pytest.mark.parametrize("width", [576, 3584])
def test_concat_has_the_parameters_of_the_papers_adapter(width):
    ours, control = (
        sum(p.numel() for p in kind(width).parameters()) for kind in (FocusAdapter, ConcatAdapter)
    )
    assert control == pytest.approx(ours, rel=1e-3)


@pytest.mark.parametrize(
    ("changes", "seen", "dynamic"),
    [
        ({"method": "paper"}, set(CHANNELS), True),
        ({"method": "uniform"}, set(CHANNELS), False),
        ({"method": "static"}, set(CHANNELS), False),
        ({"method": "fullmodal"}, {"full"}, False),
        ({"without": ("audio",)}, CHANNELS.keys() - {"audio"}, True),
        ({"without": ("full",)}, CHANNELS.keys() - {"full"}, True),
    ],
)
def test_a_control_sees_only_its_channels(smol, changes, seen, dynamic):
    adapter = Paper(Engine(smol), Training(**changes)).adapter.eval()
    torch.nn.init.normal_(adapter.w_p.weight)
    channels = torch.randn(2, sum(CHANNELS.values()), requires_grad=True)
    residual, priorities = adapter(channels)
    [gradient] = torch.autograd.grad(residual.square().sum(), channels)
    assert {name for name, part in split_channels(gradient).items() if part.any()} == seen
    assert {name for name, share in zip(CHANNELS, priorities[0], strict=True) if share} == seen
    assert torch.equal(*priorities) != dynamic


def test_ablate_fills_its_table_on_one_encoding_and_can_be_continued(smol, data, tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "MAX_TOKENS", 4)
    engine, episodes = Engine(smol, Store(tmp_path / "store")), focusgui.load_episodes(data)[:6]
    options = {"epochs": 1, "positions": [2, 4], "latents": [64]}
    found = focusgui.ablate(episodes, tmp_path / "out", engine, seeds=[0], **options)
    assert len(found["variants"]) == 25 and found["encoded_steps"] == len(steps_of(episodes))
    assert all(
        len(row["intervals"]["exact_match"]) == 3 and row["differences"] for row in found["variants"].values()
    )
    weights = {path.read_bytes() for path in tmp_path.glob("out/*/seed-0/adapter/*.safetensors")}
    assert len(weights) == 25
    more = focusgui.ablate(episodes, tmp_path / "out", engine, seeds=[0, 1], only=["concat"], **options)
    assert list(more["variants"]) == ["paper", "concat"] and more["encoded_steps"] == found["encoded_steps"]
    with pytest.raises(FocusError, match=r"other settings \(epochs"):
        focusgui.ablate(episodes, tmp_path / "out", engine, epochs=2)


def test_a_gain_is_the_fall_in_the_models_own_log_likelihood(smol, data):
    [episode] = [e for e in focusgui.load_episodes(data) if e.steps[0].audio and not e.steps[0].video][:1]
    step, target = episode.steps[0], target_ids(smol, episode.steps[0].gold.action)
    row = focusgui.probe([replace(episode, steps=(step,))], backbone=Engine(smol), split="all")["by_step"][0]

    def likelihood(seen):
        return -torch.nn.functional.cross_entropy(
            own_logits(smol, seen, target[:-1])[-len(target) :].cpu(), torch.tensor(target), reduction="sum"
        )

    seen = observe(step, smol.inputs)
    blank = replace(seen, screenshot=seen.screenshot.point(lambda _: 128))
    assert row["gains"].keys() == {"screen", "audio"}
    assert row["gains"]["screen"] == pytest.approx(float(likelihood(seen) - likelihood(blank)), abs=1e-3)


def test_the_probe_command_takes_an_adapter(cli, adapter, data, tmp_path):
    status, printed = cli("probe", data, "--adapter", adapter, "--out", tmp_path)
    steps = steps_of(split_episodes(focusgui.load_episodes(data))["test"])
    assert (
        status == 0
        and f"{len(steps)} steps of 2 episodes" in printed.out
        and (tmp_path / "probe.json").exists()
    )


def test_switches_and_interference_are_counted_within_episodes():
    def row(episode, dominant, least=0.1, cue=None):
        gains = {"history": least, dominant: 1.0}
        return {
            "app": "a",
            "episode_id": episode,
            "dominant": dominant,
            "gains": gains,
            "known_cue": cue,
            "cue": dominant if dominant == "audio" else None,
        } | dict.fromkeys(("target_share", "clip_change"))

    rows = [
        row(1, "screen"),
        row(1, "audio", -1, "audio"),
        row(1, "audio"),
        row(2, "video", cue="audio"),
        row(2, "video"),
    ]
    found = summarise(rows)
    names = "switch_rate", "episodes_with_switch", "interference", "cue_named", "false_cue"
    assert [found[name] for name in names] == pytest.approx([1 / 3, 1 / 2, 1 / 5, 1 / 2, 1 / 3])


def test_intervals_cover_about_ninety_per_cent():
    """Episodes differ in length and difficulty, so their steps are not independent."""
    rng, step = np.random.default_rng(0), Step("a", "b", 0, "", (), Gold(ActionType.TAP, (1, 1)), None, "")
    lengths = np.arange(1, 7)
    leading = np.cumsum(
        1 / (lengths + 1)
    )  # an episode's chance p is uniform, and the mean of p**k is 1 / (k + 1)
    truth = {
        "exact_match": 0.5,
        "success_rate": np.mean(1 / (lengths + 1)),
        "goal_progress": np.mean(leading / lengths),
    }
    covered = {name: [] for name in [*truth, "difference"]}
    for _ in range(300):
        episodes = [(rng.random(), rng.random(rng.choice(lengths))) for _ in range(100)]
        run, worse = (
            [[Verdict(step, True, True, True, bool(x < scale * p)) for x in xs] for p, xs in episodes]
            for scale in (1, 0.8)
        )
        found = intervals([run]) | {"difference": differences([run], [worse])["exact_match"]}
        for name, value in (truth | {"difference": 0.1}).items():
            covered[name].append(found[name][1] <= value <= found[name][2])
    assert {name: np.mean(hits) for name, hits in covered.items()} == pytest.approx(
        dict.fromkeys(covered, 0.9), abs=0.04
    )


def test_a_paired_difference_needs_the_same_episodes(data):
    steps = steps_of(focusgui.load_episodes(data))
    right, wrong = (
        {step.key: answer(step) for step in steps} for answer in (lambda s: s.gold.action.to_json(), str)
    )
    assert focusgui.score(data, right, against=wrong)["differences"]["exact_match"] == [1, 1, 1]
    with pytest.raises(FocusError, match="same episodes"):
        focusgui.score(data, right, against={steps[0].key: ""})


def test_a_wait_is_probed_with_the_sound_that_ends_it(smol, data):
    heard = next(step for step in steps_of(focusgui.load_episodes(data)) if step.audio and not step.video)
    wait = replace(heard, index=0, audio=None, gold=Gold(ActionType.NONE, heard.gold.size))
    episode = Episode(
        heard.app,
        heard.episode_id,
        (wait, replace(heard, index=1, gold=replace(wait.gold, type=ActionType.BACK))),
    )
    torch.manual_seed(0)
    plain = Agent(engine := Engine(smol), None, Paper(engine, Training()))
    torch.nn.init.normal_(plain.method.adapter.w_p.weight, std=10)
    row = focusgui.probe([episode], plain, split="all")["by_step"][0]
    assert "audio" not in row["gains"] and row["cue"] == "audio"
