"""What a phone says of its screen: quickly of its keyboard, and slowly of its views. Places are fractions."""

import re
import time
from collections import Counter
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from focusgui.core.boxes import Box
from focusgui.devices.android.adb import Adb, protects, reaching

Look = NDArray[np.uint8]  # a grey thumbnail of the screen
ALIKE = 0.04  # of a screen: a PIN's dots and a key's ripple change less than this
GO, SEARCH, SEND, NEXT = 2, 3, 4, 5  # what a keyboard's Enter key does
# Android's input types for a password: text, visible text, on the web, and a number.
_PASSWORDS = 0x081, 0x091, 0x0E1, 0x012
_EDITOR = re.compile(
    r"mInputEditorInfo:\s+inputType=0x(\w+) imeOptions=0x(\w+)(?:.*?(fieldId=-?\d+))?", re.DOTALL
)
# A word of a field's id or hint, as in `otp_input` or `editPin`.
_SECRET = re.compile(r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:pin|otp|cv[cv]|pass(?:word|code))(?![a-z])")
_KEY = re.compile(r"\w|\d[\s,]+[A-Z+]{1,4}")  # a key's label, such as "2 ABC"


class Keyboard(NamedTuple):
    top: float  # 0 where it is unknown, so that every touch is a key
    editor: tuple[str, ...] = ()  # differs between most fields
    password: bool = False
    action: int = 0


class State(NamedTuple):
    """As it was at some time between the two."""

    asked: float
    answered: float
    rotation: int = 0
    keyboard: Keyboard | None = None
    protected: bool = False


class Field(NamedTuple):
    box: Box
    text: str | None  # None for a password
    focused: bool


FieldName = tuple[str, int]  # its resource id, if any, and its place among those with the same


class View(NamedTuple):
    """The hierarchy at some time between the two. It is empty where it could not be read."""

    asked: float
    answered: float
    look: Look
    targets: dict[Box, str]  # what can be touched, with its label
    fields: dict[FieldName, Field]
    keypad: Box | None  # the keys that an app draws itself

    @property
    def focused(self) -> FieldName | None:
        return next((name for name, field in self.fields.items() if field.focused), None)


def look_of(screen: Image.Image) -> Look:
    return np.asarray(screen.convert("L").resize((96, 96), Image.Resampling.BOX))


def changed(first: Look, second: Look) -> float:
    """The share of the screen that differs by more than compression would explain."""
    return float((np.abs(first.astype(int) - second) > 16).mean())


def read_state(adb: Adb, display: tuple[int, int]) -> State:
    asked, methods, windows = time.monotonic(), adb.shell("dumpsys", "input_method"), adb.windows()
    with reaching("the phone"):
        rotation = adb.device.rotation()
    keyboard = None
    if "mInputShown=true" in methods:
        window = next((window for window in windows if "InputMethod}" in window), "")
        region = window.partition("touchable region=")[2].partition("\n")[0]
        top = min(map(int, re.findall(r"\(\d+,(\d+),\d+,\d+\)", region)), default=0)
        keyboard = Keyboard(top / display[1 - rotation % 2])
        if editor := _EDITOR.search(methods):
            kind, options = int(editor[1], 16), int(editor[2], 16)
            keyboard = Keyboard(keyboard.top, editor.groups(), (kind & 0xFFF) in _PASSWORDS, options & 0xFF)
    return State(asked, time.monotonic(), rotation, keyboard, any(map(protects, windows)))


def parse_view(dump: str, display: tuple[int, int], asked: float, answered: float, look: Look) -> View:
    """From `uiautomator dump`, which gives only an error while a video plays."""
    view, keys, ids = View(asked, answered, look, {}, {}, None), list[tuple[str, Box]](), Counter[str]()
    try:
        root = ElementTree.fromstring(
            dump[dump.index("<hierarchy") : dump.rindex("</hierarchy>")] + "</hierarchy>"
        )
    except ValueError, ElementTree.ParseError:
        return view
    width, height = display[::-1] if int(root.get("rotation", 0)) % 2 else display
    for node in root.iter("node"):
        left, top, right, bottom = map(int, re.findall(r"-?\d+", node.attrib["bounds"]))
        box = left / width, top / height, right / width, bottom / height
        words = (own.get("text") or own.get("content-desc") for own in node.iter("node"))
        label = " ".join(filter(None, words)).strip()
        if "true" in (node.get("clickable"), node.get("long-clickable")):
            view.targets[box] = label
        if _KEY.fullmatch(label):
            keys.append((label[0], box))
        password = node.get("password") == "true"
        if password or re.search("EditText|AutoComplete", node.get("class", "")):
            name, text, hint = (node.get(key, "") for key in ("resource-id", "text", "hint"))
            secret = password or _SECRET.search(f"{name.rpartition('/')[2]} {hint}")
            text = "" if text == hint else text  # an empty field gives its hint as its text
            view.fields[name, ids[name]] = Field(box, None if secret else text, node.get("focused") == "true")
            ids[name] += 1
    if (signs := {sign for sign, _ in keys}) >= set("0123456789") or len(signs) >= 20:
        lefts, tops, rights, bottoms = zip(*(box for _, box in keys), strict=True)
        return view._replace(keypad=(min(lefts), min(tops), max(rights), max(bottoms)))
    return view
