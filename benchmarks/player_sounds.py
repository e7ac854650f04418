"""How many of a theme's sounds are found after five examples each, and how often one is heard by mistake."""

import argparse
from collections import Counter
from itertools import count
from pathlib import Path
from random import Random

import numpy as np

from focusgui.core.media import SAMPLE_RATE, Sound
from focusgui.methods.focus.explaining import Wait, explain
from focusgui.senses.events import Happening, Stream
from focusgui.senses.meaning import sentence
from player_media import WORLDS, Programme, World, recording

EXAMPLES, TRIES, TOGETHER = 5, 10, 4  # of each sound; and sounds that one adapter learns
APART, LONG = 3, 600  # seconds between tries, and without any


def measure(world: World, paths: list[Path], rng: Random) -> Counter[str]:
    def wait(path: Path) -> Wait:
        programme = Programme(rng, world.taught, 8, [(6 - rng.uniform(0.3, 2), recording(path))])
        goal = sentence(f"Pause when you hear the {path.stem.replace('-', ' ')} sound")
        return Wait(goal, 0, programme.sound()[: 6 * SAMPLE_RATE], [])

    cues, lessons = explain([wait(path) for path in paths for _ in range(EXAMPLES)])

    def heard(sound: Sound) -> list[tuple[float, int]]:
        stream, pieces = (
            Stream(cues.marks, [Happening.MARK]),
            np.array_split(sound, len(sound) // SAMPLE_RATE),
        )
        return [(event.at, event.mark) for piece in pieces for event in stream.take(piece, ())]

    tries = list(zip(count(APART, APART), map(recording, paths * TRIES)))
    events = heard(Programme(rng, world.tried, APART * (len(tries) + 2), tries).sound())
    strays, total = heard(Programme(rng, world.tried, LONG).sound()), Counter(sounds=len(paths))
    for number, path in enumerate(paths):
        taught = [
            own for own in lessons[EXAMPLES * number :][:EXAMPLES] if own.noticed and own.cue is not None
        ]
        marks = {cues.cue(own.cue).number for own in taught}
        slots = {int(at + 0.3) // APART - 1 for at, own in events if own in marks}
        found = sum(slot % len(paths) == number for slot in slots)
        own = Counter(found=found, confused=len(slots) - found, false=sum(own in marks for _, own in strays))
        print(f"  {path.stem}: {dict(own)}", flush=True)
        total.update(own)
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--world", choices=list(WORLDS), required=True)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    world, total = WORLDS[args.world], Counter[str]()
    files = [path for path in world.sounds.values() if not path.name.startswith("audio-")]
    distinct = {recording(path).tobytes(): path for path in files if len(recording(path)) < 2 * SAMPLE_RATE}
    for rng in map(Random, range(args.seeds)):
        paths, groups = rng.sample(list(distinct.values()), len(distinct)), len(distinct) // TOGETHER
        for group in range(groups):
            total += measure(world, paths[group::groups], rng)
    print(
        f"{len(distinct)} sounds: {total['found'] / TRIES / total['sounds']:.1%} found; for each sound, "
        f"{total['false'] / total['sounds']:.2f} false starts in ten minutes, and "
        f"{total['confused'] / total['sounds']:.2f} among the other sounds' tries"
    )


if __name__ == "__main__":
    main()
