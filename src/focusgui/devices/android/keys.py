"""Touches on the keyboard as typed text. They are never kept as taps: their places would spell a password."""

from collections.abc import Sequence

from focusgui.core.actions import ActionType
from focusgui.core.boxes import contains
from focusgui.core.episodes import Gold
from focusgui.devices.android.moments import Moment
from focusgui.devices.android.screens import GO, NEXT, SEARCH, SEND, FieldName, Keyboard, View
from focusgui.devices.base import Deed
from focusgui.devices.gestures import HELD, added_text

PASSWORD = "a password"
UNREAD = "typing whose text could not be read (pause for two seconds before you send it or move on)"
LAST_KEY = "a key that may have been Enter or Back (pause for two seconds before and after it)"
BAR = 0.95  # of the screen's height: a touch below this may be on the navigation bar


def keyboard_of(key: Moment) -> Keyboard:
    return next(state.keyboard for state in key.states if state.keyboard)


def typed(keys: Sequence[Moment], before: Moment | None) -> list[Deed]:
    """For keys in one field, of which only the last may be Enter. `before` is the touch before them."""
    first, last = keys[0], keys[-1]
    entered = is_enter(keys)
    letters = keys[:-1] if entered else keys
    name = _field(letters, before, entered) if letters else None
    views = (view for key in keys for view in (key.earlier, key.later) if view and name in view.fields)
    hidden = name and any(view.fields[name].text is None for view in views)
    if hidden or any(keyboard_of(key).password for key in keys):
        return [Deed(first.began, last.ended, None, PASSWORD, secret=True)]
    text = _text(letters, name, before) if name else None
    if letters and not text:
        return [Deed(first.began, last.ended, None, UNREAD, secret=True)]
    gold = Gold(ActionType.INPUT, first.size, text=(text or "") + "\n" * entered)
    # Backspace lies just above Enter, and only the text on both sides of it tells them apart.
    unclear = _leaves(last) or (_in_corner(last) and not (last.fresh and last.direct))
    if entered or not unclear or len(keys) == 1:
        return [Deed(first.began, last.ended, gold)]
    return [Deed(first.began, keys[-2].ended, gold), Deed(last.began, last.ended, None, LAST_KEY)]


def is_enter(keys: Sequence[Moment]) -> bool:
    """Whether the last is: a key in its corner that left the field, emptied it, or changed nothing."""
    key, name = keys[-1], keys[-1].earlier.focused
    if not _in_corner(key) or key.start[1] > BAR or key.ended - key.began > HELD:
        return False
    if _leaves(key):
        return True
    if not (name and key.fresh and key.direct and key.later and key.later.targets):
        return False
    blank, old, new = (_held(view, name) for view in (keys[0].earlier, key.earlier, key.later))
    return key.later.focused != name or (bool(old) and new in (old, "", blank) and new != (old or "")[:-1])


def _in_corner(key: Moment) -> bool:
    top = keyboard_of(key).top
    return key.start[0] > 0.85 and key.start[1] > top + 0.55 * (1 - top)


def _leaves(key: Moment) -> bool:
    """Whether the keyboard then closed, or went to another field."""
    return any(
        not state.keyboard or state.keyboard.editor != keyboard_of(key).editor for state in key.effects
    )


def _held(view: View | None, name: FieldName) -> str | None:
    return view.fields[name].text if view and name in view.fields else None


def _field(letters: Sequence[Moment], before: Moment | None, entered: bool) -> FieldName | None:
    """The one that had the focus meanwhile, or that was tapped, or the only one beside a search's results."""
    last = letters[-1]
    views = [key.earlier for key in letters if key.fresh] + [last.later] * (last.direct and not _leaves(last))
    names = [view.focused for view in views if view]
    if before and before.fresh:
        names += [name for name, field in before.earlier.fields.items() if contains(field.box, before.start)]
    if entered and _searches(last) and last.later and len(last.later.fields) == 1:
        names += last.later.fields
    return next(filter(None, names), None)


def _text(letters: Sequence[Moment], name: FieldName, before: Moment | None) -> str | None:
    first, last = letters[0], letters[-1]
    old, new = _held(first.earlier, name), _held(last.later, name)
    if new is None or last.later is None or (old or "").startswith(new):
        return None
    if not (last.direct or name[0] or _same_page(first.earlier, last.later)):
        return None  # with no id, another page's field would pass for this one
    text, known = added_text(old or "", new), old is not None and (first.fresh or (before and before.fresh))
    if not (known or last.direct or _searches(last)):
        return None  # it may be the hint of a field that was emptied
    # Text from before these keys or after them may have come along. Then each letter must have had its key.
    if not (known and last.direct) and len(text) > _count(letters):
        return None
    # Send or Next with no pause around it leaves only what came after it in the field.
    corners = (i for i, key in enumerate(letters[:-1]) if i and _in_corner(key))
    cut = keyboard_of(last).action in (SEND, NEXT) and any(
        len(text) <= _count(letters[i + 1 :]) for i in corners
    )
    return None if cut else text


def _searches(key: Moment) -> bool:
    return keyboard_of(key).action in (GO, SEARCH)


def _count(keys: Sequence[Moment]) -> int:
    return sum(key.fingers for key in keys)


def _same_page(first: View, second: View) -> bool:
    labels, others = (set(view.targets.values()) - {""} for view in (first, second))
    return 2 * len(labels & others) >= len(labels) and first.fields.keys() == second.fields.keys()
