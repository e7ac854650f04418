"""A step through the senses. Each result is kept by its own content and version, in the store."""

import hashlib
import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, compress, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from cachetools import LRUCache
from PIL import Image

from focusgui.backbones.base import Backbone
from focusgui.backbones.lite import Lite
from focusgui.core.episodes import Step
from focusgui.core.media import CLIP_RATE, SAMPLE_RATE, Clip, Sound, audible, latest, read_clip, read_image
from focusgui.core.observation import REMEMBERED, Observation
from focusgui.datasets.steps import read_media, readers
from focusgui.engine.store import Store
from focusgui.senses.clauses import quoted
from focusgui.senses.clip import REGION, regions
from focusgui.senses.events import Event, Happening, Stream
from focusgui.senses.meaning import TELLING, Sentence, phrases, sentence
from focusgui.senses.screen import read_screen
from focusgui.senses.sound import STRETCH, stretches
from focusgui.system.files import digest
from focusgui.system.threads import ahead

# Raise one with any change to what it measures.
VERSIONS = {"words": 5, "screen": 4, "sound": 2, "clip": 1, "events": 5}
RUN = 8  # steps
SPEECH = 3.0  # seconds that are transcribed at once in a wait
OVERLAY_PIXELS = 960 * 540  # of a frame whose words are read
Arrays = dict[str, np.ndarray]


class Seen(NamedTuple):
    """A screen's E elements, as `read_screen` describes them."""

    size: np.ndarray
    unit: np.ndarray
    texts: list[str]
    edges: list[list[float]]
    kinds: np.ndarray
    lines: np.ndarray
    boxes: np.ndarray
    looks: np.ndarray
    meanings: np.ndarray
    rules: np.ndarray


class Events(NamedTuple):
    """Stretches of a sound, or regions of a clip."""

    looks: np.ndarray
    ago: np.ndarray
    boxes: np.ndarray


class Percept(NamedTuple):
    goal: Sentence
    screen: Seen
    history: tuple[str, ...]
    earlier: tuple[Seen, ...]  # the screens that the last of those actions were taken on
    heard: Sentence | None
    sound: Events
    clip: Events


def _nothing(width: int) -> Arrays:
    return Events(*(np.zeros((0, columns), np.float32) for columns in (width, 2, 4)))._asdict()


class Senses:
    def __init__(self, frozen: Backbone | Lite, store: Store) -> None:
        self.frozen, self.inputs, self.store = frozen, frozen.inputs, store
        self._recent = LRUCache[str, dict[str, torch.Tensor]](4 * REMEMBERED)
        self._locks = [threading.Lock() for _ in range(257)]  # so that nothing is measured twice at once
        self._hearing = threading.Lock()

    def perceive(self, seen: Observation) -> Percept:
        """Nothing of a live step goes to the store."""

        def screen(image: Image.Image) -> Seen:
            content = hashlib.sha256(f"{image.mode} {image.size}".encode() + image.tobytes()).hexdigest()
            return _seen(self._kept("screen", content, partial(self._screen, image, live=True), False))

        goal, now = self.sentence(seen.goal, False), screen(seen.screenshot)
        sound = self._sound(_hints(goal, now), seen.sound)
        return Percept(
            goal,
            now,
            seen.history,
            tuple(map(screen, seen.earlier[-min(len(seen.history), REMEMBERED) :] if seen.history else ())),
            *self._heard(sound, False),
            Events(**self._clip(seen.clip)),
        )

    def perceived(self, steps: Iterable[Step]) -> Iterator[Percept]:
        """What `perceive` gives for recorded steps. A thread takes a run, since neighbours are alike."""
        steps, threads = iter(steps), torch.get_num_threads()
        runs = iter(lambda: list(islice(steps, RUN)), [])
        return chain.from_iterable(
            ahead(lambda run: list(map(self._recorded, run)), runs, 2 * threads, threads)
        )

    def _recorded(self, step: Step) -> Percept:
        def kept(
            sense: str,
            name: str | None,
            read: Callable[..., Any],
            measure: Callable[..., Arrays],
            *given: object,
        ) -> Arrays:
            if not name:
                return measure(None)
            content = " ".join(map(str, (*given, read_media(step, name, digest))))
            return self._kept(sense, content, lambda: measure(read_media(step, name, read)), True)

        inputs, (_, read_small, read_sound) = self.inputs, readers(self.inputs)
        *earlier, screen = (
            _seen(kept("screen", name, read_image, self._screen)) for name in (*step.earlier, step.screenshot)
        )
        hints = _hints(goal := self.sentence(step.goal), screen)
        hearing = partial(self._sound, hints), inputs.seconds, inputs.whisper, hints
        sound = kept("sound", step.audio or step.video, read_sound, *hearing)
        clip = kept("clip", step.video, read_small, self._clip, inputs.seconds, inputs.frame_pixels)
        return Percept(goal, screen, step.history, tuple(earlier), *self._heard(sound, True), Events(**clip))

    def media(self, step: Step) -> tuple[Sound | None, Clip | None]:
        """Its sound, and its clip at a size at which words can be read."""
        read = partial(read_clip, seconds=self.inputs.seconds, pixels=OVERLAY_PIXELS)
        return self._sound_of(step), read_media(step, step.video, read) if step.video else None

    def _sound_of(self, step: Step) -> Sound | None:
        name = step.audio or step.video
        return read_media(step, name, readers(self.inputs)[2]) if name else None

    def waited(self, steps: Sequence[Step]) -> tuple[Sound, list[Event]]:
        """Of waits and the action after them: all sound, and the events but marks, timed from the end."""
        pieces = [own for own in map(self._sound_of, steps) if own is not None]
        sound = np.concatenate([np.zeros(0, np.float32), *pieces])
        wanted = _telling(self.sentence(steps[-1].goal))

        def measure() -> Arrays:
            stream = Stream(torch.zeros(0), (Happening.HUSH, Happening.CUT, Happening.SHOWN))
            events = [own._replace(at=own.at - len(sound) / SAMPLE_RATE) for own in stream.take(sound, ())]
            clips = (self.media(step)[1] for step in steps)
            seen = [own for clip in clips if clip for own in stream.take(None, clip.frames)]
            events += [own._replace(at=own.at - stream.frames / CLIP_RATE) for own in seen]
            # As in a live wait, a word gets more than one chance.
            for end in (max(0, len(sound) - round(ago * SAMPLE_RATE)) for ago in (0, 0.6, 1.2)):
                if said := self.spotted(latest(sound[:end], SPEECH - 0.5), wanted):
                    events.append(Event(Happening.SAID, -1, text=said))
            return {"text": _packed(events)}

        files = [
            read_media(step, name, digest) for step in steps for name in (step.audio, step.video) if name
        ]
        content = json.dumps([self.inputs.seconds, self.inputs.whisper, files, wanted])
        rows = json.loads(self._kept("events", content, measure, True)["text"].tobytes())
        return sound, [Event(Happening(kind), *rest) for kind, *rest in rows]

    def said(self, sound: Sound, hints: str = "") -> str:
        with self._hearing:
            return self.frozen.ears.words(sound, hints) if self.frozen.ears else ""

    def spotted(self, sound: Sound, wanted: Sequence[str]) -> str:
        with self._hearing:
            return self.frozen.ears.spot(sound, wanted) if audible(sound) and self.frozen.ears else ""

    def _kept(self, sense: str, content: str, measure: Callable[[], Arrays], stored: bool) -> Arrays:
        key = hashlib.sha256(f"{sense} {VERSIONS[sense]} {content}".encode()).hexdigest()
        with self._locks[hash(key) % len(self._locks)]:
            found = self.store.get(key) if stored else self._recent.get(key)
            if found is None:
                found = {name: torch.tensor(array) for name, array in measure().items()}
                self.store.put(key, found) if stored else self._recent.update({key: found})
        return {name: tensor.numpy() for name, tensor in found.items()}

    def sentence(self, text: str, stored: bool = True) -> Sentence:
        def measure() -> Arrays:
            return {name: own for name, own in sentence(text)._asdict().items() if name != "text"}

        return Sentence(text, **self._kept("words", text, measure, stored))

    def _screen(self, image: Image.Image, live: bool = False) -> Arrays:
        screen = read_screen(image, torch.get_num_threads() if live else 1)
        texts = [element.text for element in screen.elements]
        return {
            "size": np.array(screen.size),
            "unit": np.array(screen.unit),
            "text": _packed([texts, [element.edges for element in screen.elements]]),
            "kinds": np.array([element.kind for element in screen.elements], int),
            "lines": np.array([element.line for element in screen.elements], int),
            "boxes": np.array([element.box for element in screen.elements], np.float32).reshape(-1, 4),
            "looks": screen.looks.astype(np.float16),
            "meanings": phrases(texts),
            "rules": screen.rules,
        }

    def _sound(self, hints: str, sound: Sound | None) -> Arrays:
        if sound is None or not audible(sound := latest(sound, self.inputs.seconds)):
            return {"text": _packed("")} | _nothing(STRETCH)
        looks, ago = stretches(sound)
        text = self.said(sound, hints) if len(looks) else ""
        return {"text": _packed(text), "looks": looks, "ago": ago, "boxes": np.zeros((0, 4))}

    def _heard(self, arrays: Arrays, stored: bool) -> tuple[Sentence | None, Events]:
        text = json.loads(arrays.pop("text").tobytes())
        return self.sentence(text, stored) if text else None, Events(**arrays)

    def _clip(self, clip: Clip | None) -> Arrays:
        return Events(*regions(clip.last(self.inputs.seconds)))._asdict() if clip else _nothing(REGION)


def _hints(goal: Sentence, screen: Seen) -> str:
    """What is likely to be said. Whisper heeds the end most, and spells badly once it copies capitals."""
    hints = ", ".join(dict.fromkeys(text for text in screen.texts if len(text) > 1)) + f". {goal.text}"
    return re.sub("[A-Z]{4,}", lambda word: word[0].title(), hints)


def _telling(goal: Sentence) -> list[str]:
    """What a goal may wait to hear: its quotations, or else its rare words."""
    rare = compress(goal.words, (goal.rarity > TELLING) & (np.diff(goal.spans)[:, 0] > 2))
    ends = np.diff(quoted(goal.text, goal.spans), prepend=False, append=False).nonzero()[0].reshape(-1, 2)
    return [goal.quote(first, stop - 1) for first, stop in ends.tolist()] or list(rare)


def _seen(arrays: Arrays) -> Seen:
    texts, edges = json.loads(arrays.pop("text").tobytes())
    return Seen(texts=texts, edges=edges, **arrays)


def _packed(value: object) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)
