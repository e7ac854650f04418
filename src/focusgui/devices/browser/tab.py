"""One page: its frames, its dialogs, and whether it has come to rest."""

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

from focusgui.core.boxes import Box
from focusgui.core.media import CLIP_RATE
from focusgui.devices.browser.launch import Error
from focusgui.devices.browser.pages import script, start_up

SETTLE = 5.0  # seconds that a page may take to answer an action
SHUTTER = 1.0  # seconds that it may take to draw a screenshot
JPEG = {"format": "jpeg", "quality": 92}
THROTTLES = 156  # the Chromium from which a screencast can be slowed without losing its last frame


def monotonic(wall: float) -> float:
    """The browser's clock, in seconds since 1970, as ours."""
    return time.monotonic() - max(0.0, time.time() - wall)


class Dialog(NamedTuple):
    own: Any  # Playwright's
    picture: bytes
    accept: Box
    dismiss: Box | None


class Tab:
    def __init__(self, page: Any, size: tuple[int, int], show: Callable[[Tab, float], None]) -> None:
        """`show` is called whenever `picture` changes."""
        self.page, self.size, self._show = page, size, show
        self.id, self.frame = "", b""
        self.dialog: Dialog | None = None
        self.blocked = asyncio.Event()  # by a dialog, until which no call to the page returns
        self.loading = set[Any]()
        self.dialogs = 0  # closed so far
        self.resized = 0.0  # when its window last was

    @property
    def picture(self) -> bytes:
        return self.dialog.picture if self.dialog else self.frame

    async def open(self, draw: Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]) -> None:
        page, self._draw = self.page, draw
        page.on("dialog", self._dialog_opened)
        page.on("request", self._requested)
        page.on("requestfinished", lambda request: self.loading.discard(request))
        page.on("requestfailed", lambda request: self.loading.discard(request))
        self.session = await page.context.new_cdp_session(page)
        self.id = (await self.session.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
        self.session.on("Page.screencastFrame", self._filmed)
        self.session.on("Page.javascriptDialogClosed", self._dialog_closed)
        await self.session.send("Page.enable")
        await self.session.send("Emulation.setScrollbarsHidden", {"hidden": True})
        await self.install(start_up("page", "secrets"))
        # Unlike a capture of the tab, a screencast has no cursor in it.
        self._throttled = int(page.context.browser.version.split(".")[0]) >= THROTTLES
        pace = {"maxFramesInFlight": 1, "sendLastFrame": True} if self._throttled else {}
        await self.session.send(
            "Page.startScreencast", JPEG | pace | {"maxWidth": self.size[0], "maxHeight": self.size[1]}
        )

    async def install(self, code: str) -> None:
        """In every frame, now and later."""
        await self.page.add_init_script(code)
        await asyncio.gather(*(self.briefly(frame.evaluate(code)) for frame in self.page.frames))

    async def briefly(self, work: Awaitable[Any], seconds: float = SHUTTER) -> Any:
        """None if a navigation takes the document away, or the page does not answer."""
        with suppress(Error, TimeoutError):
            return await asyncio.wait_for(work, seconds)

    async def unless_blocked(self, work: Awaitable[Any]) -> None:
        """Return when the work is done, or has opened a dialog or closed the page."""
        working, blocked = asyncio.ensure_future(work), asyncio.ensure_future(self.blocked.wait())
        try:
            await asyncio.wait([working, blocked], return_when=asyncio.FIRST_COMPLETED)
            if working.done() and not (working.exception() and self.page.is_closed()):
                working.result()
        finally:
            working.cancel()
            blocked.cancel()

    async def travel(self, steps: int) -> bool:
        """Whether the history goes so far. Playwright would wait in vain where only a frame navigates."""
        history = await self.session.send("Page.getNavigationHistory")
        if not 0 <= (place := history["currentIndex"] + steps) < len(history["entries"]):
            return False
        arrival = asyncio.ensure_future(self.briefly(self.page.wait_for_event("framenavigated"), SETTLE))
        await self.session.send("Page.navigateToHistoryEntry", {"entryId": history["entries"][place]["id"]})
        await arrival
        return True

    async def settle(self, seconds: float = SETTLE) -> None:
        async def rest() -> None:
            while not self.page.is_closed():
                with suppress(Error):  # a navigation took the document away
                    loaded = not self.loading  # what comes last may yet start a transition
                    await self.page.evaluate(script("settle"))
                    if loaded and not self.loading:
                        return
                await asyncio.sleep(0.01)

        await self.briefly(self.unless_blocked(rest()), seconds)  # a page that never rests is shown as it is

    async def screenshot(self) -> bytes:
        """A page that is between documents, or busy, draws nothing new; its last frame is what shows."""
        if not self.dialog:
            shot = await self.briefly(
                self.session.send("Page.captureScreenshot", JPEG | {"optimizeForSpeed": True})
            )
            if shot and not self.dialog:
                return base64.b64decode(shot["data"])
        return self.picture

    async def keep_size(self) -> None:
        size = {"width": self.size[0], "height": self.size[1]}
        await self.briefly(self.session.send("Emulation.setVisibleSize", size))
        self.resized = time.monotonic()

    async def _filmed(self, frame: dict[str, Any]) -> None:
        shape = frame["metadata"]
        if fits := (round(shape["deviceWidth"]), round(shape["deviceHeight"])) == self.size:
            self.frame = base64.b64decode(frame["data"])
            if not self.dialog:
                self._show(self, monotonic(shape["timestamp"]))
        else:  # its window changed size, and the page must not
            await self.keep_size()
        await asyncio.sleep(self._throttled / (1.5 * CLIP_RATE))
        await self.briefly(self.session.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]}))
        if not fits:  # a still page would not be drawn again by itself
            await self.screenshot()

    def _requested(self, request: Any) -> None:
        if request.resource_type in ("document", "xhr", "fetch", "script", "stylesheet"):
            self.loading.add(request)

    async def _dialog_opened(self, own: Any) -> None:
        before, behind = self.dialogs, base64.b64encode(self.frame).decode()
        wanted = {"jpeg": behind, "size": self.size, "kind": own.type, "message": own.message}
        drawn = await self._draw(wanted | {"value": own.default_value})
        if self.dialogs == before:
            self.dialog = Dialog(own, base64.b64decode(drawn["jpeg"]), drawn["accept"], drawn["dismiss"])
            self._show(self, time.monotonic())
            self.blocked.set()

    def _dialog_closed(self, _: object) -> None:
        self.dialog, self.dialogs = None, self.dialogs + 1
        self.blocked.clear()
        self._show(self, time.monotonic())
