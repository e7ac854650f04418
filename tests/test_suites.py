"""`focusgui test`, in real Chromium."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import focusgui
from focusgui import Action, ActionType, FocusError
from focusgui.policies.opening import Named
from focusgui.suites.file import read_suite
from scripted import Scripted

A = ActionType
ONE, DONE, IMPOSSIBLE = Action(A.TAP, (500, 100)), Action(A.TASK_COMPLETE), Action(A.TASK_IMPOSSIBLE)
TASK = '[[task]]\ngoal = "Press One"\ncheck.text = "Pressed: One"\n'
SUITE = r"""
url = "counter.html"

[[task]]
name = "Right, though it gives up"
goal = "Press One"
setup = "localStorage.greeting = 'Hello'"
url = "?shelf=top%20left"
check = { address = "?shelf=top left", text = "Hello:   One", no_text = "Unseen" }

[[task]]
goal = "Says <done> & \u0001 hunter2!"
check.address = "/thanks"
check.text = ["Hello", "hunter2!"]
check.no_text = "Pressed"
check.script = ["async () => true", "async () => false", "absent.x"]

[[task]]
goal = "Never starts"
setup = "absent.y"
check.script = "true"
"""


@pytest.fixture
def write(tmp_path):
    shutil.copy(Path(__file__).with_name("pages") / "counter.html", tmp_path)

    def make(text, encoding="utf-8"):
        (tmp_path / "suite.toml").write_bytes(text.encode(encoding))
        return tmp_path / "suite.toml"

    return make


def test_tasks_pass_by_their_checks_and_never_by_the_agents_word(write, tmp_path):
    agent, out = Scripted(ONE, IMPOSSIBLE, DONE), tmp_path / "out"
    right, wrong, broken = focusgui.run_suite(write(SUITE), agent, out, secrets={"pin": "hunter2!"})
    assert (right.verdict, right.run.outcome.label) == ("passed", "impossible")
    assert (wrong.verdict, wrong.run.outcome.label) == ("failed", "done")
    # "Hello" is missing because each task has a browser of its own.
    signs = (
        'lacks "/thanks"',
        'not show "Hello"',
        "<secret:pin>",
        'shows "Pressed"',
        "not true",
        "absent is not",
    )
    assert [sign in failure for sign, failure in zip(signs, wrong.failures, strict=True)] == [True] * 6
    assert broken.verdict == "error" and "set-up could not run" in broken.failures[0]

    suite = ElementTree.parse(out / "junit.xml").find("testsuite")
    assert suite.attrib.items() >= {"tests": "3", "failures": "1", "errors": "1"}.items()
    assert [[part.tag for part in case][:-1] for case in suite] == [[], ["failure"], ["error"]]
    assert suite[1].get("name") == "Says <done> & \N{REPLACEMENT CHARACTER} <secret:pin>"
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "1 of 3 passed" in page and "Never starts" in page
    assert not any(b"hunter2" in path.read_bytes() for path in out.rglob("*.*"))


@pytest.mark.parametrize(
    ("outputs", "options", "status"),
    [
        ([ONE, DONE], [], 0),
        ([DONE], [], 3),
        ([DONE], ["--min-passed", 0], 0),
        ([KeyboardInterrupt()], [], 130),
    ],
)
def test_the_command_prints_a_table_and_sets_the_exit_status(
    cli, write, tmp_path, monkeypatch, outputs, options, status
):
    monkeypatch.setattr(Named, "open", lambda _: Scripted(*outputs))
    suite, out = write(f'url = "counter.html"\n{TASK}'), tmp_path / "out"
    found, printed = cli("test", suite, "--backbone", "lite", "--out", out, *options)
    assert found == status and "Press One" in printed.out and (out / "junit.xml").exists()
    assert f"{int(ONE in outputs)} of 1 tasks passed" in printed.out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(write, encoding):
    text = 'url = "localhost:8000/shop/"\nmax_steps = 7\nviewport = "1280x800"\n'
    text += f'{TASK}{TASK}url = "../till"\nmax_steps = 9'
    tasks = read_suite(write(text.replace("\n", "\r\n").replace("s One", "s\xa0One"), encoding))
    assert [(task.goal, task.url, task.max_steps, task.viewport) for task in tasks] == [
        ("Press One", "http://localhost:8000/shop/", 7, (1280, 800)),
        ("Press One", "http://localhost:8000/till", 9, (1280, 800)),
    ]
    assert read_suite(write(text), "https://staging.test/a/")[1].url == "https://staging.test/till"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('url = "counter.html"', r"\[\[task\]\]"),
        (TASK, "task 1 has no url"),
        (f'url = "absent.html"\n{TASK}', "neither a whole address nor a file"),
        (f'{TASK}[[task]]\ngoal = "Go"', "task 2 check: it is missing"),
        (f'{TASK}[[task]]\ngoal = "Go"\ncheck = {{}}', "task 2 check: give an address"),
        (TASK.replace("check.", "checks."), "task 1 checks: there is no such key"),
        (TASK.replace("Pressed: One", " "), "it is empty"),
        (TASK.replace('"Press One"', "“Press One”"), "line 2"),
        (f"viewport = 800\n{TASK}", "should look like 1280x800"),
    ],
)
def test_a_faulty_file_is_explained_before_anything_runs(write, tmp_path, text, message):
    with pytest.raises(FocusError, match=message):
        focusgui.run_suite(write(text), Scripted(DONE), tmp_path / "out")
    assert not (tmp_path / "out").exists()
