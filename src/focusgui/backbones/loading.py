"""Load a frozen backbone by name, hub id or folder."""

from importlib import import_module
from pathlib import Path

from safetensors import SafetensorError
lazy from transformers import PreTrainedConfig
lazy from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from focusgui.backbones import FAMILIES
from focusgui.backbones.base import Backbone
from focusgui.backbones.catalogue import LITE, source_of
from focusgui.backbones.ears import load_ears
from focusgui.backbones.kernels import speed_up
from focusgui.backbones.weights import Source, dtype_for
from focusgui.core.choices import Precision
from focusgui.core.errors import FocusError, explain, require_choice
from focusgui.core.settings import Inputs


def load_backbone(
    name: str = "compact",
    inputs: Inputs | None = None,
    precision: Precision = "auto",
    revision: str | None = None,
    trust_remote_code: bool = False,
    stock: bool = False,
) -> Backbone:
    """`stock` keeps PyTorch's default kernels, for comparison."""
    require_choice("precision", precision, Precision)
    inputs, dtype = inputs or Inputs(), dtype_for(precision)
    if name == LITE:
        raise FocusError(f"there is no model to load for {LITE}; give that name in place of an engine")
    if source_of(name) == name and Path(name).is_dir():
        name = str(Path(name).resolve())  # adapters record it, and are used from anywhere
    elif source_of(name).count("/") != 1:
        raise FocusError(f"unknown backbone {name!r}; use one of `focusgui backbones`, a hub id or a folder")
    try:
        source = Source.pinned(source_of(name), revision, dtype)
        config, _ = PreTrainedConfig.get_config_dict(source.name, revision=source.revision)
        family = _family(name, config.get("model_type"))
        if family.remote_code and not trust_remote_code:
            raise FocusError(f"{name} runs its makers' own code; if you trust that, say --trust-remote-code")
        model, processor = family.load(source)
        ears = load_ears(inputs.whisper, dtype, stock) if inputs.whisper else None
        if family.fast_kernels and not stock:
            speed_up(model)
        return family(name, model, processor, inputs, ears, source.revision)
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        raise FocusError(f"cannot load the backbone {name}: {explain(error)}") from error


def _family(name: str, model_type: str | None) -> type[Backbone]:
    if model_type not in FAMILIES and model_type not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        raise FocusError(
            f"{name} is not a vision-language model that FocusGUI knows (its type is {model_type})"
        )
    module, _, family = FAMILIES.get(model_type or "", "native.Native").rpartition(".")
    return getattr(import_module(f"focusgui.backbones.{module}"), family)
