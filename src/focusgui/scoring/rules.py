"""When a predicted action counts as right, under our rule and each benchmark's own."""

import math
import unicodedata
from dataclasses import replace

from rapidfuzz.distance import Levenshtein

from focusgui.core.actions import SWIPES, TOUCHES, Action, ActionType, Point
from focusgui.core.boxes import NEAREST, by_distance, centre, contains, grow, to_pixels, to_scale
from focusgui.core.choices import Rule
from focusgui.core.episodes import Gold

TARGET_SHARE = 0.0055  # of the screen's area: a median target, and about 48 dp across on a phone
POINT_RADIUS = 140  # on the 0-1000 scale: the benchmarks' own slack around a gold point
SMALL_RADIUS = 40  # in AgentCPM-GUI's scorer for AndroidControl
SCROLL_SLACK = 0.5  # of the gold scroll's length
_OMNIGUI = ("omnigui", "paper")
_CPM = ("aitz", "cagui", "androidcontrol-cpm")
_BUTTONS = (ActionType.BACK, ActionType.HOME)
_STOPS = (ActionType.NONE, ActionType.TASK_COMPLETE, ActionType.TASK_IMPOSSIBLE)
# OmniGUI's released scorer has no exact match for these; the paper's scorer added one for NONE.
_NEVER_EXACT = {
    "omnigui": {ActionType.NONE, ActionType.DOUBLE_TAP, *SWIPES},
    "paper": {ActionType.DOUBLE_TAP, *SWIPES},
}
_CPM_MEANING = "AgentCPM-GUI's scorer: text matches by containment, and stops match waits. A touch is in "
_AITZ_MEANING = _CPM_MEANING + "a grown element that holds the gold point, or within 0.14 of that point."
MEANINGS: dict[Rule, str] = {
    "default": "Points are inside their boxes, text and keys are equal, and a scroll is off by at most half.",
    "omnigui": "OmniGUI's scorer: waits, double taps and swipes never match; text matches by containment.",
    "paper": "OmniGUI's scorer, except that waits match.",
    "aitz": _AITZ_MEANING,
    "cagui": _AITZ_MEANING,
    "androidcontrol": "A touch is inside the smallest element under the gold point, and text is equal.",
    "androidcontrol-cpm": _CPM_MEANING
    + "one of the five nearest grown nodes, or within 0.04; a long press is a tap.",
    "odyssey": "A touch is inside the box or within 0.14; text is contained, or at least half alike.",
}


def same_type(action: Action, gold: Gold, rule: Rule = "default") -> bool:
    if rule == "androidcontrol-cpm" and gold.type == ActionType.LONG_PRESS:
        return action.type == ActionType.TAP  # that scorer's converter makes it a click
    if action.type == gold.type:
        return True
    if rule in _CPM and any(action.type in kinds and gold.type in kinds for kinds in (_STOPS, _BUTTONS)):
        return True
    if rule in (*_CPM, "odyssey"):
        return action.type in SWIPES and gold.type in SWIPES
    if rule == "androidcontrol" and (action.type, gold.type) == (ActionType.TAP, ActionType.BACK):
        return any(
            action.point and contains(box, to_pixels(action.point, gold.size)) for box in gold.elements
        )
    return False


def is_exact(action: Action | None, gold: Gold, rule: Rule = "default") -> bool:
    if action is None or not same_type(action, gold, rule) or gold.type in _NEVER_EXACT.get(rule, ()):
        return False
    if rule == "default":
        return _same_arguments(action, gold)
    if gold.type in TOUCHES:
        return action.point is not None and _touches(action.point, gold, rule)
    if gold.type == ActionType.INPUT:
        return action.text is not None and _types(_plain(action.text), _plain(gold.text), rule)
    by_kind = gold.type in SWIPES or (rule in _CPM and gold.type in _BUTTONS)
    return not by_kind or action.type == gold.type


def _same_arguments(action: Action, gold: Gold) -> bool:
    if gold.type in SWIPES:
        return True
    if not action.complete or _chords(action.keys) != _chords(gold.keys):
        return False
    # A pane scrolls wherever the pointer is in it, and a bare point does not say how far the pane reaches.
    anywhere = gold.by and gold.box and gold.box[:2] == gold.box[2:]
    if action.point and gold.box and not anywhere and not hits(action.point, gold):
        return False
    if action.end and not hits(action.end, replace(gold, box=gold.end)):
        return False
    if action.by and gold.by:
        return math.dist(to_pixels(action.by, gold.size), gold.by) <= SCROLL_SLACK * math.hypot(*gold.by)
    return _plain(action.text).casefold() == _plain(gold.text).casefold()


def _plain(text: str | None) -> str:
    """Trimmed, with one spelling for accents and for spaces."""
    letters = unicodedata.normalize("NFC", text or "").strip()
    return "".join(" " if unicodedata.category(letter) == "Zs" else letter for letter in letters)


def _chords(keys: str | None) -> list[list[str]]:
    return [sorted(chord.split("+")) for chord in (keys or "").split()]


def _types(typed: str, wanted: str, rule: Rule) -> bool:
    if rule == "androidcontrol":
        return typed == wanted
    if rule == "odyssey":
        return typed in wanted or wanted in typed or Levenshtein.normalized_similarity(typed, wanted) >= 0.5
    typed, wanted = typed.lower(), wanted.lower()
    return (rule in _CPM or bool(typed and wanted)) and (typed in wanted or wanted in typed)


def _touches(point: Point, gold: Gold, rule: Rule) -> bool:
    assert gold.box is not None
    if rule in _OMNIGUI and gold.box[:2] == gold.box[2:]:
        return math.dist(point, tuple(map(int, to_scale(gold.box[:2], gold.size)))) <= POINT_RADIUS
    if rule not in (*_CPM, "odyssey"):
        return hits(point, gold)
    aim = gold.point or centre(gold.box)
    distance = math.dist(point, to_scale(aim, gold.size))
    if rule == "odyssey":
        return distance <= POINT_RADIUS or hits(point, gold)
    grown = [grow(box, gold.size) for box in gold.elements or [gold.box]]
    if rule == "androidcontrol-cpm":
        boxes, radius = by_distance(aim, grown, gold.size)[:NEAREST], SMALL_RADIUS
    else:
        boxes, radius = [box for box in grown if contains(box, aim)], POINT_RADIUS
    return distance <= radius or any(contains(box, to_pixels(point, gold.size)) for box in boxes)


def hits(point: Point, gold: Gold) -> bool:
    """Whether a point is in the gold box, edges included, after the benchmark's truncation to 0-1000.

    A bare point stands for a round target of the usual size.
    """
    assert gold.box is not None
    if gold.box[:2] == gold.box[2:]:
        distance = math.dist(to_pixels(point, gold.size), gold.box[:2])
        return math.pi * distance**2 <= TARGET_SHARE * math.prod(gold.size)
    left, top, right, bottom = map(int, to_scale(gold.box, gold.size))
    return left <= point[0] <= right and top <= point[1] <= bottom
