"""An HTML page on saved results, with a folder of media, plots and tables beside it. No model runs."""

import shutil
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from focusgui.core.errors import FocusError
from focusgui.datasets import Data
from focusgui.report import glossary, plots, tables, viewer
from focusgui.report.sources import LIVE, collect
from focusgui.system.outputs import new_folder, replace_file

MARK = b'<meta name="generator" content="FocusGUI">'
STAMP = ".report"  # holds the mark, in the folder


def write_report(
    folders: str | Path | Sequence[str | Path], out: str | Path, data: Data | None = None
) -> Path:
    """Report on everything that `eval`, `run`, `test`, `probe` and `ablate` wrote in or under `folders`.

    Results know where their data is; `data` is for when it has moved, or for another tool's predictions.
    An earlier report at `out` is replaced.
    """
    out = Path(out)
    files = out.with_name(f"{out.stem}_files")
    if out.suffix != ".html":
        raise FocusError(f"the report is one page, so its name should end in .html, not {out.name}")
    for path, ours in ((out, out), (files, files / STAMP)):
        if path.exists() and not (ours.is_file() and MARK in ours.read_bytes()[:500]):
            raise FocusError(f"{path} already exists, and is not an earlier report")
    found = collect([Path(folders)] if isinstance(folders, str | Path) else list(map(Path, folders)), data)
    fresh = files.with_name(f".{files.name}.new")
    shutil.rmtree(fresh, ignore_errors=True)
    with new_folder(fresh) as scratch:
        (scratch / STAMP).write_bytes(MARK)
        made = tables.build(found)
        for table in made.values():
            table.save(scratch)
        figures = plots.draw(found, made, scratch)
        viewer.write(found.views.values(), scratch)
    pages = Environment(loader=PackageLoader(__name__, "page"), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("report.html").render(
        found=found,
        tables=made,
        best=tables.best(found.scored),
        methods=glossary.methods(found),
        channels=glossary.channels(found),
        figures=figures,
        files=quote(files.name),
        live=LIVE,
        version=version("focusgui"),
    )
    replace_file(out, page.encode(errors="replace"))
    shutil.rmtree(files, ignore_errors=True)
    fresh.replace(files)
    return out
