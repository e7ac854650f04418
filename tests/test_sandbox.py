from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest

from focusgui import Action, ActionType, Sandbox
from focusgui.core.actions import TYPES
from focusgui.devices.sandbox.pools import POOLS


@pytest.fixture(scope="module")
def tasks():
    """Each task's dimension, and the action and cue of its steps."""
    made = (Sandbox(seed, pool).task for pool in POOLS for seed in range(60))
    return [(task.dimension, [(scene.gold.type, scene.cue) for scene in task.scenes]) for task in made]


def test_it_covers_every_dimension_and_action_in_up_to_eight_steps(tasks):
    assert len({dimension for dimension, _ in tasks}) == 5
    assert {kind for _, steps in tasks for kind, _ in steps} == set(TYPES)
    assert max(len(steps) for _, steps in tasks) == 8


def test_sound_or_clip_decides_over_two_fifths_of_episodes(tasks):
    assert np.mean([any(cue for _, cue in steps) for _, steps in tasks]) > 0.4


def test_the_step_number_does_not_tell_when_to_stop_waiting(tasks):
    kinds = Counter(
        kind for dimension, steps in tasks if dimension == "instant_response" for kind, cue in steps if cue
    )
    assert 0.35 < kinds[ActionType.NONE] / kinds.total() < 0.65


def test_the_screenshot_does_not_tell_either():
    scenes = [scene for seed in range(25) for scene in Sandbox(seed).task.scenes]
    pairs = [(a, b) for a, b in pairwise(scenes) if a.gold.type == ActionType.NONE and b.cue]
    assert pairs and all(a.screenshot.tobytes() == b.screenshot.tobytes() for a, b in pairs)


def test_pools_share_nothing():
    for first, second in combinations(POOLS.values(), 2):
        for name in ("nouns", "adjectives", "layouts", "voices"):
            assert not set(getattr(first, name)) & set(getattr(second, name))


def test_a_wrong_action_fails_the_task():
    phone = Sandbox(0)
    phone.act(Action(ActionType.TASK_COMPLETE))
    assert phone.failed and not phone.succeeded


def test_a_seed_gives_the_task_that_the_published_figures_used():
    assert Sandbox("0-0001", "test").goal == 'Type "bright feedback". Next, follow the ball with a swipe.'
    assert sum(len(Sandbox(f"0-{number:04d}", "test").task.scenes) for number in range(100)) == 395
