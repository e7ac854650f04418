"""The sentence encoder's network, straight from its weights.

For a few words, transformers' own class spends half of its time outside the sums, and takes 4 s to import.
"""

from collections.abc import Iterator, Mapping

from torch import Tensor
from torch.nn import functional as F

LAYERS, HEADS, EPSILON = 12, 12, 1e-12


def states(weights: Mapping[str, Tensor], ids: Tensor, real: Tensor | None = None) -> Iterator[Tensor]:
    """(B, N, width) of the embeddings, and after each layer. `real` (B, N) is false for padding."""

    def linear(name: str, x: Tensor) -> Tensor:
        return F.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def norm(name: str, x: Tensor) -> Tensor:
        scale, shift = (weights[f"{name}.LayerNorm.{own}"] for own in ("weight", "bias"))
        return F.layer_norm(x, x.shape[-1:], scale, shift, EPSILON)

    word, kind, place = (
        weights[f"embeddings.{own}_embeddings.weight"] for own in ("word", "token_type", "position")
    )
    yield (x := norm("embeddings", word[ids] + kind[0] + place[: ids.shape[1]]))
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        query, key, value = (
            linear(f"{layer}.attention.self.{own}", x).unflatten(-1, (HEADS, -1)).transpose(1, 2)
            for own in ("query", "key", "value")
        )
        mixed = F.scaled_dot_product_attention(
            query, key, value, None if real is None else real[:, None, None]
        )
        x = norm(
            name := f"{layer}.attention.output", x + linear(f"{name}.dense", mixed.transpose(1, 2).flatten(2))
        )
        inner = F.gelu(linear(f"{layer}.intermediate.dense", x))
        yield (x := norm(f"{layer}.output", x + linear(f"{layer}.output.dense", inner)))
