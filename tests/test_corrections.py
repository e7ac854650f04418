"""A person takes over in real Chromium. A script plays the person."""

from pathlib import Path

import pytest

import focusgui
from focusgui import Action, ActionType, Browser, FocusError, Outcome, Teacher
from focusgui.core.policy import Decision
from focusgui.scoring.predictions import read_lines
from person import actions
from scripted import Scripted

A = ActionType
ONE, TWO, DONE = Action(A.TAP, (500, 100)), Action(A.TAP, (500, 300)), Action(A.TASK_COMPLETE)
UNSURE = Decision(ONE.to_json(), confidence=0.1)


@pytest.fixture(scope="module")
def opened(site):
    with Browser(f"{site(Path(__file__).with_name('pages'))}/counter.html") as browser:
        yield browser


@pytest.fixture
def teach(opened, tmp_path, monkeypatch):
    """Each of the person's turns is what they do on the page, and then what they type in the terminal."""

    def run(agent, *turns, teacher=Teacher):
        def person():
            *deeds, answer = left.pop(0)
            for deed in deeds:
                opened.send(deed)
            return answer

        left = list(turns)
        monkeypatch.setattr("builtins.input", person)
        opened.send(Action(A.HOME))
        result = focusgui.run("Press", agent, opened, tmp_path / "run", teacher=teacher(tmp_path / "demos"))
        assert not left
        return result

    return run


def saved(tmp_path):
    assert focusgui.inspect(tmp_path / "demos")["problems"] == []
    [episode] = focusgui.load_episodes(tmp_path / "demos")
    return episode


def test_the_person_takes_one_step_and_the_agent_goes_on_from_it(teach, opened, tmp_path, capsys):
    result = teach(agent := Scripted(ONE, UNSURE, ONE, DONE), [TWO, ""], [""])
    assert (result.outcome, opened.evaluate("pressed")) == (Outcome.DONE, ["One", "Two", "One"])
    assert "Your turn: the agent is only 10% sure" in capsys.readouterr().err
    episode, after = saved(tmp_path), agent.seen[2]
    assert episode.id == result.episode and actions(episode) == [ONE, TWO, ONE]
    assert after.history[-1] == TWO.to_history() and len(after.earlier) == len(after.history)
    assert [step.gold.box for step in episode.steps if step.gold.action == TWO] == [(0, 220, 500, 320)]
    assert [line.output for line in read_lines(tmp_path / "run") if line.by_person][-1] == TWO.to_json()
    assert focusgui.inspect(tmp_path / "run")["problems"] == []


def test_the_person_steps_in_and_does_the_rest(teach, opened, tmp_path):
    class Watchful(Teacher):
        def steps_in(self, action):
            return action == TWO

    result = teach(Scripted(ONE, TWO), [ONE, "done"], teacher=Watchful)
    assert (result.outcome, opened.evaluate("pressed")) == (Outcome.DONE, ["One", "One"])
    assert saved(tmp_path).steps[-1].gold.type == A.TASK_COMPLETE


def test_an_unsure_step_can_be_approved_and_an_early_done_overruled(teach, opened, tmp_path):
    teach(Scripted(UNSURE, DONE), [""], [TWO, "imp"])
    episode = saved(tmp_path)
    assert actions(episode) == [ONE, TWO] and episode.steps[-1].gold.type == A.TASK_IMPOSSIBLE


@pytest.mark.parametrize(
    ("outputs", "turns", "outcome"),
    [
        ([ONE, DONE], [[""]], Outcome.DONE),
        ([UNSURE], [[TWO, "discard"]], Outcome.UNSURE),
        (["nonsense"], [[""], ["discard"]], Outcome.INVALID_OUTPUT),
        ([UNSURE, DONE], [[TWO, ""], ["discard"]], Outcome.DECLINED),
    ],
)
def test_a_run_that_needed_no_help_or_was_discarded_adds_nothing(teach, tmp_path, outputs, turns, outcome):
    result = teach(Scripted(*outputs), *turns)
    assert (result.outcome, result.episode) == (outcome, None) and not (tmp_path / "demos").exists()


def test_after_a_turn_that_cannot_be_saved_the_agent_looks_again(teach, opened, tmp_path):
    class Typing(Teacher):
        def take_over(self, reason):
            if "sure" in reason:
                opened.evaluate("window[Symbol.for('focusgui')].report('lost', {text: 'a PIN'})")
            return super().take_over(reason)

    teach(Scripted(UNSURE, DONE), [""], [""], teacher=Typing)
    episode = saved(tmp_path)
    assert (actions(episode), episode.left_out, opened.evaluate("pressed")) == ([], ("a PIN",), [])


def test_the_sandbox_cannot_be_corrected(tmp_path):
    with pytest.raises(FocusError, match="browser or on a phone"):
        focusgui.run(None, Scripted(DONE), "sandbox", teacher=Teacher(tmp_path))
