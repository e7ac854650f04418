"""Find and start Chromium."""

import os
import shutil
from contextlib import suppress
from typing import Any

from platformdirs import user_cache_path

from focusgui.core.errors import DeviceError, explain, needs
from focusgui.system.progress import note

with needs("browser"):
    from playwright.async_api import Browser, Playwright
    from playwright.async_api import Error as Error
    from playwright.async_api import async_playwright as async_playwright

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
INSTALL = "install it with `apt install chromium` or `playwright install chromium`"
TITLE = "FocusGUI-listens"  # a tab has it for a moment, so that its sound is captured with no dialog
UNCONFINED = (
    "Note: Chromium cannot isolate pages on this machine, which is usual for root and in containers. "
    "Everything works, but open only sites that you trust. This is said once."
)
LISTEN = f"--auto-select-tab-capture-source-by-title={TITLE}"


def find_chromium() -> str | None:
    """None leaves it to Playwright's own download."""
    return next(filter(None, map(shutil.which, PROGRAMS)), None)


async def launch(playwright: Playwright, headless: bool, sandbox: bool = True) -> Browser:
    options: dict[str, Any] = {
        "executable_path": find_chromium(),
        "channel": "chromium",  # the whole browser: the headless shell cannot capture
        "headless": headless,
        "chromium_sandbox": sandbox,
        # With a display, even a headless capture lists its windows, which can crash on a bare X server.
        "env": {name: value for name, value in os.environ.items() if not (headless and name == "DISPLAY")},
        "handle_sigint": False,
        "ignore_default_args": ["--mute-audio"],  # a muted tab is captured as silence
        "args": [
            LISTEN,
            "--autoplay-policy=no-user-gesture-required",
            "--hide-scrollbars",  # as when headless, so that recordings and runs look alike
            "--disable-smooth-scrolling",  # likewise
        ],
    }
    try:
        return await playwright.chromium.launch(**options)
    except Error as error:
        if "XServer" in error.message or "X server" in error.message:
            raise DeviceError("cannot show Chromium's window: there is no display") from error
        if sandbox and "sandbox" in error.message.lower():
            _mention_once()
            return await launch(playwright, headless, sandbox=False)
        raise DeviceError(f"cannot start Chromium ({explain(error)}); {INSTALL}") from error


def _mention_once() -> None:
    """It is how this machine is, and no fault, so it is not repeated at each launch."""
    if not (told := user_cache_path("focusgui") / "told-of-chromium-sandbox").exists():
        note(UNCONFINED)
        with suppress(OSError):  # then it is said again
            told.parent.mkdir(parents=True, exist_ok=True)
            told.touch()


async def attach(playwright: Playwright, address: str) -> Browser:
    """`address` is a debugging port's, or one that Playwright's `Browser.bind` gave."""
    try:
        if address.startswith(("http://", "https://")) or "/devtools/" in address:
            return await playwright.chromium.connect_over_cdp(address, no_defaults=True)
        return await playwright.chromium.connect(address)
    except Error as error:
        fix = "start Chromium with --remote-debugging-port=9222 and its own --user-data-dir"
        raise DeviceError(f"cannot attach to the browser ({explain(error)}); {fix}") from error
