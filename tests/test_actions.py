import pytest
from hypothesis import given
from hypothesis import strategies as st

from focusgui.core.actions import SWIPES, TOUCHES, Action, ActionType, parse_action

points = st.tuples(st.integers(0, 1000), st.integers(0, 1000))
actions = st.one_of(
    st.builds(Action, st.sampled_from(TOUCHES), points),
    st.builds(Action, st.sampled_from(list(SWIPES)), points, points),
    st.builds(Action, st.just(ActionType.INPUT), text=st.text()),
    st.builds(Action, st.sampled_from([ActionType(number) for number in (-1, 8, 9, 10, 11)])),
)


@given(actions, st.sampled_from(["{}", "```json\n{}\n```", 'I think {{"x": 1}} so {{ {} done']))
def test_any_action_survives_writing_and_wrapping(action, wrapper):
    assert parse_action(wrapper.format(action.to_json())) == action


@given(st.text('{}[]":,01-. action_type'))
def test_noise_never_raises(text):
    assert parse_action(text) is None or "action_type" in text


@pytest.mark.parametrize("value", ["12", "true", "null", "1.5", '"fly"', "[0]"])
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
