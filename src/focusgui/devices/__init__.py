"""Things that can be observed and acted on."""

import re
from typing import Any

from focusgui.core.choices import PhoneSound
from focusgui.core.errors import FocusError
from focusgui.devices.base import Device


def open_device(
    name: str, *, headless: bool = True, sound: PhoneSound | None = None, **options: Any
) -> Device:
    """`sandbox[:SEED]`, `browser:URL` or `android[:SERIAL]`. The `options` are `Browser`'s."""
    kind, _, detail = name.partition(":")
    if kind == "browser" and detail:
        from focusgui.devices.browser import Browser

        return Browser(detail, headless=headless, **options)
    if kind not in ("sandbox", "android"):
        raise FocusError(f"unknown device {name!r}; use sandbox[:SEED], browser:URL or android[:SERIAL]")
    if unusable := [
        option for option, value in options.items() if value and option not in ("allow", "viewport")
    ]:
        raise FocusError(f"only a browser takes {unusable[0]}")
    if kind == "android":
        from focusgui.devices.android import Android

        return Android(detail or None, sound)
    from focusgui.devices.sandbox import Sandbox

    return Sandbox(detail or 0, "test")


def read_size(text: object) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"([1-9]\d{2,3}) ?[xX×] ?([1-9]\d{2,3})", str(text).strip())):
        raise ValueError(f"the viewport {text!r} should look like 1280x800")
    return int(sides[1]), int(sides[2])
