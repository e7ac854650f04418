"""What is trained on a frozen backbone, and how it decides. Listing the methods imports none of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from focusgui.methods.base import Method

# Each name's module in this folder, and its subclass of `base.Method`.
METHODS = {
    "focus": "focus.Focus",
    **dict.fromkeys(("paper", "uniform", "static", "concat", "fullmodal"), "paper.Paper"),
    "constant": "paper.Constant",
    "lora": "lora.Lora",
}


def method_class(name: str) -> type[Method[Any]]:
    from focusgui.core.errors import require_choice

    require_choice("method", name, Literal[*METHODS])
    module, _, kind = METHODS[name].rpartition(".")
    return getattr(import_module(f"{__name__}.{module}"), kind)
