"""Greedy decoding of a batch, where each step has a writer that chooses its tokens."""

from collections.abc import Generator, Mapping

import torch
from torch import Tensor

from focusgui.backbones.base import Backbone
from focusgui.engine.suffix import Continuation, Prompts

MAX_TOKENS = 256
PATIENCE = 64  # tokens; only an action that types text needs more, and untrained models ramble
# Yields tokens to append, is sent the logits that follow them, and returns its result.
type Writer[T] = Generator[list[int], Tensor, T]


@torch.no_grad()
def decode[T](prompts: Prompts, writers: Mapping[int, Writer[T]]) -> dict[int, T]:
    results: dict[int, T] = {}
    if not writers:
        return results
    continuation = Continuation(prompts)
    waiting = {row: next(writer) for row, writer in writers.items()}
    while waiting:
        logits = prompts.backbone.logits(torch.stack([states[-1] for states in continuation.feed(waiting)]))
        for row, following in zip(list(waiting), logits.cpu(), strict=True):  # the one wait for a GPU
            try:
                waiting[row] = writers[row].send(following)
            except StopIteration as finished:
                results[row] = finished.value
                del waiting[row]
    return results


def write_freely(backbone: Backbone, patient: bool = False) -> Writer[str]:
    """`patient` is for a model that thinks aloud first."""
    ids: list[int] = []
    while len(ids) < MAX_TOKENS and (token := int((yield ids[-1:]).argmax())) != backbone.stop_id:
        ids.append(token)
        if len(ids) == PATIENCE and not patient and '"text"' not in backbone.read(ids):
            break
    return backbone.read(ids)
