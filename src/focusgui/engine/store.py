"""Encoded steps, kept in memory and on disk within budgets. What does not fit is computed again."""

import os
import shutil
import threading
import time
import uuid
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil
from platformdirs import user_cache_path

from focusgui.system.progress import note

if TYPE_CHECKING:
    from torch import Tensor

GB = 10**9
DISK_BUDGET = 30 * GB
RESERVE = GB  # of the disk stays free, whatever other jobs write
CHECKSUM = "checksum"
SUFFIX = ".encoded.safetensors"  # marks our own files in a folder that may hold others


class Store:
    def __init__(
        self, folder: str | Path | None = None, memory_gb: float | None = None, disk_gb: float | None = None
    ) -> None:
        """By default: a quarter of the memory, and 30 GB of disk or half of what is free if that is less."""
        self.folder = Path(folder) if folder else user_cache_path("focusgui") / "store"
        self.memory: dict[str, dict[str, Tensor]] = {}
        sharers = int(os.environ.get("LOCAL_WORLD_SIZE", 1))  # launched processes on this machine
        memory = psutil.virtual_memory().total / 4 if memory_gb is None else memory_gb * GB
        self.memory_left = memory / sharers
        self.verified, self._lock = set[str](), threading.Lock()
        self.opened = time.time()
        self.older = self._files()[::-1]  # the least recently used is last
        self.used = sum(size for _, size, _ in self.older)
        existing = next(path for path in (self.folder, *self.folder.absolute().parents) if path.exists())
        room = (shutil.disk_usage(existing).free + self.used) / 2
        self.disk_budget = min(DISK_BUDGET, room) if disk_gb is None else disk_gb * GB
        self.disk_left = (self.disk_budget - self.used) / sharers

    def get(self, key: str) -> dict[str, Tensor] | None:
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        if key in self.memory:
            return self.memory[key]
        path = self.folder / (key + SUFFIX)
        try:
            os.utime(path)
            tensors = load_file(path)  # mapped, so the system's page cache decides what stays in memory
        except OSError, SafetensorError:  # never stored, evicted or cut short
            return None
        stated = tensors.pop(CHECKSUM, None)
        if key not in self.verified and (stated is None or stated.tolist() != [_checksum(tensors)]):
            return None
        self.verified.add(key)
        return tensors

    def put(self, key: str, tensors: dict[str, Tensor]) -> None:
        """Several threads may write at once."""
        import torch
        from safetensors import SafetensorError
        from safetensors.torch import save_file

        size = sum(tensor.nbytes + 128 for tensor in tensors.values())  # with its line of the header
        tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        with self._lock:
            if size <= self.memory_left:
                self.memory[key] = tensors
                self.memory_left -= size
            if not self._make_room(size):
                return
            self.disk_left -= size
        scratch = self.folder / (uuid.uuid4().hex + SUFFIX)
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)  # entries reveal the screens
            if shutil.disk_usage(self.folder).free < size + RESERVE:
                raise OSError("the disk is nearly full")
            save_file(tensors | {CHECKSUM: torch.tensor([_checksum(tensors)])}, scratch)
            scratch.replace(self.folder / (key + SUFFIX))
            self.verified.add(key)
        except (OSError, SafetensorError) as error:
            with self._lock:
                if self.disk_budget:  # other threads may fail too
                    note(f"Cannot write to {self.folder} ({error}); further steps are recomputed when needed")
                self.disk_budget = self.disk_left = 0
            with suppress(OSError):
                scratch.unlink()

    def _make_room(self, size: int) -> bool:
        """Evict only what this job has not used: epochs go round, so plain LRU would never hit."""
        while size > self.disk_left and self.older and size <= self.disk_budget:
            _, freed, path = self.older.pop()
            with suppress(FileNotFoundError):  # another job was first
                if path.stat().st_mtime < self.opened - 1:  # file times are coarse
                    path.unlink()
                    self.disk_left += freed
        return size <= self.disk_left

    def _files(self) -> list[tuple[float, int, Path]]:
        files = []
        for path in self.folder.glob("*" + SUFFIX):
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_mtime, status.st_size, path))
        return sorted(files)

    def usage(self) -> tuple[int, int]:
        """Entries on disk, and their bytes."""
        files = self._files()
        return len(files), sum(size for _, size, _ in files)

    def clear(self) -> None:
        self.memory.clear()
        for _, size, path in self._files():
            path.unlink(missing_ok=True)
            self.disk_left += size


def _checksum(tensors: dict[str, Tensor]) -> int:
    import torch

    total = 0
    for name, tensor in sorted(tensors.items()):
        total = zlib.crc32(f"{name} {tensor.dtype} {tensor.shape}".encode(), total)
        if tensor.numel():
            total = zlib.crc32(tensor.flatten().view(torch.uint8).numpy().data, total)
    return total
