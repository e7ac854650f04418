"""Training's whole state in one file, so that a job that is killed goes on as if it had not been."""

import json
from dataclasses import asdict, dataclass, field

import torch
from safetensors import safe_open
from safetensors.torch import save as to_bytes
from torch import Tensor, nn

from focusgui.system import processes
from focusgui.system.outputs import Unfinished, replace_file

FILE = "training.safetensors"
Weights = dict[str, Tensor]


@dataclass
class Position:
    updates: int = 0
    seconds: float = 0.0
    dev_losses: list[float] = field(default_factory=list)
    over: bool = False


def save(
    job: Unfinished, at: Position, adapter: nn.Module, optimiser: torch.optim.Optimizer, best: Weights
) -> None:
    if processes.state().is_main_process:
        parts = {"adapter": adapter.state_dict(), "best": best} | optimiser.state_dict()["state"]
        tensors = {
            f"{part}/{name}": t.cpu().contiguous() for part, own in parts.items() for name, t in own.items()
        }
        replace_file(job.keep(FILE), to_bytes(tensors, {"position": json.dumps(asdict(at))}))


def restore(
    job: Unfinished, adapter: nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[Position, Weights]:
    """Load the snapshot if there is one. Return where it stood, and the best weights so far."""
    found = []
    if processes.state().is_main_process and (job.folder / FILE).exists():
        with safe_open(job.folder / FILE, "pt") as file:
            found.append((file.metadata(), {name: file.get_tensor(name).clone() for name in file.keys()}))  # noqa: SIM118
    for metadata, tensors in processes.gather(found):
        parts: dict[str, Weights] = {"best": {}}
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = tensor
        adapter.load_state_dict(parts.pop("adapter"))
        best, moments = parts.pop("best"), {int(index): state for index, state in parts.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        return Position(**json.loads(metadata["position"])), best
    return Position(), {}
