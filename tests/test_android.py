"""The Android device, through the real adbutils, against a stand-in phone."""

import shutil
import time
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
from focusgui.devices.android.watcher import turned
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
    expected = "tap 359 0, swipe 180 400 180 400 800, keyevent KEYCODE_BACK, keyevent KEYCODE_HOME"
    assert ", ".join(map(" ".join, phone.inputs())) == expected + ", swipe 180 600 180 200 400"
    assert phone.commands[-1][-1].count("input tap 90 200") == 2 and not phone.pushed
    assert "no sound" in capsys.readouterr().err


def test_a_phone_takes_the_web_actions_that_it_can_and_names_the_others(phone):
    with Android() as device:
        device.act(Action(A.KEY, keys="Tab Enter"))
        device.act(Action(A.DRAG, (0, 0), (500, 500)))
        device.act(Action(A.INPUT, (500, 500), text="hi"))
        for action in (
            Action(A.HOVER, (1, 1)),
            Action(A.KEY, keys="Control+a"),
            Action(A.TAP, (1, 1), keys="Shift"),
        ):
            with pytest.raises(FocusError, match="only a browser can"):
                device.act(action)
    expected = "keyevent KEYCODE_TAB KEYCODE_ENTER, draganddrop 0 0 180 400, tap 180 400, text hi"
    assert ", ".join(map(" ".join, phone.inputs())) == expected


def test_text_is_never_a_command_and_the_keyboard_is_left_alone(phone):
    with Android() as device:
        device.act(Action(A.INPUT, text=NASTY))
        with pytest.raises(FocusError, match="install scrcpy"):
            device.act(Action(A.INPUT, text="ok 你好"))
    assert phone.typed == NASTY and {words[0] for words in phone.commands} == {"input"}


@pytest.mark.parametrize("version", ["2.4", "3.3.4", "4.1"])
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
    assert ("audio_dup=true" in phone.scrcpy) == (version != "2.4")
    assert (
        len(seen.sound) == pytest.approx(8000, abs=50)
        and np.abs(np.fft.rfft(seen.sound, 16000)).argmax() == 440
    )
    colours = [tuple(round(v / 255) for v in frame.getpixel((9, 9))) for frame in seen.clip.frames]
    assert list(dict.fromkeys(colours)) == [(1, 1, 1), (0, 0, 1), (1, 0, 0)] and colours.count((1, 0, 0)) >= 5


def test_an_unknown_scrcpy_is_refused_and_a_deaf_phone_is_named(phone, scrcpy, capsys):
    scrcpy("5.0")
    with pytest.raises(FocusError, match=r"version 5\.0"):
        Android()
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


def hierarchy(text="", password="false"):
    field = (
        f'<node focused="true" password="{password}" text="{text}" clickable="true" bounds="[0,0][360,80]"/>'
    )
    button = '<node clickable="true" bounds="[100,200][260,280]"/>'
    page = f'<node clickable="true" bounds="[0,0][360,800]">{field}{button}</node>'
    return f'<?xml version="1.0"?><hierarchy>{page}</hierarchy>UI hierchary dumped to: /dev/tty'


def test_a_recording_has_boxes_gestures_and_text_but_no_password(phone, scrcpy, tmp_path):
    scrcpy()
    phone.answers["uiautomator"] = hierarchy()

    def type_in(view):
        keyboard = WINDOW.format("InputMethod", "") + "    touchable region=SkRegion((0,500,360,800))\n"
        phone.answers |= {"dumpsys input_method": "mInputShown=true", "dumpsys window": keyboard}
        for x in (0.1, 0.5, 0.9):
            phone.touch((x, 0.8))
        phone.answers["uiautomator"] = view
        time.sleep(1.2)
        phone.answers |= {"dumpsys input_method": "mInputShown=false", "uiautomator": hierarchy()}

    def person():
        for stroke in (
            ((0.5, 0.3),),
            ((0.5, 0.7), (0.5, 0.2)),
            ((0.01, 0.5), (0.4, 0.5)),
            ((0.5, 0.99), (0.5, 0.7)),
        ):
            time.sleep(0.9)
            phone.touch(*stroke)
        time.sleep(0.9)
        type_in(hierarchy("你好"))
        phone.touch((0.5, 0.3), seconds=0.7)
        time.sleep(0.9)
        type_in(hierarchy("hunter2", "true"))

    focusgui.record(tmp_path / "out", "Do it", "android", person)
    steps = focusgui.load_episodes(tmp_path / "out")[0].steps
    kinds = [A.TAP, A.SWIPE_UP, A.BACK, A.HOME, A.INPUT, A.LONG_PRESS, A.TASK_COMPLETE]
    assert [step.gold.type for step in steps] == kinds and observe(steps[0], Inputs()).clip
    assert (steps[0].gold.box, steps[4].gold.text) == ((100, 200, 260, 280), "你好")
    assert "hunter2" not in (tmp_path / "out" / "merged_sorted.json").read_text(encoding="utf-8")
    changed = [tuple(words[-2:]) for words in phone.commands if words[:2] == ["settings", "put"]]
    assert changed == [
        (name, value) for value in "01" for name in ("show_password", "show_touches", "pointer_location")
    ]


@given(st.floats(0, 1), st.floats(0, 1), st.integers(0, 3))
def test_turning_a_touch_and_turning_it_back_changes_nothing(x, y, rotation):
    assert turned(turned((x, y), rotation), -rotation % 4) == pytest.approx((x, y))


@given(st.text("ab", max_size=5), st.text("xy", min_size=1), st.text("ab", max_size=5))
def test_typed_text_is_found_wherever_the_cursor_was(head, typed, tail):
    assert added_text(head + tail, head + typed + tail) == typed
