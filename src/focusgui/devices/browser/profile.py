"""Named profiles: what sites keep to know that someone is signed in, and nothing else of the browser's.

Chromium's own folder would also hold history and what was typed into forms, and would lose session cookies.
"""

import asyncio
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from focusgui.core.errors import DeviceError, FocusError, explain
from focusgui.devices.browser.fence import address, without_queries
from focusgui.devices.browser.launch import Error, async_playwright, launch
from focusgui.system.outputs import replace_file
from focusgui.system.progress import note


class Profile:
    def __init__(self, name: str, new: bool = False) -> None:
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise FocusError(f"a profile's name may have only letters, digits, dots, _ and -, not {name!r}")
        self.path = user_data_path("focusgui") / "profiles" / f"{name}.json"
        if not new and not self.path.exists():
            raise FocusError(
                f"there is no profile named {name}; `focusgui login URL --profile {name}` makes it"
            )

    def read(self) -> Any:
        try:
            return json.loads(self.path.read_bytes()) if self.path.exists() else None
        except ValueError as error:
            raise FocusError(f"{self.path} is damaged; remove it, and sign in again") from error

    async def save(self, context: Any) -> None:
        state = await context.storage_state(indexed_db=True)
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)  # it is as good as a password
        replace_file(self.path, json.dumps(state).encode())
        self.path.chmod(0o600)


def login(url: str, profile: str, person: Callable[[], object] | None = None) -> Path:
    """Show a browser in which nothing is recorded while `person` runs, then save the profile."""
    kept = Profile(profile, new=True)

    def ask() -> None:
        note("Nothing is recorded. Sign in, then press Enter here.")
        try:
            input()
        except EOFError:
            raise FocusError("nobody said that the sign-in was done, so nothing was saved") from None

    with asyncio.Runner() as runner:
        playwright = runner.run(async_playwright().start())
        try:
            context = runner.run(_show(playwright, url, kept))
            (person or ask)()
            runner.run(kept.save(context))
        except Error as error:
            raise DeviceError(f"the browser failed: {without_queries(explain(error))}") from None
        finally:
            runner.run(playwright.stop())
    return kept.path


async def _show(playwright: Any, url: str, profile: Profile) -> Any:
    browser = await launch(playwright, headless=False)
    context = await browser.new_context(storage_state=profile.read(), no_viewport=True)
    context.on("dialog", lambda _: None)  # or Playwright would dismiss them
    await (await context.new_page()).goto(address(url), wait_until="commit")
    return context
