"""A trained adapter as a folder: `adapter_config.json` and `adapter_model.safetensors`."""

import json
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from safetensors.torch import save as to_bytes
from torch import Tensor

from focusgui.errors import FocusError, explain
from focusgui.outputs import new_folder
from focusgui.settings import Inputs, Settings, Training

FORMAT_VERSION = 1
CONFIG = "adapter_config.json"
WEIGHTS = "adapter_model.safetensors"


class AdapterConfig(Settings):
    format_version: int = FORMAT_VERSION
    backbone: str
    revision: str | None
    identity: str  # a digest of some of the backbone's weights
    inputs: Inputs
    training: Training
    train_episodes: list[str]
    dev_episodes: list[str]
    dev_losses: list[float]  # one an epoch


def save(folder: Path, config: AdapterConfig, weights: dict[str, Tensor]) -> None:
    with new_folder(folder) as scratch:
        (scratch / CONFIG).write_text(config.model_dump_json(indent=1), encoding="utf-8")
        (scratch / WEIGHTS).write_bytes(to_bytes({name: t.cpu().contiguous() for name, t in weights.items()}))


def read_config(folder: Path) -> AdapterConfig:
    path = folder / CONFIG
    try:
        fields = json.loads(path.read_bytes())
        if isinstance(fields, dict) and fields.get("format_version", 0) > FORMAT_VERSION:
            raise FocusError(
                f"{path} has format version {fields['format_version']}; upgrade FocusGUI to open it"
            )
        return AdapterConfig.model_validate(fields)
    except (OSError, ValueError, TypeError) as error:
        raise FocusError(f"{path} is not a FocusGUI adapter's config: {explain(error)}") from error


def read_weights(folder: Path) -> dict[str, Tensor]:
    try:
        return load_file(folder / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise FocusError(f"cannot read {folder / WEIGHTS}: {explain(error)}") from error
