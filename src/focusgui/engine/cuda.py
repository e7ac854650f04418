"""What keeps a GPU busy: copies that run beside its work, and many kernels started as one."""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor


@cache
def _stream(device: torch.device, _purpose: str) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


def uploaded(tensor: Tensor, device: torch.device) -> Tensor:
    """For a background thread. It holds up that thread alone."""
    if device.type != "cuda":
        return tensor
    with torch.cuda.stream(stream := _stream(device, "up")):
        there = tensor.pin_memory().to(device, non_blocking=True)
    stream.synchronize()
    there.record_stream(torch.cuda.default_stream(device))
    return there


def download(tensors: dict[str, Tensor], device: torch.device) -> Callable[[], dict[str, Tensor]]:
    """A function that gives these on the CPU, for a background thread."""
    if device.type != "cuda":
        return lambda: tensors
    computed = torch.cuda.current_stream(device).record_event()

    def finish() -> dict[str, Tensor]:
        computed.synchronize()
        with torch.cuda.stream(stream := _stream(device, "down")):
            pinned = {name: tensor.to("cpu", non_blocking=True) for name, tensor in tensors.items()}
        stream.synchronize()
        return {name: torch.empty(own.shape, dtype=own.dtype).copy_(own) for name, own in pinned.items()}

    return finish


class Replay:
    """A function of tensors as a CUDA graph. It must never ask the GPU for a value."""

    latest: dict[torch.device, torch.cuda.CUDAGraph] = {}  # the next one reuses its memory

    def __init__(self, work: Callable[..., Tensor], inputs: Sequence[Tensor]) -> None:
        self.inputs, self.graph, device = (
            [own.clone() for own in inputs],
            torch.cuda.CUDAGraph(),
            inputs[0].device,
        )
        pool = self.latest[device].pool() if device in self.latest else None
        # `torch.cuda.graph` would first empty the allocator's cache, which takes longer than a whole action.
        with torch.cuda.stream(_stream(device, "record")):
            self.graph.capture_begin(pool=pool, capture_error_mode="thread_local")
            try:
                self.output = work(*self.inputs)
            finally:
                self.graph.capture_end()
        self.latest[device] = self.graph

    def __call__(self, *inputs: Tensor) -> Tensor:
        for own, given in zip(self.inputs, inputs, strict=True):
            own.copy_(given)
        self.graph.replay()
        return self.output.clone()
