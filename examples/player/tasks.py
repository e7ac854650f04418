"""Random tasks for the player's page. All of it is synthetic; the pools share no label or layout."""

import base64
import io
from random import Random
from typing import Any

import numpy as np

from focusgui.core.choices import PoolName
from focusgui.core.media import SAMPLE_RATE, write_sound
from focusgui.devices.sandbox.pools import POOLS
from focusgui.devices.sandbox.sounds import EFFECTS, effect

CONTROLS = ("Pause", "Mute", "Next", "Repeat", "Share", "Like")
EVENTS = {
    "bell": "the bell rings",
    "alarm": "the alarm goes off",
    "knock": "you hear a knock",
    "whistle": "the whistle blows",
}
IN_TIME = 5.0  # seconds after a cue begins, within which the page accepts the click
TRACK_SECONDS = 20
Task = dict[str, Any]


def make_task(number: int, pool_name: PoolName) -> Task:
    """Odd tasks begin with a wait for a sound."""
    rng, pool = Random(f"{pool_name}-{number}"), POOLS[pool_name]
    controls = ["Pause", *rng.sample(CONTROLS[1:], 3)]
    rng.shuffle(controls)

    def page() -> dict[str, Any]:
        title, *labels = (noun.capitalize() for noun in rng.sample(pool.nouns, rng.randint(6, 7)))
        return {"title": title, "labels": labels, "layout": rng.choice(pool.layouts)}

    steps, pages, phrases = list[dict[str, Any]](), [page()], []

    def click(label: str, **more: Any) -> None:
        steps.append({"label": label, **more})
        pages.append(page() if label in pages[-1]["labels"] else pages[-1])

    # Other sounds come before the cue, and in tasks that have none.
    cue, at = rng.choice(EFFECTS), round(rng.uniform(1.5, 10), 1)
    sounds = [
        (rng.choice([name for name in EFFECTS if name != cue]), at - gap) for gap in (3.5, 7) if gap < at
    ]
    if number % 2:
        label = rng.choice(["Pause", rng.choice(controls), rng.choice(pages[0]["labels"])])
        order = label.lower() if label in ("Pause", "Mute") else f"tap {label}"
        phrases.append(
            rng.choice(("{0} when {1}", "when {1}, {0}", "{0} as soon as {1}")).format(order, EVENTS[cue])
        )
        click(label, **{"from": at, "until": at + IN_TIME})
        sounds.append((cue, at))
    for _ in range(rng.randint(0, 1) if number % 2 else rng.randint(1, 3)):
        if rng.random() < 0.25 and not any("text" in step for step in steps):
            text = rng.choice(pool.nouns)
            phrases.append(f"search for {text}")
            click("Search")
            click("typing", text=text)
        else:
            label = rng.choice(pages[-1]["labels"] * 2 + controls)
            phrases.append(rng.choice(("tap {}", "open {}", "choose {}")).format(label))
            click(label)
    goal = ", then ".join(phrases)
    return {
        "goal": f"{goal[0].upper()}{goal[1:]}.",
        "steps": steps,
        "pages": pages,
        "controls": controls,
        "playerLast": rng.random() < 0.5,
        "style": _style(rng),
        "track": _track(rng, sounds),
    }


def _style(rng: Random) -> str:
    hue = rng.randrange(360)
    paper, card, ink = rng.choice(((97, 90, 12), (100, 94, 20), (10, 20, 94)))
    values = {
        **{
            name: f"hsl({hue} 25% {light}%)"
            for name, light in (("paper", paper), ("card", card), ("ink", ink))
        },
        "accent": f"hsl({hue} 65% 50%)",
        "font": rng.choice(("sans-serif", "serif")),
        "size": f"{rng.randint(17, 21)}px",
        "round": f"{rng.choice((2, 8, 16))}px",
        "cover": f"{rng.randint(60, 190)}px",
    }
    return ";".join(f"--{name}:{value}" for name, value in values.items())


def _track(rng: Random, sounds: list[tuple[str, float]]) -> str:
    """Soft chords with the sounds over them, as a data URL."""
    time = np.arange(TRACK_SECONDS * SAMPLE_RATE) / SAMPLE_RATE
    root = rng.uniform(110, 220)
    swells = ((ratio, 1 + np.sin(time * rng.uniform(0.5, 2))) for ratio in (1, 1.25, 1.5))
    track = sum(0.01 * swell * np.sin(2 * np.pi * root * ratio * time) for ratio, swell in swells)
    for name, at in sounds:
        sound, start = effect(rng, name), int(at * SAMPLE_RATE)
        track[start : start + len(sound)] += rng.uniform(0.3, 0.8) * sound
    write_sound(file := io.BytesIO(), track.astype(np.float32))
    return f"data:audio/wav;base64,{base64.b64encode(file.getvalue()).decode()}"
