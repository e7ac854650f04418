"""What the first release stored opens, whole, and gives the same results."""

import shutil

import pytest

import focusgui
from focusgui import ActionType
from focusgui.scoring.predictions import read_lines
from focusgui.scoring.results import read_episodes, read_summary


@pytest.fixture(scope="module")
def released(shared):
    return shared / "released-1"


@pytest.mark.model
@pytest.mark.parametrize("method", ["focus", "paper"])
def test_an_adapter_gives_its_stored_actions(released, method, tmp_path):
    focusgui.evaluate(released / "episodes", released / method, tmp_path, split="all", precision="float32")
    for now, then in zip(read_lines(tmp_path), read_lines(released / f"{method}-result"), strict=True):
        assert (now.key, now.output, now.tokens) == (then.key, then.output, then.tokens)
        assert now.priorities == pytest.approx(then.priorities, abs=0.02)


@pytest.mark.parametrize("method", ["focus", "paper"])
def test_a_result_opens_and_scores_as_it_did(released, method):
    result = released / f"{method}-result"
    then, now = read_summary(result / "metrics.json"), focusgui.score(released / "episodes", result)
    for name, value in then.items():
        if name != "settings":
            groups = value.items() if isinstance(value, dict) else [(None, value)]
            assert all((now[name][key] if key else now[name]) == pytest.approx(own) for key, own in groups)
    stored, read = read_episodes(result), focusgui.load_episodes((released / "episodes").resolve())
    assert stored == read


def test_an_adapter_with_no_checksum_is_refused_if_its_weights_are_not_numbers(released, tmp_path):
    weights = shutil.copytree(released / "paper", tmp_path / "copy") / "adapter_model.safetensors"
    weights.chmod(0o600)
    weights.write_bytes(weights.read_bytes()[:-4096] + b"\xff" * 4096)
    with pytest.raises(focusgui.FocusError, match="is damaged"):
        focusgui.Agent.from_pretrained(weights.parent)


def test_results_make_a_report(released, tmp_path):
    page = focusgui.write_report(released, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "focus-result" in page and "paper-result" in page


def test_a_recording_opens_whole(released):
    [episode] = focusgui.load_episodes(released / "recording")
    assert focusgui.inspect(released / "recording")["problems"] == []
    assert [step.gold.text for step in episode.steps if step.gold.text] == ["pear", "green"]
    assert episode.steps[0].gold.box == (100, 100, 400, 150)
    assert episode.steps[-1].gold.type == ActionType.TASK_COMPLETE
    assert all(step.video and step.audio and len(step.history) == step.index for step in episode.steps)
