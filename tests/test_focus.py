"""The parts that `focus` adds: words, pixel maps and the pointer's geometry."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import focusgui
from focusgui import Action, ActionType, Observation
from focusgui.core.actions import SWIPES
from focusgui.core.episodes import Episode, Gold
from focusgui.core.policy import Decision
from focusgui.core.prompt import user_text
from focusgui.devices.sandbox import clips
from focusgui.devices.sandbox.sounds import EFFECTS, effect
from focusgui.methods.focus.percept import SENSES, find_words, perceive, word_marks
from focusgui.methods.focus.pointer import coverage, peak
from focusgui.policies.zoom import Zoom
from focusgui.scoring.rules import hits
from focusgui.senses import pixels, spectrum

SCREEN = Image.new("RGB", (540, 1080), "white")


@pytest.fixture(scope="module")
def agent(smol, data):
    return focusgui.train(data, focusgui.Engine(smol), dev=[], epochs=1)


@given(
    st.sampled_from(pixels.GRIDS),
    st.floats(0, 0.7),
    st.floats(0, 0.7),
    st.floats(0.03, 0.3),
    st.floats(0.03, 0.3),
)
def test_the_peak_of_a_boxs_own_map_is_inside_it(grid, left, top, width, height):
    gold = Gold(
        ActionType.TAP, (700, 1500), (700 * left, 1500 * top, 700 * (left + width), 1500 * (top + height))
    )
    target = coverage(gold, *grid)
    assert float(target.sum()) == pytest.approx(1) and hits(peak(target), gold)


def test_a_misheard_word_still_echoes():
    text = user_text("Pause at 'childhood' 然后", 0, (), "My child hoods, yes")
    spans = find_words(text)
    echoes = {
        text.text[a:b]: float(mark) for (a, b), mark in zip(spans, word_marks(text, spans)[:, 1], strict=True)
    }
    assert list(echoes)[-2:] == ["然", "后"] and echoes["childhood"] > 0.8 and echoes["Pause"] < 0.3


@pytest.mark.parametrize("kind", SWIPES)
def test_motion_has_the_direction_of_the_dot(kind):
    _, summary = pixels.change(clips.film(SCREEN, clips.moving_dot(Random(0), kind)).frames, 96, 48)
    start, end = SWIPES[kind]
    assert torch.cosine_similarity(summary[1:3], torch.tensor(np.subtract(end, start)).float(), 0) > 0.99


def test_change_maps_tell_first_from_last():
    first, last = (0, 0, 200, 100), (300, 900, 500, 1000)
    maps, _ = pixels.change(clips.film(SCREEN, clips.flashes(Random(0), [first, last])).frames, 96, 48)
    for box, found in ((first, maps[1]), (last, maps[2])):
        assert hits(peak(found), Gold(ActionType.TAP, SCREEN.size, box))
    assert not pixels.change([SCREEN] * 4, 96, 48)[0].any()


def test_text_is_found_in_the_goal(smol):
    engine, seen = focusgui.Engine(smol), Observation('Type "Café 24", then 搜索周杰伦', SCREEN)
    percept = perceive(engine.encode(seen, SENSES), engine.shared)
    found = [percept.quote(*percept.find(text)) for text in ("café 24", "周杰伦")]
    assert found == ["Café 24", "周杰伦"] and percept.find("tea") is None


@pytest.mark.parametrize(
    ("size", "goal"), [((540, 1080), "Tap it"), ((1280, 720), " "), ((50, 50), "好" * 400)]
)
def test_any_screen_and_goal_get_a_valid_action_and_a_map(agent, size, goal):
    decision = agent.act(Observation(goal, Image.new("RGBA", size), 1, ("do something new",)))
    assert decision.action is not None and sum(decision.priorities.values()) == pytest.approx(1)
    rows, columns = decision.pointer_map.shape
    assert np.sign(rows - columns) == np.sign(size[1] - size[0])
    assert decision.pointer_map.sum() == pytest.approx(1, abs=1e-4)


def test_the_heads_fit_their_training_steps(agent, data):
    metrics = focusgui.evaluate(data, agent, split="train")
    assert metrics["type_match"] > 0.9 and metrics["invalid_outputs"] == 0


def test_zoom_maps_the_second_point_back():
    class FindsRed:
        def act(self, seen):
            y, x = np.argwhere(np.array(seen.screenshot)[..., 1] < 128).mean(0)
            point = int(1000 * x / 540) + 40, int(1000 * y / 1080)  # always 40 to the right
            return Decision(Action(ActionType.TAP, point).to_json())

    screen = SCREEN.copy()
    screen.paste("red", (422, 206, 442, 226))  # centred on (800, 200)
    assert Zoom(FindsRed()).act(Observation("Tap red", screen)).action.point == pytest.approx(
        (820, 200), abs=2
    )


def test_enter_follows_the_text_where_the_demonstrations_pressed_it(smol, data):
    step, episodes = focusgui.load_episodes(data)[0].steps[0], []
    for word in ("tea", "milk", "rice", "salt", "oil", "jam"):
        for verb, ending in (("Search for", "\n"), ("Type", "")):
            gold = Gold(ActionType.INPUT, step.gold.size, text=f"{word}{len(episodes)}{ending}")
            own = replace(step, goal=f"{verb} {gold.text.strip()}", gold=gold, audio=None, video=None)
            episodes.append(Episode("app", str(len(episodes)), (own,)))
    agent = focusgui.train(episodes, focusgui.Engine(smol), dev=[])
    typed = [agent.act(Observation(goal, SCREEN)).action.text for goal in ("Search for figs", "Type figs")]
    assert typed == ["figs\n", "figs"]


def test_a_sounds_summary_follows_the_cue_and_not_the_music_or_the_window():
    def heard(name, seconds, start, pitch):
        wave = 0.02 * np.sin(2 * np.pi * pitch * np.arange(seconds * 16000) / 16000)
        cue = effect(Random(0), name)
        wave[start : start + len(cue)] += 0.5 * cue
        return spectrum.summarise(wave.astype(np.float32))

    first, second = (
        torch.stack([heard(name, *how) for name in EFFECTS]) for how in ((2, 1000, 120), (3, 25000, 200))
    )
    assert torch.cdist(first, second).argmin(1).tolist() == [0, 1, 2, 3]
    assert not spectrum.summarise(np.zeros(16000, np.float32)).any()


def test_demonstrations_with_the_webs_actions_are_learned(smol, data, tmp_path):
    step, episodes = focusgui.load_episodes(data)[0].steps[0], []
    for word in ("tea", "milk", "rice", "salt", "oil", "jam"):
        for goal, action in (
            (f"Change it to {word}", Action(ActionType.REPLACE, text=word)),
            (f"Hover over {word}", Action(ActionType.HOVER, (200, 200))),
            (f"Scroll past {word}", Action(ActionType.SCROLL, (500, 500), by=(0, -400))),
        ):
            own = replace(step, goal=goal, gold=Gold.of(action, step.gold.size), audio=None, video=None)
            episodes.append(Episode("app", str(len(episodes)), (own,)))
    focusgui.train(episodes, engine := focusgui.Engine(smol), tmp_path, dev=[])
    agent = focusgui.Agent.from_pretrained(tmp_path, engine)
    change, hover, scroll = (
        agent.act(Observation(f"{verb} figs", SCREEN)).action
        for verb in ("Change it to", "Hover over", "Scroll past")
    )
    assert change == Action(ActionType.REPLACE, text="figs")
    assert (hover.type, scroll.type) == (ActionType.HOVER, ActionType.SCROLL)
