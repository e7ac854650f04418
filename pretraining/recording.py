"""Carry out a generated page's errands in Chromium, and keep each as an episode."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from benchmarks.demonstrator import Element, Lost, golds
from focusgui import ActionType
from focusgui.core.episodes import Episode, Gold, Step, with_history
from focusgui.core.media import write_sound
from focusgui.devices.browser.tab import JPEG
from focusgui.devices.gestures import aimed
from focusgui.devices.sandbox.sounds import in_room
from focusgui.devices.sandbox.speech import speak
from pretraining.errand import Click, Errand, Hear
from pretraining.kit import Kit, tag
from pretraining.wording import WORDS, Speaker, Words

WORDINGS = 1  # of each goal, beside the first
# Shares of pages that show the request, as a ticket or a chat does; of clicks that a dialog
# gets in the way of; and of those that follow a needless scroll, so that one is no dead end.
ECHOED, NAGGED, STRAYED = 0.3, 0.015, 0.04
VOICES = "en-us", "en", "en-us+f3", "en+f2", "en-us+m3", "en-gb-scotland"
Family = Callable[[Kit], Iterator[Errand]]


class Recorder:
    """It draws still pages, which is several times as fast as a live `Browser` that tapes them."""

    def __init__(self, page: Page, modules: Path, folder: Path) -> None:
        self.page, self.modules, self.folder = page, modules, folder
        self.session = page.context.new_cdp_session(page)

    def episodes(self, errands: Family, number: int, busy: bool) -> Iterator[Episode]:
        family = errands.__name__
        kit = Kit(self.modules, seed := f"{family} {number}", family == "records", busy)
        self.page.goto("about:blank")
        self.page.set_viewport_size({"width": kit.size[0], "height": kit.size[1]})
        self.page.set_content(kit.head())
        self.page.evaluate("Promise.all([...document.fonts].map((font) => font.load())).then(() => 0)")
        echoed, paper = kit.chance(ECHOED), kit.choice(["#ffd", "#def", "#eee", "#fe6"])
        look = f"background: {paper}; color: #000; padding: 0.3em"
        nag = kit.dialog(
            "nag",
            kit.one(WORDS["nag"]),
            kit.button(kit.one(WORDS["dismiss"]), "dismiss", "shut(this)"),
            kit.button(kit.one(WORDS["lure"]), primary=kit.chance(0.5)),
        )
        for index, errand in enumerate(errands(kit)):
            speakers = (Speaker(f"{seed} {index} {n}") for n in range(1 if echoed else 1 + WORDINGS))
            goal, *wordings = dict.fromkeys(own.goal(errand.asked(own)) for own in speakers)
            html = tag("div", escape(goal), style=look) * echoed + errand.html + nag
            self.page.mouse.move(0, 0)
            self.page.evaluate("(html) => { document.body.innerHTML = html; scrollTo(0, 0) }", html)
            first = Step(
                family, f"{number}-{index}", 0, goal, (), Gold(ActionType.NONE, (*kit.size,)), self.folder, ""
            )
            try:
                steps = with_history(list(self._steps(first, errand, Words(f"{seed} {index}"))))
            except Lost:  # such as under a toast, or past the edge of a narrow window
                continue
            whole = Episode(family, first.episode_id, steps, wordings=tuple(wordings))
            yield replace(whole, steps=tuple(step for step in whole.steps if step.cue != "stray"))

    def _steps(self, first: Step, errand: Errand, rng: Words) -> Iterator[Step]:
        audio = None
        for index, (gold, stray, said) in enumerate(self._golds(errand, first.gold.size, rng)):
            image = base64.b64decode(
                self.session.send("Page.captureScreenshot", JPEG | {"optimizeForSpeed": True})["data"]
            )
            (self.folder / (name := f"{hashlib.sha256(image).hexdigest()[:20]}.jpg")).write_bytes(image)
            yield replace(
                first, index=index, gold=gold, screenshot=name, audio=audio, cue="stray" if stray else None
            )
            self._perform(gold)
            if audio := f"{first.episode_id}-{index}.wav" if said else None:
                voice = speak(said, rng.choice(VOICES), rng.randint(130, 180), rng.randint(30, 70))
                write_sound(self.folder / audio, in_room(rng, voice))

    def _golds(self, errand: Errand, size: tuple[int, int], rng: Words) -> Iterator[tuple[Gold, bool, str]]:
        """Each with whether it is a stray one, and with what is said after it."""

        def found(key: str) -> Any:
            return Element(self.page)(f"[data-key={json.dumps(key, ensure_ascii=False)}]")  # type: ignore[arg-type]

        def at_foot() -> bool:
            return self.page.evaluate("scrollY + innerHeight + 2 >= document.documentElement.scrollHeight")

        scroll = replace(aimed(ActionType.SCROLL, (size[0] / 2, size[1] / 2), size), by=(0, size[1] // 2))
        for move in errand.moves:
            if isinstance(move, Hear):
                yield Gold(ActionType.NONE, size), False, move.text
            elif isinstance(move, Click):
                if rng.chance(NAGGED) and not self.page.evaluate(
                    "all(':open, .x-dialog:not([hidden])').length"
                ):
                    self.page.evaluate("flip('nag')")
                    yield from ((gold, False, "") for gold in golds(found("dismiss"), size, rng))
                elif rng.chance(STRAYED) and at_foot():
                    yield scroll, True, ""
                yield from ((gold, move.stray, "") for gold in golds(found(move.key), size, rng))
            else:
                yield from ((gold, False, "") for gold in golds(move, size, rng))
        for _ in range(0 if errand.possible else 8):  # until a scroll moves nothing
            ended = at_foot()
            yield scroll, False, ""
            if ended:
                break
        yield (
            Gold(ActionType.TASK_COMPLETE if errand.possible else ActionType.TASK_IMPOSSIBLE, size),
            False,
            "",
        )

    def _perform(self, gold: Gold) -> None:
        if gold.type == ActionType.TAP and gold.point:
            self.page.mouse.click(*gold.point)
        elif gold.by:
            self.page.evaluate("(by) => scrollBy(0, by)", gold.by[1])
        elif gold.text:
            if gold.type == ActionType.REPLACE:
                self.page.evaluate("document.activeElement.select()")
            self.page.keyboard.insert_text(gold.text.removesuffix("\n"))
            if gold.text.endswith("\n"):
                self.page.keyboard.press("Enter")
