"""Training's whole state in one file, so that a job that is killed goes on as if it had not been."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save as to_bytes
from torch import Tensor, nn

from focusgui.methods.checkpoint import checksum
from focusgui.system import processes
from focusgui.system.outputs import Unfinished, damaged, replace_file

Weights = dict[str, Tensor]


@dataclass
class Position:
    updates: int = 0
    seconds: float = 0.0
    dev_losses: list[float] = field(default_factory=list)
    over: bool = False


def save(
    job: Unfinished,
    stage: str,
    at: Position,
    adapter: nn.Module,
    optimiser: torch.optim.Optimizer,
    best: Weights,
) -> None:
    if processes.state().is_main_process:
        parts = {"adapter": adapter.state_dict(), "best": best} | optimiser.state_dict()["state"]
        tensors = {
            f"{part}/{name}": t.cpu().contiguous() for part, own in parts.items() for name, t in own.items()
        }
        position = json.dumps(asdict(at))
        metadata = {"position": position, "checksum": checksum(tensors, position)}
        replace_file(job.keep(f"{stage}.safetensors"), to_bytes(tensors, metadata))


def _read(path: Path) -> tuple[Position, Weights]:
    try:
        with safe_open(path, "pt") as file:
            metadata, tensors = file.metadata(), {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if metadata["checksum"] != checksum(tensors, metadata["position"]):
            raise ValueError("it fails its checksum")
    except (SafetensorError, ValueError, LookupError, TypeError) as error:
        raise damaged(path, error) from error
    return Position(**json.loads(metadata["position"])), tensors


def restore(
    job: Unfinished, stage: str, adapter: nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[Position, Weights]:
    """Load the snapshot if there is one. Return where it stood, and the best weights so far."""
    path = job.folder / f"{stage}.safetensors"
    found = processes.state().is_main_process and path.exists()
    for at, tensors in processes.gather([_read(path)] if found else []):
        parts: dict[str, Weights] = {"best": {}}
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = tensor
        adapter.load_state_dict(parts.pop("adapter"))
        best, moments = parts.pop("best"), {int(index): state for index, state in parts.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        return at, best
    return Position(), {}
