"""A trained adapter as a folder: `adapter_config.json`, `adapter_model.safetensors` and a model card."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Literal

import torch
from pydantic import Field
from safetensors import SafetensorError
from safetensors.torch import load_file
from safetensors.torch import save as to_bytes
from torch import Tensor

from focusgui.core.choices import Split
from focusgui.core.episodes import Episode
from focusgui.core.errors import FocusError, explain
from focusgui.core.settings import Inputs, Settings, Training
from focusgui.datasets.splits import fingerprint
from focusgui.scoring.metrics import HEADLINE, Metrics
from focusgui.scoring.overlap import stated
from focusgui.system.files import could_be_hub_id, read_versioned
from focusgui.system.outputs import new_folder, replace_file

FORMAT_VERSION = 2
CONFIG = "adapter_config.json"
WEIGHTS = "adapter_model.safetensors"
CARD = "README.md"
STARTER = Path(__file__).with_name("starter")  # `python -m pretraining` makes it


class AdapterConfig(Settings):
    format_version: int = FORMAT_VERSION
    backbone: str
    revision: str | None
    code: str | None = None  # a digest of the makers' code, for a backbone that runs it
    identity: str  # a digest of some of the backbone's weights
    inputs: Inputs
    training: Training
    checksum: str = ""  # of the weights; format 1 has none
    train_episodes: list[str]  # fingerprints; in format 1, digests of names
    dev_episodes: list[str]
    skipped_episodes: int = 0  # as faulty
    dev_losses: list[float]  # one an epoch
    apps: dict[str, int] = Field(default_factory=dict)  # training episodes of each

    @property
    def recognises_by(self) -> Literal["content", "name"]:
        return "name" if self.format_version == 1 else "content"

    @property
    def holds_goal_words(self) -> bool:
        """Format 1's `focus` was another model, with a list of them."""
        return self.format_version == 1 and self.training.method == "focus"

    def roles(self, episodes: Sequence[Episode]) -> list[Split | None]:
        """What each episode was used for in training, if it was."""
        known: dict[str, Split] = dict.fromkeys(self.dev_episodes, "dev")
        known |= dict.fromkeys(self.train_episodes, "train")
        return [
            known.get(_veiled(e.key) if self.recognises_by == "name" else fingerprint(e)) for e in episodes
        ]


def _veiled(name: str) -> str:
    """Every episode's name has a hyphen, and no digest has."""
    return hashlib.sha256(name.encode()).hexdigest()[:32] if "-" in name else name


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


def push(
    folder: str | Path,
    repo: str,
    scores: Metrics | None = None,
    private: bool = True,
    goal_words: bool = False,
) -> str:
    """Upload an adapter's folder to the hub, and return its address. `scores` go on the model card.

    `goal_words` consents to sending weights from which words of the training goals can be recovered.
    """
    from huggingface_hub import CommitOperationAdd, HfApi

    folder = Path(folder)
    config, _ = read(folder)
    if config.holds_goal_words and not goal_words:
        raise FocusError(
            "words of the training goals can be recovered from a `focus` adapter of format 1; "
            "train it again, or send them too with --goal-words"
        )
    whisper = config.inputs.whisper and _placeless(config.inputs.whisper)
    inputs = config.inputs.model_copy(update={"whisper": whisper})
    config = config.model_copy(update={"backbone": _placeless(config.backbone), "inputs": inputs})
    files: dict[str, Path | bytes] = {
        CONFIG: config.model_dump_json(indent=1).encode(),
        WEIGHTS: folder / WEIGHTS,
        CARD: _card(config, scores).encode() if scores or not (folder / CARD).exists() else folder / CARD,
    }
    api = HfApi()
    try:
        address = api.create_repo(repo, private=private, exist_ok=True)
        if private and not api.model_info(address.repo_id).private:
            raise FocusError(f"{repo} exists and is public; choose another name, or publish with --public")
        additions = [CommitOperationAdd(name, content) for name, content in files.items()]
        api.create_commit(address.repo_id, additions, commit_message="Upload a FocusGUI adapter")
    except (OSError, ValueError) as error:
        raise FocusError(f"cannot push to {repo}: {explain(error)}; `hf auth login` signs you in") from error
    return str(address)


def locate(name: str | Path) -> Path:
    """The folder of an adapter, given as such, by its hub id or as "starter"."""
    path = Path(name).expanduser()
    if name == STARTER.name and not (path / CONFIG).exists():
        return STARTER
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
        config = AdapterConfig.model_validate(read_versioned(path, FORMAT_VERSION))
    except ValueError as error:
        raise FocusError(f"{path} is not a FocusGUI adapter's config: {explain(error)}") from error
    seen = {"train_episodes": config.train_episodes, "dev_episodes": config.dev_episodes}
    return config.model_copy(update={field: list(map(_veiled, names)) for field, names in seen.items()})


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


def _placeless(model: str) -> str:
    """A hub id as it is, and of a folder only its own name."""
    path = PureWindowsPath(model)  # it reads any system's paths
    return path.name if path.anchor or Path(model).is_dir() else model


def _card(config: AdapterConfig, scores: Metrics | None) -> str:
    def code(text: str) -> str:
        return "`" + re.sub(r"[`\s]", " ", text) + "`"

    backbone = code(_placeless(config.backbone))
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
    if scores.get("settings", {}).get("checksum") != config.checksum:
        raise FocusError(
            "these scores do not carry this adapter's checksum; evaluate it, and give that result"
        )
    split = scores["settings"]["split"]
    lines += [
        f"{scores['episodes']} episodes and {scores['steps']} steps of the `{split}` split, "
        f"under the `{scores['rule']}` rule. Overlap with training: {stated(scores['overlap'])}.\n",
        "| Metric | Per cent |\n| --- | --- |",
        *(f"| {name} | {100 * scores[name]:.1f} |" for name in HEADLINE if scores[name] is not None),
    ]
    return "\n".join(lines) + "\n"
