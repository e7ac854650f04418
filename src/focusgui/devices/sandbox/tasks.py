"""The sandbox's tasks. A goal has up to four parts; a part is a phrase and the scenes it leads through."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from PIL import Image

from focusgui.core.actions import SWIPES, TOUCHES, ActionType
from focusgui.core.episodes import Gold
from focusgui.core.media import Clip, Sound
from focusgui.devices.sandbox import clips
from focusgui.devices.sandbox.pools import Pool
from focusgui.devices.sandbox.screens import Rect, Screen, Theme
from focusgui.devices.sandbox.sounds import EFFECTS, effect, in_room
from focusgui.devices.sandbox.speech import speak

MAX_STEPS = 8
_WORDING = {
    ActionType.TAP: ("tap {}", "open {}", "select {}", "press {}", "choose {}", "click on {}", "go to {}"),
    ActionType.DOUBLE_TAP: ("double-tap {}", "double tap {}", "double-click {}"),
    ActionType.LONG_PRESS: ("long-press {}", "hold {}", "press and hold {}"),
    ActionType.SWIPE_UP: ("swipe up", "flick upwards"),
    ActionType.SWIPE_DOWN: ("swipe down", "pull down to refresh"),
    ActionType.SWIPE_LEFT: ("swipe left", "slide to the left"),
    ActionType.SWIPE_RIGHT: ("swipe right", "slide to the right"),
    ActionType.BACK: ("go back", "return to the previous page"),
    ActionType.HOME: ("go home", "leave for the home screen"),
}
_GESTURES = (*SWIPES, ActionType.BACK, ActionType.HOME)
_CHATTER = ("Today we talk about the {}.", "I was thinking of the {}.", "And now, the {}.", "This is my {}.")
_PROBLEMS = (
    ("Error", "This page is not available."),
    ("No connection", "The server cannot be reached."),
    ("Access denied", "Your account is not allowed here."),
)


@dataclass(frozen=True)
class Scene:
    screenshot: Image.Image
    clip: Clip | None
    sound: Sound | None
    gold: Gold
    cue: str | None


@dataclass(frozen=True)
class Task:
    goal: str
    dimension: str
    scenes: list[Scene]


Part = tuple[str, list[Scene]]


class Author:
    """Writes one random task."""

    def __init__(self, rng: Random, pool: Pool) -> None:
        self.rng, self.pool = rng, pool
        self.theme, self.voice = Theme.draw(rng), rng.choice(pool.voices)
        self.quotes = rng.choice(("{}", '"{}"', "'{}'"))

    def task(self) -> Task:
        """One part that sets the task's dimension, somewhere among up to three plain ones."""
        rng = self.rng
        kinds: dict[str, tuple[Callable[[], Part], ...]] = {
            "localization": (self.touch, self.touch, self.find),
            "semantic_understanding": (self.spoken_label, self.spoken_label, self.dictation, self.category),
            "cross_modal_discrimination": (self.which_sound, self.flash),
            "temporal_reasoning": (self.keyword, self.keyword, self.dot, self.last_flash),
            "instant_response": (self.await_sound, self.await_banner),
        }
        dimension = rng.choice(list(kinds))
        parts = [rng.choice(kinds[dimension])()]
        plain = (self.touch,) * 5 + (self.gesture,) * 3 + (self.typing, self.search)
        for _ in range(rng.choice((0, 1, 1, 2, 2, 3))):
            part = rng.choice(plain)()
            if sum(len(scenes) for _, scenes in [*parts, part]) < MAX_STEPS:
                parts.insert(rng.randint(0, len(parts)), part)
        goal = parts[0][0]
        for phrase, _ in parts[1:]:
            goal += rng.choice((", then ", " and then ", ". Next, ", "; after that, ", ". Then ")) + phrase
        scenes = [scene for _, part_scenes in parts for scene in part_scenes]
        return Task(f"{goal[0].upper()}{goal[1:]}.", dimension, self._ending(scenes))

    def _ending(self, scenes: list[Scene]) -> list[Scene]:
        last = self._screen()
        if self.rng.random() < 0.9:
            return [*scenes, self._scene(last, ActionType.TASK_COMPLETE)]
        last.dialog(*self.rng.choice(_PROBLEMS))
        return [*scenes[: self.rng.randint(1, len(scenes))], self._scene(last, ActionType.TASK_IMPOSSIBLE)]

    # Parts that the goal and the screenshot decide.

    def touch(self) -> Part:
        kind = self.rng.choices(TOUCHES, (4, 1, 1))[0]
        screen = self._screen()
        [(label, box)] = self._pick(screen)
        return self._say(kind, label), [self._scene(screen, kind, box)]

    def find(self) -> Part:
        """The label may be further down the page."""
        screen = self._screen()
        [(label, box)] = self._pick(screen)
        above = [self._screen(avoid=label) for _ in range(self.rng.randint(0, 1))]
        scenes = [self._scene(page, ActionType.SWIPE_UP) for page in above]
        phrase = self._fill(("scroll until you can tap {}", "find {} on this page and tap it"), label)
        return phrase, [*scenes, self._scene(screen, ActionType.TAP, box)]

    def gesture(self) -> Part:
        kind = self.rng.choice(_GESTURES)
        return self._say(kind), [self._scene(self._screen(), kind)]

    def typing(self) -> Part:
        text = self._phrase()
        scene = self._scene(self._editor(), ActionType.INPUT, text=text)
        return self._fill(("type {}", "enter {}", "write {}"), text), [scene]

    def search(self) -> Part:
        text, screen = self._phrase(), self._screen()
        tap = self._scene(screen, ActionType.TAP, screen.field("Search"))
        scene = self._scene(self._editor(), ActionType.INPUT, text=text)
        return self._fill(("search for {}", "use Search to look up {}"), text), [tap, scene]

    def category(self) -> Part:
        name = self.rng.choice(list(self.pool.categories))
        member = self.rng.choice(self.pool.categories[name])
        screen = self._screen(avoid=name, extra=member)
        box = next(box for label, box in screen.targets.items() if label.lower() == member)
        return f"tap the name of the {name}", [self._scene(screen, ActionType.TAP, box)]

    # Parts that only the sound decides.

    def spoken_label(self) -> Part:
        screen = self._screen()
        [(label, box)] = self._pick(screen)
        line = self.rng.choice(("Please open {}.", "Now select {}.", "The one you want is {}.", "Go to {}."))
        phrase = self.rng.choice(("tap what the voice names", "open the item you hear", "follow the speaker"))
        return phrase, [
            self._scene(screen, ActionType.TAP, box, sound=self._speech(line.format(label.lower())))
        ]

    def dictation(self) -> Part:
        word = self.rng.choice(self.pool.nouns)
        sound = self._speech(self.rng.choice(("The word is {}.", "Please write the word {}.")).format(word))
        phrase = self.rng.choice(("type the word you hear", "enter the spoken word"))
        return phrase, [self._scene(self._editor(), ActionType.INPUT, text=word, sound=sound)]

    def which_sound(self) -> Part:
        screen = self._screen()
        (first, first_box), (second, second_box) = self._pick(screen, 2)
        named, other = self.rng.sample(EFFECTS, 2)
        played, box = self.rng.choice(((named, first_box), (other, second_box)))
        wording = self.rng.choice(
            ("tap {} if you hear the {} or else {}", "pick {} if the {} sounds, otherwise {}")
        )
        phrase = wording.format(self.quotes.format(first), named, self.quotes.format(second))
        return phrase, [self._scene(screen, ActionType.TAP, box, sound=self._effect(played))]

    def keyword(self) -> Part:
        word, *others = self.rng.sample(self.pool.nouns, 4)
        sounds = [self._chatter(said) for said in [*others[: self._waits()], word]]
        event = self._fill(("the speaker says {}", "you hear the word {}"), word)
        return self._when(event, self._screen(avoid=word), [(sound, None) for sound in sounds])

    def await_sound(self) -> Part:
        named, *others = self.rng.sample(EFFECTS, len(EFFECTS))
        played = [*self.rng.choices([*others, None, None], k=self._waits()), named]
        event = self.rng.choice(("the {} sounds", "you hear the {}")).format(named)
        return self._when(event, self._screen(), [(self._effect(name), None) for name in played])

    # Parts that only the clip decides.

    def flash(self) -> Part:
        return self._flashes(1, ("tap the item that flashes", "select the one that lit up"))

    def last_flash(self) -> Part:
        return self._flashes(2, ("tap the item that flashes last", "select the second one to light up"))

    def dot(self) -> Part:
        kind, screen = self.rng.choice(list(SWIPES)), self._screen()
        clip = clips.film(screen.image, clips.moving_dot(self.rng, kind))
        phrase = self.rng.choice(("swipe the way the dot moves", "follow the ball with a swipe"))
        return phrase, [self._scene(screen, kind, clip=clip)]

    def await_banner(self) -> Part:
        named, *others = self.rng.sample(list(clips.HUES), len(clips.HUES))
        shown = [*self.rng.choices([*others, None], k=self._waits()), named]
        screen = self._screen()
        films = [clips.film(screen.image, *([clips.banner(self.rng, hue)] if hue else [])) for hue in shown]
        event = self.rng.choice(("a {} banner appears", "you see a {} alert")).format(named)
        return self._when(event, screen, [(None, clip) for clip in films])

    def _flashes(self, count: int, phrases: tuple[str, ...]) -> Part:
        screen = self._screen()
        boxes = [box for _, box in self._pick(screen, count)]
        clip = clips.film(screen.image, clips.flashes(self.rng, boxes))
        return self.rng.choice(phrases), [self._scene(screen, ActionType.TAP, boxes[-1], clip=clip)]

    def _when(self, event: str, screen: Screen, moments: list[tuple[Sound | None, Clip | None]]) -> Part:
        """Wait on an unchanging screen through all moments but the last, then tap."""
        [(label, box)] = self._pick(screen)
        scenes = [self._scene(screen, ActionType.NONE, sound=s, clip=c) for s, c in moments[:-1]]
        scenes.append(self._scene(screen, ActionType.TAP, box, sound=moments[-1][0], clip=moments[-1][1]))
        wording = self.rng.choice(("{0} when {1}", "when {1}, {0}", "wait until {1} and {0}", "{0} once {1}"))
        return wording.format(self._say(ActionType.TAP, label), event), scenes

    def _waits(self) -> int:
        """About even odds of one more wait at each step, so that the step number tells little."""
        return self.rng.choices(range(4), (8, 4, 2, 2))[0]

    def _scene(
        self,
        screen: Screen,
        kind: ActionType,
        box: Rect | None = None,
        *,
        text: str | None = None,
        sound: Sound | None = None,
        clip: Clip | None = None,
    ) -> Scene:
        """A given sound or clip is the cue. The others are absent, empty or misleading."""
        cue = "audio" if sound is not None else "video" if clip is not None else None
        rng, [(decoy, decoy_box)] = self.rng, self._pick(screen)
        if sound is None and rng.random() < 0.35:
            talk = rng.random() < 0.4
            sound = self._chatter(decoy.lower()) if talk else self._effect(rng.choice((*EFFECTS, None)))
        if clip is None and rng.random() < 0.35:
            dot = clips.moving_dot(rng, rng.choice(list(SWIPES)))
            events = clips.flashes(rng, [decoy_box]), dot, clips.banner(rng, rng.choice(list(clips.HUES)))
            clip = clips.film(screen.image, *rng.sample(events, rng.randint(0, 1)))
        return Scene(screen.image, clip, sound, Gold(kind, screen.image.size, box, text=text), cue)

    def _screen(self, avoid: str = "", extra: str = "") -> Screen:
        return Screen(self.rng, self.pool, self.theme, avoid, extra)

    def _editor(self) -> Screen:
        screen = self._screen()
        screen.field("|")
        screen.keyboard()
        return screen

    def _pick(self, screen: Screen, count: int = 1) -> list[tuple[str, Rect]]:
        return self.rng.sample(list(screen.targets.items()), count)

    def _phrase(self) -> str:
        adjective = [self.rng.choice(self.pool.adjectives)] * self.rng.randint(0, 1)
        return " ".join([*adjective, self.rng.choice(self.pool.nouns)])

    def _say(self, kind: ActionType, label: str = "") -> str:
        return self._fill(_WORDING[kind], label)

    def _fill(self, wordings: tuple[str, ...], label: str) -> str:
        return self.rng.choice(wordings).format(self.quotes.format(label))

    def _speech(self, text: str) -> Sound:
        return in_room(
            self.rng, speak(text, self.voice, self.rng.randint(130, 165), self.rng.randint(40, 60))
        )

    def _chatter(self, word: str) -> Sound:
        return self._speech(self.rng.choice(_CHATTER).format(word))

    def _effect(self, name: str | None) -> Sound:
        return in_room(self.rng, effect(self.rng, name) if name else None)
