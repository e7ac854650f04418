import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from focusgui import Action, ActionType, FocusError, load_episodes, score, write_report
from focusgui.core.actions import parse_action
from focusgui.core.episodes import Gold, steps_of
from focusgui.core.policy import Decision
from focusgui.scoring.intervals import intervals
from focusgui.scoring.metrics import judge
from focusgui.scoring.predictions import read_predictions, to_line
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


@pytest.mark.parametrize(
    ("rule", "inside", "outside"),
    [
        ("default", (562, 500), (563, 500)),
        ("default", (500, 528), (500, 529)),
        ("omnigui", (640, 500), (641, 500)),
        ("paper", (500, 640), (500, 641)),
    ],
)
def test_a_bare_gold_point_is_a_targets_size_but_for_the_benchmarks_scorer(rule, inside, outside):
    gold = Gold(ActionType.TAP, (1080, 2400), (540, 1200, 540, 1200))
    assert [is_exact(Action(ActionType.TAP, point), gold, rule) for point in (inside, outside)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("rule", ["default", "omnigui", "androidcontrol"])
def test_text_matches_however_its_spaces_and_accents_are_spelled(rule):
    gold = Gold(ActionType.INPUT, (10, 10), text="caf\xe9\xa0au\u202flait")
    assert is_exact(parse_action('{"action_type":\xa07, "text": "cafe\u0301 au lait"}'), gold, rule)


def test_points_in_fractions_are_no_action_and_the_scale_is_named(data, tmp_path, capsys):
    first, second = steps_of(load_episodes(data))[:2]
    fraction, whole = (json.dumps({"action_type": 0, "coordinate": [x, 0.5]}) for x in (0.7, 700))
    assert not parse_action(fraction).complete
    assert score(data, {first.key: fraction, second.key: whole})["invalid_outputs"] == 1
    assert "1 predicted points, such as [0.7, 0.5], are not on the scale" in capsys.readouterr().err
    (tmp_path / "predictions.jsonl").write_text(to_line(first.key, Decision(fraction)))
    for command in (lambda: score(data, tmp_path), lambda: write_report(tmp_path, tmp_path / "r.html", data)):
        with pytest.raises(FocusError, match="scale of 0 to 1000"):
            command()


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
