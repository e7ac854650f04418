"""A person's deeds on a phone: touches from `getevent`, and boxes and typed text from the view hierarchy."""

import math
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import NamedTuple
from xml.etree import ElementTree

from focusgui.core.actions import ActionType
from focusgui.core.boxes import Box, Pair, contains, smallest
from focusgui.core.episodes import Gold
from focusgui.core.errors import DeviceError
from focusgui.devices.android.adb import PATIENCE, Adb, reaching
from focusgui.devices.base import Deed
from focusgui.devices.gestures import added_text, stroke
from focusgui.devices.tape import Tape

EDGE = 0.03  # of the screen: a swipe from here is the system's gesture for back or home
DOUBLE_TAP = 0.35  # seconds within which two taps are one
# Settings that show each character of a password for a moment, and that mark the finger's place.
TELLTALES = "show_password", "show_touches", "pointer_location"
UNREAD = "typing that could not be read in time (pause for two seconds after typing)"
PAUSE = 0.5  # seconds without a touch, after which the hierarchy is read


class Touch(NamedTuple):
    """Of the first finger. Places are fractions of the upright screen."""

    began: float
    ended: float | None  # None as the finger lands
    start: Pair
    end: Pair


class View(NamedTuple):
    """The hierarchy at one time. Boxes are in the display's pixels."""

    asked: float
    targets: list[Box]
    text: str | None  # of the focused field; None if there is none, or it holds a password


def touchscreen(listing: str) -> tuple[str, int, int]:
    """From `getevent -lp`: the node, and the largest x and y."""
    for block in listing.split("add device")[1:]:
        node, ends = re.search(r"/dev/\S+", block), re.findall(r"ABS_MT_POSITION_[XY] .*?max (\d+)", block)
        if node and len(ends) == 2 and "INPUT_PROP_DIRECT" in block:
            return node[0], int(ends[0]), int(ends[1])
    raise DeviceError("the phone lists no touchscreen that adb may read")


def touches(lines: Iterable[str], width: int, height: int) -> Iterator[Touch]:
    """From `getevent -l`. An axis that did not change is not sent again."""
    axes, slot, down, touch = {"X": 0.0, "Y": 0.0}, 0, False, None
    for line in lines:
        name, value = ["", "", *line.split()][-2:]
        if name == "ABS_MT_SLOT":
            slot = int(value, 16)
        elif name == "ABS_MT_TRACKING_ID" and slot == 0:
            down = value != "ffffffff"
        elif name.startswith("ABS_MT_POSITION_") and slot == 0:
            axes[name[-1]] = int(value, 16) / (1 + (width if name[-1] == "X" else height))
        elif name == "SYN_REPORT":
            place, now = (axes["X"], axes["Y"]), time.monotonic()
            if down and touch is None:
                yield (touch := Touch(now, None, place, place))
            elif touch and not down:
                yield touch._replace(ended=now, end=place)
                touch = None


def turned(place: Pair, rotation: int) -> Pair:
    u, v = place
    return [(u, v), (v, 1 - u), (1 - u, 1 - v), (1 - v, u)][rotation]


class Watcher:
    def __init__(self, adb: Adb, tape: Tape) -> None:
        self.adb, self.tape, self.deeds = adb, tape, SimpleQueue[Deed]()
        node, *ends = touchscreen(adb.shell("getevent", "-lp"))
        sides = re.findall(r"(\d+)x(\d+)", adb.shell("wm", "size"))[-1]  # an override comes last
        self._display = int(sides[0]), int(sides[1])
        self._settings = {name: adb.shell("settings", "get", "system", name) for name in TELLTALES}
        for name in TELLTALES:
            adb.shell("settings", "put", "system", name, 0)
        self._previous: Deed | None = None
        self._touches, self._closed = SimpleQueue[Touch](), False
        self._view = self._read_view()
        self._last = self._typing = 0.0  # when the last touch ended, and when typing not yet read began
        self._field: str | None = None  # the field's text before this run of typing
        self._events = adb.stream("getevent", "-l", node)
        tape.follow(partial(self._listen, *ends))
        tape.follow(self._interpret)

    def close(self) -> None:
        self._closed = True
        self._events.close()
        for name, value in self._settings.items():
            restore = ("delete", "system", name) if value == "null" else ("put", "system", name, value)
            self.adb.shell("settings", *restore)

    def catch_up(self) -> None:
        deadline = time.monotonic() + PATIENCE
        time.sleep(PAUSE)
        while (self._typing or self._touches.qsize()) and not self.tape.fault and time.monotonic() < deadline:
            time.sleep(0.05)

    def _listen(self, width: int, height: int) -> None:
        for touch in touches(self._events.conn.makefile(), width, height):
            self._touches.put(touch)

    def _interpret(self) -> None:
        keyboard, rotation = None, 0
        while not self._closed:
            try:
                touch = self._touches.get(timeout=PAUSE)
            except Empty:
                if self._view.asked < self._last:  # reading takes a second or two, so it waits for a pause
                    self._refresh()
                continue
            if touch.ended is None:  # asked as the finger lands, before the touch changes anything
                keyboard, rotation = self._keyboard(), self._rotation()
                continue
            touch = touch._replace(start=turned(touch.start, rotation), end=turned(touch.end, rotation))
            display = self._display[::-1] if rotation % 2 else self._display
            fresh = self._last < self._view.asked < touch.began
            if keyboard is not None and touch.start[1] * display[1] >= keyboard:
                # Keys are never kept as taps: their places would spell a password.
                if self._field is None:
                    self._field = (self._view.text or "") if fresh else ""
                self._typing = self._typing or touch.began
            else:
                if self._typing:
                    self._report(Deed(self._typing, self._last, None, UNREAD, secret=True))
                self._typing, self._field = 0.0, None
                self._report(self._deed(touch, display, self._view.targets if fresh else []))
            self._last = touch.ended or 0

    def _report(self, deed: Deed) -> None:
        """Typing that goes on, and the second of two taps, replace the deed before."""
        last, kind = self._previous, deed.gold and deed.gold.type
        if last and last.gold and deed.gold and last.gold.type == kind:
            apart = math.dist(last.gold.action.point or (0, 0), deed.gold.action.point or (0, 0))
            if kind == ActionType.INPUT:
                deed = replace(deed, began=last.began)
            elif kind == ActionType.TAP and deed.began - last.ended < DOUBLE_TAP and apart < 30:
                deed = Deed(last.began, deed.ended, replace(last.gold, type=ActionType.DOUBLE_TAP))
        self._previous = deed
        self.deeds.put(deed)

    def reset(self) -> None:
        self.deeds, self._previous, self._field = SimpleQueue(), None, None

    def _refresh(self) -> None:
        self._view = self._read_view()
        if self._typing:
            text, size = self._view.text, self.tape.screen_at(self._typing).size
            typed = None if text is None else added_text(self._field or "", text)
            gold = None if typed is None else Gold(ActionType.INPUT, size, text=typed)
            self._report(Deed(self._typing, self._last, gold, "" if gold else "a password", secret=not gold))
            self._typing = 0.0

    def _deed(self, touch: Touch, display: tuple[int, ...], targets: list[Box]) -> Deed:
        """In the pixels of the tape, which are fewer than the display's."""
        size, (x, y), ended = self.tape.screen_at(touch.began).size, touch.start, touch.ended or 0
        box = smallest(box for box in targets if contains(box, (x * display[0], y * display[1])))
        sx, sy = size[0] / display[0], size[1] / display[1]
        start, end = ((u * size[0], v * size[1]) for u, v in (touch.start, touch.end))
        target = box and (box[0] * sx, box[1] * sy, box[2] * sx, box[3] * sy)
        gold = stroke(start, end, ended - touch.began, size, target)
        if (gold.type, True) in ((ActionType.SWIPE_RIGHT, x < EDGE), (ActionType.SWIPE_LEFT, x > 1 - EDGE)):
            gold = Gold(ActionType.BACK, size)
        elif gold.type == ActionType.SWIPE_UP and y > 1 - EDGE:
            gold = Gold(ActionType.HOME, size)
        return Deed(touch.began, ended, gold)

    def _rotation(self) -> int:
        with reaching("the phone"):
            return self.adb.device.rotation()

    def _keyboard(self) -> float | None:
        """The keyboard's top edge in pixels, if it shows. Where that is unknown, every touch is a key."""
        if "mInputShown=true" not in self.adb.shell("dumpsys", "input_method"):
            return None
        window = next((window for window in self.adb.windows() if "InputMethod}" in window), "")
        tops = re.findall(
            r"\(\d+,(\d+),\d+,\d+\)", window.partition("touchable region=")[2].partition("\n")[0]
        )
        return min(map(int, tops), default=0)

    def _read_view(self) -> View:
        asked, dump = time.monotonic(), self.adb.shell("uiautomator", "dump", "/dev/tty")
        found = re.search(r"<hierarchy.*</hierarchy>", dump, re.DOTALL)  # absent while a video plays
        view = View(asked, [], None)
        for node in ElementTree.fromstring(found[0]).iter("node") if found else ():
            if "true" in (node.get("clickable"), node.get("long-clickable")):
                left, top, right, bottom = map(int, re.findall(r"-?\d+", node.attrib["bounds"]))
                view.targets.append((left, top, right, bottom))
            if node.get("focused") == "true" and node.get("password") == "false":
                view = view._replace(text=node.get("text"))
        return view
