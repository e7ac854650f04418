"""How many of a score's episodes the policy was trained on."""

from typing import Literal, TypedDict


class Overlap(TypedDict):
    train: int  # scored episodes that it was trained on
    dev: int  # others that chose its epoch
    left_out: int  # test episodes that were not scored, since it had seen them
    by: Literal["content", "name"]  # an adapter of format 1 knows only its episodes' names


def stated(overlap: Overlap | None) -> str:
    """None is for a policy whose training we know nothing of."""
    if overlap is None:
        return "unknown"
    seen = "{train} episodes trained on, {dev} used for dev" if overlap["train"] or overlap["dev"] else "none"
    left_out = "; {left_out} seen episodes were left out" if overlap["left_out"] else ""
    by = "; judged by name alone, so a renamed episode is missed" if overlap["by"] == "name" else ""
    return (seen + left_out + by).format_map(overlap)
