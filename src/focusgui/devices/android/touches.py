"""A person's touches, from the events of every touchscreen that `getevent` lists."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from focusgui.core.boxes import Pair
from focusgui.core.errors import DeviceError

Screens = dict[str, dict[str, int]]  # by node, the largest X and Y
_EVENT = re.compile(r"(/dev/\S+): +EV_\w+ +(\w+) +([0-9a-f]+)\b")


class Touch(NamedTuple):
    """From a finger's landing until none is down. Places are the first's, in fractions of the screen."""

    began: float
    ended: float | None  # None as the finger lands
    start: Pair
    end: Pair
    fingers: int = 1


def touchscreens(listing: str) -> Screens:
    """From `getevent -lp`. Phones and the emulator list several, of which only one may speak."""
    found = {}
    for block in listing.split("add device")[1:]:
        node, ends = re.search(r"/dev/\S+", block), re.findall(r"ABS_MT_POSITION_([XY]) .*?max (\d+)", block)
        if node and len(ends) == 2 and "INPUT_PROP_POINTER" not in block:  # that marks a touchpad
            found[node[0]] = {axis: int(end) for axis, end in ends}
    if not found:
        raise DeviceError("the phone lists no touchscreen that adb may read")
    return found


def touches(lines: Iterable[str], screens: Screens) -> Iterator[Touch]:
    """From `getevent -l`. An axis that did not change is not sent again."""
    slots = dict.fromkeys(screens, 0)
    places = defaultdict[tuple[str, int], dict[str, float]](lambda: {"X": 0.0, "Y": 0.0})
    down: set[tuple[str, int]] = set()
    fingers: list[tuple[str, int]] = []  # of this touch; a second node that mirrors the first adds none
    touch = None
    for event in filter(None, map(_EVENT.search, lines)):
        node, name, value = event[1], event[2], int(event[3], 16)
        if node not in screens:
            continue
        finger = node, slots[node]
        if name == "ABS_MT_SLOT":
            slots[node] = value
        elif name == "ABS_MT_TRACKING_ID" and value == 0xFFFFFFFF:
            down.discard(finger)
        elif name == "ABS_MT_TRACKING_ID" and finger not in down and (not fingers or fingers[0][0] == node):
            down.add(finger)
            fingers.append(finger)
        elif name.startswith("ABS_MT_POSITION_"):
            places[finger][name[-1]] = value / (1 + screens[node][name[-1]])
        elif name == "SYN_REPORT" and fingers and fingers[0][0] == node:
            place, now = (places[fingers[0]]["X"], places[fingers[0]]["Y"]), time.monotonic()
            if touch is None:
                yield (touch := Touch(now, None, place, place))
            if not down:
                yield touch._replace(ended=now, end=place, fingers=len(fingers))
                touch, fingers = None, []


def turned(place: Pair, rotation: int) -> Pair:
    """Touchscreens report as if the phone were upright."""
    u, v = place
    return [(u, v), (v, 1 - u), (1 - u, 1 - v), (1 - v, u)][rotation]
