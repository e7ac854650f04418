"""Listing and mending recordings, from Python and the command line."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

import focusgui
from focusgui import Action, ActionType, FocusError, Recordings
from focusgui.core.episodes import in_every_wording, with_history
from focusgui.datasets.omnigui import INDEX
from scripted import Scripted

A = ActionType
TAP, BACK, DONE = Action(A.TAP, (402, 75)), Action(A.BACK), Action(A.TASK_COMPLETE)


def again(folder, episode):
    return next(own for own in focusgui.load_episodes(folder) if own.key == episode.key)


def test_each_edit_gives_a_sound_dataset_and_undo_gives_the_same_bytes(folder, long):
    recordings, states = Recordings(folder), [(folder / INDEX).read_bytes()]

    def edited():
        states.append((folder / INDEX).read_bytes())
        assert focusgui.inspect(folder)["problems"] == []
        return again(folder, long)

    recordings.set_goal(long.id, " Pay ", ["Settle up", "Pay", "", "Settle up"])
    now = edited()
    assert {step.goal for step in now.steps} == {"Pay"} and now.wordings == ("Settle up",)
    assert [own.name for own in recordings.episodes("SETTLE pay")] == [f"{long.app}/{long.id}"]
    recordings.set_action(long.id, 1, TAP)
    assert edited().steps[2].history[1] == TAP.to_history()
    recordings.delete_step(long.id, 0)
    now = edited()
    assert now.steps[0].gold.action == TAP and now.steps == with_history(now.steps)
    assert now.wordings == ("Settle up",)
    kept = [(s.screenshot, s.audio, s.cue, s.dimension) for s in now.steps]
    assert kept == [(s.screenshot, s.audio, s.cue, s.dimension) for s in long.steps[1:]]
    recordings.delete(long.id)
    assert long.key not in [episode.key for episode in focusgui.load_episodes(folder)]
    for state in reversed(states):
        assert long.id in Recordings(folder).undo() and (folder / INDEX).read_bytes() == state
    with pytest.raises(FocusError, match="nothing to undo"):
        recordings.undo()


@pytest.mark.parametrize(
    "action",
    [
        Action(A.NONE),
        Action(A.INPUT, (0, 1000), text="né\n"),
        Action(A.REPLACE, text=""),
        Action(A.SWIPE_LEFT, (900, 500), (100, 510)),
        Action(A.DRAG, (1, 2), (300, 400), keys="Shift"),
        Action(A.SCROLL, (500, 500), by=(0, -1500)),
        Action(A.KEY, keys="Control+a Delete"),
    ],
    ids=Action.in_words,
)
def test_any_action_is_kept_as_given_in_either_spelling(folder, long, action):
    for step, given in enumerate((action, action.to_history())):
        Recordings(folder).set_action(long.id, step, given)
        assert again(folder, long).steps[step].gold.action == action


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda r, name: r.set_goal(name, " "), "goal is empty"),
        (lambda r, name: r.set_goal(name, "x" * 100_001), "100000 characters"),
        (lambda r, name: r.set_action(name, 99, TAP), "no step 99"),
        (lambda r, name: r.set_action(name, 0, Action(A.TAP, (5000, 1))), "not a whole action"),
        (lambda r, name: r.set_action(name, 0, "tap it"), "not a whole action"),
        (lambda r, name: r.delete("T9999"), "no episodes named T9999"),
        (lambda r, name: r.add_run(r.folder / "absent"), "not a run"),
    ],
)
def test_a_bad_edit_is_explained_and_changes_nothing(folder, long, edit, message):
    before = (folder / INDEX).read_bytes()
    with pytest.raises(FocusError, match=message):
        edit(Recordings(folder), long.id)
    assert (folder / INDEX).read_bytes() == before and Recordings(folder).last_change is None


def test_rows_as_people_write_them_keep_their_meaning(folder, long):
    (own := folder.with_name("own")).mkdir()
    shutil.copy(folder / long.steps[0].screenshot, own / "1.png")
    row = {"Episode ID": 7.0, "Instruction": "Go", "image": "1.png", "pixel_ratio": 2, "mine": "kept"}
    tap = {"result_action_type": "tap", "result_touch_xy": [10, 20, 30, 40]}
    rows = [row | tap | {"step_id": str(number)} for number in (3, 1, 2)]
    (own / INDEX).write_text(json.dumps(rows), "utf-16")
    Recordings(own).set_action("7", 2, BACK)
    Recordings(own).delete_step("app/7", 1)
    [episode] = focusgui.load_episodes(own)
    found = [(step.key[2], step.gold.type, step.gold.box) for step in episode.steps]
    assert found == [(1, A.BACK, None), (2, A.TAP, (20, 40, 60, 80))]
    assert (own / INDEX).read_text().count("kept") == 2


def test_a_first_release_recording_can_be_edited(shared, tmp_path):
    folder = shutil.copytree(
        shared / "released-1" / "recording", tmp_path / "old", copy_function=shutil.copyfile
    )
    folder.chmod(0o700)
    [before] = focusgui.load_episodes(folder)
    Recordings(folder).delete_step(before.id, 1)
    golds = [step.gold for step in before.steps]
    assert [step.gold for step in again(folder, before).steps] == golds[:1] + golds[2:]


def test_a_faulty_episode_is_listed_and_can_be_deleted(edited):
    recordings = Recordings(edited(lambda rows: rows[0].update(result_action_type="fly")))
    with pytest.raises(FocusError, match="unknown action"):
        recordings.episode(name := recordings.episodes()[0].name)
    recordings.delete(name)
    assert len(focusgui.load_episodes(recordings.folder)) == 9


def test_undo_leaves_an_episode_that_was_changed_by_hand(folder, long):
    Recordings(folder).set_goal(long.id, "First")
    (folder / INDEX).write_text((folder / INDEX).read_text("utf-8").replace('"First"', '"By hand"'), "utf-8")
    with pytest.raises(FocusError, match="changed by other means"):
        Recordings(folder).undo()


def test_purge_erases_what_was_deleted_and_nothing_else(folder, long):
    recordings, other = Recordings(folder), next(e for e in focusgui.load_episodes(folder) if e != long)
    recordings.set_goal(other.id, "The PIN is 90210")
    recordings.delete(other.id)
    recordings.delete_step(long.id, 1)
    recordings.purge()
    assert not any((folder / step.screenshot).exists() for step in (*other.steps, long.steps[1]))
    assert focusgui.inspect(folder)["problems"] == [] and recordings.last_change is None
    assert not any(b"is 90210" in path.read_bytes() for path in folder.rglob("*.json"))


def test_edits_at_the_same_time_lose_nothing(folder):
    names = [own.name for own in Recordings(folder).episodes()]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: Recordings(folder).set_goal(name, name), names))
    assert [own.goal for own in Recordings(folder).episodes()] == names


def test_a_run_is_added_whole_or_up_to_a_fix(folder, tmp_path):
    focusgui.run("Go", Scripted(BACK, TAP, "nonsense"), "sandbox", run := tmp_path / "run")
    recordings = Recordings(folder)
    for fix, actions in ((None, [BACK, TAP]), ((2, DONE), [BACK, TAP, DONE]), ((0, TAP), [TAP])):
        episode = recordings.episode(recordings.add_run(run, fix))
        assert [step.gold.action for step in episode.steps] == actions
    shutil.rmtree(run)
    assert recordings.undo().startswith("add")
    assert recordings.purge() and not (folder / episode.steps[0].screenshot).exists()
    assert focusgui.inspect(folder).items() >= {"episodes": 12, "problems": []}.items()


def test_each_wording_is_taught_under_its_episodes_name(folder, long):
    Recordings(folder).set_goal(long.id, "Pay", "Settle up")
    steps = in_every_wording([again(folder, long)])
    assert [(s.goal, s.key) for s in steps] == [
        (goal, s.key) for goal in ("Pay", "Settle up") for s in long.steps
    ]


def test_the_commands(cli, folder, long):
    assert len(cli("episodes", folder)[1].out.splitlines()) == 10
    assert "or Settle up" in cli("relabel", folder, long.id, "--goal", "Pay", "--wording", "Settle up")[1].out
    assert cli("relabel", folder, long.id, "--step", 0, "--action", TAP.to_history())[0] == 0
    assert json.loads(cli("episodes", folder, long.id, "--json")[1].out)[0]["coordinate"] == [402, 75]
    assert "go together" in cli("relabel", folder, long.id, "--step", 0)[0]
    assert cli("delete", folder, long.id, "--step", 1)[0] == cli("delete", folder, long.id)[0] == 0
    assert "Undone: delete" in cli("undo", folder)[1].out
    [found] = json.loads(cli("episodes", folder, "--search", "settle", "--json")[1].out)
    assert (found["goal"], found["steps"]) == ("Pay", len(long.steps) - 1)
    assert "Erased" in cli("purge", folder)[1].out and "nothing to undo" in cli("undo", folder)[0]
    assert "not a folder of recordings" in cli("episodes", folder.parent)[0]


# For each request, a child makes one edit, and is killed just before its Nth call that may write.
KILLER = """
import os, signal, sys
from focusgui import Recordings

for request in sys.stdin:
    folder, edit, left = eval(request)
    if not (child := os.fork()):
        def watch(frame, event, called):
            global left
            writes = "write fsync replace rename unlink mkdir rmdir sendfile".split()
            if event == "c_call" and called.__name__ in writes and not isinstance(called.__self__, str):
                if not (left := left - 1):
                    os.kill(os.getpid(), signal.SIGKILL)

        recordings = Recordings(folder)
        sys.setprofile(watch)
        eval(edit)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def test_sigkill_at_every_write_of_every_edit_leaves_the_old_dataset_or_the_new(tmp_path):
    focusgui.write_sandbox(start := tmp_path / "start", episodes=2)
    focusgui.run("Go", Scripted(DONE), "sandbox", run := tmp_path / "run")
    gone, name = (own.name for own in Recordings(start).episodes())
    Recordings(start).delete(gone)
    edits = [
        f"set_goal({name!r}, 'New', ['Other'])",
        f"set_action({name!r}, 0, 'home()')",
        f"delete_step({name!r}, 0)",
        f"add_run({str(run)!r})",
        "undo()",
        "purge()",
    ]
    old, pipe = (start / INDEX).read_bytes(), subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", KILLER], stdin=pipe, stdout=pipe, text=True) as killer:
        for edit in [*edits, f"delete({name!r})"]:
            left = set()
            for call in count(1):
                shutil.rmtree(folder := tmp_path / "copy", ignore_errors=True)
                shutil.copytree(start, folder)
                print((str(folder), f"recordings.{edit}", call), file=killer.stdin, flush=True)
                status, recordings = int(killer.stdout.readline()), Recordings(folder)
                left.add(now := (folder / INDEX).read_bytes())
                assert all(recordings.episode(own.name) for own in recordings.episodes())
                while recordings.last_change:  # whatever undo still offers is whole too
                    recordings.undo()
                steps = [step for episode in focusgui.load_episodes(folder) for step in episode.steps]
                assert all((folder / step.screenshot).exists() for step in steps), (edit, call)
                if status == 0:
                    break
                assert status == -9
            assert call > 2 and left <= {old, now}, edit
