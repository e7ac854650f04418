"""The command line: parse, call the library, print."""

import io
import os
import sys

import typer

from focusgui.cli import analysis, editing, live, offline, upkeep

app = typer.Typer(
    help="Teach a frozen multimodal model to operate a phone or web page by sight and sound.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (offline, live, editing, analysis, upkeep):
    app.add_typer(group.app)


def main() -> None:
    # Hugging Face's loading bars and advice would bury ours. A user's own setting wins.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # goals and paths may be in any script, whatever the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="focusgui")
    except Exception as error:
        from focusgui.core.errors import FocusError

        if not isinstance(error, FocusError | OSError):
            raise
        sys.exit(f"Error: {error}")
