"""Chromium as a device, with the page's real sound."""

import asyncio
import inspect
import io
import threading
from collections.abc import Coroutine, Mapping, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self
from weakref import WeakKeyDictionary

from PIL import Image, ImageOps

from focusgui.core.actions import Action
from focusgui.core.errors import DeviceError, FocusError, explain
from focusgui.core.media import read_image
from focusgui.core.secrets import Secrets
from focusgui.devices.base import Deed, LiveDevice
from focusgui.devices.browser.fence import Fence, address, without_queries
from focusgui.devices.browser.hands import Hands
from focusgui.devices.browser.launch import Error
from focusgui.devices.browser.profile import Profile
from focusgui.devices.browser.retouch import Retoucher
from focusgui.devices.browser.watcher import Watcher
from focusgui.devices.browser.watching import Watching
from focusgui.devices.browser.window import Window

VIEWPORT = 500, 900  # shaped like a phone, and as narrow as a desktop window goes
PATIENCE = 60  # seconds, for any one call
_BOUND = WeakKeyDictionary[Any, str]()  # the address of each wrapped browser, which can be bound only once


class Browser(LiveDevice):
    """Stays on the site of `url`, and on the hosts in `allow`. HOME returns to `url`.

    It starts with no cookies, or with those of a `profile` that `login` made, or in the running Chromium at
    the address `attach`. It may attach the files in the folder `files`, and type `secrets` by their names.
    """

    name = "browser"

    def __init__(
        self,
        url: str,
        allow: Sequence[str] = (),
        headless: bool = True,
        viewport: tuple[int, int] | None = None,
        *,
        profile: str | None = None,
        attach: str | None = None,
        files: str | Path | None = None,
        secrets: Mapping[str, str] | None = None,
        _target: str | None = None,
    ) -> None:
        super().__init__()
        if profile and attach:
            raise FocusError("an attached browser has its own profile; give one of the two")
        if files is not None and not Path(files).expanduser().is_dir():
            raise FocusError(f"{files} is not a folder")
        kept, url, self.secrets = Profile(profile) if profile else None, address(url), Secrets(secrets)
        self._window = Window(url, Fence(url, allow), viewport or VIEWPORT, self.tape)
        self._hands = Hands(self._window, self.secrets, None if files is None else Path(files).expanduser())
        self._watching = Watching(self._window)
        # Playwright has a thread of its own, so that the tape fills while the caller's thread runs a model.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._call(self._window.open(headless, kept, attach, _target))
            if not self.tape.started.wait(PATIENCE):
                raise DeviceError("Chromium started, but its tab could not be captured")
        except BaseException:
            self.close()
            raise

    @classmethod
    def wrap(cls, page: Any, **options: Any) -> Self:
        """Use a page of your own sync Playwright as it stands. Closing this leaves it open."""
        if inspect.iscoroutinefunction(page.evaluate):
            raise FocusError("wrap takes a page of Playwright's sync API; with the async one, use `attach`")
        session = page.context.new_cdp_session(page)
        target = session.send("Target.getTargetInfo")["targetInfo"]["targetId"]
        session.detach()
        # Its objects belong to the caller's thread, so ours come through a second connection.
        if (browser := page.context.browser) not in _BOUND:
            _BOUND[browser] = browser.bind("focusgui")["endpoint"]
        size = tuple(page.evaluate("[innerWidth, innerHeight]"))
        return cls(page.url, viewport=size, attach=_BOUND[browser], _target=target, **options)

    def screenshot(self) -> Image.Image:
        # A wrapped page may be drawn at a finer scale, and a window may be larger than its page.
        image = read_image(io.BytesIO(self._call(self._window.tab.screenshot())))
        return ImageOps.fit(image, self._window.size, centering=(0, 0))

    def send(self, action: Action) -> None:
        self._call(self._hands.send(action))

    def watch(self) -> SimpleQueue[Deed]:
        size = self._window.size
        self._watching.watcher = Watcher(size, Retoucher(self.tape, size), self.secrets, self._hands.files)
        self._call(self._watching.start())
        return self._watching.watcher.deeds

    def retouch(self, until: float) -> None:
        self._watching.watcher.retoucher.apply(until)

    def catch_up(self) -> None:
        super().catch_up()
        self._call(self._watching.catch_up())

    def visit(self, url: str) -> None:
        self._call(self._window.visit(url))

    def evaluate(self, script: str, argument: object = None) -> Any:
        """Run JavaScript in the page, such as to judge a task."""
        if (tab := self._window.tab).dialog:
            raise DeviceError("the page runs no script until its dialog is answered")
        return self._call(tab.page.evaluate(script, argument))

    def close(self) -> None:
        if not self._loop.is_closed():
            try:
                self._call(self._window.close())
            finally:
                self._loop.call_soon_threadsafe(self._loop.stop)
                self._thread.join()
                self._loop.close()

    def _call[T](self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, PATIENCE), self._loop).result()
        except TimeoutError as error:
            raise DeviceError(f"the browser did not answer within {PATIENCE} s") from error
        except Error as error:
            reason = self.secrets.hide(without_queries(explain(error)))
            raise self.tape.fault or DeviceError(f"the browser failed: {reason}") from None
