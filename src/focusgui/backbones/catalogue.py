"""The backbones that have names. It imports nothing heavy."""

from typing import NamedTuple

_EARS = "screen and clip; sound through Whisper"
_OMNI = "screen, clip and sound"
_REAL = "real weights, on a CPU"
_RANDOM = "transformers' real code, with tiny random weights"
_MAKERS = "its makers' code, with tiny random weights; needs --trust-remote-code"


class Entry(NamedTuple):
    name: str
    source: str
    modalities: str
    gigabytes: float  # the parameters that we load, at two bytes each
    verified: str


LITE = "lite"
CATALOGUE = (
    Entry(LITE, "the senses alone, for the method `focus`", _OMNI, 0.4, _REAL),
    Entry("compact", "HuggingFaceTB/SmolVLM2-256M-Video-Instruct", _EARS, 0.6, _REAL),
    Entry("smolvlm2-500m", "HuggingFaceTB/SmolVLM2-500M-Video-Instruct", _EARS, 1.1, _REAL),
    Entry("qwen2.5-vl-7b", "Qwen/Qwen2.5-VL-7B-Instruct", _EARS, 17, _RANDOM),
    Entry("qwen3-vl-8b", "Qwen/Qwen3-VL-8B-Instruct", _EARS, 18, _RANDOM),
    Entry("qwen2.5-omni-3b", "Qwen/Qwen2.5-Omni-3B", _OMNI, 10, _RANDOM),
    Entry("qwen2.5-omni-7b", "Qwen/Qwen2.5-Omni-7B", _OMNI, 18, _RANDOM),
    Entry("qwen3-omni", "Qwen/Qwen3-Omni-30B-A3B-Instruct", _OMNI, 64, _RANDOM),
    Entry("minicpm-o-4.5", "openbmb/MiniCPM-o-4_5", _OMNI, 18, _MAKERS),
    Entry("vita-1.5", "VITA-MLLM/VITA-1.5", _OMNI, 17, f"a fork's copy of {_MAKERS}"),
    Entry("baichuan-omni-1.5", "baichuan-inc/Baichuan-Omni-1d5", _OMNI, 19, f"in part, {_MAKERS}"),
)


def source_of(name: str) -> str:
    """The hub id of a named backbone. Anything else is taken as a hub id or a folder already."""
    return next((entry.source for entry in CATALOGUE if entry.name == name), name)
