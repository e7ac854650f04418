"""Our senses for another model. They load when there is first something to hear or to wait for."""

import time
from functools import cache
from typing import TYPE_CHECKING, Literal

from focusgui.core.errors import FocusError
from focusgui.core.media import Sound
from focusgui.devices.base import LiveDevice
from focusgui.live.waiting import POLL

if TYPE_CHECKING:
    from focusgui.engine.sensing import Senses

Awaited = Literal["sound", "silence", "said", "shown", "cut"]
WORDLESS = "(a sound with no words)"
BACKGROUND = 3.0  # seconds before a wait, against which a sound stands out


@cache
def _senses() -> Senses:
    from focusgui.engine.encode import open_engine

    return open_engine("lite").senses


def transcript(sound: Sound) -> str:
    return _senses().said(sound) or WORDLESS


def wait_for(device: LiveDevice, until: Awaited, words: str, seconds: float) -> bool:
    """Whether it came in time. Words that the screen has already count as shown."""
    import torch

    from focusgui.methods.focus.cues import NAMED, Cue, Watch
    from focusgui.methods.focus.vigil import Lookout
    from focusgui.senses.events import Event, Happening
    from focusgui.senses.screen import read_screen

    if bool(words.strip()) != (until in ("said", "shown")):
        raise FocusError("`words` go with said and shown, and only with those")
    kinds = {"sound": Happening.ONSET, "silence": Happening.HUSH}
    kind = kinds[until] if until in kinds else Happening[until.upper()]
    watch = Watch({Cue(kind, NAMED if words else 0): 0}, 1, words, torch.zeros(0).numpy())
    lookout, deadline = Lookout(_senses(), torch.zeros(0), watch), time.monotonic() + seconds
    lookout.stream.take(device.tape.sound(device.seen - BACKGROUND, device.seen), ())
    if kind == Happening.SHOWN:
        shown = " ".join(own.text for own in read_screen(device.screenshot()).elements)
        watch.take([Event(kind, 0, text=shown)])
    while not lookout.notices(*device.news()):
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL)
    return True
