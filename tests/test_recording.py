"""Recording with a real pointer and keyboard in the shown window, on pages of our own."""

import json
import os
import signal
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import psutil
import pytest

import focusgui
from focusgui import Action, ActionType, Browser, Inputs
from focusgui.datasets.steps import observe
from person import NOISE, actions, assert_no_trace, gap, record, replay, until, xdotool

A = ActionType
FIELD, SHOW = (250, 130), (250, 230)
SECRETS = {"bank": "hunter2!"}


@pytest.fixture(scope="module")
def pages(site):
    return site(Path(__file__).with_name("pages"))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("files") / "mine").mkdir()
    (folder / "notes.txt").write_text("Hello")
    (folder.parent / "private.txt").write_text("Not for the agent")
    return folder


@pytest.fixture(scope="module")
def shown(pages, files, display):
    with Browser(pages, headless=False, files=files, secrets=SECRETS) as browser:
        yield browser


@pytest.fixture(scope="module")
def agent(pages, files):
    with Browser(pages, files=files, secrets=SECRETS) as browser:
        yield browser


def kinds(episode):
    return [action.type for action in actions(episode)]


@pytest.mark.parametrize(("target", "query"), [("#glow", ""), ("#scripted", ""), ("#glow", "?ticking")])
def test_neither_the_screen_nor_the_clip_shows_the_pointers_coming(shown, pages, tmp_path, target, query):
    def doing(p):
        p.move((140, 200))
        p.move(target, rest=1.2)
        p.click(target)

    shown.visit(url := f"{pages}/hovers.html{query}")
    untouched = shown.observe().screenshot.crop((0, 30, 500, 900))
    episode = record(shown, url, tmp_path, doing)
    seen = observe(
        next(step for step in episode.steps if step.gold.type == A.TAP), Inputs(frame_pixels=10**6)
    )
    assert kinds(episode) == [A.TAP] and gap(seen.screenshot.crop((0, 30, 500, 900)), untouched) <= NOISE
    assert all(
        gap(frame.crop((0, 16, 250, 450)), seen.clip.frames[0].crop((0, 16, 250, 450))) <= NOISE
        for frame in seen.clip.frames
    )


@pytest.mark.parametrize(
    ("doing", "expected", "done"),
    [
        (lambda p: (p.move("#portal", 0.8), p.click("#item")), [A.HOVER, A.TAP], "item"),
        (
            lambda p: (p.move((300, 380)), p.move("#fade", 0.6), p.click((140, 420))),
            [A.HOVER, A.TAP],
            "faded",
        ),
        (
            lambda p: (p.click("#cover"), p.move((350, 540)), p.move((350, 590)), p.click("#covered")),
            [A.TAP, A.HOVER, A.TAP],
            "covered",
        ),
    ],
)
def test_a_hover_that_reveals_the_target_is_a_step(shown, agent, pages, tmp_path, doing, expected, done):
    episode = record(shown, url := f"{pages}/hovers.html", tmp_path, doing)
    assert kinds(episode) == expected and shown.evaluate("done") == done
    assert max(replay(agent, url, episode)) <= NOISE and agent.evaluate("done") == done


def test_what_comes_by_itself_while_the_pointer_travels_is_shown_and_is_no_hover(shown, pages, tmp_path):
    def doing(p):
        p.move("#glow", 0)
        while shown.evaluate("late.hidden"):
            p.move((20, 60), 0.05)
            p.move((140, 60), 0.05)
        p.click("#late")

    episode = record(shown, f"{pages}/hovers.html?late", tmp_path, doing)
    screenshot = observe(episode.steps[-2], Inputs()).screenshot
    assert kinds(episode) == [A.TAP] and screenshot.getpixel((290, 705)) == pytest.approx(
        (204, 221, 238), abs=8
    )


@pytest.mark.parametrize("kind", "closed declared swapped twin printed masked labelled named".split())
def test_a_secret_is_in_no_file_or_picture(shown, pages, tmp_path, kind):
    def typing(password):
        return record(
            shown,
            f"{pages}/secrets.html?{kind}",
            tmp_path,
            lambda p: (p.click(FIELD), p.type(password), p.click(SHOW)),
        )

    assert_no_trace(typing, tmp_path, (20, 100, 460, 160))


def test_a_keypads_taps_are_left_out_and_announced(shown, pages, tmp_path, capsys):
    episode = record(
        shown, f"{pages}/secrets.html?keypad", tmp_path, lambda p: (p.click(SHOW), p.click(SHOW, after=0.5))
    )
    assert actions(episode) == [] and "Not saved: a key of a secret's keypad" in capsys.readouterr().err


@pytest.mark.parametrize(("query", "saved"), [("pad", []), ("pad-showing", [A.TAP, A.TAP])])
def test_a_keypad_with_no_field_is_saved_only_if_it_shows_its_digits(shown, pages, tmp_path, query, saved):
    episode = record(
        shown, f"{pages}/around.html?{query}", tmp_path, lambda p: (p.click((77, 780)), p.click((152, 780)))
    )
    assert kinds(episode) == saved and bool(episode.left_out) != bool(saved)


@pytest.mark.parametrize("kind", ["closed", "plain"])
def test_a_named_secret_is_recorded_by_name_and_typed_by_value(shown, agent, pages, tmp_path, kind, capsys):
    url = f"{pages}/secrets.html?{kind}"
    episode = record(
        shown, url, tmp_path / "demo", lambda p: (p.click(FIELD), p.type("hunter2!"), p.click(SHOW))
    )
    assert actions(episode)[1] == Action(A.INPUT, text="<secret:bank>")
    assert max(replay(agent, url, episode)) <= NOISE
    typed = "window[Symbol.for('focusgui')].at(250, 130).value"
    assert (
        agent.evaluate(typed) == "hunter2!"
        and "hunter" not in "".join(agent.history) + capsys.readouterr().err
    )
    assert (
        gap(observe(episode.steps[-1], Inputs()).screenshot, agent.observe().screenshot) < 20
    )  # both in dots


def test_a_prompt_a_pop_up_a_file_and_the_browsers_keys_replay(shown, agent, pages, files, tmp_path):
    def doing(p):
        p.click("#next", after=0.8)
        p.press("alt+Left", "sleep", 0.8, "key", "F5", "sleep", 0.8)
        p.click("#ask", after=1.2)
        p.type("Ada\n")
        p.click("#pop")
        p.wait_for("location.search == '?inner'")
        p.find_page()
        p.click("#send", after=1)
        p.find_page()
        p.click("#file")
        p.choose(files / "notes.txt")
        p.wait_for("log.length == 3")

    episode = record(shown, url := f"{pages}/around.html", tmp_path, doing)
    assert (
        kinds(episode) == [A.TAP, A.BACK, A.KEY, A.TAP, A.ACCEPT, A.TAP, A.TAP, A.ATTACH]
        and not episode.left_out
    )
    assert max(replay(agent, url, episode)) <= NOISE
    assert agent.evaluate("log") == shown.evaluate("log") == ["Ada", "welcome", "Hello"]
    dialog = observe(next(step for step in episode.steps if step.gold.type == A.ACCEPT), Inputs()).screenshot
    assert dialog.getpixel((250, 800))[0] < 180 < dialog.getpixel((250, 15))[0]  # over a dimmed page


def test_a_pages_own_navigations_are_no_steps(shown, pages, tmp_path):
    def doing(p):
        shown.evaluate("""ask.onclick = () => history.pushState(0, "", "?inside");
            pop.onclick = () => history.back(); onbeforeunload = (event) => event.preventDefault(); 0""")
        for button in ("#ask", "#pop", "#ask"):
            p.click(button)
        xdotool("sleep", 0.5, "key", "alt+Left", "sleep", 0.5)
        p.click("#next", after=1.5)
        p.press("Return")
        p.wait_for("location.search == '?next'")

    episode = record(shown, f"{pages}/around.html", tmp_path, doing)
    assert kinds(episode) == [A.TAP, A.TAP, A.TAP, A.BACK, A.TAP, A.ACCEPT] and not episode.left_out


def test_back_and_forward_in_a_frame_replay(shown, agent, pages, tmp_path):
    def doing(p):
        p.click((80, 800), after=0.8)
        for key in ("alt+Left", "alt+Right", "alt+Left"):
            p.press(key, "sleep", 1.2)

    episode = record(shown, url := f"{pages}/around.html?framed", tmp_path, doing)
    assert kinds(episode) == [A.TAP, A.BACK, A.KEY, A.BACK] and not episode.left_out
    replay(agent, url, episode)
    assert agent.evaluate("frames[0].location.search") == "?link"


def test_what_an_extension_fills_in_is_saved_or_announced(shown, pages, tmp_path):
    fill = "id => { (e = document.getElementById(id)).value = 'Oslo'; e.dispatchEvent(new Event('input')) }"

    async def as_an_extension(tab):
        world = await tab.session.send("Page.createIsolatedWorld", {"frameId": tab.id})
        code = {"expression": f"['note', 'town'].forEach({fill})", "contextId": world["executionContextId"]}
        await tab.session.send("Runtime.evaluate", code)

    def doing(p):
        p.click("#note", after=0.5)
        shown.evaluate(fill, "story")  # the page's own doing
        shown._call(as_an_extension(shown._window.tab))

    episode = record(shown, f"{pages}/controls.html", tmp_path, doing)
    assert actions(episode)[1:] == [Action(A.REPLACE, text="Oslo")] and len(episode.left_out) == 1


def test_text_from_an_input_method_is_saved_without_its_drafts(shown, pages, tmp_path):
    async def compose(tab):
        for draft in ("t", "tian", "tian qi"):
            ends = {"selectionStart": len(draft), "selectionEnd": len(draft)}
            await tab.session.send("Input.imeSetComposition", {"text": draft} | ends)
        await tab.session.send("Input.insertText", {"text": "天气"})

    episode = record(
        shown,
        f"{pages}/controls.html",
        tmp_path,
        lambda p: (p.click("#note"), shown._call(compose(shown._window.tab))),
    )
    assert actions(episode)[1:] == [Action(A.INPUT, text="天气")] and not episode.left_out


def test_a_tap_in_a_frame_that_removes_itself_has_its_own_point_and_its_box(shown, pages, tmp_path):
    gold = record(shown, f"{pages}/around.html?banner", tmp_path, lambda p: p.click((80, 800))).steps[0].gold
    assert (gold.point, gold.box) == ((80, 800), (64, 794, 164, 834))


def test_what_cannot_be_saved_is_announced_at_once_and_counted(shown, pages, files, tmp_path, capsys):
    def doing(p):
        for deed, words in (
            (lambda: p.drag((60, 440), (190, 560), (320, 440)), "a curved stroke"),
            (lambda: p.click((420, 100), button=2), "a middle click"),
            (lambda: (p.click("#file"), p.choose(files.parent / "private.txt")), "a file that is not in"),
            (
                lambda: p.press("ctrl+l") or p.type(f"{pages}/hovers.html?token=abc123\n"),
                "going to an address",
            ),
        ):
            deed()
            time.sleep(1)
            assert f"Not saved: {words}" in (printed := capsys.readouterr().err) and "abc123" not in printed

    assert actions(record(shown, f"{pages}/around.html", tmp_path, doing)) == []
    assert len(focusgui.inspect(tmp_path)["left_out"]) >= 4  # on Linux a middle click pastes too


def test_a_run_starts_signed_in_after_one_login(pages, display, http, cli, monkeypatch, tmp_path):
    def sign_in():
        time.sleep(1.5)
        xdotool("mousemove", 190, 720, "sleep", 0.2, "click", 1, "sleep", 0.5)  # Sign in, below the toolbar
        return ""

    monkeypatch.setattr("builtins.input", sign_in)
    status, printed = cli("login", url := f"{pages}/around.html", "--profile", "work")
    path = Path(printed.out.split(" to ")[1].strip())
    assert status == 0 and path.stat().st_mode & 0o077 == 0 and json.loads(path.read_text())["cookies"]
    cookies = []

    class Site(BaseHTTPRequestHandler):
        """Cookies belong to a host, whatever its port. It is the model too, and says that all is done."""

        def do_GET(self):
            cookies.append(self.headers["Cookie"])
            self.answer("text/html", "Welcome")

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            message = {"role": "assistant", "content": Action(A.TASK_COMPLETE).to_json()}
            self.answer("application/json", json.dumps({"choices": [{"index": 0, "message": message}]}))

        def answer(self, kind, body):
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

    options = (
        f"--device=browser:{(site := http(Site))}",
        f"--endpoint={site}/v1",
        "--model=any",
        "--profile=work",
    )
    assert cli("run", "Look", *options, "--out", tmp_path / "run")[0] == 0 and cookies[0] == "user=ada"
    with Browser(url, profile="work") as browser:
        assert browser.evaluate("[document.cookie, localStorage.theme]") == ["user=ada", "dark"]
        browser.evaluate("document.cookie = 'user=renewed'")
    with Browser(url, profile="work") as browser, Browser(url) as fresh:
        assert (browser.evaluate("document.cookie"), fresh.evaluate("document.cookie")) == (
            "user=renewed",
            "",
        )
    assert (
        "focusgui login"
        in cli("record", tmp_path / "demo", "--goal=Go", f"--device=browser:{url}", "--profile=wrok")[0]
    )


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_or_a_kill_leaves_nothing(pages, display, tmp_path, sent):
    command = [sys.executable, "-m", "focusgui", "record", tmp_path / "out", "--goal=Go"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([*command, f"--device=browser:{pages}/hovers.html"], **pipes) as process:
        started = psutil.Process(process.pid)
        next(line for line in process.stderr if line.startswith("Recording"))
        xdotool("mousemove", 400, 500, "sleep", 0.3, "click", 1)
        next(line for line in process.stderr if line.startswith("Step 0"))
        children = started.children(recursive=True)
        os.kill(process.pid, sent) if sent == signal.SIGKILL else os.killpg(
            process.pid, sent
        )  # as a terminal does
        assert process.wait(20) != 0 and "Traceback" not in process.stderr.read()
    until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    assert not (tmp_path / "out").exists()
