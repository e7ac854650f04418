"""What the readers share: rows as people and pandas write them."""

import ast
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from focusgui.core import limits
from focusgui.core.choices import Split
from focusgui.core.episodes import Episode, Gold, Step, with_history
from focusgui.core.errors import explain
from focusgui.core.media import UNREADABLE, image_size
from focusgui.system.files import inside, relative


def spaced(text: str) -> str:
    """Pasted text has non-breaking spaces that its author never meant."""
    return text.replace("\N{NO-BREAK SPACE}", " ")


def _parsed(value: Any) -> Any:
    """A list in a cell is JSON, or is as Python prints it."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(text := spaced(value).strip())
    except ValueError:
        try:
            return ast.literal_eval(text[: limits.TEXT_CHARACTERS])
        except ValueError, SyntaxError, TypeError, MemoryError:
            raise ValueError(f"{value!r:.80} should be a list, such as [[10, 20], [30, 40]]") from None


def lines_of(value: Any) -> Any:
    """A list, or a cell with one item on each line."""
    if isinstance(value, str):
        return _parsed(value) if value.lstrip().startswith("[") else value.splitlines()
    return value


@lru_cache(1024)
def column(name: str) -> str:
    """One spelling for `Episode ID`, `episodeId` and `episode_id`."""
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()


FromText = BeforeValidator(_parsed)
Verbatim = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
Text = Annotated[Verbatim, AfterValidator(spaced)]
Relative = Annotated[str, AfterValidator(relative)]


def tidy(row: dict[str, Any]) -> dict[str, Any]:
    """Each key has one spelling, empty fields are absent, and 3.0 is 3."""
    return {
        column(name): int(value) if type(value) is float and value.is_integer() else value
        for name, value in row.items()
        if value is not None and value != ""
    }


class Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, row: Any) -> Any:
        if not isinstance(row, dict):
            raise ValueError("it should be a JSON object")
        return tidy(row)


def screen_size(root: Path, name: str, width: int | None, height: int | None) -> tuple[int, int]:
    """The stated size, or else the image's."""
    if width and height:
        return width, height
    try:
        return image_size(inside(root, name))
    except UNREADABLE as error:
        raise ValueError(f"cannot read {root / name}: {explain(error)}") from error


def assemble(
    app: str, name: str, goal: str, root: Path, moves: Iterable[tuple[str, Gold | str]], split: Split | None
) -> Episode:
    """An episode from screenshots and answers. An answer outside our 13 is given by its name."""
    if not goal.strip():
        raise ValueError("the goal is missing")
    steps, left_out = list[Step](), []
    for screenshot, gold in moves:
        if isinstance(gold, str):
            left_out.append(gold)
        else:
            steps.append(Step(app, name, len(steps), goal, (), gold, root, screenshot))
    if not steps:
        raise ValueError("it has no step with one of our 13 actions")
    return Episode(app, name, with_history(steps), split, tuple(left_out))


def in_order(numbered: Iterable[tuple[int, Any]]) -> list[Any]:
    found: dict[int, Any] = {}
    for number, item in numbered:
        if found.setdefault(number, item) is not item:
            raise ValueError(f"step {number} is listed twice")
    return [found[number] for number in sorted(found)]
