"""Things that can be observed and acted on."""

from collections.abc import Sequence

from focusgui.core.choices import PhoneSound
from focusgui.core.errors import FocusError
from focusgui.devices.base import Device


def open_device(
    name: str,
    *,
    allow: Sequence[str] = (),
    headless: bool = True,
    viewport: tuple[int, int] | None = None,
    sound: PhoneSound | None = None,
) -> Device:
    """`sandbox[:SEED]`, `browser:URL` or `android[:SERIAL]`. Of the options, only `sound` is a phone's."""
    kind, _, detail = name.partition(":")
    if kind == "sandbox":
        from focusgui.devices.sandbox import Sandbox

        return Sandbox(detail or 0, "test")
    if kind == "browser" and detail:
        from focusgui.devices.browser import Browser

        return Browser(detail, allow, headless, viewport)
    if kind == "android":
        from focusgui.devices.android import Android

        return Android(detail or None, sound)
    raise FocusError(f"unknown device {name!r}; use sandbox[:SEED], browser:URL or android[:SERIAL]")
