"""The adapter and the heads that `focus` adds to it. Tensors only."""
