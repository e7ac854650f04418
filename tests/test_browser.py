"""The browser device and its recorder, in real Chromium, on pages that the tests serve."""

import io
import time
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler
from random import Random

import numpy as np
import pytest
from PIL import Image

import focusgui
from focusgui import Action, ActionType, Browser, FocusError, Inputs
from focusgui.core.actions import SWIPES
from focusgui.core.media import audible
from focusgui.core.secrets import Secrets
from focusgui.datasets.steps import observe
from focusgui.devices.browser.events import Event
from focusgui.devices.browser.fence import Fence
from focusgui.devices.browser.retouch import Retoucher
from focusgui.devices.browser.watcher import Watcher
from focusgui.devices.tape import Tape

A = ActionType
PAGE = """<!doctype html><meta charset=utf-8><body style="margin:0;height:3000px;width:2000px">
<style>body > * {position:absolute; left:100px; width:300px; height:60px; box-sizing:border-box}</style>
<button style="top:20px" onclick="this.style.background='red'"><b>Save</b></button>
<form style="top:110px" onsubmit="log.push('submit'); return false">
<input id=name style="height:60px;width:300px"></form>
<a style="top:290px" href="/second">Next</a>
<a style="top:380px" href="OTHER/direct">Away</a>
<a style="top:470px" href="/redirect">Away by a redirect</a>
<a style="top:560px" href="OTHER/popup" target=_blank>Away in a new tab</a>
<a style="top:650px" href="/second" target=_blank>A new tab</a>
<iframe style="top:740px;border:0" src="OTHER/embedded"></iframe>
<script>
const log = [], audio = new AudioContext();
for (const kind of ["click", "dblclick"]) addEventListener(kind, e=> log.push([kind, e.clientX, e.clientY]));
addEventListener("pointerdown", () => window.down = performance.now());
addEventListener("pointerup", () => window.held = performance.now() - down);
function beep(after) {
  const tone = new OscillatorNode(audio, {frequency: 440});
  tone.connect(new GainNode(audio, {gain: 0.5})).connect(audio.destination);
  tone.start(audio.currentTime + after); tone.stop(audio.currentTime + after + 0.5);
}
</script>"""
OUTSIDE = '<body style="margin:0"><button style="margin:10px;width:100px;height:30px">Play</button>'


def row(number):
    """The middle of one of the page's elements."""
    return 500, round((50 + 90 * number) / 0.9)


@pytest.fixture(scope="module")
def sites(http):
    """The site's address, and the paths asked of a second server that stands for the rest of the web."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            outside = self.headers["Host"] in other
            asked.extend([self.path] * outside)
            self.send_response(302 if self.path == "/redirect" else 200)
            self.send_header("Location", f"{other}/redirected")
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write((OUTSIDE if outside else PAGE.replace("OTHER", other)).encode())

    other = http(Handler).replace("127.0.0.1", "localhost")
    return http(Handler), other, asked


@pytest.fixture(scope="module")
def opened(sites):
    with Browser(sites[0]) as browser:
        yield browser


@pytest.fixture
def browser(opened, sites):
    opened.visit(f"{sites[0]}/{time.monotonic_ns()}")
    opened.begin("Test")
    return opened


def test_touches_land_where_they_are_aimed(browser):
    browser.act(Action(A.TAP, (500, 50)))
    assert browser.observe().screenshot.getpixel((120, 30)) == pytest.approx((255, 0, 0), abs=4)
    browser.act(Action(A.DOUBLE_TAP, (100, 1000)))
    assert browser.evaluate("log") == [["click", 250, 45], *[["click", 50, 899]] * 2, ["dblclick", 50, 899]]
    browser.act(Action(A.LONG_PRESS, (100, 100)))
    assert browser.evaluate("held") > 700


def test_a_swipe_moves_the_page_with_the_finger(browser):
    for there, back, axis in (
        (A.SWIPE_UP, A.SWIPE_DOWN, "scrollY"),
        (A.SWIPE_LEFT, A.SWIPE_RIGHT, "scrollX"),
    ):
        browser.act(Action(there, *SWIPES[there]))
        assert browser.evaluate(axis) > 200
        browser.act(Action(back, *SWIPES[back]))
        assert browser.evaluate(axis) < 100


def test_any_text_arrives_exactly(browser):
    text = """你好 😀 café "$(x)" '%s' \\n <b> 12345678901234567890"""
    browser.act(Action(A.TAP, row(1)))
    browser.act(Action(A.INPUT, text=text + "\n"))
    assert browser.evaluate("[document.getElementById('name').value, log.at(-1)]") == [text, "submit"]


def test_text_may_touch_its_field_first_and_comes_with_key_events(browser):
    browser.evaluate("addEventListener('keydown', (event) => log.push(event.key))")
    browser.act(Action(A.INPUT, row(1), text="Hi"))
    assert browser.evaluate("log.slice(1)") == ["H", "i"]
    for text in ("x" * 2000, "Oslo", ""):
        browser.act(Action(A.REPLACE, text=text))
        assert browser.evaluate("document.getElementById('name').value") == text


def test_back_home_and_a_new_tab_stay_in_the_one_tab(browser):
    first = browser.evaluate("location.pathname")
    for action, path in ((Action(A.TAP, row(3)), "/second"), (Action(A.BACK), first), (Action(A.HOME), "/")):
        browser.act(action)
        assert browser.evaluate("location.pathname") == path
    browser.act(Action(A.TAP, row(7)))
    assert browser.evaluate("location.pathname") == "/second"


def test_the_browser_stays_on_its_site_unless_allowed(browser, sites):
    site, other, asked = sites
    for number in (4, 5, 6):
        browser.act(Action(A.TAP, row(number)))
        assert browser.evaluate("location.origin") == site
    assert set(asked) == {"/embedded"}
    with Browser(site, allow=[other]) as free:
        assert free.evaluate("[document.cookie, localStorage.length]") == ["", 0]
        free.act(Action(A.TAP, row(5)))
        assert free.evaluate("location.href") == f"{other}/redirected"


def test_a_site_is_a_host_and_its_subdomains():
    fence = Fence("https://www.shop.example/a", ["pay.example"])
    inside = "http://shop.example/", "https://m.shop.example/x", "https://pay.example:443/"
    outside = "https://myshop.example/", "https://shop.example.evil.test/", "https://shop.example@evil.test/"
    assert all(map(fence.permits, inside))
    assert not any(map(fence.permits, [*outside, "https://shop.example:8080/", "file:///etc/hosts"]))


def test_a_cue_that_comes_while_the_model_thinks_is_not_lost(browser):
    browser.observe()
    browser.evaluate("""beep(0.3);
        for (const [colour, at] of [["blue", 300], ["", 900]])
            setTimeout(() => document.body.style.background = colour, at)""")
    time.sleep(2)
    seen = browser.observe()
    loud = seen.sound[np.abs(seen.sound) > 0.01]
    assert len(loud) == pytest.approx(8000, rel=0.15) and np.abs(loud).max() == pytest.approx(0.5, rel=0.1)
    assert np.abs(np.fft.rfft(seen.sound, 4 * 16000)).argmax() / 4 == pytest.approx(440, abs=3)
    reds = [frame.getpixel((5, 5))[0] for frame in seen.clip.frames]
    assert min(reds) < 30 and reds[0] > 240 and seen.screenshot.getpixel((5, 5))[0] > 240
    assert not audible(browser.observe().sound)


def perform(browser, *actions):
    for action in actions:
        time.sleep(0.6)
        browser.send(action) if isinstance(action, Action) else action()


def test_a_recording_has_boxes_text_and_the_screen_before_each_action(browser, tmp_path):
    typing = [Action(A.INPUT, text=piece) for piece in ("你", "好 x")]
    keys = [Action(A.TAP, row(3)), lambda: time.sleep(0.6), Action(A.BACK)]
    touches = [Action(A.DOUBLE_TAP, row(0)), Action(A.LONG_PRESS, row(0)), Action(A.TAP, (300, 850))]
    actions = [Action(A.TAP, row(0)), Action(A.TAP, row(1)), *typing, *touches, *keys]
    focusgui.record(tmp_path, "Do it all", browser, lambda: perform(browser, *actions))
    [episode] = focusgui.load_episodes(tmp_path)
    golds = [step.gold for step in episode.steps if step.gold.type != A.NONE]
    kinds = [A.TAP, A.TAP, A.INPUT, A.DOUBLE_TAP, A.LONG_PRESS, A.TAP, A.TAP, A.BACK, A.TASK_COMPLETE]
    assert [gold.type for gold in golds] == kinds and golds[2].text == "你好 x"
    assert (golds[0].box, golds[5].box) == (
        (100, 20, 400, 80),
        (110, 750, 210, 780),
    )  # the second is in a frame
    before, after = (observe(step, Inputs()).screenshot.getpixel((120, 30))[1] for step in episode.steps[:2])
    assert before > 200 and after < 40 and not focusgui.inspect(tmp_path)["problems"]


def test_a_wait_is_recorded_only_where_a_cue_ends_it(browser, tmp_path):
    def person():
        time.sleep(4)  # thinking, on a still and silent page
        browser.send(Action(A.TAP, row(0)))
        browser.evaluate("beep(4)")
        time.sleep(4.8)
        browser.send(Action(A.TAP, row(0)))

    focusgui.record(tmp_path, "Save, and again at the beep", browser, person)
    steps = focusgui.load_episodes(tmp_path)[0].steps
    heard = [(step.gold.type, audible(observe(step, Inputs()).sound)) for step in steps]
    assert heard[:3] == [(A.TAP, False), (A.NONE, False), (A.TAP, True)]


@pytest.mark.parametrize(
    "ending", [KeyboardInterrupt, RuntimeError, "discard", "dis", "oops\ndiscard", EOFError]
)
def test_only_a_whole_episode_is_saved(browser, tmp_path, monkeypatch, ending):
    answers = iter(ending.split("\n") if isinstance(ending, str) else ())

    def answer():
        perform(browser, Action(A.TAP, row(0)))
        if not isinstance(ending, str):
            raise ending
        return next(answers)

    assert focusgui.record(tmp_path, "One", browser, lambda: A.TASK_IMPOSSIBLE) == "T0001"
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    monkeypatch.setattr("builtins.input", answer)
    with (
        nullcontext()
        if isinstance(ending, str)
        else pytest.raises(FocusError if ending is EOFError else ending)
    ):
        assert focusgui.record(tmp_path, "Two", browser) is None
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    assert focusgui.record(tmp_path, "Three", browser, lambda: None) == "T0002"
    found = [[step.gold.type for step in episode.steps] for episode in focusgui.load_episodes(tmp_path)]
    assert found == [[A.TASK_IMPOSSIBLE], [A.TASK_COMPLETE]]


def test_run_drives_the_browser_from_the_command_line(cli, adapter, sites, tmp_path):
    command = "run", "Tap Save", "--adapter", adapter, "--device", f"browser:{sites[0]}", "--out", tmp_path
    status, printed = cli(*command, "--max-steps=2", "--viewport=640x400", "--min-confidence=0")
    [episode] = focusgui.load_episodes(tmp_path)
    assert (
        status in (0, 3, 7)
        and "%" in printed.out.splitlines()[0]
        and episode.steps[0].gold.size == (640, 400)
    )
    assert Image.open(io.BytesIO((tmp_path / episode.steps[0].screenshot).read_bytes())).size == (640, 400)


def test_a_page_that_is_not_there_is_named(tmp_path):
    with pytest.raises(FocusError, match="ERR_FILE_NOT_FOUND"):
        Browser((tmp_path / "gone.html").as_uri())


def test_a_double_click_survives_a_pages_jittering_clock():
    """A page's times are rounded to milliseconds, so a button may seem to come up before it went down."""
    tape, picture = Tape(), io.BytesIO()
    Image.new("RGB", (64, 64)).save(picture, "JPEG")
    tape.add_frame(picture.getvalue())
    for seed in range(50):
        rng, now = Random(seed), time.monotonic()
        watcher = Watcher((64, 64), Retoucher(tape, (64, 64)), Secrets({}), None)
        for kind in ("down", "up", "down", "up", "again"):
            watcher.handle(Event(kind=kind, at=now + rng.uniform(0, 0.002), x=9, y=9, count=2))
        *_, last = [watcher.deeds.get() for _ in range(watcher.deeds.qsize())]
        assert last.gold.type == A.DOUBLE_TAP
