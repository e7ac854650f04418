"""Find and start Chromium."""

import shutil
from typing import Any

from focusgui.core.errors import DeviceError, explain, needs
from focusgui.system.progress import note

with needs("browser"):
    from playwright.async_api import Browser, Error, Playwright

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
INSTALL = "install it with `apt install chromium` or `playwright install chromium`"


def find_chromium() -> str | None:
    """None leaves it to Playwright's own download."""
    return next(filter(None, map(shutil.which, PROGRAMS)), None)


async def launch(playwright: Playwright, headless: bool, title: str, sandbox: bool = True) -> Browser:
    """A browser in which the tab named `title` can be captured with no dialog."""
    options: dict[str, Any] = {
        "executable_path": find_chromium(),
        "channel": "chromium",  # the whole browser: the headless shell cannot capture
        "headless": headless,
        "chromium_sandbox": sandbox,
        "handle_sigint": False,
        "ignore_default_args": ["--mute-audio"],  # a muted tab is captured as silence
        "args": [
            f"--auto-select-tab-capture-source-by-title={title}",
            "--autoplay-policy=no-user-gesture-required",
            "--hide-scrollbars",  # as when headless, so that recordings and runs look alike
        ],
    }
    try:
        return await playwright.chromium.launch(**options)
    except Error as error:
        if "XServer" in error.message or "X server" in error.message:
            raise DeviceError("cannot show Chromium's window: there is no display") from error
        if sandbox and "sandbox" in error.message.lower():
            note("Chromium runs without its sandbox, which does not work for root or in most containers")
            return await launch(playwright, headless, title, sandbox=False)
        raise DeviceError(f"cannot start Chromium ({explain(error)}); {INSTALL}") from error
