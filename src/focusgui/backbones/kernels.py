"""Faster kernels, with the results of the stock ones to rounding.

On x86 they are oneDNN's. PyTorch sends float32 products and fused attention to MKL, which runs at half speed
on AMD processors. On a GPU, Qwen's vision tower attends in all its windows at once, and not one by one.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
lazy from torch.nn.attention.varlen import varlen_attn
lazy from transformers import AttentionInterface, AttentionMaskInterface
lazy from transformers.integrations.sdpa_attention import sdpa_attention_forward
lazy from transformers.masking_utils import sdpa_mask

ATTENTION = "focusgui_encoder"
WINDOWS = "focusgui_flash"  # transformers hands over all windows if the name says "flash"
LONG = 512  # tokens from which head-by-head attention beats the fused kernel


def on_x86(tensor: Tensor) -> bool:
    return tensor.is_cpu and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class _FrozenLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.weight = weight
        return _product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _product(gradient, ctx.weight.T), None, None


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """F.linear for a weight that needs no gradient."""
    if x.dtype == torch.float32 and on_x86(x) and x.numel():
        return _FrozenLinear.apply(x, weight, bias) if x.requires_grad else _product(x, weight, bias)
    return F.linear(x, weight, bias)


def _attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, **options: Any
) -> Any:
    causal = options.get("is_causal", getattr(module, "is_causal", True))
    if causal or attention_mask is not None or len(query) > 1 or query.shape[2] < LONG:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    # One head's scores stay in the processor's cache.
    heads = zip(query[0] * options["scaling"], key[0].contiguous(), value[0].mT.contiguous(), strict=True)
    return torch.stack([linear(linear(q, k).softmax(-1), v) for q, k, v in heads], dim=1)[None], None


def _windows(_module: nn.Module, query: Tensor, key: Tensor, value: Tensor, **options: Any) -> Any:
    edges, longest = options["cu_seq_lens_q"].to(query.device, torch.int32), int(options["max_length_q"])
    q, k, v = (own[0].transpose(0, 1) for own in (query, key, value))
    return varlen_attn(q, k, v, edges, edges, longest, longest, scale=options["scaling"]), None


def _has_flash(weight: Tensor) -> bool:
    return (
        weight.is_cuda
        and weight.dtype == torch.bfloat16
        and torch.cuda.get_device_capability(weight.device) >= (8, 0)
    )


def speed_up(model: Any) -> None:
    """Switch a frozen model to those of these kernels that suit its device."""
    if model.config.model_type.startswith("qwen") and all(map(_has_flash, model.parameters())):
        AttentionInterface.register(WINDOWS, _windows)
        model.config.vision_config._attn_implementation = WINDOWS
    if not all(map(on_x86, model.parameters())):
        return
    AttentionInterface.register(ATTENTION, _attention)
    AttentionMaskInterface.register(ATTENTION, sdpa_mask)
    model.set_attn_implementation(ATTENTION)
    for module in model.modules():
        if type(module) is nn.Linear and module.weight.dtype == torch.float32:
            module.forward = partial(linear, weight=module.weight, bias=module.bias)  # type: ignore[method-assign]
