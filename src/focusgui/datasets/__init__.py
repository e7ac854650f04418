"""Find a dataset, on disk or on the Hugging Face hub, and read its episodes."""

import re
from collections.abc import Sequence
from pathlib import Path

from focusgui.datasets import omnigui
from focusgui.episodes import Episode
from focusgui.errors import FocusError, explain

Data = str | Path | Sequence[Episode]


def load_episodes(data: Data, *, media: bool = True) -> list[Episode]:
    """Read a dataset folder, its index file or a hub dataset id. Episodes pass through unchanged.

    With `media=False`, only the index of a hub dataset is downloaded.
    """
    if not isinstance(data, str | Path):
        return list(data)
    return omnigui.read(find_index(data, media))


def find_index(data: str | Path, media: bool = True) -> Path:
    path = Path(data).expanduser()
    if not path.exists():
        path = _download(str(data), media)
    for index in (path, path / omnigui.INDEX, path / "data" / omnigui.INDEX):
        if index.is_file():
            return index
    raise FocusError(f"{data} has no {omnigui.INDEX}; give the dataset's folder or its index file")


def _download(name: str, media: bool) -> Path:
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) or name.endswith(".json") or Path(name).parent.is_dir():
        raise FocusError(f"{name}: no such file or folder")
    from huggingface_hub import snapshot_download

    patterns = None if media else [f"*{omnigui.INDEX}"]
    try:
        return Path(snapshot_download(name, repo_type="dataset", allow_patterns=patterns))
    except (OSError, ValueError) as error:
        raise FocusError(
            f"{name} is neither a folder nor a hub dataset in reach: {explain(error)}"
        ) from error
