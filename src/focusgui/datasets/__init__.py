"""Find a dataset, on disk or on the Hugging Face hub, recognise its layout, and read its episodes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from focusgui.core.episodes import Episode, Episodes, steps_of
from focusgui.core.errors import FocusError, explain
from focusgui.datasets import aitz, androidcontrol, odyssey, omnigui, spreadsheets
from focusgui.datasets.problems import Problems, media_problems
from focusgui.system.files import could_be_hub_id, inside, read_rows
from focusgui.system.progress import note

Data = str | Path | Sequence[Episode]
_JSON = (".json", ".jsonl")


def load_episodes(data: Data, *, media: bool = True, skip_bad: bool = False) -> Episodes:
    """Read a dataset folder, its index file or a hub dataset id. Episodes pass through unchanged.

    With `media=False`, media are downloaded or unpacked only if the layout needs them for the answers.
    With `skip_bad`, an episode with a faulty row or file is left out whole, and is named in `skipped`.
    """
    if not isinstance(data, str | Path):
        return data if isinstance(data, Episodes) else Episodes(data)
    problems = Problems()
    found = read(data, problems, media)
    for doubt in problems.doubts:
        note(doubt)
    if not skip_bad:
        problems.require_none()
    elif problems.unplaced:
        raise FocusError(f"{problems.unplaced[0]} (no one episode can be skipped for this)")
    elif media:
        media_problems(steps_of(found), problems)
    episodes = Episodes((e for e in found if e.key not in problems.spoiled), problems.spoiled)
    if not episodes:
        problems.require_none()
    if episodes.skipped:
        note(f"Skipping {len(episodes.skipped)} faulty episodes, such as {problems.messages[0]}")
    if counts := left_out(episodes):
        listed = ", ".join(f"{name} {count}" for name, count in counts.items())
        note(f"Left out {sum(counts.values())} actions that have no step: {listed}")
    return episodes


def count_skipped(*datasets: Episodes | None) -> int:
    return sum(len(episodes.skipped) for episodes in datasets if episodes)


def left_out(episodes: Iterable[Episode]) -> dict[str, int]:
    return dict(Counter(name for episode in episodes for name in episode.left_out).most_common())


def read(data: str | Path, problems: Problems, media: bool = True) -> list[Episode]:
    """The episodes that can be read. What is wrong with the others goes into `problems`."""
    path = Path(data).expanduser()
    if not path.exists():
        path = _download(str(data), media)
    episodes = _read_folder(path, problems, media) if path.is_dir() else _read_file(path, problems, media)
    for key, count in Counter(episode.key for episode in episodes).items():
        if count > 1:
            problems.add(f"{data}: {count} episodes are named {key}", key)
    if not episodes and not problems.messages:
        raise FocusError(f"{data} holds no episodes")
    return episodes


def _read_folder(folder: Path, problems: Problems, media: bool) -> list[Episode]:
    places = folder / omnigui.INDEX, folder / "data" / omnigui.INDEX
    indexes = list(filter(Path.exists, places))[:1]
    if not indexes:
        if (folder / odyssey.ANNOTATIONS).is_dir():
            return odyssey.read(folder, problems)
        if androidcontrol.shards(folder):
            return androidcontrol.read(folder, problems, media)
        indexes = _files(folder, _JSON)
        if not indexes and any(aitz.find(folder)):
            return aitz.read(folder, problems)
        indexes = indexes or _files(folder, spreadsheets.SUFFIXES)
    if len(indexes) != 1:
        found = (
            f"several index files ({indexes[0].name}, {indexes[1].name})" if indexes else "no known layout"
        )
        raise FocusError(f"{folder} has no {omnigui.INDEX}, and {found}; give the dataset's index file")
    try:
        inside(folder, indexes[0].absolute())
    except ValueError as error:
        raise FocusError(f"cannot read {indexes[0]}: {error}") from error
    return _read_file(indexes[0], problems, media)


def _files(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """Not the hidden ones, such as macOS leaves in archives."""
    return sorted(
        p for p in folder.glob("[!.]*") if p.suffix.lower() in suffixes and p.name != androidcontrol.SPLITS
    )


def _read_file(path: Path, problems: Problems, media: bool) -> list[Episode]:
    # The usual index should not be parsed twice.
    if path.name == omnigui.INDEX or path.suffix.lower() in spreadsheets.SUFFIXES:
        return omnigui.read(path, problems)
    if path in androidcontrol.shards(path.parent):
        return androidcontrol.read(path, problems, media)
    rows = read_rows(path, None, lambda _: None)  # the layout's reader names the faults
    first = next((row for _, row in rows if isinstance(row, dict)), {})
    if "screenshots" in first and "actions" in first:
        return androidcontrol.read(path, problems, media)
    if "result_touch_yx" in first:
        return aitz.read(path, problems)
    if "train" in first and "test" in first:
        return odyssey.read(path, problems)
    return omnigui.read(path, problems)


def _download(name: str, media: bool) -> Path:
    if not could_be_hub_id(name) or name.endswith(_JSON + spreadsheets.SUFFIXES):
        raise FocusError(f"{name}: no such file or folder")
    from huggingface_hub import snapshot_download

    download = partial(snapshot_download, name, repo_type="dataset")
    try:
        folder = Path(download(allow_patterns=None if media else [f"*{omnigui.INDEX}"]))
        if not media and not any(folder.rglob(omnigui.INDEX)):  # other layouts have no one index
            folder = Path(download())
        return folder
    except (OSError, ValueError) as error:
        raise FocusError(
            f"{name} is neither a folder nor a hub dataset in reach: {explain(error)}"
        ) from error
