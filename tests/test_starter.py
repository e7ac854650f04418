"""The adapter in the package, with no training, on pages that it has not seen."""

from pathlib import Path

import pytest

import focusgui
from focusgui import Browser, Outcome
from focusgui.live import loop
from focusgui.methods import checkpoint
from pretraining.wording import DEEDS, WORDS, Speaker

pytestmark = pytest.mark.model
CHORES = Path(__file__).with_name("pages") / "chores.html"


@pytest.fixture(scope="module")
def starter():
    return focusgui.Agent.from_pretrained("starter")


@pytest.mark.parametrize(
    ("goal", "done"),
    [
        ("Click Active", ["Active"]),
        ("Tap Completed, then tap Help", ["Completed", "Help"]),
        ("Delete Walk the dog", ["delete Walk the dog"]),
        ('Type "Lisbon" into the city field and press Save', ["Save Lisbon"]),
        ("Open Imprint", ["Imprint"]),
    ],
)
def test_it_follows_plain_instructions(starter, goal, done):
    with Browser(CHORES.as_uri()) as browser:
        focusgui.run(goal, starter, browser)
        assert browser.evaluate("done") == done


@pytest.mark.parametrize(("confidence", "outcome"), [(0.6, Outcome.STUCK), (0.9, Outcome.TIME_LIMIT)])
def test_only_a_sure_wait_outlasts_a_silent_page(starter, monkeypatch, confidence, outcome):
    monkeypatch.setattr(loop, "IDLE_WAITS", 2)
    monkeypatch.setattr(starter.method.doubt, "forward", lambda *_: confidence)
    result = focusgui.run('When he says "lemon", tap Help', starter, f"browser:{CHORES}", max_wait=5)
    assert result.outcome == outcome


def test_run_uses_it_when_given_nothing_else(cli, tmp_path):
    status, printed = cli("run", "Click Active", f"--device=browser:{CHORES}", "--out", tmp_path)
    assert not status and "Done" in printed.out


def test_it_is_small_and_a_folder_of_its_name_goes_first(starter, tmp_path, monkeypatch):
    assert sum(file.stat().st_size for file in checkpoint.STARTER.iterdir()) < 5e6
    monkeypatch.chdir(tmp_path)
    starter.save_pretrained("starter")
    assert checkpoint.locate("starter") == Path("starter")


def test_every_pattern_of_the_grammar_gives_plain_text():
    slots = dict.fromkeys("it kind kinds place nth deed value field name word details".split(), "Ada")
    patterns = [
        *WORDS["goals"].values(),
        *(own[key] for own in DEEDS.values() for key in ("on", "alone") if key in own),
    ]
    for seed in range(20):
        assert not set("(){}|") & set("".join(Speaker(str(seed)).one(own, **slots) for own in patterns))
