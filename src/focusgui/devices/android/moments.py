"""Each touch, with what the phone said just before and after it."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from focusgui.core.boxes import Pair
from focusgui.devices.android.screens import Look, State, View
from focusgui.devices.android.touches import Touch, turned

ANSWER = 2.0  # seconds after a touch in which a change of keyboard is its effect
_ASKED, _ANSWERED = attrgetter("asked"), attrgetter("answered")


class Seen(NamedTuple):
    """A finished touch, and the screen that it landed on."""

    touch: Touch
    look: Look
    size: tuple[int, int]  # in the pixels of the tape, which are fewer than the display's


@dataclass(frozen=True)
class Moment:
    began: float
    ended: float
    start: Pair  # in fractions of the screen as it was turned
    end: Pair
    fingers: int
    look: Look
    size: tuple[int, int]
    states: Sequence[State]  # from the last before it landed to the first after
    effects: Sequence[State]  # soon after it, and before the next touch
    earlier: View  # the last from before it
    later: View | None  # the first from after it, once that has come
    fresh: bool  # whether no touch came between `earlier` and this one
    direct: bool  # and none between this one and `later`


def moments(seen: Sequence[Seen], states: Sequence[State], views: Sequence[View]) -> Iterator[Moment]:
    """Of the touches that a state has followed. The first state and view precede them all."""
    for index, (touch, look, size) in enumerate(seen):
        assert touch.ended is not None
        since = seen[index - 1].touch.ended if index else None
        until = seen[index + 1].touch.began if index + 1 < len(seen) else math.inf
        first = max(0, bisect_right(states, touch.began, key=_ANSWERED) - 1)
        if (last := bisect_left(states, touch.began, key=_ASKED)) == len(states):
            return
        effects = states[last : bisect_right(states, min(until, touch.ended + ANSWER), key=_ANSWERED)]
        earlier = views[max(0, bisect_right(views, touch.began, key=_ANSWERED) - 1)]
        later = next(iter(views[bisect_left(views, touch.ended, key=_ASKED) :]), None)
        start, end = (turned(place, states[first].rotation) for place in (touch.start, touch.end))
        told = states[first : last + 1], effects, earlier, later
        fresh, direct = earlier.asked >= (since or 0), later is not None and later.answered <= until
        yield Moment(touch.began, touch.ended, start, end, touch.fingers, look, size, *told, fresh, direct)
