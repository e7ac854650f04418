"""Chromium as a device, with a fresh profile and the page's real sound."""

import asyncio
import io
import threading
from collections.abc import Coroutine, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from PIL import Image

from focusgui.core.actions import Action
from focusgui.core.errors import DeviceError, explain
from focusgui.core.media import read_image
from focusgui.devices.base import Deed, LiveDevice
from focusgui.devices.browser.fence import Fence
from focusgui.devices.browser.tab import Error, Tab
from focusgui.devices.browser.watcher import Watcher

VIEWPORT = 500, 900  # shaped like a phone, and as narrow as a desktop window goes
PATIENCE = 60  # seconds, for any one call
T = TypeVar("T")


class Browser(LiveDevice):
    """Stays on the site of `url`, and on the hosts in `allow`. HOME returns to `url`."""

    name = "browser"

    def __init__(
        self,
        url: str,
        allow: Sequence[str] = (),
        headless: bool = True,
        viewport: tuple[int, int] | None = None,
    ) -> None:
        super().__init__()
        if "://" not in url:
            local = url.startswith(("localhost", "127."))
            url = (
                Path(url).resolve().as_uri() if Path(url).is_file() else f"http{'' if local else 's'}://{url}"
            )
        self._tab = Tab(url, Fence(url, allow), viewport or VIEWPORT, self.tape)
        self._watcher: Watcher | None = None
        # Playwright has a thread of its own, so that the tape fills while the caller's thread runs a model.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._call(self._tab.open(headless))
            if not self.tape.started.wait(PATIENCE):
                raise DeviceError("Chromium started, but its tab could not be captured")
        except BaseException:
            self.close()
            raise

    def screenshot(self) -> Image.Image:
        return read_image(io.BytesIO(self._call(self._tab.screenshot())))

    def send(self, action: Action) -> None:
        self._call(self._tab.send(action))

    def watch(self) -> SimpleQueue[Deed]:
        if self._watcher is None:
            self._watcher = Watcher(self._tab.size)
            self._call(self._tab.watch(self._watcher))
        self._watcher.reset()
        return self._watcher.deeds

    def visit(self, url: str) -> None:
        self._call(self._tab.visit(url))

    def evaluate(self, script: str, argument: object = None) -> Any:
        """Run JavaScript in the page, such as to judge a task."""
        return self._call(self._tab.page.evaluate(script, argument))

    def close(self) -> None:
        if not self._loop.is_closed():
            self._call(self._tab.close())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _call(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, PATIENCE), self._loop).result()
        except TimeoutError as error:
            raise DeviceError(f"the browser did not answer within {PATIENCE} s") from error
        except Error as error:
            raise self.tape.fault or DeviceError(f"the browser failed: {explain(error)}") from error
