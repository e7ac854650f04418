from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image

from focusgui import FocusError, Observation, load_episodes, score
from focusgui.core.actions import SWIPES, TOUCHES, Action, ActionType, parse_action
from focusgui.core.boxes import contains, pixel_at
from focusgui.core.episodes import Episode, Gold, Step
from focusgui.datasets import writer
from focusgui.devices.gestures import aimed
from focusgui.scoring.rules import is_exact

points = st.tuples(st.integers(0, 1000), st.integers(0, 1000))
actions = st.one_of(
    st.builds(Action, st.sampled_from(TOUCHES), points, keys=st.sampled_from([None, "Control+Shift"])),
    st.builds(Action, st.sampled_from([ActionType.HOVER, ActionType.RIGHT_CLICK]), points),
    st.builds(Action, st.sampled_from([*SWIPES, ActionType.DRAG]), points, points),
    st.builds(
        Action, st.sampled_from([ActionType.INPUT, ActionType.REPLACE]), st.none() | points, text=st.text()
    ),
    st.builds(
        Action, st.just(ActionType.KEY), keys=st.sampled_from(["Tab", "Control+a Delete", "Shift++", "'"])
    ),
    st.builds(Action, st.just(ActionType.SCROLL), points, by=st.tuples(*[st.integers(-5000, 5000)] * 2)),
    st.builds(Action, st.just(ActionType.ACCEPT), text=st.none() | st.text(min_size=1)),
    st.builds(Action, st.just(ActionType.ATTACH), points, text=st.text(min_size=1)),
    st.builds(Action, st.sampled_from([ActionType(number) for number in (-1, 8, 9, 10, 11)])),
)


@given(actions, st.sampled_from(["{}", "```json\n{}\n```", 'I think {{"x": 1}} so {{ {} done']))
def test_any_action_survives_writing_and_wrapping(action, wrapper):
    assert parse_action(wrapper.format(action.to_json())) == action


@given(st.text('{}[]":,01-. action_type'))
def test_noise_never_raises(text):
    assert parse_action(text) is None or "action_type" in text


@pytest.mark.parametrize("value", ["20", "true", "null", "1.5", '"fly"', "[0]"])
def test_an_unknown_type_is_no_action(value):
    assert parse_action(f'{{"action_type": {value}}}') is None


@pytest.mark.parametrize("point", ["[1001,5]", "[-1,5]", "[NaN,5]", "[5]", '"5,5"', "[true,true]"])
def test_a_bad_point_keeps_the_type_but_cannot_be_carried_out(point):
    action = parse_action(f'{{"action_type":0,"coordinate":{point}}}')
    assert action.type == ActionType.TAP and not action.complete


def test_history_has_the_benchmarks_wording():
    assert Action(ActionType.TAP, (402, 75)).to_history() == "click(start_box='(402,75)')"
    assert Action(ActionType.NONE).to_history() == "wait()"
    swipe = Action(ActionType.SWIPE_LEFT, (991, 862), (0, 861))
    assert swipe.to_history() == "swipe(start_box='(991,862)', end_box='(0,861)')"


@given(actions)
def test_an_action_in_the_historys_wording_is_read(action):
    if action.type not in SWIPES:  # there the path alone gives the direction
        assert parse_action(f"Thought: so.\nAction: {action.to_history()}") == action


@given(actions)
def test_any_action_survives_a_dataset_and_scores_as_exact(tmp_path_factory, action):
    assume(action.type != ActionType.INPUT or action.text)
    folder, seen = tmp_path_factory.mktemp("one"), Observation("Go", Image.new("RGB", (50, 90)))
    writer.write(folder, [writer.Demonstration("app", "1", [(seen, Gold.of(action, (50, 90)), None)])])
    [step] = load_episodes(folder)[0].steps
    assert step.gold.action == action and is_exact(action, step.gold)


@pytest.mark.parametrize("opening", ["<think>", ""])
def test_an_action_in_the_reasoning_is_not_the_answer(opening):
    draft, answer = Action(ActionType.BACK), Action(ActionType.INPUT, text="</think>")
    assert parse_action(f"{opening}\n{draft.to_json()}\n</think>\n{answer.to_json()}") == answer
    assert parse_action(f"<think>{draft.to_json()}") is None


@pytest.mark.parametrize(
    "output",
    [
        '{"action_type":7,"text":"x","coordinate":[2000,5]}',
        '{"action_type":0,"coordinate":[5,5],"keys":"Delete"}',
        '{"action_type":14,"keys":"press enter please"}',
    ],
)
def test_a_bad_optional_argument_or_key_is_not_carried_out(output):
    assert not parse_action(output).complete


def test_a_scroll_may_start_anywhere_unless_its_pane_is_known():
    gold, elsewhere = (
        Gold.of(Action(ActionType.SCROLL, at, by=(0, 400)), (500, 900)) for at in ((9, 9), (500, 500))
    )
    assert is_exact(elsewhere.action, gold) and not is_exact(
        elsewhere.action, replace(gold, box=(0, 0, 90, 90))
    )


def test_the_web_actions_are_scored_on_their_arguments_and_only_by_our_rule():
    scroll, drag = (
        Action(ActionType.SCROLL, (500, 500), by=(0, 400)),
        Action(ActionType.DRAG, (9, 9), (900, 900)),
    )
    for right, wrong in (
        (scroll, replace(scroll, by=(0, -400))),
        (scroll, replace(scroll, by=(0, 900))),
        (drag, replace(drag, end=(500, 900))),
        (Action(ActionType.KEY, keys="Control+a"), Action(ActionType.KEY, keys="a")),
        (Action(ActionType.TAP, (5, 5), keys="Shift"), Action(ActionType.TAP, (5, 5))),
    ):
        step = Step("app", "1", 0, "Go", (), Gold.of(right, (500, 900)), Path(), "")
        assert is_exact(right, step.gold) and not is_exact(wrong, step.gold)
        with pytest.raises(FocusError, match="only the `default` rule"):
            score([Episode("app", "1", (step,))], {step.key: right.to_json()}, "omnigui")


@given(st.floats(0, 1), st.floats(0, 1), st.integers(0, 400), st.integers(0, 800), st.integers(4, 99))
def test_a_recorded_touch_replays_wholly_inside_its_box(across, down, left, top, side):
    box = left, top, left + side, top + side
    action = aimed(ActionType.TAP, (left + across * side, top + down * side), (500, 900), box).action
    x, y = pixel_at(action.point, (500, 900))
    assert contains(box, (x, y)) and contains(box, (x + 1, y + 1))


def test_a_recorded_touch_is_repeated_on_the_very_same_pixel():
    """One pixel higher in a field, Chromium puts the caret at the start of the text."""
    for y in range(5, 895):
        assert pixel_at(aimed(ActionType.TAP, (214, y), (500, 900)).action.point, (500, 900)) == (214, y)
