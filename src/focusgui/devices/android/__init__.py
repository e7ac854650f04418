"""An Android phone as a device: adb for screenshots and actions, and scrcpy for sound and clips."""

import re
import time
from queue import SimpleQueue

import numpy as np
from PIL import Image

from focusgui.core.actions import SCALE, SWIPES, Action, ActionType, Point
from focusgui.core.boxes import pixel_at
from focusgui.core.choices import PhoneSound
from focusgui.core.errors import DeviceError
from focusgui.devices.android import scrcpy
from focusgui.devices.android.adb import Adb
from focusgui.devices.android.watcher import Watcher
from focusgui.devices.base import LONG_PRESS, Deed, LiveDevice
from focusgui.system.progress import note

SETTLE = 0.7  # seconds; Android's transitions take up to half of one
SWIPE_MILLISECONDS = 400
EDGE = 100  # on the 0-1000 scale; a swipe from nearer to the edge is the system's
LONGEST_PIECE = 200  # characters of one `input text`, so that each ends well within adb's patience
KEYS = {ActionType.BACK: "KEYCODE_BACK", ActionType.HOME: "KEYCODE_HOME"}
NAMED_KEYS = {"Enter": "ENTER", "Tab": "TAB", "Escape": "ESCAPE", "Backspace": "DEL", "Space": "SPACE"}
NAMED_KEYS |= {f"Arrow{way}": f"DPAD_{way.upper()}" for way in ("Up", "Down", "Left", "Right")}


class Android(LiveDevice):
    """`sound` is scrcpy's audio source. By default the phone stays audible where that is possible."""

    name = "android"
    confirms = True

    def __init__(self, serial: str | None = None, sound: PhoneSound | None = None) -> None:
        super().__init__()
        self.adb, self._size = Adb(serial), (0, 0)
        self._scrcpy: scrcpy.Scrcpy | None = None
        self._watcher: Watcher | None = None
        try:
            install = scrcpy.find_install()
            self._lack = scrcpy.INSTALL  # what to do about having no scrcpy
        except DeviceError as error:
            install, self._lack = None, str(error)
        if install:
            self._scrcpy = scrcpy.Scrcpy(self.adb, install, self._source(install, sound), self.tape)
        elif sound:
            raise DeviceError(f"sound needs scrcpy; {self._lack}")
        else:
            note(f"Without scrcpy the agent gets screenshots only, and no sound or clip; {self._lack}")

    def _source(self, install: scrcpy.Install, sound: PhoneSound | None) -> PhoneSound:
        sdk = int(self.adb.shell("getprop", "ro.build.version.sdk"))
        shares = install.release >= scrcpy.SHARES_SOUND and sdk >= 33
        if sound == "playback" and not shares:
            raise DeviceError(
                f"`playback` sound needs scrcpy 2.6 and Android 13 (API 33), not scrcpy {install.version} "
                f"and API {sdk}; use `output` or `mic`"
            )
        return sound or ("playback" if shares else "output")

    def screenshot(self) -> Image.Image:
        image = self.adb.screenshot()
        self._size = image.size  # the phone may turn at any step
        return image

    def send(self, action: Action) -> None:
        pressed = (action.keys or "").split()
        if action.type == ActionType.KEY and all(key in NAMED_KEYS for key in pressed):
            self.adb.input("keyevent", *(f"KEYCODE_{NAMED_KEYS[key]}" for key in pressed))
        elif action.type == ActionType.DRAG and action.point and action.end and not pressed:
            self.adb.input("draganddrop", *self._pixels(action.point), *self._pixels(action.end))
        elif action.type == ActionType.SCROLL and action.point and action.by:  # the finger goes the other way
            path = np.clip(action.point + np.outer([1, -1], action.by) // 2, EDGE, SCALE - EDGE).tolist()
            self.adb.input("swipe", *self._pixels(path[0]), *self._pixels(path[1]), SWIPE_MILLISECONDS)
        elif action.for_the_web:
            raise DeviceError(f"a phone cannot do {action.to_history():.200}; only a browser can")
        elif action.type in KEYS:
            self.adb.input("keyevent", KEYS[action.type])
        elif action.type == ActionType.INPUT:
            text = self.secrets.reveal(action.text or "")  # a phone has none, so a name is an error
            if action.point:
                self.send(Action(ActionType.TAP, action.point))
            self._type(text)
        elif action.point:
            x, y = self._pixels(action.point)
            if action.type in SWIPES and action.end:
                self.adb.input("swipe", x, y, *self._pixels(action.end), SWIPE_MILLISECONDS)
            elif action.type == ActionType.LONG_PRESS:
                self.adb.input("swipe", x, y, x, y, round(1000 * LONG_PRESS))
            elif action.type == ActionType.DOUBLE_TAP:  # `input` is slow to start, so the two overlap
                self.adb.shell("sh", "-c", f"input tap {x} {y} & sleep 0.1; input tap {x} {y}; wait")
            else:
                self.adb.input("tap", x, y)
        time.sleep(SETTLE)

    def _pixels(self, point: Point) -> tuple[int, int]:
        return pixel_at(point, self._size if any(self._size) else self.screenshot().size)

    def _type(self, text: str) -> None:
        """The user's keyboard is never changed. A last line break is the Enter key."""
        body = text.removesuffix("\n")
        has_keys = body.isascii() and body.replace("\n", "").isprintable()
        if not has_keys or ("\n" in body and self._scrcpy):  # Enter might send the first line alone
            self._paste(body)
        else:
            for number, line in enumerate(body.split("\n")):
                if number:
                    self.adb.input("keyevent", "KEYCODE_ENTER")
                # `input text` reads %s as a space, so a true %s is sent in two pieces.
                for piece in re.findall(f".{{1,{LONGEST_PIECE}}}", line.replace("%s", "%\ns")):
                    self.adb.input("text", piece.replace(" ", "%s"))
        if body != text:
            self.adb.input("keyevent", "KEYCODE_ENTER")

    def _paste(self, text: str) -> None:
        """The clipboard's own text is put back."""
        if self._scrcpy is None:
            raise DeviceError(f"adb alone types only ASCII; to type {text!r:.80}, {self._lack}")
        kept = self._scrcpy.swap_clipboard(text)
        try:
            if self._scrcpy.swap_clipboard(text) != text:  # a paste would insert whatever is there
                raise DeviceError(f"the phone's clipboard did not take {text!r:.80}, so nothing was typed")
            self.adb.input("keyevent", "KEYCODE_PASTE")  # it returns when the app has had the key
            time.sleep(SETTLE)  # web views read the clipboard a little later
        finally:
            self._scrcpy.swap_clipboard(kept or "")

    def watch(self) -> SimpleQueue[Deed]:
        if self._scrcpy is None:
            raise DeviceError(f"recording needs the screen from before each touch; {self._lack}")
        if not self.tape.started.wait(scrcpy.PATIENCE):
            raise DeviceError("scrcpy sends no picture; wake and unlock the phone")
        self._watcher = self._watcher or Watcher(self.adb, self.tape)
        self._watcher.reset()
        return self._watcher.deeds

    def catch_up(self) -> None:
        if self._watcher:
            self._watcher.catch_up()

    def close(self) -> None:
        if self._scrcpy:
            self._scrcpy.close()
        if self._watcher:
            self._watcher.close()
        self._scrcpy = self._watcher = None
