"""Events in a stream, and waiting for them. The sounds are synthetic, and so is the moving picture."""

import io
import time
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

import focusgui
from focusgui import Action, ActionType, Observation, Outcome
from focusgui.core.episodes import Gold
from focusgui.core.media import SAMPLE_RATE
from focusgui.datasets import writer
from focusgui.devices import base
from focusgui.devices.base import LiveDevice
from focusgui.devices.sandbox.sounds import effect
from focusgui.methods.focus.spelling import sketches
from focusgui.scoring.predictions import read_lines
from focusgui.scoring.rules import is_exact
from focusgui.senses.events import Happening, Stream
from focusgui.senses.marks import Listener
from focusgui.senses.recurring import discover
from scripted import Scripted

A, RATE, SIZE = ActionType, SAMPLE_RATE, (420, 420)
WAIT, DONE, BUTTON = Action(A.NONE), Action(A.TASK_COMPLETE), (30, 90, 130, 130)
SOUNDS = {name: effect(Random(1), name)[: RATE // 2] for name in ("bell", "whistle", "alarm")}


def mixed(seed, seconds, *sounds):
    """Each (name, time) under noise that swells and fades."""
    rng, length = np.random.default_rng(seed), int(seconds * RATE)
    whole = rng.normal(0, 0.03, length) * (1.2 + np.sin(np.arange(length) / rng.uniform(1000, 4000)))
    for name, at in sounds:
        part = whole[int(at * RATE) :][: RATE // 2]
        part += rng.uniform(0.1, 0.3) * SOUNDS[name][: len(part)]
    return whole.astype(np.float32)


@pytest.fixture(scope="module")
def marks():
    return discover([mixed(n, 3, ("bell", 0.8 + 0.35 * n)) for n in range(5)], np.eye(5))[:1]


def test_noise_has_no_mark():
    assert not len(discover([mixed(n, 3) for n in range(8)], np.eye(8)))


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(300, 40_000))
def test_a_learned_sound_counts_once_however_the_stream_is_cut(marks, piece):
    sound = mixed(9, 6, ("whistle", 0.5), ("bell", 1.9), ("alarm", 3), ("bell", 4.5))
    listener = Listener(marks)
    heard = [at for start in range(0, len(sound), piece) for at, _ in listener.hear(sound[start:][:piece])]
    assert heard == pytest.approx([1.9, 4.5], abs=0.1) and len(listener.tail) < RATE


def test_a_soft_note_is_told_from_notes_of_its_pitch_that_fade_otherwise():
    time = np.arange(RATE // 2) / RATE

    def played(seed, *notes):
        sound = mixed(seed, 3)
        for at, fading in notes:
            sound[int(at * RATE) :][: len(time)] += (
                0.5 * np.sin(2 * np.pi * 440 * time) * np.exp(-fading * time)
            )
        return sound

    found = discover([played(n, (0.8 + 0.31 * n, 14)) for n in range(5)], np.ones((5, 5)))
    heard = Listener(found[found[:, 1].norm(dim=1).argmax(), None]).hear(
        played(9, (0.3, 0), (1.2, 14), (2, 90))
    )
    assert [at for at, _ in heard] == pytest.approx([1.2], abs=0.05)


def test_a_sound_that_was_taught_in_silence_is_heard_there_and_under_noise():
    def alone(at):
        return np.pad(0.2 * SOUNDS["bell"], (int(at * RATE), 3 * RATE))[: 3 * RATE].astype(np.float32)

    found = discover([*map(alone, (0.8, 1.3, 2.1)), alone(3)], np.ones((4, 4)))[:1]
    for sound in alone(1.5), mixed(9, 3, ("whistle", 0.5), ("bell", 1.5)):
        assert [at for at, _ in Listener(found).hear(sound)] == pytest.approx([1.5], abs=0.1)


def test_music_ends_once_and_a_lone_chime_does_not(marks):
    quiet = np.zeros(2 * RATE, np.float32)
    sound = np.concatenate([mixed(0, 2), quiet, quiet, SOUNDS["bell"], quiet])
    assert [event.at for event in Stream(marks, [Happening.HUSH]).take(sound, ())] == [2]


def test_a_passing_caption_and_a_cut_are_seen_over_a_moving_picture(marks):
    def frame(number):
        blots = np.random.default_rng(number // 14).integers(0, 255, (8, 24, 3), np.uint8)
        scene = Image.fromarray(blots).resize((600, 200)).filter(ImageFilter.GaussianBlur(6))
        pen = ImageDraw.Draw(picture := scene.crop((2 * number, 0, 2 * number + 250, 200)))
        if 5 <= number < 8:
            pen.rectangle((40, 150, 170, 172), "black")
            pen.text((46, 153), "Upload complete", "white", font_size=14)
        return picture

    events = Stream(marks, list(Happening)).take(None, list(map(frame, range(20))))
    assert [(own.kind, 8 * own.at, own.text) for own in events] == [
        (Happening.SHOWN, 6, "Upload complete"),
        (Happening.CUT, 14, ""),
    ]


def test_a_sketch_survives_a_misreading_and_keeps_no_digit():
    own, misread, other = sketches(["Upload complete", "Upload comp1ets", "Upload started"])
    assert own @ misread > 0.7 > own @ other
    assert np.array_equal(*sketches(["Code 4821", "Code 9053"]))


def screen():
    pen = ImageDraw.Draw(picture := Image.new("RGB", SIZE, "white"))
    for row, label in enumerate(("Pause", "Share", "Next")):
        pen.text((40, 100 + 80 * row), label, "black", font_size=20)
    return picture


class Player(LiveDevice):
    """Plays its sound by the polls that it gets, and not by the clock."""

    name = "player"

    def __init__(self, sound=None):
        super().__init__()
        self.sound, self.played, self.sent = sound, 0, []
        screen().save(file := io.BytesIO(), "jpeg")
        self.tape.add_frame(file.getvalue())

    def news(self):
        self.played += RATE // 4
        return self.sound[self.played - RATE // 4 : self.played], ()

    def screenshot(self):
        return screen()

    def send(self, action):
        self.sent.append((action, self.played / RATE))

    def watch(self):
        pytest.fail("a run with no teacher must not record")


def test_a_live_wait_is_one_step_and_uses_none_up(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "WAIT", 0)
    policy = Scripted(*[WAIT] * 8, Action(A.BACK), DONE)
    run = focusgui.run("Go", policy, Player(), tmp_path, max_steps=2)
    assert run.outcome == Outcome.DONE and policy.seen[-1].history == (WAIT.to_history(), "back()")
    assert len(run.turns) == len(list(read_lines(tmp_path))) == focusgui.inspect(tmp_path)["steps"] == 3


@pytest.mark.parametrize(("seconds", "outcome"), [(0, Outcome.TIME_LIMIT), (60, Outcome.STUCK)])
def test_a_live_wait_ends_in_time_or_on_a_dead_screen(monkeypatch, seconds, outcome):
    monkeypatch.setattr(base, "WAIT", 0)
    assert focusgui.run("Go", Scripted(WAIT), Player(), max_wait=seconds).outcome == outcome


CHOICE = "Go back on a whistle, and go home on an alarm"
TASKS = [  # the goal, what comes first, the cue, and the action
    ("Tap Pause when the bell rings", "whistle", "bell", Gold(A.TAP, SIZE, BUTTON)),
    ("Tap Pause after the second bell", "bell", "bell", Gold(A.TAP, SIZE, BUTTON)),
    (CHOICE, "bell", "whistle", Gold(A.BACK, SIZE)),
    (CHOICE, "bell", "alarm", Gold(A.HOME, SIZE)),
]


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    def demonstration(number):
        goal, first, cue, gold = TASKS[number % len(TASKS)]
        late = Random(number).uniform(0.4, 2)
        windows = np.split(mixed(number, 6, (first, 0.5 + late), (cue, 6 - late)), 3)
        golds = [Gold(A.NONE, SIZE), Gold(A.NONE, SIZE), gold, Gold(A.TASK_COMPLETE, SIZE)]
        history = tuple(own.action.to_history() for own in golds)
        seen = (
            Observation(goal, screen(), n, history[:n], sound=own) for n, own in enumerate([*windows, None])
        )
        return writer.Demonstration(
            "player", str(number), [(*own, None) for own in zip(seen, golds, strict=True)]
        )

    folder = tmp_path_factory.mktemp("cues")
    writer.write(folder / "data", map(demonstration, range(5 * len(TASKS))))
    writer.write(folder / "dev", map(demonstration, range(100, 100 + len(TASKS))))
    focusgui.train(
        folder / "data", out=folder / "adapter", dev=folder / "dev", inputs=focusgui.Inputs(whisper=None)
    )
    return focusgui.Agent.from_pretrained(folder / "adapter"), folder / "dev"


@pytest.mark.model
@pytest.mark.parametrize(("goal", "first", "cue", "gold"), TASKS)
def test_five_late_people_teach_a_prompt_reaction_after_a_long_wait(
    taught, monkeypatch, goal, first, cue, gold
):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    player = Player(mixed(77, 125, (first, 40), (cue, 120)))
    run = focusgui.run(goal, taught[0], player, max_steps=2, max_wait=60)
    [(action, at)] = player.sent
    assert is_exact(action, gold) and 120 < at <= 120.5
    assert len(run.turns) == 3 and run.turns[1].decision.priorities["sound"] > 0.1


@pytest.mark.model
def test_recorded_steps_count_the_cues_of_their_earlier_waits(taught):
    steps = [step for episode in focusgui.load_episodes(taught[1]) for step in episode.steps]
    assert [own.action.type for own in taught[0].predict(steps)] == [step.gold.type for step in steps]
