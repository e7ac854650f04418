"""Synthesised effects and room noise, different every time."""

from random import Random

import numpy as np

from focusgui.core.media import SAMPLE_RATE, Sound

EFFECTS = ("bell", "alarm", "knock", "whistle")


def effect(rng: Random, name: str) -> Sound:
    time = np.arange(int(rng.uniform(0.7, 1.2) * SAMPLE_RATE)) / SAMPLE_RATE
    phase = 2 * np.pi * rng.uniform(0.75, 1.35) * time  # times a frequency in Hz
    if name == "bell":
        partials = sum(np.sin(700 * ratio * phase) / ratio for ratio in (1, 2, 2.76, 5.4))
        wave = partials * np.exp(-rng.uniform(3, 6) * time)
    elif name == "alarm":
        wave = np.sign(np.sin(900 * phase)) * (time * rng.uniform(3, 6) % 1 < 0.55)
    elif name == "knock":
        since = time % rng.uniform(0.18, 0.32)
        wave = (np.sin(150 * phase) + 0.5 * np.sin(410 * phase)) * np.exp(-55 * since)
    else:
        wave = np.sin(1300 * phase * (1 + rng.uniform(0.1, 0.4) * time)) * np.sin(np.pi * time / time[-1])
    return (wave / np.abs(wave).max()).astype(np.float32)


def in_room(rng: Random, sound: Sound | None = None) -> Sound:
    """Two seconds or more of faint noise, with `sound` somewhere in it."""
    length = 0 if sound is None else len(sound)
    total = max(2 * SAMPLE_RATE, length + SAMPLE_RATE // 2)
    room = np.random.default_rng(rng.getrandbits(32)).normal(0, rng.uniform(0.0005, 0.004), total)
    if sound is not None:
        start = rng.randrange(total - length)
        room[start : start + length] += rng.uniform(0.25, 0.8) * sound
    return room.astype(np.float32)
