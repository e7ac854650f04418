"""The scripts that run in pages, and what makes a field secret."""

import json
import re
from functools import cache
from pathlib import Path

# These are read by both Python and JavaScript.
PASSWORD = (
    r"pass ?(w|code|phrase)|\bpass\b|pwd|mot de passe|contraseña|senha|пароль|密[码碼]|パスワード|비밀번호"
)
SECRET = (
    rf"{PASSWORD}|\b(m?pin|cvv|cvc|t?otp|2fa|secret|token|cards?|cc ?num\w*)\b|\b(pin|card) ?(code|n[ou])"
    r"|creditcard|(?<!post )(?<!postal )(?<!zip )(?<!area )(?<!country )\bcode\b|[验驗][证證][码碼]|卡[号號]"
)
HELPERS = 'window[Symbol.for("focusgui")]'  # what page.js leaves for the other scripts


@cache
def script(name: str) -> str:
    """A function, as text."""
    return (
        (Path(__file__).with_name("scripts") / f"{name}.js").read_text(encoding="utf-8").strip().rstrip(";")
    )


def start_up(*names: str) -> str:
    words = json.dumps({"secret": SECRET, "password": PASSWORD})
    return "".join(f"({script(name)})({words});\n" for name in names)


def asks_for_secret(message: str) -> bool:
    return bool(re.search(SECRET, message, re.IGNORECASE))
