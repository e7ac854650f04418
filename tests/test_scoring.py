import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from focusgui import Action, ActionType, FocusError, load_episodes, score
from focusgui.core.episodes import Gold, steps_of
from focusgui.scoring.intervals import intervals
from focusgui.scoring.metrics import judge
from focusgui.scoring.predictions import read_predictions
from focusgui.scoring.rules import is_exact


def key(step):
    return step.app, step.episode_id, step.index


@pytest.mark.parametrize("rule", ["default", "omnigui", "paper"])
def test_every_reference_step_and_total(shared, rule):
    cases = shared / "scorer-cases"
    judged = judge(load_episodes(cases), read_predictions(cases / "predictions.jsonl"), rule)
    rows = map(json.loads, (cases / "expected_steps.jsonl").read_text().splitlines())
    assert {key(v.step): (v.type_match, v.exact) for steps in judged for v in steps} == {
        (row["app"], row["episode_id"], row["step_index"]): (row["type_match"], row[rule]) for row in rows
    }
    totals = json.loads((cases / "expected_totals.json").read_text())[rule]
    metrics = score(cases, cases / "predictions.jsonl", rule)
    assert {name: metrics[name] for name in totals} == pytest.approx(totals)


@given(
    st.integers(100, 3000),
    st.integers(100, 3000),
    st.floats(0, 0.9),
    st.floats(0, 0.9),
    st.floats(0.003, 0.1),
)
def test_a_boxs_centre_is_inside_it(width, height, left, top, side):
    box = left * width, top * height, (left + side) * width, (top + side) * height
    gold = Gold(ActionType.TAP, (width, height), box)
    x, y = gold.action.point
    assert is_exact(gold.action, gold) and not is_exact(Action(ActionType.TAP, (x + 52, y)), gold)


def test_a_bare_gold_point_has_a_radius():
    gold = Gold(ActionType.TAP, (1000, 1000), (500, 500, 500, 500))
    assert [is_exact(Action(ActionType.TAP, (x, 500)), gold) for x in (640, 641)] == [True, False]


def test_a_missing_step_is_a_miss_and_unnamed_episodes_are_left_out(data):
    episodes = [episode for episode in load_episodes(data) if len(episode.steps) == 3][:1]
    outputs = {key(step): step.gold.action.to_json() for step in steps_of(episodes)}
    assert score(data, outputs)["success_rate"] == 1
    del outputs[key(episodes[0].steps[1])]
    expected = {
        "episodes": 1,
        "exact_match": 2 / 3,
        "goal_progress": 1 / 3,
        "success_rate": 0,
        "missing_outputs": 1,
    }
    assert score(data, outputs).items() >= expected.items()


LINE = '{"app":"a","episode_id":"b","step_index":0,"output":""}\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LINE * 2, "line 2.*twice"),
        (LINE + "{", "line 2"),
        ("\n", "no predictions"),
        (LINE, "not in the data"),
    ],
)
def test_bad_predictions_are_named(data, tmp_path, text, message):
    (tmp_path / "predictions.jsonl").write_text(text)
    with pytest.raises(FocusError, match=message):
        score(data, tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_predictions_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "predictions.jsonl").write_text(LINE + "\n", encoding, newline="\r\n")
    assert read_predictions(tmp_path) == {("a", "b", 0): ""}


def test_intervals_resample_whole_episodes(data):
    episodes = load_episodes(data)
    outputs = {
        key(step): step.gold.action.to_json() if number % 2 else ""
        for number, episode in enumerate(episodes)
        for step in episode.steps
    }
    # Five successes in ten: the binomial's 5% and 95% points are 2 or 3, and 7 or 8.
    found = intervals([judge(episodes, outputs)] * 3)["success_rate"]
    assert found == pytest.approx([0.5, 0.25, 0.75], abs=0.051)
