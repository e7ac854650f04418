"""A suite's TOML file: tasks, where they start, and what must hold after them."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urljoin, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from focusgui.core import limits
from focusgui.core.errors import FocusError
from focusgui.core.limits import MAX_STEPS, MAX_WAIT, MIN_CONFIDENCE
from focusgui.core.settings import Settings
from focusgui.datasets.rows import spaced
from focusgui.devices import read_size
from focusgui.devices.browser.fence import address
from focusgui.system.files import open_text


def _said(text: str) -> str:
    if not (text := spaced(text).strip()):
        raise ValueError("it is empty")
    return text


Words = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS), AfterValidator(_said)]
Several = Annotated[tuple[Words, ...], BeforeValidator(lambda own: own if isinstance(own, list) else [own])]


class Checks(Settings):
    address: Several = ()  # parts of the page's address
    text: Several = ()  # shown on the page
    no_text: Several = ()
    script: Several = ()  # JavaScript whose value is true

    @model_validator(mode="after")
    def _some(self) -> Self:
        if not (self.address or self.text or self.no_text or self.script):
            raise ValueError("give an address, text, no_text or script")
        return self


class Shared(Settings):
    """What a task may set, and the top of the file may set for all."""

    url: Words | None = None
    setup: Words | None = None  # JavaScript
    reload: bool = True  # after the set-up
    viewport: Annotated[tuple[int, int] | None, BeforeValidator(read_size)] = None
    allow: Several = ()
    max_steps: int = Field(default=MAX_STEPS, ge=1)
    max_wait: float = Field(default=MAX_WAIT, gt=0)  # seconds
    min_confidence: float = Field(default=MIN_CONFIDENCE, ge=0, le=1)


class Task(Shared):
    goal: Words
    check: Checks
    name: Words | None = None


class _File(Shared):
    task: list[Task] = Field(min_length=1)


def read_suite(path: Path, url: str | None = None) -> list[Task]:
    """Each task has the file's settings, and a whole address. `url` replaces the one at the file's top."""
    with open_text(path) as file:
        fields = tomllib.loads(file.read())
    try:
        suite = _File.model_validate(fields)
    except ValidationError as error:
        raise FocusError(f"{path}: {_fault(error)}") from error
    base = _whole(url, Path()) if url else suite.url and _whole(suite.url, path.parent)
    tasks = []
    for number, task in enumerate(suite.task, 1):
        if not (base or task.url):
            raise FocusError(f"{path}: task {number} has no url, and neither has the top of the file")
        own = urljoin(base, task.url) if base else _whole(task.url or "", path.parent)
        shared = {name: getattr(suite, name) for name in Shared.model_fields.keys() - task.model_fields_set}
        tasks.append(task.model_copy(update=shared | {"url": own}))
    return tasks


def _whole(url: str, folder: Path) -> str:
    """A page's file is found from the suite's folder."""
    if "://" in url:
        return url
    name = url.partition("#")[0].partition("?")[0]
    if (file := folder / name.replace("\\", "/")).is_file():
        return file.resolve().as_uri() + url.removeprefix(name)
    host = urlsplit(f"//{name}").netloc
    if (
        not host.strip(".")
        or host.endswith((".html", ".htm"))
        or not ({".", ":"} & set(host) or host == "localhost")
    ):
        raise FocusError(f"{url} is neither a whole address nor a file: there is no {file}")
    return address(url)


def _fault(error: ValidationError) -> str:
    """A misspelt key also shows as a missing one, so it is named first."""
    first: Any = min(error.errors(), key=lambda own: own["type"] != "extra_forbidden")
    place = " ".join(str(part + 1) if isinstance(part, int) else f"{part}" for part in first["loc"])
    reasons = {"extra_forbidden": "there is no such key", "missing": "it is missing"}
    if first["loc"] == ("task",):
        return "it needs tasks, each under a line [[task]]"
    return f"{place}: {reasons.get(first['type'], first['msg'].removeprefix('Value error, '))}"
