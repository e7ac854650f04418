"""The values of options. It imports nothing heavy, since `--help` reads it."""

from typing import Literal

Method = Literal["focus", "paper", "constant", "lora"]
Decoding = Literal["free", "constrained", "zoom"]
Precision = Literal["auto", "float32", "bfloat16"]
Rule = Literal["default", "omnigui", "paper"]
Split = Literal["train", "dev", "test", "all"]
PoolName = Literal["train", "dev", "test"]
