"""Carry out an action in the browser, with the events that a person's would make."""

import asyncio
from pathlib import Path
from typing import Any

from focusgui.core.actions import POINTED, SWIPES, Action, ActionType
from focusgui.core.boxes import Pair, contains, pixel_at, to_pixels
from focusgui.core.errors import DeviceError, explain
from focusgui.core.secrets import Secrets
from focusgui.devices.base import LONG_PRESS
from focusgui.devices.browser.fence import without_queries
from focusgui.devices.browser.pages import HELPERS, script
from focusgui.devices.browser.tab import Dialog
from focusgui.devices.browser.window import Window
from focusgui.system.files import inside, relative

MOVES = 8  # along a swipe or a drag
HOVER = 0.5  # seconds; menus wait a little before they open
KEY_MILLISECONDS = 8  # between keys, in which a page may move the focus
MOST_KEYS = 300  # of a longer text, only the end is typed key by key
RELOAD, FORWARD = "F5", "Alt+ArrowRight"  # the browser's own keys, which no page event can press


class Hands:
    def __init__(self, window: Window, secrets: Secrets, files: Path | None) -> None:
        self.window, self.secrets, self.files = window, secrets, files

    async def send(self, action: Action) -> None:
        tab = self.window.tab
        tab.loading.clear()  # only what this action asks for is waited on
        if tab.dialog:
            await self._answer(tab.dialog, action)
        elif action.type == ActionType.HOME:
            await self.window.visit(self.window.start)
        else:
            await tab.unless_blocked(self._perform(tab.page, action))
        await self.window.settle()

    async def _answer(self, dialog: Dialog, action: Action) -> None:
        """Anything else does nothing, as when a person tries it."""
        point = self._pixels(action.point) if action.type == ActionType.TAP else (-1, -1)
        if action.type == ActionType.ACCEPT or action.keys == "Enter" or contains(dialog.accept, point):
            await dialog.own.accept(
                dialog.own.default_value if action.text is None else self.secrets.reveal(action.text)
            )
        elif (
            action.type == ActionType.BACK
            or action.keys == "Escape"
            or (dialog.dismiss and contains(dialog.dismiss, point))
        ):
            await dialog.own.dismiss()

    async def _perform(self, page: Any, action: Action) -> None:
        kind, start, end = action.type, self._pixels(action.point), self._pixels(action.end)
        if kind in POINTED or kind == ActionType.DRAG:
            held = _portable(action.keys).split("+") if action.keys else []
            for key in held:
                await page.keyboard.down(key)
            try:
                await _use_mouse(page.mouse, kind, start, end)
            finally:
                for key in held:
                    await page.keyboard.up(key)
        elif kind in SWIPES:
            await self._swipe(start, end)
        elif kind == ActionType.SCROLL and action.by:
            await page.mouse.move(*start)
            await page.mouse.wheel(*map(round, to_pixels(action.by, self.window.size)))
            await asyncio.sleep(0.05)  # the page is told a frame later
        elif kind == ActionType.KEY:
            for chord in (action.keys or "").split():
                if chord == RELOAD:
                    await page.reload(wait_until="commit")
                elif chord == FORWARD:
                    await self.window.tab.travel(1)
                else:
                    await page.keyboard.press(_portable(chord))
        elif kind in (ActionType.INPUT, ActionType.REPLACE):
            await self._type(page, action)
        elif kind == ActionType.ATTACH:
            await self._attach(page, start, (action.text or "").splitlines())
        elif kind == ActionType.BACK and not await self.window.tab.travel(-1) and self.window.tabs[1:]:
            await page.close()

    async def _swipe(self, start: Pair, end: Pair) -> None:
        async def touch(kind: str, along: float | None) -> None:
            x, y = (a + (b - a) * (along or 0) for a, b in zip(start, end, strict=True))
            points = [] if along is None else [{"x": x, "y": y}]
            await self.window.tab.session.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": points}
            )

        await touch("touchStart", 0)
        for move in range(1, MOVES + 1):
            await touch("touchMove", move / MOVES)
        await asyncio.sleep(0.1)  # a finger that rests before it lifts leaves the page still
        await touch("touchEnd", None)

    async def _type(self, page: Any, action: Action) -> None:
        """A last line break is the Enter key. Others are text, which cannot send a form half filled."""
        named = (action.text or "").removesuffix("\n")
        text = self.secrets.reveal(named)
        if action.point:
            await page.mouse.click(*self._pixels(action.point))
            await self.window.settle()
        if text != named:
            await self._prepare_for_secret(page)
        if action.type == ActionType.REPLACE:
            if await (await _focused(page)).evaluate(script("fill"), text):
                return
            await page.keyboard.press("ControlOrMeta+a")
            if not text:
                await page.keyboard.press("Backspace")
        if head := text[:-MOST_KEYS]:
            await page.keyboard.insert_text(head)
        for character in text[-MOST_KEYS:]:
            if character.isprintable():
                await page.keyboard.type(character, delay=KEY_MILLISECONDS)
            else:
                await page.keyboard.insert_text(character)
        if named != action.text:
            await page.keyboard.press("Enter")

    async def _prepare_for_secret(self, page: Any) -> None:
        frame = await _focused(page)
        origin = await frame.evaluate("location.protocol === 'about:' ? origin + '/' : location.href")
        if not self.window.fence.permits(origin):
            raise DeviceError(f"a secret is not typed into {without_queries(origin):.200}; see --allow")
        await frame.evaluate(f"{HELPERS}.hide({HELPERS}.active())")

    async def _attach(self, page: Any, point: Pair, names: list[str]) -> None:
        if self.files is None:
            raise DeviceError("to let the agent attach files, name their folder with --files")
        try:
            paths = [inside(self.files, relative(name)) for name in names]
        except (OSError, ValueError) as error:
            raise DeviceError(
                f"cannot attach {', '.join(names):.200} from {self.files}: {explain(error)}"
            ) from error
        opening = asyncio.ensure_future(page.wait_for_event("filechooser"))
        await asyncio.sleep(0.05)  # until Playwright intercepts the chooser
        await page.mouse.click(*point)
        if chooser := await self.window.tab.briefly(opening, 2):  # otherwise it was a miss, like any other
            await chooser.set_files(paths)

    def _pixels(self, point: Pair | None) -> Pair:
        return pixel_at(point or (0, 0), self.window.size)


async def _use_mouse(mouse: Any, kind: ActionType, start: Pair, end: Pair) -> None:
    if kind == ActionType.HOVER:
        await mouse.move(*start)
        await asyncio.sleep(HOVER)
    elif kind == ActionType.DRAG:
        await mouse.move(*start)
        await mouse.down()
        await mouse.move(*end, steps=MOVES)
        await mouse.move(*end)  # a drop needs a dragover after the dragenter
        await mouse.up()
    else:
        await mouse.click(
            *start,
            button="right" if kind == ActionType.RIGHT_CLICK else "left",
            click_count=2 if kind == ActionType.DOUBLE_TAP else 1,
            delay=1000 * LONG_PRESS if kind == ActionType.LONG_PRESS else 0,
        )


async def _focused(page: Any) -> Any:
    """The frame that keys go to."""
    frame = page.main_frame
    while (active := (await frame.evaluate_handle(f"{HELPERS}.active()")).as_element()) and (
        inner := await active.content_frame()
    ):
        frame = inner
    return frame


def _portable(chord: str) -> str:
    return chord.replace("Control", "ControlOrMeta")
