"""Mistakes that the user can correct."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import requires
from typing import Any, get_args

from pydantic import ValidationError


class FocusError(Exception):
    """Bad input. The command line prints the message without a traceback."""


class DeviceError(FocusError):
    """The device is gone, or could not do what was asked."""


class HandOver(DeviceError):
    """The screen is protected or off, so only a person can go on."""


def explain(error: Exception) -> str:
    """One line for an error; for a failed validation, the first field at fault."""
    if not isinstance(error, ValidationError):
        return str(getattr(error, "strerror", None) or error).strip().partition("\n")[0]
    first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ")
    return f"{first['loc'][0]}: {message}" if first["loc"] else message


def require_choice(name: str, value: object, choices: Any) -> None:
    """`choices` is a Literal type."""
    if value not in get_args(choices):
        raise FocusError(f"unknown {name} {value!r}; use {', '.join(get_args(choices))}")


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Around the imports of an optional feature."""
    try:
        yield
    except ModuleNotFoundError as error:
        listed = (line.partition(";") for line in requires("focusgui") or ())
        packages = [package.strip() for package, _, marker in listed if f"'{extra}'" in marker]
        command = shlex.join(["pip", "install", *packages])
        raise FocusError(f"{error.name} is missing; install the `{extra}` extra: {command}") from error
