"""`predictions.jsonl`: one model output a line."""

import base64
import io
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from PIL import Image
from pydantic import Field

from focusgui.core.episodes import StepKey
from focusgui.core.errors import FocusError, explain
from focusgui.datasets.rows import FromText, Row, column
from focusgui.datasets.spreadsheets import read_steps

if TYPE_CHECKING:
    from focusgui.core.policy import Decision

PREDICTIONS = "predictions.jsonl"
Outputs = Mapping[StepKey, str]


class Prediction(Row):
    app: str = "app"
    episode_id: str
    step_index: int
    output: str = ""
    priorities: Annotated[dict[str, float] | None, FromText] = None
    tokens: Annotated[dict[str, int] | None, FromText] = None
    confidence: float | None = None
    pointer_map: str | None = Field(default=None, pattern=r"^[A-Za-z0-9+/=]*$")  # a grey PNG, in base64
    seconds: Annotated[dict[str, float] | None, FromText] = None  # of a live step
    by_person: bool = False  # who took over a live run for this step

    @property
    def key(self) -> StepKey:
        return self.app, self.episode_id, self.step_index


def to_line(key: StepKey, decision: Decision, **more: Any) -> str:
    fields = dict(zip(("app", "episode_id", "step_index"), key, strict=True))
    fields |= {"output": decision.output, "priorities": decision.priorities, "tokens": decision.tokens}
    if decision.confidence is not None:
        fields["confidence"] = round(decision.confidence, 4)
    if (chances := decision.pointer_map) is not None:
        picture = io.BytesIO()
        # The root keeps second choices visible.
        Image.fromarray((255 * np.sqrt(chances / chances.max())).astype(np.uint8)).save(picture, "png")
        fields["pointer_map"] = base64.b64encode(picture.getvalue()).decode()
    return json.dumps(fields | more) + "\n"


def read_lines(path: Path) -> Iterator[Prediction]:
    """Read the file, or the one in a folder that `eval` wrote."""
    path = path / PREDICTIONS if path.is_dir() else path
    seen = set[StepKey]()
    for number, fields in read_steps(path):
        try:
            line = Prediction.model_validate(fields)
            if "output" not in map(column, fields):
                raise ValueError("output: Field required")
            if line.key in seen:
                raise ValueError(f"{line.app}/{line.episode_id} step {line.step_index} is listed twice")
        except ValueError as error:
            raise FocusError(f"{path}, line {number}: {explain(error)}") from error
        seen.add(line.key)
        yield line
    if not seen:
        raise FocusError(f"{path} holds no predictions")


def read_predictions(path: Path) -> Outputs:
    return {line.key: line.output for line in read_lines(path)}
