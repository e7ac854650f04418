"""Predictions whose points are on another scale, which would pass for a bad model's."""

import re

from focusgui.core.actions import FORMS, SCALE, parse_action
from focusgui.core.errors import FocusError
from focusgui.scoring.predictions import Outputs
from focusgui.system.progress import note

# Two numbers, of which one has a decimal point or four digits.
_DOUBTFUL = re.compile(r"[\[(](?=[\d\s,]*(?:\.|\d{4}))\s*[\d.]+\s*,\s*[\d.]+\s*[\])]")


def _placed(output: str) -> bool | None:
    """Whether its action has a point on the scale; None if it needs none."""
    action = parse_action(output)
    return action.point is not None if action and "point" in FORMS[action.type].needs else None


def check_scale(outputs: Outputs, foreign: bool) -> None:
    """Another tool's predictions are refused if no point is on the scale; a model's own are its misses."""
    pairs = ((pair[0], output) for output in outputs.values() if (pair := _DOUBTFUL.search(output)))
    stray = [pair for pair, output in pairs if _placed(output) is False]
    if not stray:
        return
    message = (
        f"{len(stray)} predicted points, such as {stray[0]:.40}, are not on the scale of 0 to {SCALE} "
        "but perhaps in fractions or pixels"
    )
    if foreign and not any(map(_placed, outputs.values())):
        raise FocusError(f"{message}; convert them, so that [{SCALE}, {SCALE}] is the bottom right")
    note(f"{message}, and count as invalid")
