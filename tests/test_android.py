"""The Android device, through the real adbutils, against a stand-in phone."""

import shutil
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import focusgui
from focusgui import Action, ActionType, Android, FocusError, Inputs, Outcome
from focusgui.checkup import machine as checkup
from focusgui.core.errors import HandOver
from focusgui.datasets.steps import observe
from focusgui.devices import android
from focusgui.devices.android import deeds, keys, watcher
from focusgui.devices.android.moments import Seen, moments
from focusgui.devices.android.screens import Keyboard, State, View, parse_view
from focusgui.devices.android.touches import Touch, touches, turned
from focusgui.devices.gestures import added_text
from phone import Phone
from scripted import Scripted

A = ActionType
NASTY = """a  b; touch x & $(id) `id` "q" 'q' \\ 100%s %%s $HOME * ~ | > y\n12345678901234567890123456789\n"""
WINDOW = "WINDOWS\n  Window #0 Window{{1 u0 {}}}:\n    fl=LAYOUT_IN_SCREEN {}\n    isOnScreen=true\n"


@pytest.fixture
def phone(monkeypatch, tmp_path):
    with Phone() as server:
        monkeypatch.setenv("ANDROID_ADB_SERVER_HOST", "127.0.0.1")
        monkeypatch.setenv("ANDROID_ADB_SERVER_PORT", str(server.server_address[1]))
        monkeypatch.setenv("ADBUTILS_ADB_PATH", shutil.which("true"))  # so that no real server is started
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin" / "sh").symlink_to(shutil.which("sh"))
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        monkeypatch.delenv("SCRCPY_SERVER_PATH", raising=False)
        monkeypatch.setattr(android, "SETTLE", 0)
        yield server
        server.shutdown()


@pytest.fixture
def scrcpy(tmp_path, phone):
    def install(version="4.1"):
        (program := tmp_path / "bin" / "scrcpy").write_text(f"#!/bin/sh\necho 'scrcpy {version} <address>'")
        program.chmod(0o755)
        program.with_name("scrcpy-server").write_bytes(b"the server")

    return install


def test_every_action_needs_only_adb(phone, capsys):
    with Android() as device:
        device.observe()
        for action in (
            Action(A.TAP, (1000, 1)),
            Action(A.LONG_PRESS, (500, 500)),
            Action(A.BACK),
            Action(A.HOME),
        ):
            device.act(action)
        device.act(Action(A.SWIPE_UP, (500, 750), (500, 250)))
        device.act(Action(A.DOUBLE_TAP, (250, 250)))
        device.act(Action(A.TASK_COMPLETE))
    expected = "tap 359 1, swipe 180 400 180 400 800, keyevent KEYCODE_BACK, keyevent KEYCODE_HOME"
    assert ", ".join(map(" ".join, phone.inputs())) == expected + ", swipe 180 600 180 200 400"
    assert phone.commands[-1][-1].count("input tap 90 200") == 2 and not phone.pushed
    assert "no sound" in capsys.readouterr().err


def test_a_phone_takes_the_web_actions_that_it_can_and_names_the_others(phone):
    with Android() as device:
        device.act(Action(A.KEY, keys="Tab Enter"))
        device.act(Action(A.DRAG, (0, 0), (500, 500)))
        device.act(Action(A.INPUT, (500, 500), text="hi"))
        device.act(Action(A.SCROLL, (500, 750), by=(0, 500)))
        for action in (
            Action(A.HOVER, (1, 1)),
            Action(A.KEY, keys="Control+a"),
            Action(A.TAP, (1, 1), keys="Shift"),
        ):
            with pytest.raises(FocusError, match="only a browser can"):
                device.act(action)
    expected = "keyevent KEYCODE_TAB KEYCODE_ENTER, draganddrop 0 0 180 400, tap 180 400, text hi"
    expected += ", swipe 180 720 180 400 400"
    assert ", ".join(map(" ".join, phone.inputs())) == expected


def test_text_is_never_a_command_and_the_keyboard_is_left_alone(phone):
    with Android() as device:
        device.act(Action(A.INPUT, text=NASTY))
        with pytest.raises(FocusError, match="install scrcpy"):
            device.act(Action(A.INPUT, text="ok 你好"))
    assert phone.typed == NASTY and {words[0] for words in phone.commands} == {"input"}


@pytest.mark.parametrize("version", ["v2.2", "3.3.4", "4.1"])
def test_scrcpy_gives_sound_clips_and_any_text(phone, scrcpy, version):
    scrcpy(version)
    with Android() as device:
        assert device.tape.started.wait(10)
        device.begin("Listen")
        phone.beep()
        for colour in ("blue", "red"):
            time.sleep(0.5)
            phone.show(colour, (800, 360) if colour == "red" else (360, 800))
        time.sleep(1)  # a still screen sends nothing
        seen = device.observe()
        device.act(Action(A.INPUT, text=f"你好 😀 café {NASTY}"))
    assert (
        phone.typed == f"你好 😀 café {NASTY}" and phone.pushed == b"the server" and version in phone.scrcpy
    )
    assert ("audio_dup=true" in phone.scrcpy) == (version != "v2.2")
    assert (
        len(seen.sound) == pytest.approx(8000, abs=50)
        and np.abs(np.fft.rfft(seen.sound, 16000)).argmax() == 440
    )
    colours = [tuple(round(v / 255) for v in frame.getpixel((9, 9))) for frame in seen.clip.frames]
    assert list(dict.fromkeys(colours)) == [(1, 1, 1), (0, 0, 1), (1, 0, 0)] and colours.count((1, 0, 0)) >= 5


def test_an_unknown_scrcpy_is_as_none_at_all(phone, scrcpy, capsys):
    scrcpy("5.0")
    with Android() as device:
        assert device.observe().clip is None and "version 5.0" in capsys.readouterr().err
        with pytest.raises(FocusError, match=r"version 5\.0"):
            device.watch()
    with pytest.raises(FocusError, match=r"sound needs scrcpy.*version 5\.0"):
        Android(sound="mic")


def test_a_server_that_cannot_start_is_quoted(phone, scrcpy):
    scrcpy("2.5")
    with pytest.raises(FocusError, match=r"needs scrcpy 2\.6"):
        Android(sound="playback")
    phone.server_error = (
        "[server] INFO: Device: a\n[server] ERROR: Could not open the encoder\n\tat a.b(c:1)\n"
    )
    with pytest.raises(FocusError, match=r"did not start: ERROR: Could not open the encoder$"):
        Android()


@pytest.mark.parametrize("copied", ["hunter2", None])
def test_typing_leaves_the_clipboard_as_it_was_and_never_inserts_it(phone, scrcpy, copied):
    scrcpy()
    phone.clipboard = copied
    with Android() as device:
        device.act(Action(A.INPUT, text="tea " * 100))
        assert phone.clipboard == copied and {words[0] for words in phone.inputs()} == {"text"}
        device.act(Action(A.INPUT, text="茶"))
        phone.clipboard_works = False
        with pytest.raises(FocusError, match="nothing was typed"):
            device.act(Action(A.INPUT, text="水"))
    assert (phone.typed, phone.clipboard) == ("tea " * 100 + "茶", copied or "")


@pytest.mark.parametrize(
    ("flags", "protected"),
    [("81812100", True), ("#81812100", True), ("0x2000", True), ("81810100\n    pfl=2000", False)],
)
def test_window_flags_may_be_a_mask(phone, flags, protected):
    phone.show("black")
    phone.answers["dumpsys window"] = WINDOW.format("bank", "").replace("LAYOUT_IN_SCREEN ", flags)
    with pytest.raises(HandOver, match="protects") if protected else nullcontext():
        assert Android().observe().screenshot.getbbox() is None


def test_a_deaf_phone_is_named(phone, scrcpy, capsys):
    scrcpy()
    phone.audio_codec = bytes(4)
    with Android() as device:
        assert device.observe().sound is None and "cannot hear" in capsys.readouterr().err


def test_a_rotation_in_mid_task_changes_the_scale(phone):
    with Android() as device:
        for size in ((360, 800), (800, 360)):
            phone.show("white", size)
            device.observe()
            device.act(Action(A.TAP, (250, 500)))
    assert phone.inputs() == [["tap", "90", "400"], ["tap", "200", "180"]]


def test_failed_protected_sleeping_and_dark_screens_are_told_apart(phone):
    device = Android()
    phone.show("black")
    phone.answers["dumpsys window"] = WINDOW.format("cinema", "FULLSCREEN")
    assert device.observe().screenshot.getbbox() is None
    phone.answers["dumpsys power"] = "mWakefulness=Asleep"
    with pytest.raises(HandOver, match="is off"):
        device.observe()
    phone.answers |= {
        "dumpsys power": "mWakefulness=Awake",
        "dumpsys window": WINDOW.format("bank", "SECURE"),
    }
    result = focusgui.run("Pay", Scripted(Action(A.TAP, (1, 1))), device, confirm=False)
    assert result.outcome == Outcome.HANDED_OVER and "protects" in result.reason and not phone.inputs()
    phone.answers |= {"screencap": "Capturing failed", "dumpsys window": ""}
    with pytest.raises(FocusError, match="screenshot failed: Capturing failed"):
        device.observe()


@pytest.mark.parametrize(
    ("answers", "taps", "outcome"),
    [("y\nn\n", 1, Outcome.DECLINED), ("", 0, Outcome.DECLINED), ("y\nyes\n", 2, Outcome.DONE)],
)
def test_a_run_on_a_phone_asks_before_each_action(phone, monkeypatch, tmp_path, answers, taps, outcome):
    (tmp_path / "answers").write_text(answers)
    policy = Scripted(Action(A.TAP, (1, 1)), Action(A.TAP, (900, 900)), Action(A.TASK_COMPLETE))
    with Path(tmp_path, "answers").open() as keyboard:
        monkeypatch.setattr("sys.stdin", keyboard)
        assert focusgui.run("Tap twice", policy, "android").outcome == outcome
    assert len(phone.inputs()) == taps


@pytest.mark.parametrize(
    ("devices", "answers", "status", "cause"),
    [
        ({}, {}, "missing", "turn on USB debugging"),
        ({"phone1": "unauthorized"}, {}, "missing", "allow USB debugging"),
        ({"a": "device", "b": "device"}, {}, "missing", "android:a, android:b"),
        ({"old": "offline", "phone1": "device"}, {}, "ok", "phone1 shows 360x800"),
        ({"phone1": "device"}, {"input": "SecurityException: INJECT_EVENTS"}, "missing", "Security settings"),
    ],
)
def test_the_doctor_names_the_true_cause(phone, monkeypatch, devices, answers, status, cause):
    phone.devices, phone.answers = devices, phone.answers | answers
    for unrelated in ("_browser", "_model"):
        monkeypatch.setattr(checkup, unrelated, lambda *_: "")
    checks = {check.name: check for check in focusgui.doctor()}
    assert checks["adb"].status == status and cause in checks["adb"].detail
    assert "install scrcpy" in checks["scrcpy"].detail and checks["disk"].status == "ok"


def node(box, text="", kind="Button", **more):
    about = {"text": text, "class": f"android.widget.{kind}", "clickable": "true", "password": "false"} | more
    listed = " ".join(f'{name.replace("_", "-")}="{value}"' for name, value in about.items())
    return '<node {} bounds="[{},{}][{},{}]"/>'.format(listed, *box)


def field(text="Message", focused="true", **more):
    return node((0, 0, 360, 80), text, "EditText", focused=focused, **{"resource_id": "app:id/box"} | more)


BUTTON = node((100, 200, 260, 280), "Pay")
PAD = "".join(
    node((n % 3 * 120, 400 + n // 3 * 90, n % 3 * 120 + 120, 490 + n // 3 * 90), n) for n in range(10)
)
ON_BUTTON, ON_FIELD, ENTER = (0.5, 0.3), (0.5, 0.05), (0.93, 0.92)
KEYS = (0.1, 0.7), (0.5, 0.8), (0.7, 0.7), (0.3, 0.62)


class Person:
    """Acts on the phone, and plays its apps' part. It waits on the recorder, and not on the clock."""

    def __init__(self, phone):
        self.phone = phone

    def shows(self, *nodes):
        page = f'<hierarchy rotation="0"><node bounds="[0,0][360,800]">{"".join(nodes)}</node></hierarchy>'
        self.phone.answers["uiautomator"] = f"<?xml version='1.0' ?>{page}UI hierchary dumped to: /dev/tty"

    def keyboard(self, kind="0x1", action=6):
        """A `kind` of None closes it."""
        history = "  StartInput #1:\n    inputType=0x81 imeOptions=0x6 fieldId=0x7\n"
        editor = (
            f"  mInputEditorInfo:\n    inputType={kind} imeOptions=0x200000{action} privateImeOptions=null\n"
        )
        window = WINDOW.format("InputMethod", "") + "    touchable region=SkRegion((0,480,360,800))\n"
        self.phone.answers["dumpsys window"] = window
        self.phone.answers["dumpsys input_method"] = (
            f"mInputShown={str(bool(kind)).lower()}\n{history}{editor}"
        )
        self.phone.wait_for("input_method", 2)

    def touches(self, *places, **how):
        """With no pause in which the hierarchy could be read."""
        self.phone.idle.clear()
        for place in places:
            self.phone.touch(place, **how)
            self.phone.wait_for("input_method", 2)

    def pauses(self, *nodes):
        self.shows(*nodes)
        self.phone.idle.set()
        asked = -1
        while asked != (asked := self.phone.commands.count(["uiautomator", "dump", "/dev/tty"])):
            self.phone.wait_for("input_method", 8)


@pytest.fixture
def recorded(phone, scrcpy, tmp_path, monkeypatch):
    """Record a script on a first screen. Return the steps before the end, and what was left out."""

    def record(script, *nodes):
        scrcpy()
        monkeypatch.setattr(watcher, "PAUSE", 0.1)
        monkeypatch.setattr(watcher, "POLL", 0.03)
        (person := Person(phone)).shows(*nodes)
        focusgui.record(tmp_path / "out", "Do it", "android", lambda: script(person))
        [episode] = focusgui.load_episodes(tmp_path / "out")
        steps = [step for step in episode.steps[:-1] if step.gold.type != A.NONE]
        return [step.gold.text or step.gold.type for step in steps], " ".join(episode.left_out), steps

    return record


def test_a_recording_has_boxes_gestures_and_text_but_no_password(recorded, phone, tmp_path):
    def script(p):
        p.touches(ON_BUTTON)
        for start, end in (((0.5, 0.7), (0.5, 0.2)), ((0.01, 0.5), (0.4, 0.5)), ((0.5, 0.99), (0.5, 0.7))):
            p.touches(start, end=end)
        p.keyboard()
        p.pauses(field(), BUTTON)
        p.touches(*KEYS)
        p.pauses(field("你好"), BUTTON)
        p.touches(ON_BUTTON, seconds=1.5)
        p.pauses(field("", password="true"))
        p.touches(*KEYS)
        p.pauses(field("hunter2", password="true"))

    done, left_out, steps = recorded(script, BUTTON)
    assert (done, left_out) == ([A.TAP, A.SWIPE_UP, A.BACK, A.HOME, "你好", A.LONG_PRESS], "a password")
    assert steps[0].gold.box == (100, 200, 260, 280) and observe(steps[0], Inputs()).clip
    assert "hunter2" not in (tmp_path / "out" / "merged_sorted.json").read_text(encoding="utf-8")
    changed = [tuple(words[-2:]) for words in phone.commands if words[:2] == ["settings", "put"]]
    assert changed == [
        (name, value) for value in "01" for name in ("show_password", "show_touches", "pointer_location")
    ]


def pin_while_the_hierarchy_is_being_read(p):
    p.touches(ON_BUTTON)
    p.keyboard("0x12")
    p.phone.wait_for("input_method", 8)
    p.touches(*KEYS)
    p.keyboard(None)
    p.pauses(BUTTON)


def pin_on_the_apps_own_pad(p):
    p.touches(ON_BUTTON)
    p.pauses(PAD)
    p.touches(*KEYS[:2])
    p.pauses(BUTTON)


def pin_on_a_pad_that_is_gone_before_it_is_read(p):
    p.touches(ON_BUTTON, *KEYS)
    p.pauses(BUTTON)


def pin_on_a_protected_screen(p):
    p.touches(ON_BUTTON)
    p.phone.answers["dumpsys window"] = WINDOW.format("bank", "SECURE")
    p.phone.show("black")
    p.pauses()
    p.touches(KEYS[0])
    p.pauses()


def begin_typing(p, action):
    p.touches(ON_FIELD)
    p.keyboard(action=action)
    p.touches(*KEYS[:3])


def send(p):
    begin_typing(p, 4)
    p.pauses(field("tea"))
    p.touches(ENTER)
    p.pauses(field())
    p.touches(*KEYS[:2])
    p.pauses(field("ok"))


def send_at_once(p):
    begin_typing(p, 4)
    p.touches(ENTER)
    p.pauses(field())


def next_at_once(p):
    begin_typing(p, 5)
    p.touches(ENTER, *KEYS[:2])
    p.pauses(field("tea", "false"), field("ok"))


def search_at_once(p):
    begin_typing(p, 3)
    p.touches(ENTER)
    p.keyboard(None)
    p.pauses(field("tea", "false"))


def backspace(p):
    begin_typing(p, 4)
    p.pauses(field("tea"))
    p.touches((0.93, 0.85))
    p.pauses(field("te"))


def tap_at_once(p):
    begin_typing(p, 6)
    p.touches(ON_BUTTON)
    p.keyboard(None)
    p.pauses(field("tea", "false"), BUTTON)


def show_the_password_at_once(p):
    p.touches(ON_FIELD)
    p.keyboard("0x81")
    p.touches(*KEYS[:3], ON_BUTTON)
    p.pauses(field("tea"), BUTTON)


@pytest.mark.parametrize(
    ("script", "done", "left_out"),
    [
        (pin_while_the_hierarchy_is_being_read, [A.TAP], "a password"),
        (pin_on_the_apps_own_pad, [A.TAP], deeds.KEYPAD),
        (pin_on_a_pad_that_is_gone_before_it_is_read, [A.TAP], deeds.UNKNOWN_PAD),
        (pin_on_a_protected_screen, [A.TAP], deeds.PROTECTED),
        (send, [A.TAP, "tea\n", "ok"], ""),
        (send_at_once, [A.TAP], keys.UNREAD),
        (next_at_once, [A.TAP], keys.UNREAD),
        (search_at_once, [A.TAP, "tea\n"], ""),
        (backspace, [A.TAP, "te"], ""),
        (tap_at_once, [A.TAP, "tea", A.TAP], ""),
        (show_the_password_at_once, [A.TAP, A.TAP], "a password"),
    ],
)
def test_typing_is_saved_whole_and_what_may_be_a_pin_is_left_out(recorded, script, done, left_out):
    assert recorded(script, field(focused="false"), BUTTON)[:2] == (done, left_out)


@pytest.mark.parametrize(("name", "text"), [("otp_input", None), ("editPin", None), ("shipping", "1234")])
def test_a_field_that_is_named_as_a_secret_is_not_read(name, text):
    dump = f"<hierarchy>{field('1234', resource_id=f'com.pin.app:id/{name}')}</hierarchy>"
    assert [own.text for own in parse_view(dump, (360, 800), 0, 0, None).fields.values()] == [text]


@pytest.mark.parametrize(
    ("asked", "answered", "saved"), [(9.8, 10.3, True), (9, 10.3, False), (9.8, 14, False)]
)
def test_a_touch_under_a_keyboard_of_unknown_age_is_left_out(asked, answered, saved):
    look = np.zeros((96, 96), np.uint8)
    states = [State(asked, asked), State(10.1, answered, keyboard=Keyboard(0.6))]
    seen = [Seen(Touch(10, 10.1, KEYS[0], KEYS[0]), look, (360, 800))]
    [deed] = deeds.deeds(list(moments(seen, states, [View(0, 0, look, {}, {}, None)])))
    assert (deed.gold is not None, deed.secret) == (saved, not saved)


@given(
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 999), st.booleans()), max_size=5), st.booleans()
)
def test_touches_are_read_back_with_their_fingers_and_only_once(made, mirrored):
    events, last = [], {}
    for x, y, second in made:
        moved = {axis: value for axis, value in (("X", x), ("Y", y)) if last.get(axis) != value}
        last |= moved
        events += [("ABS_MT_TRACKING_ID", 7), *((f"ABS_MT_POSITION_{a}", v) for a, v in moved.items())]
        other = [
            ("ABS_MT_TRACKING_ID", 8),
            ("ABS_MT_POSITION_X", 5),
            ("SYN_REPORT", 0),
            ("ABS_MT_TRACKING_ID", 2**32 - 1),
        ]
        events += [("SYN_REPORT", 0), *[("ABS_MT_SLOT", 1), *other, ("ABS_MT_SLOT", 0)] * second]
        events += [("ABS_MT_TRACKING_ID", 2**32 - 1), ("SYN_REPORT", 0)]
    nodes = ["/dev/input/event1", "/dev/input/event2"][: 1 + mirrored]
    lines = [f"{node}: EV_ABS   {name}   {value:08x}" for name, value in events for node in nodes]
    read = [touch for touch in touches(lines, {node: {"X": 999, "Y": 999} for node in nodes}) if touch.ended]
    assert [(touch.start, touch.fingers) for touch in read] == [
        ((x / 1000, y / 1000), 1 + s) for x, y, s in made
    ]


@given(st.floats(0, 1), st.floats(0, 1), st.integers(0, 3))
def test_turning_a_touch_and_turning_it_back_changes_nothing(x, y, rotation):
    assert turned(turned((x, y), rotation), -rotation % 4) == pytest.approx((x, y))


@given(st.text("ab", max_size=5), st.text("xy", min_size=1), st.text("ab", max_size=5))
def test_typed_text_is_found_wherever_the_cursor_was(head, typed, tail):
    assert added_text(head + tail, head + typed + tail) == typed
