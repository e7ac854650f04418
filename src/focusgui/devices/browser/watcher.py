"""Turn the events of a recording's pages into a person's deeds."""

import glob
import math
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

from focusgui.core.actions import ActionType
from focusgui.core.boxes import Box, Pair, contains
from focusgui.core.episodes import Gold
from focusgui.core.secrets import Secrets
from focusgui.devices.base import Deed
from focusgui.devices.browser.events import Event
from focusgui.devices.browser.retouch import Retoucher
from focusgui.devices.browser.typist import Typist
from focusgui.devices.gestures import HELD, SLOP, aimed, stroke

NUDGE = 3  # pixels that a hand moves during a click
SPOT = 12  # pixels around a touch on a surface, which has no box for each of its places
LATCH, UNLATCH = 0.5, 10  # Chromium's wheel stays with one pane for these seconds, and within these pixels
TICK = 1e-4  # seconds; deeds are told apart by when they began


class Watcher:
    def __init__(
        self, size: tuple[int, int], retoucher: Retoucher, secrets: Secrets, files: Path | None
    ) -> None:
        self.size, self.retoucher, self.files = size, retoucher, files
        self.deeds, self.typist = SimpleQueue[Deed](), Typist(size, secrets)
        self._past = [Deed(0, 0, None)] * 2  # the last two
        self._down: Event | None = None
        self._dragging = False

    def handle(self, event: Event) -> None:
        if event.kind in ("hover", "change"):
            self.retoucher.mark(event)
            return
        event.at = max(event.at, self._past[-1].ended + TICK)
        if event.kind in ("text", "key"):
            if deed := (self.typist.text if event.kind == "text" else self.typist.key)(event):
                self._put(deed)
        elif event.kind == "down":
            self._hovered(event)
            self._down, self._dragging = event, False
        elif event.kind == "dragging":
            self._dragging = True
        elif event.kind == "up" and (down := self._down):
            self._down, event.at = None, max(event.at, down.at)  # a page's times are rounded
            self.add(self._stroke(down, event))
        elif event.kind == "again":
            self._clicked_again(event)
        elif event.kind == "wheel" and any(event.by):
            self._scrolled(event)
        elif event.kind == "files" and event.files:
            self._attached(event)
        elif event.kind == "pad":
            self.add(replace(self._past[-1], gold=None, why="a key of a secret's keypad", secret=True))
        elif event.kind == "lost":
            self.did(event.at, None, event.text)

    def did(self, at: float, gold: Gold | None, why: str = "", secret: bool = False) -> None:
        """A deed of one moment."""
        at = max(at, self._past[-1].ended + TICK)
        if not (why and why == self._past[-1].why):
            self.add(Deed(at, at, gold, why, secret))

    def interrupted(self, at: float) -> None:
        """A dialog opened, so a button that is down will never be seen to come up."""
        if self._down:
            self.handle(self._down.model_copy(update={"kind": "up", "at": at}))

    def add(self, deed: Deed) -> None:
        self.typist.stop()
        self._put(deed)

    def _put(self, deed: Deed) -> None:
        self._past = [Deed(0, 0, None), *(old for old in self._past if old.began < deed.began), deed][-2:]
        self.deeds.put(deed)

    def _hovered(self, event: Event) -> None:
        """The hovers that revealed a target are steps of their own. From each on, the page shows as it is."""
        for hover in event.hovers:
            self.did(hover.at, aimed(ActionType.HOVER, (hover.x, hover.y), self.size, self._box(hover)))
            self.retoucher.release(max(self._past[-1].began, hover.shown_at) + TICK, revealing=True)
        event.at = max(event.at, self._past[-1].ended + TICK)
        self.retoucher.release(event.at + TICK)

    def _stroke(self, down: Event, up: Event) -> Deed:
        start, end, keys = (down.x, down.y), (up.x, up.y), "+".join(down.keys) or None
        travel, slop = math.dist(start, end), SLOP * min(self.size)
        left = down.surface or (down.box is not None and not contains(down.box, end))
        if down.button not in (0, 2):
            return Deed(
                down.at, up.at, None, "" if down.button > 2 else "a middle click"
            )  # the others navigate
        if down.finger:
            gold = stroke(start, end, up.at - down.at, self.size, self._box(down))
        elif down.canvas and any(_off_line(point, start, end) > 2 * slop for point in up.path):
            return Deed(down.at, up.at, None, "a curved stroke, since a drag is straight")
        elif down.button == 0 and (self._dragging or travel > (NUDGE if left else slop)):
            gold = aimed(ActionType.DRAG, start, self.size, self._box(down))
            gold = replace(gold, end=self._spot(aimed(ActionType.DRAG, end, self.size).point or end))
        else:
            kind = ActionType.LONG_PRESS if up.at - down.at > HELD else ActionType.TAP
            gold = aimed(ActionType.RIGHT_CLICK if down.button else kind, start, self.size, self._box(down))
        return Deed(down.at, up.at, replace(gold, keys=keys))

    def _clicked_again(self, event: Event) -> None:
        first, second = self._past
        if not (first.gold and second.gold and second.gold.type == ActionType.TAP):
            return
        if event.count == 2 and first.gold.type == ActionType.TAP:
            self.add(Deed(first.began, second.ended, replace(first.gold, type=ActionType.DOUBLE_TAP)))
        elif event.count > 2 and event.whole:
            all_of_it = event.model_copy(update={"at": second.began, "keys": ["Control", "a"]})
            self._put(self.typist.key(all_of_it) or second)
        elif event.count > 2 and event.part:
            self.add(replace(second, gold=None, why="a triple click that selects one line of several"))

    def _scrolled(self, event: Event) -> None:
        last, gold = self._past[-1], aimed(ActionType.SCROLL, (event.x, event.y), self.size)
        if (was := last.gold) and was.by and was.point and event.at - last.ended < LATCH:
            onward = was.by[0] * event.by[0] + was.by[1] * event.by[1] > 0
            if onward and math.dist(was.point, (event.x, event.y)) <= UNLATCH:
                total = was.by[0] + event.by[0], was.by[1] + event.by[1]
                self.add(Deed(last.began, event.at, replace(was, by=total)))
                return
        self._hovered(event)
        self.did(event.at, replace(gold, by=event.by))

    def _attached(self, event: Event) -> None:
        """The touch that opened the chooser and the choice are one step."""
        last, names = self._past[-1], [self._find(name, size) for name, size in event.files]
        if not (last.gold and last.gold.type == ActionType.TAP):
            self.did(event.at, None, "a file that was chosen without a click")
        elif all(names):
            self.add(
                Deed(last.began, event.at, replace(last.gold, type=ActionType.ATTACH, text="\n".join(names)))
            )
        else:
            self.add(Deed(last.began, event.at, None, "a file that is not in the --files folder"))

    def _find(self, name: str, size: int) -> str:
        """A page learns only a file's name and size."""
        if self.files is None:
            return ""
        found = (path for path in self.files.rglob(glob.escape(name)) if path.stat().st_size == size)
        return next((path.relative_to(self.files).as_posix() for path in found), "")

    def _box(self, event: Event) -> Box | None:
        box = event.box
        if box is None or not event.surface:
            return box
        spot = self._spot((event.x, event.y))
        return max(spot[0], box[0]), max(spot[1], box[1]), min(spot[2], box[2]), min(spot[3], box[3])

    def _spot(self, point: Pair) -> Box:
        """Centred on the point, even at the screen's edge."""
        x, y = (min(SPOT, at, side - at) for at, side in zip(point, self.size, strict=True))
        return point[0] - x, point[1] - y, point[0] + x, point[1] + y


def _off_line(point: Pair, start: Pair, end: Pair) -> float:
    """How far a stroke strays at this point: half of its detour's width."""
    detour, direct = math.dist(start, point) + math.dist(point, end), math.dist(start, end)
    return math.sqrt(max(0, detour**2 - direct**2)) / 2
