"""One Chromium tab, through Playwright, with its picture and sound going to a tape."""

import asyncio
import base64
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from focusgui.core.actions import SWIPES, TOUCHES, Action, ActionType
from focusgui.core.boxes import pixel_at
from focusgui.core.errors import DeviceError, needs
from focusgui.core.media import CLIP_RATE
from focusgui.devices.base import LONG_PRESS
from focusgui.devices.browser.fence import Fence
from focusgui.devices.browser.launch import launch
from focusgui.devices.browser.watcher import Watcher
from focusgui.devices.tape import Tape
from focusgui.system.progress import note

with needs("browser"):
    from playwright.async_api import Error, Frame, Page, Request, async_playwright

SETTLE = 5.0  # seconds that a page may take to answer an action
SWIPE_MOVES = 8
SHARING_BAR = 60  # pixels that a window loses to Chromium's notice of the capture
RECORDER = (
    "http://localhost/focusgui"  # only a secure address may capture; the request never leaves Playwright
)


def _script(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


class Tab:
    def __init__(self, start: str, fence: Fence, size: tuple[int, int], tape: Tape) -> None:
        self.start, self.fence, self.size, self.tape = start, fence, size, tape
        self._loading = set[Request]()
        self._closers: list[Any] = []

    async def open(self, headless: bool) -> None:
        title = uuid.uuid4().hex
        playwright = await async_playwright().start()
        self._closers.append(playwright.stop)
        browser = await launch(playwright, headless, title)
        self._closers.append(browser.close)
        self.context = await browser.new_context(
            viewport={"width": self.size[0], "height": self.size[1]},
            has_touch=True,
            accept_downloads=False,
            service_workers="block",  # they could answer a navigation behind the fence
        )
        self.page = await self.context.new_page()
        self.session = await self.context.new_cdp_session(self.page)
        await self.page.evaluate("title => document.title = title", title)
        await self._capture(await browser.new_page(viewport={"width": 300, "height": 60}))
        await self._fence_in(await browser.new_browser_cdp_session())
        await self.page.add_init_script(_script("one_tab.js"))
        self.context.on("page", lambda popup: popup.close())
        self.page.on("request", self._requested)
        self.page.on("requestfinished", lambda request: self._loading.discard(request))
        self.page.on("requestfailed", lambda request: self._loading.discard(request))
        self.page.on("close", lambda _: setattr(self.tape, "fault", DeviceError("the browser was closed")))
        await self.page.bring_to_front()
        if not headless:
            window = await self.session.send("Browser.getWindowForTarget")
            window["bounds"] = {"height": window["bounds"]["height"] + SHARING_BAR}
            await self.session.send("Browser.setWindowBounds", window)
        await self.visit(self.start)
        await self.session.send("Page.resetNavigationHistory")  # BACK never leads to the blank first page

    async def close(self) -> None:
        while self._closers:
            with suppress(Exception):  # Ctrl-C reaches Playwright's own process too
                await asyncio.wait_for(self._closers.pop()(), SETTLE)

    async def _capture(self, recorder: Page) -> None:
        def received(call: dict[str, str]) -> None:
            rate, _, data = call["payload"].rpartition(" ")
            if call["name"] == "sendEnd":
                self.tape.fault = DeviceError("the tab was closed, or its sharing was stopped")
            elif call["name"] == "sendFrame":
                self.tape.add_frame(base64.b64decode(data))
            else:
                self.tape.add_sound(base64.b64decode(data), int(rate), "mono")

        await recorder.route(
            "**", lambda route: route.fulfill(content_type="text/html", body="FocusGUI listens here.")
        )
        await recorder.goto(RECORDER)
        session = await recorder.context.new_cdp_session(recorder)
        session.on("Runtime.bindingCalled", received)
        await session.send("Runtime.enable")
        for name in ("sendFrame", "sendSound", "sendEnd"):
            await session.send("Runtime.addBinding", {"name": name})
        width, height = self.size
        await recorder.evaluate(
            _script("capture.js"), {"width": width, "height": height, "frameRate": CLIP_RATE}
        )

    async def _fence_in(self, session: Any) -> None:
        """Playwright's own routing misses redirects, so this pauses every document in the browser."""

        async def paused(call: dict[str, Any]) -> None:
            url, answer = call["request"]["url"], {"requestId": call["requestId"]}
            with suppress(Error):  # the page went away meanwhile
                tabs = (await session.send("Target.getTargets"))["targetInfos"]
                top = any(tab["targetId"] == call["frameId"] and tab["type"] == "page" for tab in tabs)
                if self.fence.permits(url) or not top:  # a page may embed a player from elsewhere
                    await session.send("Fetch.continueRequest", answer)
                else:
                    note(f"Stayed on the site instead of going to {url:.200}; --allow lets the browser leave")
                    await session.send("Fetch.failRequest", answer | {"errorReason": "Aborted"})

        session.on("Fetch.requestPaused", paused)
        await session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})

    def _requested(self, request: Request) -> None:
        if request.resource_type in ("document", "xhr", "fetch", "script", "stylesheet"):
            self._loading.add(request)

    async def visit(self, url: str) -> None:
        await self.page.goto(url)
        await self._settle()

    async def screenshot(self) -> bytes:
        options = {"format": "jpeg", "quality": 92, "optimizeForSpeed": True}
        return base64.b64decode((await self.session.send("Page.captureScreenshot", options))["data"])

    async def send(self, action: Action) -> None:
        self._loading.clear()  # only what this action asks for is waited on
        kind, mouse, keyboard = action.type, self.page.mouse, self.page.keyboard
        if kind in TOUCHES and action.point:
            await mouse.click(
                *pixel_at(action.point, self.size),
                click_count=2 if kind == ActionType.DOUBLE_TAP else 1,
                delay=1000 * LONG_PRESS if kind == ActionType.LONG_PRESS else 0,
            )
        elif kind in SWIPES and action.point and action.end:
            await self._swipe(pixel_at(action.point, self.size), pixel_at(action.end, self.size))
        elif kind == ActionType.INPUT and action.text:
            if text := action.text.removesuffix("\n"):
                await keyboard.insert_text(text)
            if text != action.text:
                await keyboard.press("Enter")
        elif kind == ActionType.BACK:
            await self.page.go_back(wait_until="commit")
        elif kind == ActionType.HOME:
            await self.page.goto(self.start)
        await self._settle()

    async def _swipe(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        async def touch(kind: str, along: float | None) -> None:
            x, y = (a + (b - a) * (along or 0) for a, b in zip(start, end, strict=True))
            points = [] if along is None else [{"x": x, "y": y}]
            await self.session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        await touch("touchStart", 0)
        for move in range(1, SWIPE_MOVES + 1):
            await touch("touchMove", move / SWIPE_MOVES)
        await asyncio.sleep(0.1)  # a finger that rests before it lifts leaves the page still
        await touch("touchEnd", None)

    async def _settle(self) -> None:
        with suppress(TimeoutError):  # a page that never rests is shown as it is
            async with asyncio.timeout(SETTLE):
                while not self.page.is_closed():
                    with suppress(Error):  # a navigation took the document away
                        await self.page.evaluate(_script("settle.js"))
                        if not self._loading:
                            return
                    await asyncio.sleep(0.01)

    async def watch(self, watcher: Watcher) -> None:
        order, place = asyncio.Lock(), (await self.session.send("Page.getNavigationHistory"))["currentIndex"]

        async def reported(source: dict[str, Any], event: Any) -> None:
            now, frame = time.monotonic(), source["frame"]
            async with order:
                box = frame.parent_frame and await (await frame.frame_element()).bounding_box()
                watcher.handle(event, now, *((box["x"], box["y"]) if box else (0, 0)))

        async def navigated(frame: Frame) -> None:
            nonlocal place
            with suppress(Error):
                before, place = place, (await self.session.send("Page.getNavigationHistory"))["currentIndex"]
                if place < before:
                    watcher.went_back()

        await self.page.expose_binding("focusguiDeed", reported)
        await self.page.add_init_script(_script("watch.js"))
        for frame in self.page.frames:
            await frame.evaluate(_script("watch.js"))
        self.page.on("framenavigated", navigated)
