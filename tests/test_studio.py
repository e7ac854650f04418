"""The studio in real Chromium. A script plays the person in the recorded browser."""

import re
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

import focusgui
from focusgui import Action, ActionType, Observation, Recordings
from focusgui.core.episodes import Gold
from focusgui.core.policy import Decision
from focusgui.datasets import writer
from focusgui.datasets.omnigui import INDEX
from focusgui.engine import sensing
from focusgui.studio import workshop
from person import actions
from scripted import Scripted

A = ActionType
ONE, TWO, DONE = Action(A.TAP, (500, 100)), Action(A.TAP, (500, 300)), Action(A.TASK_COMPLETE)
MARKUP = '</textarea><img src=x onerror="window.hacked = 1">'


@pytest.fixture
def studio(tab, tmp_path):
    """Start one, and open its page. Its messages stay, so that a slow machine cannot miss one."""
    tab.add_init_script("setTimeout = (own => (work, ms) => own(work, ms >= 5000 ? 1e9 : ms))(setTimeout)")
    with ExitStack() as stack:

        def start(folder, *device, at="", **options):
            opened = stack.enter_context(
                focusgui.open_studio(folder, *device, runs=tmp_path / "runs", **options)
            )
            tab.goto(opened.url + at)
            return tab

        yield start


@pytest.fixture
def counter(site, monkeypatch):
    """The device's name, and the browsers that have been opened for it."""
    opened = []

    def keep(name, **options):
        opened.append(focusgui.open_device(name, **options | {"headless": True}))
        return opened[-1]

    monkeypatch.setattr(workshop, "open_device", keep)
    return f"browser:{site(Path(__file__).with_name('pages'))}/counter.html", opened


def edit(page, button, message):
    page.click(button)
    expect(page.locator("#toast")).to_contain_text(message)


def click_screen(page, x, y):
    """On the 0-1000 scale."""
    expect(page.locator("#screen .loaded")).to_be_visible()
    box = page.locator("#screen").bounding_box()
    page.click("#screen", position={"x": box["width"] * x / 1000, "y": box["height"] * y / 1000})


def begin(page, button, goal):
    page.fill("#bench [name=goal]", goal)
    page.click(f"#bench [value={button}]")


def says(page, text):
    expect(page.locator("#doing")).to_contain_text(text, timeout=300_000)


def test_episodes_are_listed_found_and_played_with_their_sound(studio, folder):
    episodes = focusgui.load_episodes(folder)
    short = min((e for e in episodes if len(e.steps) > 1 and e.steps[0].audio), key=lambda e: len(e.steps))
    page = studio(folder)
    expect(page.locator("#list button")).to_have_count(len(episodes))
    page.fill("#search", short.steps[0].goal.upper())
    expect(page.locator("#list button")).to_have_count(1)
    expect(page.locator("#goal")).to_have_text(short.steps[0].goal)
    page.evaluate("addEventListener('ended', (event) => window[event.target.localName] = true, true)")
    page.click("#play")
    expect(page.locator("#place")).to_have_text(f"{len(short.steps)} of {len(short.steps)}")
    expect(page.locator("#play")).to_have_text("Play")
    assert page.evaluate("window.audio")
    page.reload()
    expect(page.locator("#where")).to_contain_text(f"{short.id} · step {len(short.steps) - 1}")


def test_each_edit_is_saved_and_undone(studio, folder, long):
    before, recordings = (folder / INDEX).read_bytes(), Recordings(folder)
    page = studio(folder, at=f"?episode={long.app}/{long.id}&step=1", secrets={"pin": "hunter2!"})
    expect(page.locator("#wording [name=goal]")).to_have_value(long.steps[0].goal)
    page.fill("#wording [name=goal]", MARKUP)
    page.fill("[name=wordings]", "Pay\n\nPay with hunter2!")
    edit(page, "#save-goal", "Saved the goal")
    expect(page.locator("#goal")).to_have_text(MARKUP)
    assert recordings.episode(long.id).wordings == ("Pay", "Pay with <secret:pin>")

    def fixed():
        edit(page, "#save-action", "Saved the action")
        page.evaluate("toast('')")
        return recordings.episode(long.id).steps[1].gold.action

    page.select_option("#fix [name=type]", label="home")
    click_screen(page, 250, 600)
    assert (action := fixed()).type == A.TAP and action.point == pytest.approx((250, 600), abs=5)
    page.select_option("#fix [name=type]", label="swipe up")
    click_screen(page, 800, 500)
    expect(page.locator("#save-action")).to_be_disabled()
    click_screen(page, 200, 500)
    assert fixed().type == A.SWIPE_LEFT
    page.select_option("#fix [name=type]", label="type")
    page.fill("#fix [name=text]", "hunter2!")
    page.check("[name=enter]")
    assert fixed() == Action(A.INPUT, text="<secret:pin>\n")
    page.select_option("#fix [name=type]", label="press")
    page.fill("#fix [name=keys]", "not keys")
    edit(page, "#save-action", "not a whole action")

    edit(page, "#delete-step", "Deleted the step")
    expect(page.locator("#strip button")).to_have_count(len(long.steps) - 1)
    edit(page, "#delete", f"Deleted {long.app}/{long.id}")
    assert len(focusgui.load_episodes(folder)) == 9 and page.inner_text("#count") == "9 episodes"
    edit(page, "#undo", "Undone: delete sandbox")
    expect(page.locator("#goal")).to_have_text(MARKUP)
    for _ in range(5):
        page.evaluate("toast('')")
        page.keyboard.press("Control+z")
        expect(page.locator("#toast")).to_contain_text("Undone")
    expect(page.locator("#undo")).to_be_disabled()
    assert (folder / INDEX).read_bytes() == before


def test_a_faulty_episode_names_its_fault_and_can_be_deleted_on_a_narrow_screen(studio, tab, edited):
    tab.set_viewport_size({"width": 360, "height": 700})
    page = studio(folder := edited(lambda rows: rows[0].update(result_action_type="fly")))
    expect(page.locator("#notice")).to_contain_text("unknown action 'fly'")
    edit(page, "#delete-faulty", "Deleted")
    expect(page.locator("#screen .loaded")).to_be_visible()
    assert len(focusgui.load_episodes(folder)) == 9
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_one_recording_follows_another_in_one_browser(studio, counter, tmp_path):
    (device, opened), folder = counter, tmp_path / "new"
    page = studio(folder, device)
    expect(page.locator("#notice")).to_contain_text("No recordings yet")
    begin(page, "record", " ")
    says(page, "Type a goal first")
    for goal, deed, answer, message in (
        ("Press One", ONE, "done", "Saved T0001"),
        ("Oops", ONE, "discard", "Discarded"),
        ("Press Three", TWO, "impossible", "Saved T0002"),
    ):
        begin(page, "record", goal)
        says(page, "Recording.")
        assert opened[0].evaluate("pressed") == []
        opened[0].send(deed)
        expect(page.locator("#notes")).to_contain_text(deed.in_words())
        page.click(f"#answers [value={answer}]")
        says(page, message)
    expect(page.locator("#goal")).to_have_text("Press Three")
    found = [(e.steps[0].goal, actions(e), e.steps[-1].gold.type) for e in focusgui.load_episodes(folder)]
    assert found == [("Press One", [ONE], A.TASK_COMPLETE), ("Press Three", [TWO], A.TASK_IMPOSSIBLE)]
    assert len(opened) == 1


def test_a_try_is_corrected_when_it_is_unsure_and_when_the_person_steps_in(studio, counter, tmp_path):
    class Slow(Scripted):
        def act(self, observation):
            assert len(self.seen) != 1 or may_go_on.wait(120)
            return super().act(observation)

    (device, opened), may_go_on = counter, threading.Event()
    page = studio(tmp_path / "new", device, adapter=Slow(Decision(ONE.to_json(), confidence=0.1), TWO))
    begin(page, "try", "Press Two, then One")
    says(page, "only 10% sure")
    opened[0].send(TWO)
    page.click("#answers [value=resume]")
    page.click("#step-in")
    says(page, "Pausing")
    may_go_on.set()
    says(page, "the agent would now tap at (500, 300)")
    opened[0].send(ONE)
    page.click("#answers [value=done]")
    says(page, "Added it as T0001")
    expect(page.locator("#goal")).to_have_text("Press Two, then One")
    assert actions(*focusgui.load_episodes(tmp_path / "new")) == [TWO, ONE]


def test_a_careful_try_asks_before_each_step_and_its_run_can_be_fixed_and_added(studio, counter, tmp_path):
    page = studio(tmp_path / "new", counter[0], adapter=Scripted(ONE, TWO))
    page.check("[name=careful]")
    begin(page, "try", "Press One")
    says(page, "would now tap at (500, 100)")
    page.click("#answers [value=resume]")
    says(page, "would now tap at (500, 300)")
    page.click("#answers [value=discard]")
    expect(page.locator("#outcome")).to_contain_text("declined")
    page.click("#next")
    expect(page.locator("#predicted")).to_have_text(TWO.in_words())
    page.select_option("#fix [name=type]", label="task complete")
    edit(page, "#save-action", "Added as browser/T0001")
    expect(page.locator("#gold")).to_have_text("task complete")
    page.go_back()
    edit(page, "#add-run", "Added as browser/T0002")
    found = [[step.gold.action for step in e.steps] for e in focusgui.load_episodes(tmp_path / "new")]
    assert found == [[ONE, DONE], [ONE]]


@pytest.mark.model
def test_training_shows_progress_and_a_review_leads_to_the_mistake(studio, counter, tmp_path, monkeypatch):
    def demonstration(number, word, kind):
        screen = Image.new("RGB", (300, 200), "white")
        ImageDraw.Draw(screen).text((40, 30 + 15 * number), word, "black", font_size=28)
        golds = (
            Gold(kind, screen.size, (30, 25 + 15 * number, 170, 70 + 15 * number)),
            Gold(DONE.type, screen.size),
        )
        steps = [
            (Observation(f"Tap {word}", screen, i, (golds[0].action.to_history(),) * i), gold, None)
            for i, gold in enumerate(golds)
        ]
        return writer.Demonstration("app", word, steps)

    words, folder = ["Lemon", "Piano", "River", "Candle"], tmp_path / "few"
    writer.write(folder, map(demonstration, range(4), words, [A.LONG_PRESS, *[A.TAP] * 3], strict=False))
    read, may_go_on, reading = [], threading.Event(), sensing.read_screen
    monkeypatch.setattr(
        sensing, "read_screen", lambda *own: may_go_on.wait(300) and (read.append(1) or reading(*own))
    )
    page = studio(folder, counter[0])
    expect(page.locator("#bench [value=train]")).to_be_enabled()
    expect(page.locator("#bench [value=try]")).to_be_disabled()
    page.click("#bench [value=train]")
    says(page, re.compile(r"\(\d+/\d+\)"))
    page.click("#stop")
    says(page, re.compile("Stopping|Stopped"))
    may_go_on.set()
    says(page, "Stopped")
    page.click("#bench [value=train]")
    says(page, "Saved the adapter")
    expect(page.locator("#notes")).to_contain_text("Training on 4 episodes")
    expect(page.locator("#bench [value=try]")).to_be_enabled()
    assert focusgui.Agent.from_pretrained(tmp_path / "runs" / "studio-few" / "adapter-1").config

    screens_read = len(read)
    page.click("nav >> text=Review")
    page.click("#review [value=review]")
    says(page, "The review is ready")
    assert len(read) == screens_read > 0  # training again encodes only what is new
    expect(page.locator("#weak")).to_contain_text("Tap Lemon")
    page.click("#doubtful button:has-text('Recorded: long press')")
    expect(page.locator("#gold")).to_contain_text("long press")
    suggestion = page.inner_text("#predicted")
    page.click("#suggested")
    edit(page, "#save-action", "Saved the action")
    assert Recordings(folder).episode("Lemon").steps[0].gold.action.in_words() == suggestion
    page.go_back()
    expect(page.locator("#findings")).to_be_visible()
    expect(page.locator("#doubtful")).not_to_contain_text("Recorded: long press")


def test_only_its_own_page_with_the_token_is_answered(folder, long, tmp_path):
    def status(path, method="GET", body=None, **headers):
        connection = HTTPConnection(where.hostname, where.port)
        connection.request(method, path, body, {"content-type": "application/json"} | headers)
        with connection.getresponse() as response:
            return response.status

    with focusgui.open_studio(folder, runs=tmp_path) as opened:
        where, delete = urlsplit(opened.url), ("POST", f'{{"name": "{long.id}"}}')
        assert where.hostname == "127.0.0.1" and status(f"{where.path}api/episodes") == 200
        assert status("/") == status("/guess/api/episodes") == status("/api/delete", *delete) == 403
        assert status(f"{where.path}api/episodes", host=f"shop.test:{where.port}") == 403
        assert status(f"{where.path}api/delete", *delete, origin="http://127.0.0.1:1") == 403
        assert status(f"{where.path}api/delete", "POST", **{"content-length": str(10**9)}) == 413
        assert status(f"{where.path}media/{INDEX}") == 404 and status(f"{where.path}api/run?name=..") == 400
        embedded = {"sec-fetch-site": "same-site", "sec-fetch-dest": "script"}
        assert status(f"{where.path}api/episodes", **embedded) == 403
        assert len(Recordings(folder).episodes()) == 10
        assert status(f"{where.path}api/delete", *delete, origin=f"http://{where.netloc}") == 200


def test_the_command_prints_its_address_and_ends_on_ctrl_c(folder, tab, cli, tmp_path):
    command = [sys.executable, "-m", "focusgui", "studio", folder, "--runs", tmp_path]
    # A test run in the background may have inherited an order to ignore Ctrl-C.
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            tab.goto(process.stdout.readline().split()[-1])
            expect(tab.locator("#count")).to_have_text("10 episodes")
            expect(tab.locator("#lacks")).to_contain_text("--device")
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert "give a folder that `record` wrote" in cli("studio", tmp_path)[0]
