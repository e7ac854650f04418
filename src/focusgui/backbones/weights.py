"""Weights onto devices."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download, snapshot_download
from safetensors import safe_open

from focusgui.core.choices import Precision
from focusgui.core.errors import FocusError
from focusgui.system import processes


@dataclass(frozen=True)
class Source:
    name: str  # a hub id or a folder
    revision: str | None  # a hub commit
    dtype: torch.dtype

    @classmethod
    def pinned(cls, name: str, revision: str | None, dtype: torch.dtype) -> Source:
        """Code, settings and weights then all come from one commit."""
        if Path(name).is_dir():
            return cls(name, None, dtype)
        # The hub's cache names each snapshot's folder for its commit.
        return cls(name, Path(hf_hub_download(name, "config.json", revision=revision)).parent.name, dtype)

    def native(self, model_class: Any) -> Any:
        """A model of transformers' own."""
        state = processes.state()
        # A lone process may spread a large model over all GPUs; launched processes take one device each.
        spread = state.num_processes == 1 and torch.cuda.device_count() > 1
        model, report = model_class.from_pretrained(
            self.name,
            revision=self.revision,
            dtype=self.dtype,
            device_map="sequential" if spread else state.device,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        self._require_whole(report["missing_keys"])
        return model

    def fill(self, model: Any) -> Any:
        """Give weights to a maker's model that was built empty. Parts that it lacks are never read.

        These models were written for transformers 4, and version 5's loader spoils their buffers.
        """
        folder = self.name
        if not Path(folder).is_dir():
            folder = snapshot_download(self.name, revision=self.revision, allow_patterns="model*.safetensors")
        wanted = model.state_dict().keys()
        for shard in sorted(Path(folder).glob("model*.safetensors")):
            with safe_open(shard, "pt") as file:
                weights = {name: file.get_tensor(name) for name in wanted & set(file.keys())}
            model.load_state_dict(weights, strict=False, assign=True)
        self._require_whole([name for name, parameter in model.named_parameters() if parameter.is_meta])
        for parameter in model.parameters():  # buffers, such as rotary frequencies, keep their precision
            parameter.data = parameter.data.to(self.dtype)
        return model.to(processes.state().device)

    def _require_whole(self, missing: Any) -> None:
        if missing:
            raise FocusError(f"{self.name} lacks weights, such as {min(missing)}")


def dtype_for(precision: Precision) -> torch.dtype:
    """A CPU that emulates bfloat16 is slower in it. So is an old GPU, but float32 would not fit on one."""
    if precision != "auto":
        return getattr(torch, precision)
    halved = torch.cuda.is_available() or torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if halved else torch.float32
