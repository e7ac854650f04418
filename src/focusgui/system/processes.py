"""One process or many, as started by `accelerate launch` or `torchrun`."""

import atexit
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import torch
lazy from accelerate import PartialState
lazy from accelerate.utils import gather_object

from focusgui.system import outputs


def state() -> PartialState:
    return PartialState(cpu=not torch.cuda.is_available())


@atexit.register
def _leave() -> None:
    """A group that is left to the interpreter's shutdown can abort a process whose work is done."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


def claim(out: str | Path | None) -> AbstractContextManager[None]:
    """The first process claims a job's folder for all of them."""
    return outputs.claim(Path(out)) if out is not None and state().is_main_process else nullcontext()


def mine(count: int) -> range:
    """This process's share of `count` items: an unbroken run, so that episodes mostly stay together."""
    rank, size = state().process_index, state().num_processes
    return range(count * rank // size, count * (rank + 1) // size)


def share[T](items: Sequence[T]) -> list[T]:
    return [items[row] for row in mine(len(items))]


def gather[T](items: Sequence[T]) -> list[T]:
    """Every process's items, in the order of `mine`."""
    return gather_object(list(items))


def total(tensor: torch.Tensor) -> torch.Tensor:
    """The sum over processes."""
    if state().num_processes == 1:
        return tensor
    summed = tensor.to(state().device, copy=True)
    torch.distributed.all_reduce(summed)
    return summed.to(tensor.device)


def sum_gradients(parameters: Sequence[torch.nn.Parameter]) -> None:
    """A process with no step in this batch has no gradient, and still takes part."""
    if state().num_processes > 1:
        flat = [(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters]
        parts = total(torch.cat(flat)).split([p.numel() for p in parameters])
        for parameter, gradient in zip(parameters, parts, strict=True):
            parameter.grad = gradient.view_as(parameter)
