"""The command line: parse, call the library, print."""

import os
import sys

from focusgui.cli.commands import app


def main() -> None:
    # Hugging Face's loading bars and advice would bury ours. A user's own setting wins.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        app(prog_name="focusgui")
    except Exception as error:
        from focusgui.errors import FocusError

        if not isinstance(error, FocusError | OSError):
            raise
        sys.exit(f"Error: {error}")
