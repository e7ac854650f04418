"""Follows a person on a phone. Touches, the keyboard and the hierarchy each have a thread, so none waits."""

import re
import threading
import time
from functools import partial
from itertools import takewhile
from operator import eq
from queue import SimpleQueue

from focusgui.devices.android.adb import PATIENCE, Adb
from focusgui.devices.android.deeds import deeds
from focusgui.devices.android.moments import Seen, moments
from focusgui.devices.android.screens import ALIKE, View, changed, look_of, parse_view, read_state
from focusgui.devices.android.touches import Screens, touches, touchscreens
from focusgui.devices.base import Deed
from focusgui.devices.tape import Tape

# Settings that show each character of a password for a moment, and that mark the finger's place.
TELLTALES = "show_password", "show_touches", "pointer_location"
PAUSE = 0.5  # seconds without a touch, after which the hierarchy is read
POLL = 0.15  # seconds between questions about the keyboard


class Watcher:
    def __init__(self, adb: Adb, tape: Tape) -> None:
        self.adb, self.tape, self.deeds = adb, tape, SimpleQueue[Deed]()
        screens = touchscreens(adb.shell("getevent", "-lp"))
        sides = re.findall(r"(\d+)x(\d+)", adb.shell("wm", "size"))[-1]  # an override comes last
        self._display = int(sides[0]), int(sides[1])
        self.views, self.states = [self._read_view()], [read_state(adb, self._display)]
        self.seen: list[Seen] = []
        self._reported: list[Deed] = []
        self._lifted: float | None = 0.0  # when the last touch ended; None while a finger is down
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._events = adb.stream("getevent", "-l")
        self._settings = {name: adb.shell("settings", "get", "system", name) for name in TELLTALES}
        for name in TELLTALES:
            adb.shell("settings", "put", "system", name, 0)
        for work in (partial(self._listen, screens), self._poll, self._read_views):
            tape.follow(work)

    def close(self) -> None:
        self._closed.set()
        self._events.close()
        for name, value in self._settings.items():
            restore = ("delete", "system", name) if value == "null" else ("put", "system", name, value)
            self.adb.shell("settings", *restore)

    def reset(self) -> None:
        with self._lock:
            self.deeds, self.seen, self._reported = SimpleQueue(), [], []
            self.states = self.states[-1:]

    def catch_up(self) -> None:
        deadline = time.monotonic() + 2 * PATIENCE  # a reading under way, and the one after it
        time.sleep(PAUSE)
        while not (self._report() or self.tape.fault) and time.monotonic() < deadline:
            time.sleep(0.05)
        self._report(final=True)

    def _listen(self, screens: Screens) -> None:
        for touch in touches(self._events.conn.makefile(errors="replace"), screens):
            if touch.ended is not None:
                screen = self.tape.screen_at(touch.began)
                self.seen.append(Seen(touch, look_of(screen), screen.size))
            self._lifted = touch.ended

    def _poll(self) -> None:
        while not self._closed.wait(POLL):
            self.states.append(read_state(self.adb, self._display))
            self._report()

    def _read_views(self) -> None:
        """A reading takes a second or two, and up to ten on a busy screen, so it waits for a pause."""
        while not self._closed.wait(POLL):
            now, view = time.monotonic(), self.views[-1]
            if (lifted := self._lifted) is None or now - lifted < PAUSE:
                continue
            if view.asked < lifted or changed(view.look, look_of(self.tape.screen_at(now))) >= ALIKE:
                self.views.append(self._read_view())

    def _read_view(self) -> View:
        asked, dump = time.monotonic(), self.adb.shell("uiautomator", "dump", "/dev/tty")
        answered = time.monotonic()
        return parse_view(dump, self._display, asked, answered, look_of(self.tape.screen_at(answered)))

    def _report(self, final: bool = False) -> bool:
        """Later news can change what a touch meant, so all are read again. Return whether none is awaited."""
        with self._lock:
            seen, states, views = list(self.seen), list(self.states), list(self.views)
            found = deeds(list(moments(seen, states, views)), final)
            same = len(list(takewhile(bool, map(eq, found, self._reported, strict=False))))
            if same < len(found):  # a deed replaces all that began with it or later
                self._reported = found
                for deed in found[same:]:
                    self.deeds.put(deed)
        if not seen:
            return True
        ended = seen[-1].touch.ended or 0
        # While a video plays there is no hierarchy to wait for.
        viewed = views[-1].asked >= ended or not views[-1].targets
        return viewed and bool(found) and found[-1].ended == ended
