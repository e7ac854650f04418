"""From keys to steps.

Typing is the keys' own text and not the field's, so it replays in any editor and as the focus moves.
"""

from dataclasses import dataclass

from focusgui.core.actions import ActionType, valid_keys
from focusgui.core.episodes import Gold
from focusgui.core.secrets import UNNAMED, Secrets, mention
from focusgui.devices.base import Deed
from focusgui.devices.browser.events import Event
from focusgui.system.progress import note

_EDITS = {"Backspace", "Delete", "ArrowLeft", "ArrowRight", "Home", "End"}  # with any modifiers
# Each is reported by what it does: a paste, or a navigation.
_ELSEWHERE = {
    "Control+v",
    "Control+Shift+V",
    "Shift+Insert",
    "Alt+ArrowLeft",
    "Alt+ArrowRight",
    "F5",
    "Control+r",
    "Control+l",
}
_ZOOMS = {"Control++", "Control+Shift++", "Control+=", "Control+-", "Control+0"}


@dataclass
class _Run:
    began: float
    field: str | None
    secret: bool
    replaces: bool
    text: str = ""


class Typist:
    def __init__(self, size: tuple[int, int], secrets: Secrets) -> None:
        self.size, self.secrets = size, secrets
        self.stop()

    def stop(self) -> None:
        """Something else was done, so the next key starts a step."""
        self._run: _Run | None = None
        self._edits: tuple[float, str | None] | None = None  # when editing keys began, and in which field
        self._keys: tuple[float, list[str]] | None = None  # likewise for repeats of one key

    @property
    def typing_secret(self) -> bool:
        return self._run is not None and self.secrets.begun_in(self._run.text)

    def text(self, event: Event) -> Deed:
        run = self._run
        if run and event.secret and run.field == event.field:  # it turned secret as it was typed in
            run.secret = True
        if run is None or run.secret != event.secret or (event.filled and run.field != event.field):
            # Whatever keys selected or deleted the old text, the step is to replace it.
            began = (
                self._edits[0] if event.whole and self._edits and self._edits[1] == event.field else event.at
            )
            self._run = run = _Run(began, event.field, event.secret, event.whole)
            if event.secret and not self.secrets.values:
                note(f"This field is secret, so what you type is saved as {mention(UNNAMED)}; see --secret")
        elif event.whole and run.field == event.field:
            run.replaces, run.text = True, ""
        self._edits = self._keys = None
        run.text += event.text
        return self._typed(run, event.at)

    def key(self, event: Event) -> Deed | None:
        chord, run = "+".join(event.keys), self._run
        edits = event.field is not None and (event.keys[-1] in _EDITS or chord == "Control+a")
        if chord in _ELSEWHERE:
            return None
        if run and chord == "Enter":
            self.stop()
            return self._typed(run, event.at, "\n")
        if (
            run
            and chord == "Backspace"
            and run.text
            and not event.whole
            and (run.secret or run.text[-1] == event.last)
        ):
            run.text = run.text[:-1]
            return self._typed(run, event.at)
        last_one = event.single and chord == ("Backspace" if event.last else "Delete")
        if last_one or (event.whole and chord in ("Backspace", "Delete")):
            return self.text(event.model_copy(update={"text": "", "whole": True}))
        if run and run.secret and edits:
            return None  # the secret is one step, however it was put together
        self._run, self._edits = None, (self._edits or (event.at, event.field)) if edits else None
        if chord in _ZOOMS or not valid_keys(ActionType.KEY, chord):
            self.stop()
            return Deed(event.at, event.at, None, "zooming" if chord in _ZOOMS else "a key that has no name")
        began, chords = self._keys if self._keys and self._keys[1][-1] == chord else (event.at, [])
        self._keys = began, [*chords, chord]
        return Deed(began, event.at, Gold(ActionType.KEY, self.size, keys=" ".join(self._keys[1])))

    def _typed(self, run: _Run, now: float, ending: str = "") -> Deed:
        text = self.secrets.hide(run.text)
        if run.secret and run.text:
            text = text if run.text in self.secrets.values.values() else mention(UNNAMED)
        kind = ActionType.REPLACE if run.replaces else ActionType.INPUT
        gold = Gold(kind, self.size, text=text + ending) if text or ending or run.replaces else None
        return Deed(run.began, now, gold, secret=run.secret or self.secrets.begun_in(run.text))
