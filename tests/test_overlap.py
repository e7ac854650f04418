"""Episodes are recognised by what they hold, and no score hides that they were trained on."""

import json
import shutil
from dataclasses import replace

import pytest

import focusgui
from focusgui import ActionType, Engine, FocusError
from focusgui.core.episodes import Episode, Gold, Step
from focusgui.datasets.splits import fingerprint, split_episodes
from focusgui.engine import decode
from focusgui.methods.checkpoint import read_config


def renamed(episode, name, **changes):
    return replace(
        episode, id=name, steps=tuple(replace(s, episode_id=name) for s in episode.steps), **changes
    )


@pytest.fixture(scope="module")
def episodes(data):
    return focusgui.load_episodes(data)


@pytest.fixture(scope="module")
def trained(smol, episodes, tmp_path_factory):
    """On the first six episodes, with the next two for dev."""
    folder = tmp_path_factory.mktemp("overlap") / "adapter"
    focusgui.train(episodes[:6], Engine(smol), folder, dev=episodes[5:8], method="constant", epochs=1)
    return folder


@pytest.fixture
def evaluate(trained, smol, monkeypatch):
    monkeypatch.setattr(decode, "MAX_TOKENS", 2)
    return lambda data, **options: focusgui.evaluate(data, trained, backbone=Engine(smol), **options)


def test_the_split_is_the_authors_whatever_the_order():
    step = Step("app", "", 0, "", (), Gold(ActionType.BACK, (1, 1)), None, "")
    episodes = [Episode("app", f"T{n:04d}", (replace(step, goal=str(n)),)) for n in range(708)]
    split, again = split_episodes(episodes), split_episodes(episodes[::-1])
    assert [len(split[name]) for name in ("train", "dev", "test")] == [495, 71, 142]
    assert (
        split["test"] == again["test"][::-1] and len({*split["train"], *split["dev"], *split["test"]}) == 708
    )
    assert [episode.id for episode in split["test"][:4]] == ["T0001", "T0007", "T0008", "T0014"]


def test_copies_stay_on_one_side_of_a_split(episodes):
    split = split_episodes([renamed(e, f"{copy}{e.id}") for e in episodes for copy in "abc"])
    sides = [set(map(fingerprint, split[name])) for name in ("train", "dev", "test")]
    assert sum(map(len, sides)) == len(episodes) and sum(map(len, split.values())) == 6 * len(episodes)
    own = [
        renamed(episodes[n], f"{side}{n}", split=side)
        for side, n in (("train", 0), ("train", 1), ("test", 0))
    ]
    assert (split_episodes(own)["train"], split_episodes(own)["test"]) == (own[1:2], own[2:])


def test_an_episode_is_its_goal_and_media_and_not_its_place_or_answers(episodes, edited):
    moved = focusgui.load_episodes(edited(lambda rows: [row.update(result_action_type=8) for row in rows]))
    assert list(map(fingerprint, moved)) == list(map(fingerprint, episodes))
    last = moved[0].steps[-1]
    shutil.copy(last.root / moved[1].steps[0].screenshot, last.root / last.screenshot)
    assert fingerprint(moved[0]) != fingerprint(episodes[0])


def test_renumbering_puts_no_seen_episode_in_the_test_split(evaluate, episodes):
    first, second = (episode.id for episode in split_episodes(episodes)["test"])
    others = [episode.id for episode in episodes if episode.id not in (first, second)]
    names = [first, *others, second]  # one that was trained on, and one that was not
    metrics = evaluate([renamed(e, f"{name}x") for e, name in zip(episodes, names, strict=True)])
    assert (metrics["episodes"], metrics["steps"]) == (1, len(episodes[-1].steps))
    assert metrics["overlap"] == {"train": 0, "dev": 0, "left_out": 1, "by": "content"}


def test_another_dataset_with_the_same_ids_loses_nothing(evaluate, episodes, tmp_path):
    focusgui.write_sandbox(tmp_path / "other", 3, seed=1)
    other = [
        renamed(e, own.id)
        for e, own in zip(focusgui.load_episodes(tmp_path / "other"), episodes, strict=False)
    ]
    assert evaluate(other)["episodes"] == 1
    with pytest.raises(FocusError, match="but for 1 that the adapter saw"):
        evaluate(episodes[:3])


def test_eval_score_and_report_state_the_overlap(evaluate, cli, data, tmp_path):
    metrics = evaluate(data, split="all", out=tmp_path / "result")
    assert metrics["overlap"] == {"train": 6, "dev": 2, "left_out": 0, "by": "content"}
    words = "6 episodes trained on, 2 used for dev"
    assert words in cli("score", data, tmp_path / "result")[1].out
    assert words in focusgui.write_report(tmp_path / "result", tmp_path / "r.html").read_text(
        encoding="utf-8"
    )
    foreign = shutil.copy(tmp_path / "result" / "predictions.jsonl", tmp_path)
    assert "Overlap with training: unknown" in cli("score", data, foreign)[1].out


def test_an_adapter_names_no_episode_and_has_none_in_both_train_and_dev(trained, episodes):
    config = read_config(trained)
    assert (len(config.train_episodes), len(config.dev_episodes)) == (6, 2)
    assert episodes[0].id not in (trained / "adapter_config.json").read_text()


def test_an_adapter_of_format_1_goes_by_names_and_says_so(trained, smol, cli, data, episodes, tmp_path):
    path = shutil.copytree(trained, tmp_path / "old") / "adapter_config.json"
    old = {"format_version": 1, "checksum": "", "train_episodes": [episodes[0].key], "dev_episodes": []}
    path.write_text(json.dumps(json.loads(path.read_text()) | old))
    _, printed = cli("eval", data, "--adapter", path.parent, "--out", tmp_path / "out", "--split=train")
    assert "1 episodes trained on, 0 used for dev; judged by name alone" in printed.out


def test_ablate_scores_no_episode_that_it_trains_on(smol, episodes, tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "MAX_TOKENS", 2)
    test = [renamed(episodes[0], "copy"), episodes[1]]
    found = focusgui.ablate(
        episodes[:1], tmp_path, Engine(smol), dev=[], test=test, seeds=[0], only=["paper"], epochs=1
    )
    assert (found["episodes"], found["overlap"]["left_out"]) == (1, 1)
