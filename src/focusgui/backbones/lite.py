"""No backbone: the senses alone."""

from functools import cached_property

import torch

from focusgui.backbones.ears import Ears, load_ears
from focusgui.core.settings import Inputs
from focusgui.senses.meaning import REVISION

WHISPER = "openai/whisper-base"  # the senses do not pad a sound, so they can afford more than a backbone's


class Lite:
    name, identity, precision = "lite", REVISION[:16], "float32"
    revision = code = None

    def __init__(self, inputs: Inputs) -> None:
        named = "whisper" in inputs.model_fields_set
        self.inputs = inputs if named else inputs.model_copy(update={"whisper": WHISPER})

    @cached_property
    def ears(self) -> Ears | None:
        """Loaded when there is first something to hear."""
        return load_ears(self.inputs.whisper, torch.float32) if self.inputs.whisper else None
