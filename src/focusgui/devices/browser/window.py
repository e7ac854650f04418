"""The agent's part of a browser: a page and its pop-ups, with their picture and sound going to a tape."""

import asyncio
import base64
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

from focusgui.core.errors import DeviceError, explain
from focusgui.devices.browser.fence import Fence
from focusgui.devices.browser.launch import LISTEN, TITLE, Error, async_playwright, attach, launch
from focusgui.devices.browser.pages import script
from focusgui.devices.browser.profile import Profile
from focusgui.devices.browser.tab import SETTLE, Tab
from focusgui.devices.tape import Tape
from focusgui.system.progress import note

SHARING_BAR = 60  # pixels that a window loses to Chromium's notice of the capture
TRIES = 3  # to leave a page
CANCELLED = "interrupted by another navigation", "net::ERR_ABORTED"
RESIZING = 0.5  # seconds after a window changed size, in which its frames may be stretched
HELPER = "http://localhost/focusgui"  # only a secure address may capture; the request never leaves Playwright


class Window:
    def __init__(self, start: str, fence: Fence, size: tuple[int, int], tape: Tape) -> None:
        self.start, self.fence, self.size, self.tape = start, fence, size, tape
        self.tabs: list[Tab] = []  # the page, and then its open pop-ups
        self.on_tab: Callable[[Tab], Awaitable[None]] | None = None
        # Told when the picture changes for no reason that the page knows of, and whether all of it is new.
        self.on_redraw: Callable[[float, bool], None] = lambda *_: None
        self._opening = deque[float]()  # until when each pop-up that is on its way is waited for
        self._stack, self._hears = AsyncExitStack(), False
        self._helper: Any = None
        self._shown: Tab | None = None
        self._saving: Callable[[], Awaitable[None]] | None = None  # the profile

    @property
    def tab(self) -> Tab:
        """The one that is seen, heard and acted on."""
        return self.tabs[-1]

    async def open(
        self, headless: bool, profile: Profile | None, address: str | None, target: str | None
    ) -> None:
        """In our own browser, or in the one at `address`: there in a new window, or on the page `target`."""
        playwright = await self._stack.enter_async_context(async_playwright())
        self.browser = await (attach(playwright, address) if address else launch(playwright, headless))
        self._stack.push_async_callback(self.browser.close)  # from another's, it only disconnects
        session = await self.browser.new_browser_cdp_session()
        self._hears = not address or LISTEN in (await session.send("SystemInfo.getInfo"))["commandLine"]
        if self._hears:
            await self.helper()  # first, so that its window lies behind
        else:
            note(f"The agent cannot hear this browser; to let it, start Chromium with {LISTEN}")
        if address:
            page = await self._join(session, target)
        else:
            context = await self.browser.new_context(
                storage_state=profile.read() if profile else None,
                accept_downloads=False,
                service_workers="block",  # they could answer a navigation behind the fence
            )
            if profile:
                self._saving = partial(profile.save, context)
            page = await context.new_page()
        await self.fence.enforce(
            session, lambda target: not address or any(tab.id == target for tab in self.tabs)
        )
        await self._add(page, resize=not target)
        if not target:
            await self.visit(self.start)
            await self.tab.briefly(
                self.tab.session.send("Page.resetNavigationHistory")
            )  # BACK never leads to a blank

    async def _join(self, session: Any, target: str | None) -> Any:
        for context in self.browser.contexts:
            context.on("dialog", lambda _: None)  # or Playwright would dismiss those of the user's other tabs
        if target is None:
            target = (await session.send("Target.createTarget", {"url": "about:blank", "newWindow": True}))[
                "targetId"
            ]
            self._stack.push_async_callback(session.send, "Target.closeTarget", {"targetId": target})
        while True:
            for page in (page for context in self.browser.contexts for page in context.pages):
                own = await page.context.new_cdp_session(page)
                found = (await own.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
                await own.detach()
                if found == target:
                    return page
            await asyncio.sleep(0.05)

    async def close(self) -> None:
        for tab in self.tabs[1:]:
            await tab.briefly(tab.page.close())
        try:
            if self._saving:
                await self._saving()
        except Exception as error:  # Ctrl-C reaches Playwright's own process too, and then any error may come
            note(f"The profile stays as it was before this browser opened: {explain(error)}")
        with suppress(Exception):
            await asyncio.wait_for(self._stack.aclose(), 2 * SETTLE)

    async def visit(self, url: str) -> None:
        """Leave whatever is open, and go there."""
        for tab in self.tabs[:0:-1]:
            await tab.page.close()
        # The page that is left may start a navigation of its own, such as a reload, which cancels ours.
        for tries_left in reversed(range(TRIES)):
            left = self.tab.page.url
            try:
                await self._go(self.tab, url)
            except Error as error:
                if not (tries_left and any(sign in str(error) for sign in CANCELLED)):
                    raise
            else:
                if self.tab.page.url != left or left == url:
                    return

    async def _go(self, tab: Tab, url: str) -> None:
        tab.loading.clear()
        going = asyncio.ensure_future(tab.page.goto(url, wait_until="commit"))
        await tab.unless_blocked(asyncio.shield(going))
        if tab.dialog and tab.dialog.own.type == "beforeunload":
            await tab.dialog.own.accept()
        await going
        await tab.briefly(tab.unless_blocked(tab.page.wait_for_load_state()), SETTLE)
        await self.settle()

    async def settle(self) -> None:
        deadline, tab = time.monotonic() + SETTLE, None
        while (self._expecting() or tab is not self.tab) and (left := deadline - time.monotonic()) > 0:
            await (tab := self.tab).settle(left)

    async def helper(self) -> Any:
        """A page of our own, which listens and draws dialogs."""
        if self._helper is None:
            self._helper = page = await self.browser.new_page(viewport={"width": 300, "height": 60})
            await page.route(
                "**", lambda route: route.fulfill(content_type="text/html", body="FocusGUI listens here.")
            )
            await page.goto(HELPER)
            session = await page.context.new_cdp_session(page)
            session.on("Runtime.bindingCalled", self._heard)
            await session.send("Runtime.enable")
            await session.send("Runtime.addBinding", {"name": "sendSound"})
        return self._helper

    async def _add(self, page: Any, resize: bool = True) -> None:
        tab = Tab(page, self.size, self._show)
        page.on("popup", self._popped)
        page.on("close", lambda _: self._closed(tab, "the browser was closed"))
        page.on("crash", lambda _: self._closed(tab, "the page crashed"))
        if resize:
            await page.set_viewport_size({"width": self.size[0], "height": self.size[1]})
        await tab.open(self._draw)
        tab.session.on("Page.windowOpen", lambda _: self._opening.append(time.monotonic() + SETTLE))
        if self.on_tab:
            await self.on_tab(tab)
        self.tabs.append(tab)
        self._show(tab, time.monotonic())
        if self._hears:
            await self._listen(tab, resize)

    async def _listen(self, tab: Tab, resize: bool) -> None:
        await tab.briefly(tab.page.wait_for_load_state("domcontentloaded"), SETTLE)
        retitle = "title => [document.title, document.title = title][0]"
        title = await tab.page.evaluate(retitle, TITLE)
        try:
            await asyncio.wait_for((await self.helper()).evaluate(script("capture"), tab.id), SETTLE)
        except TimeoutError:
            note("The agent cannot hear this page: its sound could not be captured")
        await tab.page.evaluate(retitle, title)
        if resize:
            window = await tab.session.send("Browser.getWindowForTarget")
            window["bounds"] = {"height": window["bounds"]["height"] + SHARING_BAR}
            await tab.session.send("Browser.setWindowBounds", window)
            await tab.keep_size()

    def _expecting(self) -> bool:
        while self._opening and self._opening[0] < time.monotonic():  # it never came
            self._opening.popleft()
        return bool(self._opening)

    async def _popped(self, page: Any) -> None:
        with suppress(Error):  # it closed again at once
            await self._add(page)
        if self._opening:
            self._opening.popleft()

    def _closed(self, tab: Tab, why: str) -> None:
        if tab in self.tabs[1:]:
            self.tabs.remove(tab)
            self._show(self.tab, time.monotonic())
        elif tab in self.tabs:
            self.tape.fault = DeviceError(why)

    def _show(self, tab: Tab, stamp: float) -> None:
        if self.tabs and tab is self.tab and tab.picture:
            if tab is not self._shown or stamp < tab.resized + RESIZING:
                self.on_redraw(stamp, tab is not self._shown)
            self._shown = tab
            self.tape.add_frame(tab.picture, stamp)

    def _heard(self, call: dict[str, str]) -> None:
        target, rate, data = call["payload"].split(" ")
        if data and target == self.tab.id:
            self.tape.add_sound(base64.b64decode(data), int(rate), "mono")
        elif not data and target == self.tabs[0].id:
            self.tape.fault = DeviceError("the tab was closed, or its sharing was stopped")

    async def _draw(self, dialog: dict[str, Any]) -> dict[str, Any]:
        return await (await self.helper()).evaluate(script("dialog"), dialog)
