"""`focus` learns from a few demonstrations on drawn screens, with the real senses."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from torch.testing import assert_close

import focusgui
from focusgui import Action, ActionType, Observation, Outcome
from focusgui.core.episodes import Gold
from focusgui.core.policy import Decision
from focusgui.datasets import writer
from focusgui.datasets.steps import observe_all
from focusgui.methods.focus.answers import answer
from focusgui.methods.focus.features import SHORTER
from focusgui.methods.focus.spelling import Runs, fold
from focusgui.policies.zoom import Zoom
from focusgui.scoring.rules import is_exact
from scripted import Scripted

A, SIZE = ActionType, (420, 420)
TAUGHT = "Apple Bridge Candle Desert Engine Forest Garden Harbor Island Jacket Kettle Ladder".split()
UNSEEN = "Mirror Needle Orange Pencil Rocket Shadow".split()
FIELD = 110, 20, 400, 60


def listed(names):
    """Rows with a name, a star and a bin each, under a field."""
    pen = ImageDraw.Draw(screen := Image.new("RGB", SIZE, "white"))
    pen.text((20, 30), "Note:", "black", font_size=20)
    pen.rectangle(FIELD, outline="grey")
    for row, name in enumerate(names):
        pen.text((20, y := 100 + 60 * row), name, "black", font_size=20)
        pen.regular_polygon((290, y + 12, 14), 3, fill="orange")
        pen.rectangle((350, y, 372, y + 24), outline="red", width=4)
    return screen


def task(names, number):
    """A goal, its screen and its golds."""
    names = (rng := Random(number)).sample(names, 5)
    name, y = names[row := rng.randrange(5)], 100 + 60 * row
    word, star, bin_ = (15, y - 5, 120, y + 30), (272, y - 5, 308, y + 30), (345, y - 5, 377, y + 30)
    goal, *golds = [
        (f"Open {name}", Gold(A.TAP, SIZE, word)),
        (f"Delete {name}", Gold(A.TAP, SIZE, bin_)),
        (f"Mark {name} as a favourite", Gold(A.RIGHT_CLICK, SIZE, star, keys="Shift")),
        (f"Drag {name} to the note", Gold(A.DRAG, SIZE, word, FIELD)),
        (
            f"Write {name} {number}00 down",
            Gold(A.TAP, SIZE, FIELD),
            Gold(A.REPLACE, SIZE, text=f"{name} {number}00\n"),
        ),
        (
            f"Sign in, past {name}",
            Gold(A.INPUT, SIZE, text="<secret:pin>"),
            Gold(A.KEY, SIZE, keys="Tab Enter"),
        ),
        (f"Scroll up from {name}", Gold(A.SCROLL, SIZE, (200, 250) * 2, by=(0, -210))),
    ][number % 7]
    return goal, listed(names), [*golds, Gold(A.TASK_COMPLETE, SIZE)]


def recorded(folder, tasks):
    def steps(goal, screen, golds):
        history = [gold.action.to_history() for gold in golds]
        return [
            (Observation(goal, screen, n, tuple(history[:n])), gold, None) for n, gold in enumerate(golds)
        ]

    writer.write(folder, (writer.Demonstration("app", f"T{n}", steps(*own)) for n, own in enumerate(tasks)))
    return folder


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    focusgui.train(recorded(folder / "demos", [task(TAUGHT, n) for n in range(42)]), out=folder / "adapter")
    return focusgui.Agent.from_pretrained(folder / "adapter")


@pytest.mark.model
@pytest.mark.parametrize("look", ["same", "dark", "large"])
def test_it_learns_to_point_type_and_use_the_webs_actions_on_unseen_names(taught, tmp_path, look):
    change = {
        "same": lambda own: own,
        "dark": ImageOps.invert,
        "large": lambda own: ImageOps.scale(own, 1.5),
    }[look]
    right = []
    for goal, screen, golds in (task(UNSEEN, n) for n in range(100, 114)):
        screen, history = change(screen), [gold.action.to_history() for gold in golds]
        for n, gold in enumerate(golds):
            decision = taught.act(Observation(goal, screen, n, tuple(history[:n]), earlier=(screen,) * n))
            right.append(is_exact(decision.action, gold) and decision.action.keys == gold.keys)
    assert np.mean(right) >= (0.93 if look == "same" else 0.85)
    assert len(taught.config.train_episodes) == 42 and taught.config.backbone == "lite"


@pytest.mark.model
def test_recorded_steps_and_live_ones_get_the_same_decisions(taught, tmp_path):
    [episode] = focusgui.load_episodes(recorded(tmp_path, [task(UNSEEN, 4)]))
    for step, decision in zip(episode.steps, taught.predict(episode.steps), strict=True):
        live = taught.act(observe_all(step, taught.backbone.inputs))
        assert live.output == decision.output and live.confidence == pytest.approx(
            decision.confidence, abs=0.01
        )


@pytest.mark.model
@pytest.mark.parametrize(
    "goal", ["What will the weather be like in Oslo?", "Order three pizzas", "明天北京会下雨吗"]
)
def test_a_run_stops_before_acting_on_a_goal_unlike_any_taught(taught, goal):
    result = focusgui.run(goal, taught, phone := focusgui.Sandbox())
    assert (result.outcome, phone.history) == (Outcome.UNSURE, []) and "unlike any" in result.reason
    assert taught.act(Observation("Delete Mirror", listed(UNSEEN[:5]))).confidence > 0.5


@pytest.mark.parametrize(
    ("confidences", "outcome", "acted"),
    [
        ((0.95, 0.95, 0.95), Outcome.DONE, 3),
        ((0.9, 0.3, 0.9), Outcome.UNSURE, 1),
        ((0.9, 0.9, 0.9), Outcome.UNSURE, 2),
    ],
)
def test_a_run_neither_acts_nor_says_done_when_unsure(confidences, outcome, acted):
    class Doubting(Scripted):
        def act(self, seen):
            return replace(super().act(seen), confidence=confidences[seen.step])

    script = Action(A.BACK), Action(A.HOME), Action(A.TASK_COMPLETE)
    assert focusgui.run("Leave", Doubting(*script), phone := focusgui.Sandbox()).outcome == outcome
    assert len(phone.history) == acted
    assert focusgui.run("Leave", Doubting(*script), phone, min_confidence=0).outcome == Outcome.DONE


@pytest.mark.model
@pytest.mark.parametrize(
    ("size", "goal"), [((540, 1080), "Open it"), ((1280, 720), " "), ((1, 1), "好" * 400), ((50, 900), "?")]
)
def test_any_screen_and_goal_get_a_valid_action_and_a_map(taught, size, goal):
    decision = taught.act(Observation(goal, Image.new("RGBA", size), 1, ("do something new",)))
    assert decision.action is not None and sum(decision.priorities.values()) == pytest.approx(1)
    assert decision.priorities["sound"] == 0 and 0 <= decision.confidence <= 1
    rows, columns = decision.pointer_map.shape
    assert np.sign(rows - columns) == np.sign(size[1] - size[0])
    assert decision.pointer_map.sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.model
def test_an_adapter_is_the_same_whatever_the_pin_and_names_what_it_cannot_learn(tmp_path, capsys):
    def weights(pin):
        screen, done = listed(TAUGHT[:3]), Gold(A.TASK_COMPLETE, SIZE)
        tasks = [
            (f"{verb} {pin}", screen, [Gold(A.INPUT, SIZE, text=pin), done]) for verb in ("Enter", "Type")
        ]
        tasks.append(("Greet them", screen, [Gold(A.INPUT, SIZE, text="Good morning"), done]))
        return focusgui.train(recorded(tmp_path / pin, tasks), epochs=2).method.state_dict()

    assert_close(first := weights("4821"), weights("7093"), atol=0, rtol=0)
    assert b"morning" not in b"".join(own.numpy().tobytes() for own in first.values())
    printed = capsys.readouterr().err
    assert "1 steps, such as app/T2 step 0, type text" in printed and "of 3 demonstrations" in printed
    assert "goals like these:" in printed and "Greet them" in printed


def test_a_backbone_writes_the_text_that_stands_nowhere(smol, tmp_path):
    golds = [Gold(A.INPUT, SIZE, text="Good morning\n"), Gold(A.TASK_COMPLETE, SIZE)]
    data = recorded(tmp_path / "demos", [("Greet them", listed(TAUGHT[n : n + 2]), golds) for n in range(2)])
    focusgui.train(data, engine := focusgui.Engine(smol), tmp_path / "adapter", epochs=30)
    decision = focusgui.Agent.from_pretrained(tmp_path / "adapter", engine).act(
        Observation("Greet them", listed([]))
    )
    assert (
        decision.action.type == A.INPUT and decision.action.text.endswith("\n") and decision.confidence > 0.4
    )


def test_lite_is_refused_where_a_language_model_is_needed(cli, data, tmp_path):
    assert (
        "lite has no language model"
        in cli("train", data, "--out", tmp_path, "--method=paper", "--backbone=lite")[0]
    )


@given(st.lists(st.text("abcd好", min_size=1, max_size=5), min_size=1, max_size=8), st.data())
def test_a_quoted_run_covers_its_own_words(words, draw):
    first = draw.draw(st.integers(0, len(words) - 1))
    last = draw.draw(st.integers(first, len(words) - 1))
    [scores] = Runs(words).quoted([fold(" ".join(words[first : last + 1]).upper() + ".")])
    assert (scores[first : last + 1] > 0.99).all() and not Runs(words).quoted([fold("xyz")]).any()


def test_the_projection_that_adapters_rely_on_is_the_same_in_every_numpy():
    assert (SHORTER[0, 0], SHORTER[-1, -1]) == pytest.approx((-0.015529, -0.15481), abs=1e-5)


def test_zoom_maps_the_second_point_back():
    class FindsRed:
        def act(self, seen):
            y, x = np.argwhere(np.array(seen.screenshot)[..., 1] < 128).mean(0)
            point = int(1000 * x / 540) + 40, int(1000 * y / 1080)  # always 40 to the right
            return Decision(Action(ActionType.TAP, point).to_json())

    screen = Image.new("RGB", (540, 1080), "white")
    screen.paste("red", (422, 206, 442, 226))  # centred on (800, 200)
    assert Zoom(FindsRed()).act(Observation("Tap red", screen)).action.point == pytest.approx(
        (820, 200), abs=2
    )


@pytest.mark.model
def test_the_grip_of_a_text_area_is_not_taught_as_the_area(taught):
    pen = ImageDraw.Draw(screen := listed(TAUGHT[:1]))
    pen.rectangle(area := (20, 160, 400, 400), outline="grey")
    pen.regular_polygon((380, 380, 10), 3, fill="black")
    tokens = taught.method.read(Observation("Write a note", screen)).tokens
    aims = answer(tokens, Gold(A.TAP, SIZE, area)).aims[:, 0]
    grip = tokens.elements.at(np.array([380, 380]) / tokens.percept.screen.unit)
    assert tokens.elements.sides[grip, 0] < 3 and aims.any() and not aims[grip]
