"""Text that an agent may type, and that goals, histories and files hold only by name."""

import re
from collections.abc import Mapping

from focusgui.core.errors import DeviceError, FocusError

UNNAMED = "password"  # stands for whatever was typed into a secret field and was given no name
NAME = r"[A-Za-z0-9_-]+"
MENTION = re.compile(rf"<secret:({NAME})>")


def mention(name: str) -> str:
    return f"<secret:{name}>"


class Secrets:
    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        self.values = dict(values or {})
        for name, value in self.values.items():
            if not re.fullmatch(NAME, name):
                raise FocusError("a secret's name may have only letters, digits, _ and -")
            if not value:
                raise FocusError(f"the secret {name} is empty")

    def hide(self, text: str) -> str:
        names = {value: name for name, value in self.values.items()}
        # A mention is skipped whole, since a name may hold a value.
        pattern = "|".join([MENTION.pattern, *map(re.escape, sorted(names, key=len, reverse=True))])
        return re.sub(pattern, lambda found: found[0] if found[1] else mention(names[found[0]]), text)

    def reveal(self, text: str) -> str:
        for name in MENTION.findall(text):
            if name not in self.values:
                raise DeviceError(f"there is no secret named {name}; give it with --secret {name}")
        return MENTION.sub(lambda found: self.values[found[1]], text)

    def begun_in(self, typed: str) -> bool:
        """Whether so much of a secret has been typed that the rest should not be shown."""
        return any(value[:4] in typed for value in self.values.values())
