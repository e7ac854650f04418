"""Mistakes that the user can correct."""

from pydantic import ValidationError


class FocusError(Exception):
    """Bad input. The command line prints the message without a traceback."""


def explain(error: Exception) -> str:
    """One line for an error; for a failed validation, the first field at fault."""
    if not isinstance(error, ValidationError):
        return str(error).strip().partition("\n")[0]
    first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ")
    return f"{first['loc'][0]}: {message}" if first["loc"] else message
