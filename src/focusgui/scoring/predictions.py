"""`predictions.jsonl`: one model output a line."""

import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from focusgui.errors import FocusError, explain

PREDICTIONS = "predictions.jsonl"
StepKey = tuple[str, str, int]  # app, episode id, step index
Outputs = Mapping[StepKey, str]


class _Line(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    app: str
    episode_id: str
    step_index: int
    output: str


def read_predictions(path: Path) -> Outputs:
    """Read the file, or the one in a folder that `eval` wrote."""
    path = path / PREDICTIONS if path.is_dir() else path
    try:
        data = path.read_bytes()
        lines = data.decode(json.detect_encoding(data)).split("\n")
    except (OSError, UnicodeError) as error:
        raise FocusError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    outputs: dict[StepKey, str] = {}
    for number, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            line = _Line.model_validate_json(text)
            if (key := (line.app, line.episode_id, line.step_index)) in outputs:
                raise ValueError(f"{line.app}/{line.episode_id} step {line.step_index} is listed twice")
        except ValueError as error:
            raise FocusError(f"{path}, line {number}: {explain(error)}") from error
        outputs[key] = line.output
    if not outputs:
        raise FocusError(f"{path} holds no predictions")
    return outputs
