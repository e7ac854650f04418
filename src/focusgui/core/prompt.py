"""The words of the prompt. Media go between SYSTEM and the text, in OmniGUI's order."""

from collections.abc import Sequence
from typing import NamedTuple

SYSTEM = """\
You operate a phone by sight and sound. Reply with one JSON action.
action_type: -1 wait, 0 tap, 1 double tap, 2 long press, 3 swipe up, 4 swipe down, 5 swipe left, \
6 swipe right, 7 input, 8 back, 9 home, 10 task complete, 11 task impossible.
Types 0-2 take coordinate, 3-6 start_coordinate and end_coordinate, 7 text. Points are [x,y] in 0-1000.
Example: {"action_type":0,"coordinate":[500,500]}"""
WEB_ACTIONS = """
On a web page, also: 12 hover and 13 right click (coordinate), 14 press keys (keys, as "Control+a"), \
15 drag (start_coordinate, end_coordinate), 16 scroll the pane at coordinate (by: [right,down], where 1000 \
is one screen), 17 replace a field's text (text), 18 accept a dialog (Escape dismisses it), \
19 attach a file (coordinate, text: its name)."""
HISTORY_LABEL = "[History Screenshot]:"


class Words(NamedTuple):
    goal: str
    step: int
    history: Sequence[str]
    transcript: str


class UserText(NamedTuple):
    """The text after the screenshot, with the character ranges of the transcript and the goal."""

    text: str
    heard: range
    goal: range


def user_text(goal: str, step: int, history: Sequence[str], transcript: str) -> UserText:
    text, heard = "", range(0)
    if transcript:
        text = f"Heard: {transcript}\n\n"
        heard = range(len("Heard: "), len(text) - 2)
    text += "Goal: "
    goal_range = range(len(text), len(text) + len(goal))
    parts = [text + goal, f"Step: {step}"]
    if history:
        lines = (f"Step {index}: {action}" for index, action in enumerate(history))
        parts.append("\n".join(["Action History:", *lines]))
    return UserText("\n\n".join([*parts, "Next action as JSON:"]), heard, goal_range)
