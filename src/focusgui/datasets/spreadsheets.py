"""Rows of steps or predictions from JSON, or from a table as a spreadsheet or pandas exports it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from focusgui.core.errors import FocusError
from focusgui.datasets.rows import column
from focusgui.system.files import OnFault, open_text, read_rows, refuse

SUFFIXES = (".csv", ".tsv")
DELIMITERS = ",;\t|"
ANCHOR = "episode_id"  # the header is the first line with this column, under any titles
VERBATIM = "result_action_text"  # the one column whose outer spaces mean something


def read_steps(path: Path, on_fault: OnFault = refuse) -> Iterator[tuple[int, Any]]:
    """Each row with its number."""
    return _table(path, on_fault) if path.suffix.lower() in SUFFIXES else read_rows(path, None, on_fault)


def _table(path: Path, on_fault: OnFault) -> Iterator[tuple[int, dict[str, str]]]:
    with open_text(path) as file:
        line = 0
        try:
            above, delimiter, names = _header(file)
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
            line = above + 1
            for cells in reader:
                if any(map(str.strip, cells[len(names) :])):
                    fix = f"put quotes around a cell that holds {delimiter!r}"
                    on_fault(FocusError(f"{path}, line {line}: it has more cells than the header; {fix}"))
                elif any(map(str.strip, cells)):
                    yield line, {name: _cell(name, cell) for name, cell in zip(names, cells, strict=False)}
                line = above + reader.line_num + 1
        except csv.Error as error:
            raise FocusError(f"{path}, line {line or 1}: not valid CSV: {error}") from error


def _header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """Its line's number, the delimiter, and the columns' names."""
    for number, text in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            names = list(
                map(column, next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), []))
            )
            if ANCHOR in names and len(names) > 1:
                if twice := [name for name, count in Counter(names).items() if name and count > 1]:
                    raise ValueError(f"it has two columns named {twice[0]}")
                return number, delimiter, names
    raise ValueError(f"it has no header with the column {ANCHOR}")


def _cell(name: str, text: str) -> str:
    if name == VERBATIM:
        return text
    return re.sub(r"^(\d+)\.0$", r"\1", text.strip()) if name == ANCHOR else text.strip()
