"""When a predicted action counts as exactly right."""

import math

from focusgui.actions import SCALE, SWIPES, TOUCHES, Action, ActionType, Point
from focusgui.choices import Rule
from focusgui.episodes import Gold

POINT_RADIUS = 140  # on the 0-1000 scale, for a gold point that has no box

# OmniGUI's released scorer has no exact match for these; the paper's scorer added one for NONE.
_NEVER_EXACT: dict[Rule, set[ActionType]] = {
    "default": set(),
    "omnigui": {ActionType.NONE, ActionType.DOUBLE_TAP, *SWIPES},
    "paper": {ActionType.DOUBLE_TAP, *SWIPES},
}


def is_exact(action: Action | None, gold: Gold, rule: Rule = "default") -> bool:
    if action is None or action.type != gold.type or gold.type in _NEVER_EXACT[rule]:
        return False
    if gold.type in TOUCHES:
        return action.point is not None and hits(action.point, gold)
    if gold.type != ActionType.INPUT:
        return True
    typed, wanted = (action.text or "").strip(), (gold.text or "").strip()
    if rule == "default":
        return typed.casefold() == wanted.casefold()
    typed, wanted = typed.lower(), wanted.lower()
    return bool(typed and wanted) and (typed in wanted or wanted in typed)


def hits(point: Point, gold: Gold) -> bool:
    """Whether a point is in the gold box, edges included, after the benchmark's truncation to 0-1000."""
    assert gold.box is not None
    left, top, right, bottom = (
        int(v / side * SCALE) for v, side in zip(gold.box, gold.size * 2, strict=True)
    )
    if gold.box[:2] == gold.box[2:]:
        return math.dist(point, (left, top)) <= POINT_RADIUS
    return left <= point[0] <= right and top <= point[1] <= bottom
