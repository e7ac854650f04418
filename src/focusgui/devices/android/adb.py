"""The way to a phone. Every command is a list of words, which adbutils quotes."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from PIL import Image

from focusgui.core.errors import DeviceError, HandOver, explain, needs
from focusgui.core.media import UNREADABLE, read_image

with needs("android"):
    import adbutils

PATIENCE = 20  # seconds
SECURE = 0x2000  # among a window's flags
_FIXES = {
    "unauthorized": "unlock it and allow USB debugging from this computer",
    "offline": "plug it in again, or run `adb reconnect`",
}


@contextmanager
def reaching(what: str) -> Iterator[None]:
    try:
        yield
    except (adbutils.AdbError, OSError, EOFError) as error:
        raise DeviceError(f"cannot reach {what}: {explain(error)}") from error


def protects(window: str) -> bool:
    """Whether it shows and forbids capture. Phones print its flags as names, or as a mask in hex."""
    mask = re.search(r"\bfl=(?:0x|#)?([0-9a-fA-F]+)\b", window)
    secure = int(mask[1], 16) & SECURE if mask else re.search(r"\bfl=.*\bSECURE\b", window)
    return bool(secure) and "isOnScreen=true" in window


class Adb:
    def __init__(self, serial: str | None) -> None:
        client = adbutils.AdbClient(socket_timeout=PATIENCE)
        with reaching("adb (install Android's platform tools)"):
            states = {phone.serial: phone.state for phone in client.list()}
        ready = [name for name, state in states.items() if state == "device"]
        if serial is None and len(ready) > 1:
            raise DeviceError(f"several phones are connected; choose one: android:{', android:'.join(ready)}")
        self.serial = serial or next(iter(ready or states), "")
        if self.serial not in states:
            raise DeviceError(
                f"no phone {serial + ' ' if serial else ''}is connected; plug it in and turn on USB debugging"
            )
        if (state := states[self.serial]) != "device":
            raise DeviceError(f"the phone {self.serial} is {state}; {_FIXES.get(state, 'start it normally')}")
        self.device = client.device(self.serial)

    def shell(self, *words: object) -> str:
        return self.raw(*words).decode(errors="replace").strip()

    def raw(self, *words: object) -> bytes:
        with reaching(f"the phone {self.serial}"):
            return self.device.shell(list(map(str, words)), encoding=None, rstrip=False, timeout=PATIENCE)

    def stream(self, *words: object) -> Any:
        """A connection to a command that goes on running."""
        with reaching(f"the phone {self.serial}"):
            connection = self.device.shell(list(map(str, words)), stream=True)
        connection.conn.settimeout(None)
        return connection

    def input(self, *words: object) -> None:
        if re.search("Exception|Error", complaint := self.shell("input", *words)):
            fix = ""
            if "INJECT_EVENTS" in complaint:
                fix = "; turn on USB debugging (Security settings) in the developer options, and reboot"
            raise DeviceError(f"the phone refused the input: {complaint.strip().splitlines()[0]}{fix}")

    def screenshot(self) -> Image.Image:
        """Tells a failed capture, a protected screen, a screen that is off and a dark one apart."""
        data = self.raw("screencap", "-p")
        try:
            image = read_image(io.BytesIO(data[max(0, data.find(b"\x89PNG")) :]))  # a warning may come first
        except UNREADABLE as error:
            self._require_visible()
            raise DeviceError(
                f"the screenshot failed: {data[:200].decode(errors='replace') or 'no data'}"
            ) from error
        width, height = image.size
        middle = image.crop((width // 8, height // 8, width * 7 // 8, height * 7 // 8))  # bars aside
        if middle.getbbox() is None:
            self._require_visible()
        return image

    def _require_visible(self) -> None:
        if re.search(r"mWakefulness=(Asleep|Dozing)", self.shell("dumpsys", "power")):
            raise HandOver("the phone's screen is off; wake and unlock it")
        if any(map(protects, self.windows())):
            raise HandOver("the app protects this screen from capture; take over on the phone")

    def windows(self) -> list[str]:
        return re.split(r"\n\s*Window #\d+ ", self.shell("dumpsys", "window", "windows"))[1:]
