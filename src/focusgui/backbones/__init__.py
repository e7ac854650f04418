"""Load a frozen backbone by name, hub id or folder."""

from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from transformers import AutoConfig, WhisperForConditionalGeneration, WhisperProcessor

from focusgui import processes
from focusgui.backbones.base import Backbone
from focusgui.backbones.compact import Compact
from focusgui.backbones.ears import Ears
from focusgui.backbones.qwen_omni import QwenOmni
from focusgui.choices import Precision
from focusgui.errors import FocusError, explain
from focusgui.kernels import speed_up
from focusgui.settings import Inputs

NAMES = {
    "compact": "HuggingFaceTB/SmolVLM2-256M-Video-Instruct",
    "qwen2.5-omni-3b": "Qwen/Qwen2.5-Omni-3B",
    "qwen2.5-omni-7b": "Qwen/Qwen2.5-Omni-7B",
}
FAMILIES: dict[str, Any] = {"smolvlm": Compact, "qwen2_5_omni": QwenOmni, "qwen2_5_omni_thinker": QwenOmni}


def load_backbone(
    name: str = "compact",
    inputs: Inputs | None = None,
    precision: Precision = "auto",
    revision: str | None = None,
    stock: bool = False,
) -> Backbone:
    """`stock` keeps PyTorch's default kernels, for comparison."""
    inputs, dtype = inputs or Inputs(), _dtype(precision)
    if name not in NAMES and Path(name).is_dir():
        name = str(Path(name).resolve())  # adapters record it, and are used from anywhere
    elif name not in NAMES and name.count("/") != 1:
        raise FocusError(f"unknown backbone {name!r}; use {', '.join(NAMES)}, a hub id or a folder")
    source = NAMES.get(name, name)
    try:
        kind = AutoConfig.from_pretrained(source, revision=revision, trust_remote_code=False).model_type
        if kind not in FAMILIES:
            raise FocusError(f"{name} is a {kind} model; FocusGUI runs SmolVLM2 and Qwen2.5-Omni")
        family, ears = FAMILIES[kind], None
        if inputs.whisper:
            whisper = _model(WhisperForConditionalGeneration, inputs.whisper, dtype, None, stock)
            ears = Ears(whisper, WhisperProcessor.from_pretrained(inputs.whisper))
        processor = family.processor_class.from_pretrained(source, revision=revision)
        model = _model(family.model_class, source, dtype, revision, stock)
        return family(name, model, processor, inputs, ears, _commit(source, revision))
    except (OSError, ValueError, SafetensorError) as error:
        raise FocusError(f"cannot load the backbone {name}: {explain(error)}") from error


def _model(model_class: Any, source: str, dtype: torch.dtype, revision: str | None, stock: bool) -> Any:
    state = processes.state()
    # A lone process may spread a large model over all GPUs; launched processes take one device each.
    spread = state.num_processes == 1 and torch.cuda.device_count() > 1
    model, report = model_class.from_pretrained(
        source,
        revision=revision,
        dtype=dtype,
        device_map="sequential" if spread else state.device,
        use_safetensors=True,
        output_loading_info=True,
    )
    if report["missing_keys"]:
        raise FocusError(f"{source} lacks weights, such as {min(report['missing_keys'])}")
    if not stock:
        speed_up(model)
    return model


def _commit(source: str, revision: str | None) -> str | None:
    """The hub's cache names each snapshot's folder for its commit."""
    if Path(source).is_dir():
        return None
    return Path(hf_hub_download(source, "config.json", revision=revision)).parent.name


def _dtype(precision: Precision) -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if precision != "auto":
        return getattr(torch, precision)
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
