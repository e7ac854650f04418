"""Connect a window to a watcher: its pages' events, and what the person does in the browser around them."""

import asyncio
import time
from typing import Any

from focusgui.core.actions import ActionType
from focusgui.core.episodes import Gold
from focusgui.core.errors import DeviceError, explain
from focusgui.core.secrets import UNNAMED, mention
from focusgui.devices.browser.events import Event
from focusgui.devices.browser.hands import FORWARD, RELOAD
from focusgui.devices.browser.pages import HELPERS, asks_for_secret, start_up
from focusgui.devices.browser.retouch import DRAWN
from focusgui.devices.browser.tab import Tab
from focusgui.devices.browser.watcher import Watcher
from focusgui.devices.browser.window import Window

OWN_DOING = 0.5  # seconds within which a navigation follows the page's own request for it
_INSET = """frame => {
  const style = getComputedStyle(frame);
  const [left, top] = [style.paddingLeft, style.paddingTop].map(parseFloat);
  return [frame.clientLeft + left, frame.clientTop + top, frame.offsetWidth];
}"""


class Watching:
    watcher: Watcher  # a new one for each recording

    def __init__(self, window: Window) -> None:
        self.window, self.order = window, asyncio.Lock()
        self._places: dict[Any, tuple[float, float, float]] = {}  # each frame's left, top and scale
        self._requested = 0.0  # when a page last asked for a new document
        self._scripted = 0.0  # when one last went back or closed by its own script

    async def start(self) -> None:
        self.window.on_redraw = self.watcher.retoucher.redrawn
        if self.window.on_tab is None:
            self.window.on_tab = self._watch
            self.window.tab.page.context.on("page", self._opened)
            for tab in self.window.tabs:
                await self._watch(tab)
            await asyncio.sleep(DRAWN)  # each page reports itself as new, and until then a hover would show
        # The agent's pointer starts nowhere.
        await self.window.tab.page.mouse.move(-1, -1)
        await self.window.settle()

    async def catch_up(self) -> None:
        await self.window.settle()
        async with self.order:
            pass

    async def _opened(self, page: Any) -> None:
        if not await page.opener():
            self.watcher.did(time.monotonic(), None, "a tab that you opened, and all that is done in it")

    async def _watch(self, tab: Tab) -> None:
        history = await tab.session.send("Page.getNavigationHistory")
        opened: dict[str, Any] = {}
        reached: dict[str, int] = {}  # in the history, by the last deed
        new = set[str]()  # frames before their first document, which a restored page loads from the history

        async def navigating(call: dict[str, Any]) -> None:
            if call["frameId"] in new:
                return new.remove(call["frameId"])
            at, kind = time.monotonic(), call["navigationType"]
            travels = kind.startswith(("history", "restore"))
            urls, place = [entry["url"] for entry in history["entries"]], history["currentIndex"]
            if travels:
                onward = [call["url"]] == urls[place + 1 : place + 2] != urls[:place][-1:]
                kind = "forward" if onward else "back"
            async with self.order:
                if at - (self._scripted if travels else self._requested) <= OWN_DOING:
                    return
                if call["frameId"] == tab.id:
                    reached["place"] = place + {"forward": 1, "back": -1}.get(kind, 0)
                    self._navigated(at, kind, call["url"])
                elif travels:  # the tab's address does not say which way, and several frames may travel
                    await tab.briefly(tab.page.wait_for_event("framenavigated"), OWN_DOING)
                    await navigated(None)
                    if (now := history["currentIndex"]) not in (place, reached.get("place")):
                        reached["place"] = now
                        self._navigated(at, "forward" if now > place else "back", "")

        def requested(call: dict[str, Any]) -> None:
            if call["reason"] == "initialFrameNavigation" and call["frameId"] != tab.id:
                return new.add(call["frameId"])
            reached.clear()
            if call["frameId"] == tab.id:
                self._requested = time.monotonic()

        async def navigated(_: object) -> None:
            history.update(await tab.briefly(tab.session.send("Page.getNavigationHistory")) or {})

        async def dialog(call: dict[str, Any]) -> None:
            at = time.monotonic()
            async with self.order:
                if "result" in call:
                    self._answered(at, opened, call)
                    if opened["type"] == "beforeunload":  # the navigation that it held up goes on
                        self._requested = at
                else:
                    opened.update(call)
                    self.watcher.interrupted(at)

        async def closed(_: object) -> None:
            at = time.monotonic()
            async with self.order:
                if at - self._scripted > OWN_DOING and tab is not self.window.tabs[0]:
                    self.watcher.did(at, None, "the closing of a pop-up, if that was your doing")

        tab.session.on("Page.frameRequestedNavigation", requested)
        tab.session.on("Page.frameStartedNavigating", navigating)
        tab.session.on("Page.javascriptDialogOpening", dialog)
        tab.session.on("Page.javascriptDialogClosed", dialog)
        tab.page.on("framenavigated", navigated)
        tab.page.on("domcontentloaded", navigated)  # just after a navigation, Chromium may not answer
        tab.page.on("close", closed)
        await tab.page.expose_binding(
            "focusguiDeed", lambda source, fields: self._reported(tab, source["frame"], fields)
        )
        await tab.install(start_up("watch", "travel", "reveals"))

    async def _reported(self, tab: Tab, frame: Any, fields: Any) -> None:
        try:
            await self._handle(tab, frame, Event.model_validate(fields))
        except Exception as error:  # Playwright would hand it to the page, and the step would be lost unseen
            self.window.tape.fault = DeviceError(f"an event could not be recorded: {explain(error)}")

    async def _handle(self, tab: Tab, frame: Any, event: Event) -> None:
        if event.kind == "scripted":
            self._scripted = time.monotonic()
            return
        async with self.order:
            if tab is not self.window.tab and tab in self.window.tabs:
                if event.kind in ("down", "wheel", "key", "text"):
                    self.watcher.did(time.monotonic(), None, "what was done behind an open pop-up")
                return
            if frame.parent_frame and (frame not in self._places or event.kind in ("down", "wheel", "hover")):
                # A frame may be gone by now, such as a banner that was accepted. Its last place then holds.
                await tab.briefly(self._locate(frame), 0.3)
            if frame.parent_frame and frame not in self._places:
                if event.kind == "down":
                    self.watcher.did(time.monotonic(), None, "a click in a frame that could not be placed")
                return
            self.watcher.handle(event.moved(*self._places.get(frame, (0, 0, 1))))
            if event.kind == "text" and not event.secret and self.watcher.typist.typing_secret:
                await tab.briefly(frame.evaluate(f"{HELPERS}.cover({HELPERS}.active())"))

    async def _locate(self, frame: Any) -> None:
        element = await frame.frame_element()
        box, (left, top, width) = await asyncio.gather(element.bounding_box(), element.evaluate(_INSET))
        if box and width:
            scale = box["width"] / width
            self._places[frame] = box["x"] + scale * left, box["y"] + scale * top, scale

    def _navigated(self, at: float, kind: str, url: str) -> None:
        size = self.window.size
        if kind.startswith(("reload", "forward")):
            self.watcher.did(at, Gold(ActionType.KEY, size, keys=FORWARD if kind == "forward" else RELOAD))
        elif kind == "back":
            self.watcher.did(at, Gold(ActionType.BACK, size))
        elif url.rstrip("/") == self.window.start.rstrip("/"):
            self.watcher.did(at, Gold(ActionType.HOME, size))
        else:
            self.watcher.did(at, None, "going to an address that you typed")

    def _answered(self, at: float, opened: dict[str, Any], closed: dict[str, Any]) -> None:
        size, secrets = self.window.size, self.watcher.typist.secrets
        text = secrets.hide(closed["userInput"]) if opened["type"] == "prompt" else None
        if text and asks_for_secret(opened["message"]) and closed["userInput"] not in secrets.values.values():
            text = mention(UNNAMED)
        accepted = closed["result"] or opened["type"] == "alert"
        gold = (
            Gold(ActionType.ACCEPT, size, text=text)
            if accepted
            else Gold(ActionType.KEY, size, keys="Escape")
        )
        self.watcher.did(at - 0.01, gold)  # before the dialog leaves the tape
