"""The values of options. It imports nothing heavy, since `--help` reads it."""

from typing import Literal

Channel = Literal["text", "screen", "audio", "video", "state", "full", "spatial"]
# Of `focus`:
Part = Literal["history", "sound", "clip", "meanings", "looks", "relations", "priorities", "starter"]
Study = Literal["controls", "components", "grid", "senses"]
Decoding = Literal["free", "constrained", "zoom"]
Precision = Literal["auto", "float32", "bfloat16"]
Rule = Literal[
    "default", "omnigui", "paper", "aitz", "cagui", "androidcontrol", "androidcontrol-cpm", "odyssey"
]
Split = Literal["train", "dev", "test", "all"]
PoolName = Literal["train", "dev", "test"]
PhoneSound = Literal["output", "playback", "mic"]
ProviderName = Literal["vllm", "openai", "gemini", "dashscope"]
DialectName = Literal["json", "qwen2.5-vl", "ui-tars", "ui-tars-1.5"]
