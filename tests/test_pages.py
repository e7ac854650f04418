"""An agent on pages as they are: dialogs, files, secrets, bad manners, and other people's browsers."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import focusgui
from focusgui import Action, ActionType, Browser, FocusError, Outcome
from focusgui.core.media import audible
from focusgui.devices.browser.launch import LISTEN, find_chromium
from focusgui.devices.browser.pages import asks_for_secret
from person import until
from scripted import Scripted

A = ActionType
DONE = Action(A.TASK_COMPLETE)
ASK, POP, ALLOW, FILE, AWAY = ((380, round(y / 0.9)) for y in (45, 125, 205, 275, 700))
BEEP = "out = new AudioContext(); tone = out.createOscillator(); tone.connect(out.destination); tone.start()"


@pytest.fixture(scope="module")
def pages(site):
    return site(Path(__file__).with_name("pages"))


@pytest.fixture(scope="module")
def opened(pages, tmp_path_factory):
    (folder := tmp_path_factory.mktemp("files") / "mine").mkdir()
    (folder.parent / "private.txt").write_text("Not for the agent")
    (folder / "link.txt").symlink_to(folder.parent / "private.txt")
    with Browser(pages, files=folder, secrets={"bank": "hunter2!"}) as browser:
        yield browser


@pytest.fixture
def browser(opened, pages):
    opened.visit(f"{pages}/around.html")
    return opened


@pytest.mark.parametrize(
    ("answer", "logged"),
    [
        (Action(A.ACCEPT, text="Ada"), "Ada"),
        (Action(A.KEY, keys="Escape"), None),
        (Action(A.TAP, (820, 135)), ""),  # on the OK that is drawn
    ],
)
def test_a_dialog_is_seen_until_it_is_answered(browser, answer, logged):
    browser.act(Action(A.TAP, ASK))
    browser.act(Action(A.SCROLL, (500, 500), by=(0, 100)))
    assert browser.observe().screenshot.getpixel((450, 800))[0] < 180
    browser.act(answer)
    assert browser.evaluate("log") == [logged] and browser.observe().screenshot.getpixel((450, 800))[0] > 240


def test_an_answer_after_a_short_timer_is_waited_for(browser):
    browser.evaluate("onkeydown = () => setTimeout(() => log.push('suggested'), 400); 0")
    browser.act(Action(A.KEY, keys="a"))
    assert browser.evaluate("log") == ["suggested"]


def test_a_pop_up_is_heard_and_back_closes_it(browser):
    browser.act(Action(A.TAP, POP))
    browser.evaluate(BEEP)
    until(lambda: audible(browser.observe().sound))
    browser.act(Action(A.BACK))
    assert browser.evaluate("location.search") == ""


@pytest.mark.parametrize("name", ["../private.txt", "link.txt", "/etc/hostname", "missing.txt"])
def test_only_the_named_folders_files_are_attached(browser, name):
    with pytest.raises(FocusError, match="cannot attach"):
        browser.act(Action(A.ATTACH, FILE, text=name))
    assert browser.evaluate("file.files.length") == 0


def test_a_run_holds_a_secret_by_name_alone(browser, pages, tmp_path):
    browser.visit(f"{pages}/secrets.html?plain")
    policy = Scripted(Action(A.INPUT, (500, 144), text="<secret:bank>"), DONE)
    assert focusgui.run("Sign in with hunter2!", policy, browser, tmp_path).outcome == Outcome.DONE
    assert browser.evaluate("[first().value, getComputedStyle(first()).webkitTextSecurity]") == [
        "hunter2!",
        "disc",
    ]
    assert policy.seen[0].goal == "Sign in with <secret:bank>"
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.rglob("*.*"))
    with pytest.raises(FocusError, match="--secret other"):
        browser.act(Action(A.INPUT, text="<secret:other>"))


def test_a_secret_is_not_typed_into_another_sites_frame(browser, pages):
    browser.visit(f"{pages}/around.html?banner")
    with pytest.raises(FocusError, match="not typed into http://localhost"):
        browser.act(Action(A.INPUT, (600, 950), text="<secret:bank>"))


def test_words_that_ask_for_a_secret():
    assert all(map(asks_for_secret, ["Password", "Your PIN", "One time code", "Card number", "请输入验证码"]))
    assert not any(map(asks_for_secret, ["Shipping", "Discard", "Postal code", "Barcode", "Passenger"]))


def test_a_notice_has_no_query_string(browser, capsys):
    browser.act(Action(A.TAP, (100, AWAY[1])))
    assert "/around.html;" in (printed := capsys.readouterr().err) and "abc123" not in printed


@pytest.mark.parametrize("how", ["open(away.href)", "open(away.href, '', 'noopener')", "Control"])
def test_a_new_window_stays_on_the_site_too(browser, capsys, how):
    if how == "Control":
        browser.act(Action(A.TAP, (100, AWAY[1]), keys=how))
    else:
        browser.evaluate(f"void {how}")
    until(lambda: "Stayed on the site" in capsys.readouterr().err)
    browser.act(Action(A.HOVER, (900, 900)))
    assert browser.evaluate("location.hostname") == "127.0.0.1"


@pytest.mark.parametrize("manner", ["reloading", "stalled"])
def test_a_page_that_never_rests_does_not_end_a_run(pages, manner):
    waits = [Action(A.HOVER, (100 * n, 950)) for n in range(6)]
    result = focusgui.run("Look", Scripted(*waits, DONE), f"browser:{pages}/around.html?{manner}")
    assert result.outcome == Outcome.DONE


def test_a_page_that_reloads_itself_can_always_be_left(pages):
    with Browser(f"{pages}/hovers.html") as browser:
        for delay in range(12):
            browser.visit(f"{pages}/around.html")
            browser.evaluate(f"setTimeout(() => location.reload(), {2 * delay})")
            browser.visit(f"{pages}/hovers.html")
            assert browser.evaluate("location.pathname") == "/hovers.html"


def test_a_run_whose_page_cannot_open_is_saved_without_its_query(tmp_path):
    with pytest.raises(FocusError, match="ERR_FILE_NOT_FOUND"):
        focusgui.run(
            "Go", Scripted(DONE), f"browser:{(tmp_path / 'gone.html').as_uri()}?token=abc123", tmp_path
        )
    saved = (tmp_path / "run.json").read_text()
    assert json.loads(saved)["outcome"] == "error" and "abc123" not in saved


def test_attaching_uses_a_running_browsers_cookies_and_leaves_it_running(pages, tmp_path):
    flags = "--headless --remote-debugging-port=0 --disable-background-networking --disable-component-update"
    command = [find_chromium(), *flags.split(), LISTEN, f"--user-data-dir={tmp_path}", f"{pages}/around.html"]
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    with subprocess.Popen(
        command + ["--no-sandbox"] * (os.geteuid() == 0), env=environment, stderr=subprocess.DEVNULL
    ) as own:
        try:
            port = until(
                lambda: (file := tmp_path / "DevToolsActivePort").exists() and file.read_text().split()
            )[0]
            for cookie in ("", "user=ada"):
                with Browser(f"{pages}/around.html", attach=f"http://127.0.0.1:{port}") as browser:
                    assert browser.evaluate("document.cookie") == cookie
                    browser.act(Action(A.TAP, (380, 690)))
                    browser.evaluate(BEEP)
                    until(lambda: audible(browser.observe().sound))
                    assert browser.observe().screenshot.size == (500, 900)
            assert own.poll() is None
        finally:
            own.terminate()


def test_a_users_own_page_is_driven_and_recorded_as_it_stands(pages, tmp_path, capsys):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page(
            viewport={"width": 800, "height": 600}
        )
        page.goto(f"{pages}/controls.html")
        page.fill("#note", "mine")
        with Browser.wrap(page) as browser:
            policy = Scripted(Action(A.INPUT, (550, 66), text=" too"), DONE)
            assert focusgui.run("Add to it", policy, browser).outcome == Outcome.DONE
            focusgui.record(tmp_path, "Add", browser, lambda: page.click("#add"))
        assert page.input_value("#note") == "mine too" and policy.seen[0].screenshot.size == (800, 600)
        assert focusgui.load_episodes(tmp_path)[0].steps[0].gold.box == (20, 220, 240, 260)
        assert "cannot hear" in capsys.readouterr().err
        with Browser.wrap(page) as again:
            focusgui.record(tmp_path, "Add", again, lambda: page.click("#add"))
        assert focusgui.load_episodes(tmp_path)[1].steps[0].gold.type == A.TAP
