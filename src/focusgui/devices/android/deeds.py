"""What a person's touches meant. Whatever may be part of a password is left out, with the reason."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from focusgui.core.actions import SWIPES, ActionType
from focusgui.core.boxes import Box, contains, smallest
from focusgui.core.episodes import Gold
from focusgui.devices.android import keys
from focusgui.devices.android.moments import Moment
from focusgui.devices.android.screens import ALIKE, View, changed
from focusgui.devices.base import Deed
from focusgui.devices.gestures import stroke

EDGE = 0.03  # of the screen: a swipe from here is the system's gesture for back or home
DOUBLE_TAP = 0.35  # seconds within which two taps are one
REACH = 0.5  # seconds: nobody hits a key sooner after the keyboard was asked for
BLIND = 3.0  # seconds without news, in which a keyboard could come and go
SHORTEST_PIN = 4
OTHER_PAGE = 0.5  # of the screen: once so much has changed, the boxes that were read are stale
CONTROL = 0.25  # of the screen: anything larger is a page, whose label says nothing of a touch in it
KEY = "a key"
KEYPAD = "touches on an app's own keypad, which may be a PIN"
UNKNOWN_PAD = "several taps on unknown parts of one screen, which may be a PIN"
MAYBE_KEY = "a touch that may have been on the keyboard"
PROTECTED = "touches on a protected screen"
FINGERS = "a gesture with several fingers"


def deeds(moments: Sequence[Moment], final: bool = False) -> list[Deed]:
    """Every touch is in one deed. Unless `final`, they stop at typing whose text may still be read."""
    found: list[Deed] = []
    run: list[Moment] = []  # of keys in one field
    reasons = list(_with_unknown_pads(moments, list(map(_reason, moments))))
    for index, (moment, why) in enumerate(zip(moments, reasons, strict=True)):
        if why != KEY:
            gold, secret = None if why else _gold(moment), why not in ("", FINGERS)
            _add(found, Deed(moment.began, moment.ended, gold, why, secret))
            continue
        run.append(moment)
        if moment.later is None and not final:
            break
        following = moments[index + 1] if reasons[index + 1 : index + 2] == [KEY] else None
        goes_on = following and keys.keyboard_of(following).editor == keys.keyboard_of(moment).editor
        if not goes_on or keys.is_enter(run):
            found += keys.typed(run, moments[index - len(run)] if index >= len(run) else None)
            run = []
    return found


def _add(found: list[Deed], deed: Deed) -> None:
    """Touches that are left out for one reason are one deed, and so are two quick taps."""
    last = found[-1] if found else None
    if last and deed.why and deed.why == last.why:
        found[-1] = replace(last, ended=deed.ended)
    elif last and last.gold and deed.gold and _double(last.gold, deed.gold, deed.began - last.ended):
        found[-1] = Deed(last.began, deed.ended, replace(last.gold, type=ActionType.DOUBLE_TAP))
    else:
        found.append(deed)


def _double(first: Gold, second: Gold, seconds: float) -> bool:
    taps = first.type == second.type == ActionType.TAP and seconds < DOUBLE_TAP
    return taps and math.dist(first.action.point or (), second.action.point or ()) < 30


def _reason(moment: Moment) -> str:
    """Why a touch is no step of its own, if it is not."""
    if _gold(moment).type in (ActionType.BACK, ActionType.HOME):
        return ""
    (x, y), first, last = moment.start, moment.states[0], moment.states[-1]
    covered = [state.keyboard is not None and y >= state.keyboard.top for state in moment.states]
    if first.keyboard and any(covered):
        return KEY
    # A tap on a field at the bottom of the screen brings the keyboard up over its own place.
    on_field = moment.fresh and any(contains(f.box, moment.start) for f in moment.earlier.fields.values())
    reached = any(covered) and not on_field and moment.began - first.asked > REACH
    if reached or last.answered - first.asked > BLIND:
        return MAYBE_KEY
    side = len(moment.look)
    black = moment.look[min(int(y * side), side - 1), min(int(x * side), side - 1)] < 16
    if black and any(state.protected for state in moment.states):
        return PROTECTED
    if any(view.keypad and contains(view.keypad, moment.start) for view in _views(moment)):
        return KEYPAD
    return FINGERS if moment.fingers > 1 else ""


def _views(moment: Moment) -> list[View]:
    """Those that may show the screen that was touched."""
    if moment.fresh and moment.earlier.targets and not changed(moment.earlier.look, moment.look):
        return [moment.earlier]
    return [
        view for view in (moment.earlier, moment.later) if view and changed(view.look, moment.look) < ALIKE
    ]


def _with_unknown_pads(moments: Sequence[Moment], reasons: Sequence[str]) -> Iterator[str]:
    """A keypad may be drawn with no labels, or be gone before the hierarchy is read."""
    runs, run = [], 0
    for index, (moment, why) in enumerate(zip(moments, reasons, strict=True)):
        views = (view for view in _views(moment) if moment.fresh or view is moment.later)
        known = any(_target(view, moment, labelled=True) for view in views)
        unknown = not (why or known) and _gold(moment).type not in (*SWIPES, ActionType.BACK, ActionType.HOME)
        run += changed(moments[index - 1].look, moment.look) >= ALIKE
        runs.append((unknown, run))
    for (unknown, _), rows in groupby(range(len(moments)), runs.__getitem__):
        own = [reasons[row] for row in rows]
        yield from [UNKNOWN_PAD] * len(own) if unknown and len(own) >= SHORTEST_PIN else own


def _target(view: View, moment: Moment, labelled: bool = False) -> Box | None:
    box = smallest(box for box in view.targets if contains(box, moment.start))
    if box and labelled and not (view.targets[box] and (box[2] - box[0]) * (box[3] - box[1]) < CONTROL):
        return None
    return box


def _gold(moment: Moment) -> Gold:
    (x, y), size = moment.start, moment.size
    shown = moment.fresh and changed(moment.earlier.look, moment.look) < OTHER_PAGE
    box = _target(moment.earlier, moment) if shown else None
    pixels = [round(share * side, 2) for share, side in zip(box or (), size * 2, strict=False)]
    start, end = ((u * size[0], v * size[1]) for u, v in (moment.start, moment.end))
    gold = stroke(
        start, end, moment.ended - moment.began, size, box and (pixels[0], pixels[1], pixels[2], pixels[3])
    )
    if (gold.type, True) in ((ActionType.SWIPE_RIGHT, x < EDGE), (ActionType.SWIPE_LEFT, x > 1 - EDGE)):
        return Gold(ActionType.BACK, size)
    return Gold(ActionType.HOME, size) if gold.type == ActionType.SWIPE_UP and y > 1 - EDGE else gold
