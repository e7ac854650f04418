"""A trained adapter as a folder: `adapter_config.json`, `adapter_model.safetensors` and a model card."""

import hashlib
import re
from pathlib import Path

import torch
from pydantic import Field
from safetensors import SafetensorError
from safetensors.torch import load_file
from safetensors.torch import save as to_bytes
from torch import Tensor

from focusgui.core.errors import FocusError, explain
from focusgui.core.settings import Inputs, Settings, Training
from focusgui.scoring.metrics import HEADLINE, Metrics
from focusgui.system.files import could_be_hub_id, read_versioned
from focusgui.system.outputs import new_folder, replace_file

FORMAT_VERSION = 2
CONFIG = "adapter_config.json"
WEIGHTS = "adapter_model.safetensors"
CARD = "README.md"


class AdapterConfig(Settings):
    format_version: int = FORMAT_VERSION
    backbone: str
    revision: str | None
    code: str | None = None  # a digest of the makers' code, for a backbone that runs it
    identity: str  # a digest of some of the backbone's weights
    inputs: Inputs
    training: Training
    checksum: str = ""  # of the weights; format 1 has none
    train_episodes: list[str]
    dev_episodes: list[str]
    dev_losses: list[float]  # one an epoch
    apps: dict[str, int] = Field(default_factory=dict)  # training episodes of each


def checksum(weights: dict[str, Tensor], text: str = "") -> str:
    """Of every name, shape and value, and of any `text` that goes with them."""
    total = hashlib.sha256(text.encode())
    for name, weight in sorted(weights.items()):
        total.update(f"{name} {weight.dtype} {list(weight.shape)}".encode())
        total.update(weight.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes())
    return total.hexdigest()


def save(folder: Path, config: AdapterConfig, weights: dict[str, Tensor], scores: Metrics | None) -> None:
    config = config.model_copy(update={"checksum": checksum(weights)})
    with new_folder(folder) as scratch:
        replace_file(scratch / CONFIG, config.model_dump_json(indent=1).encode())
        replace_file(scratch / WEIGHTS, to_bytes({name: t.cpu().contiguous() for name, t in weights.items()}))
        replace_file(scratch / CARD, _card(config, scores).encode())


def push(folder: str | Path, repo: str, scores: Metrics | None = None, private: bool = True) -> str:
    """Upload an adapter's folder to the hub, and return its address. `scores` go on the model card."""
    from huggingface_hub import CommitOperationAdd, HfApi

    folder = Path(folder)
    config, api = read_config(folder), HfApi()
    card = _card(config, scores).encode() if scores or not (folder / CARD).exists() else folder / CARD
    files: dict[str, Path | bytes] = {CONFIG: folder / CONFIG, WEIGHTS: folder / WEIGHTS, CARD: card}
    try:
        address = api.create_repo(repo, private=private, exist_ok=True)
        additions = [CommitOperationAdd(name, content) for name, content in files.items()]
        api.create_commit(address.repo_id, additions, commit_message="Upload a FocusGUI adapter")
    except (OSError, ValueError) as error:
        raise FocusError(f"cannot push to {repo}: {explain(error)}; `hf auth login` signs you in") from error
    return str(address)


def locate(name: str | Path) -> Path:
    """The folder of an adapter, given as such or by its hub id."""
    path = Path(name).expanduser()
    if path.exists() or not could_be_hub_id(str(name)):
        return path
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(hf_hub_download(str(name), CONFIG)).parent  # named for its commit
        hf_hub_download(str(name), WEIGHTS, revision=folder.name)
    except (OSError, ValueError) as error:
        raise FocusError(
            f"{name} is neither a folder nor a hub adapter in reach: {explain(error)}"
        ) from error
    return folder


def read_config(folder: Path) -> AdapterConfig:
    path = folder / CONFIG
    try:
        return AdapterConfig.model_validate(read_versioned(path, FORMAT_VERSION))
    except ValueError as error:
        raise FocusError(f"{path} is not a FocusGUI adapter's config: {explain(error)}") from error


def read(folder: Path) -> tuple[AdapterConfig, dict[str, Tensor]]:
    """The config, which then has a checksum in any format, and the weights."""
    config, path = read_config(folder), folder / WEIGHTS
    try:
        weights = load_file(path)
    except (OSError, SafetensorError) as error:
        raise FocusError(f"cannot read {path}: {explain(error)}") from error
    if any(weight.isnan().any() for weight in weights.values()):
        raise FocusError(f"{path} is damaged: some weights are not numbers")
    found = checksum(weights)
    if found != config.checksum and (config.checksum or config.format_version > 1):
        raise FocusError(f"{path} is damaged, or is another adapter's: it fails the checksum in {CONFIG}")
    return config.model_copy(update={"checksum": found}), weights


def _card(config: AdapterConfig, scores: Metrics | None) -> str:
    def code(text: str) -> str:
        return "`" + re.sub(r"[`\s]", " ", text) + "`"

    local = Path(config.backbone).is_absolute()
    backbone = code(Path(config.backbone).name if local else config.backbone)
    apps = (f"{n} of {code(app)}{' (synthetic)' * (app == 'sandbox')}" for app, n in config.apps.items())
    lines = [
        "---\nlibrary_name: focusgui\ntags: [focusgui, gui-agent, adapter]\n---\n",
        "# FocusGUI adapter\n",
        f"- Backbone: {backbone}" + (f", revision {code(config.revision)}" if config.revision else ""),
        f"- Method: `{config.training.method}`, seed {config.training.seed}",
        f"- Training episodes: {', '.join(apps)}",
        f"- Dev episodes: {len(config.dev_episodes)}",
        *([f"- Best dev loss: {min(config.dev_losses):.4f}"] if config.dev_losses else []),
        '\n```python\nfrom focusgui import Agent\n\nagent = Agent.from_pretrained("OWNER/NAME")\n```\n',
        "## Scores\n",
    ]
    if scores is None:
        return "\n".join([*lines, "None were given with this adapter.\n"])
    split = scores.get("settings", {}).get("split", "unnamed")
    lines += [
        f"{scores['episodes']} episodes and {scores['steps']} steps of the `{split}` split, "
        f"under the `{scores['rule']}` rule.\n",
        "| Metric | Per cent |\n| --- | --- |",
        *(f"| {name} | {100 * scores[name]:.1f} |" for name in HEADLINE if scores[name] is not None),
    ]
    return "\n".join(lines) + "\n"
