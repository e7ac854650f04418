import json
from itertools import count

import pytest
from PIL import Image

import focusgui
from focusgui import Action, ActionType, Device, FocusError, Outcome, Sandbox
from focusgui.core.media import Clip
from focusgui.devices.base import Capture
from focusgui.scoring.predictions import read_lines
from scripted import Scripted

A = ActionType
TAP, WAIT, BACK, DONE = Action(A.TAP, (100, 100)), Action(A.NONE), Action(A.BACK), Action(A.TASK_COMPLETE)


class Screens(Device):
    """Shows the grey level that `shade` gives for each step."""

    name = "screens"

    def __init__(self, shade=lambda step: 0, playing=False):
        super().__init__()
        self.shade, self.playing, self.performed = shade, playing, []

    def capture(self):
        screen, other = (
            Image.new("RGB", (40, 80), (v % 256,) * 3) for v in (self.shade(len(self.history)), 99)
        )
        return Capture(screen, Clip((screen, other if self.playing else screen)))

    def perform(self, action):
        self.performed.append(action)


@pytest.mark.parametrize(
    ("outputs", "device", "outcome", "performed"),
    [
        ([TAP, f"Sure!\n```json\n{DONE.to_json()}\n```<|end|>"], {}, Outcome.DONE, 2),
        ([Action(A.TASK_IMPOSSIBLE)], {}, Outcome.IMPOSSIBLE, 1),
        ([TAP, "The task is complete."], {}, Outcome.INVALID_OUTPUT, 1),
        (['{"action_type":0,"coordinate":[5000,1]}'], {}, Outcome.INVALID_OUTPUT, 0),
        ([TAP, Action(A.TAP, (105, 103))], {}, Outcome.STUCK, 2),
        ([TAP, BACK], {"shade": lambda step: 200 * (step % 2)}, Outcome.STUCK, 4),
        ([WAIT], {}, Outcome.STUCK, 14),
        ([WAIT], {"playing": True}, Outcome.STEP_LIMIT, 20),
        ([TAP], {"shade": lambda step: 37 * step}, Outcome.STEP_LIMIT, 20),
        ([TAP, KeyboardInterrupt()], {}, Outcome.INTERRUPTED, 1),
    ],
)
def test_each_ending_has_its_outcome_and_the_run_is_saved(tmp_path, outputs, device, outcome, performed):
    screens = Screens(**device)
    result = focusgui.run("Go", Scripted(*outputs), screens, tmp_path, max_steps=20)
    assert (result.outcome, len(screens.performed)) == (outcome, performed)
    assert [line.output for line in read_lines(tmp_path)] == [turn.decision.output for turn in result.turns]
    assert json.loads((tmp_path / "run.json").read_text())["outcome"] == outcome.label
    assert not performed or focusgui.inspect(tmp_path).items() >= {"steps": performed, "problems": []}.items()


def test_outcomes_that_are_not_success_have_their_own_exit_status():
    statuses = [outcome.status for outcome in Outcome if outcome not in (Outcome.DONE, Outcome.DRY_RUN)]
    assert len({0, 1, 2, *statuses}) == len(statuses) + 3


def test_a_dry_run_waits_but_never_acts():
    screens = Screens()
    result = focusgui.run("Go", Scripted(WAIT, TAP), screens, dry_run=True)
    assert result.outcome == Outcome.DRY_RUN and "tap at" in result.reason and screens.performed == [WAIT]


def test_a_failed_request_is_an_error_and_keeps_the_steps_before_it(tmp_path):
    with pytest.raises(FocusError, match="down"):
        focusgui.run("Go", Scripted(TAP, FocusError("down")), Screens(), tmp_path)
    assert (
        json.loads((tmp_path / "run.json").read_text())["outcome"] == "error"
        and len(list(read_lines(tmp_path))) == 1
    )


def test_the_sandbox_judges_its_own_task():
    phone = next(phone for seed in count() if len((phone := Sandbox(seed)).task.scenes) > 3)
    expert = Scripted(*(scene.gold.action for scene in phone.task.scenes))
    assert focusgui.run(None, expert, phone).outcome in (Outcome.DONE, Outcome.IMPOSSIBLE) and phone.succeeded
    assert expert.seen[3].history_screenshot is expert.seen[1].screenshot and len(expert.seen[3].history) == 3
    assert focusgui.run(None, Scripted(DONE), phone).outcome == Outcome.WRONG and not phone.succeeded
    assert focusgui.run("Something else", Scripted(TAP, DONE), phone).outcome == Outcome.DONE


def test_the_command_shows_each_step_and_exits_with_the_outcome(cli, adapter, tmp_path):
    status, printed = cli("run", "--adapter", adapter, "--device", "sandbox:3", "--out", tmp_path)
    goal, step, *_ = printed.out.splitlines()
    outcome = json.loads((tmp_path / "run.json").read_text())["outcome"]
    assert goal == f"Goal: {Sandbox(3, 'test').goal}" and " s " in step and "%" in step
    assert status == next(known.status for known in Outcome if known.label == outcome)
    assert (
        "unknown device"
        in cli("run", "Go", "--adapter", adapter, "--device", "ios", "--out", tmp_path / "b")[0]
    )
    assert not (tmp_path / "b").exists()


def test_a_declined_action_is_in_the_report_and_not_in_the_data(tmp_path):
    result = focusgui.run("Go", Scripted(BACK, TAP), Screens(), tmp_path / "run", confirm=lambda a: a == BACK)
    [episode] = focusgui.load_episodes(tmp_path / "run")
    assert result.outcome == Outcome.DECLINED and [step.gold.type for step in episode.steps] == [A.BACK]
    focusgui.write_report(tmp_path / "run", tmp_path / "report.html")
    assert TAP.in_words() in (tmp_path / "report_files" / "run-0.js").read_text()
