"""Predictions whose points are on another scale, which would pass for a bad model's."""

import re

from focusgui.core.actions import FORMS, SCALE, parse_action
from focusgui.core.errors import FocusError
from focusgui.scoring.predictions import Outputs
from focusgui.system.progress import note

_PAIR = re.compile(r"[\[(]\s*[\d.]+\s*,\s*[\d.]+\s*[\])]")


def check_scale(outputs: Outputs, foreign: bool) -> None:
    """Another tool's predictions are refused if no point is on the scale; a model's own are its misses."""
    stray, usable = [], False
    for output in filter(_PAIR.search, outputs.values()):
        if (action := parse_action(output)) and "point" in FORMS[action.type].needs:
            usable |= action.point is not None
            stray += _PAIR.findall(output)[:1] if action.point is None else []
    if not stray:
        return
    message = (
        f"{len(stray)} predicted points, such as {stray[0]:.40}, are not on the scale of 0 to {SCALE} "
        "but perhaps in fractions or pixels"
    )
    if foreign and not usable:
        raise FocusError(f"{message}; convert them, so that [{SCALE}, {SCALE}] is the bottom right")
    note(f"{message}, and count as invalid")
