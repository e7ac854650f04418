"""What users can set, with each default written once."""

from collections.abc import Mapping

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from focusgui.core.choices import Channel, Part
from focusgui.core.errors import FocusError, explain
from focusgui.core.prompt import SYSTEM


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Inputs(Settings):
    """How much of an observation reaches the backbone."""

    screen_pixels: int = Field(default=512 * 1024, ge=64 * 128)
    history_pixels: int = Field(default=128 * 256, ge=64 * 128)
    frame_pixels: int = Field(default=128 * 256, ge=64 * 128)
    frames: int = Field(default=4, ge=1)
    seconds: float = Field(default=20, gt=0, le=30)  # the latest part of a clip or sound; Whisper hears 30 s
    whisper: str | None = "openai/whisper-tiny"  # writes the transcript; None leaves it out
    system: str = SYSTEM


class Training(Settings):
    """The paper's settings; each method has defaults that suit small datasets."""

    method: str = "paper"
    seed: int = Field(default=0, ge=0)
    epochs: int = Field(default=3, ge=1)
    learning_rate: float = Field(default=2e-4, gt=0)
    decay: bool = False  # the learning rate falls linearly to zero
    weight_decay: float = Field(default=1e-3, ge=0)
    clipping: float = Field(default=1.0, gt=0)
    dropout: float = Field(default=0.05, ge=0, lt=1)
    batch: int = Field(default=8, ge=1)  # steps in all, however many processes share them
    positions: int = Field(default=4, ge=1, le=8)  # K
    latent: int = Field(default=64, ge=1)  # d_z
    web_actions: bool = False  # set where the demonstrations go past OmniGUI's 13 actions
    # What `ablate` removes:
    without: tuple[Channel | Part, ...] = Field(default=(), max_length=6)
    bottleneck: bool = True
    additive: bool = True  # otherwise the residual replaces the embeddings
    pointer: bool = True  # for `focus` in format 1; otherwise the decoder writes the points
    max_seconds: float | None = Field(default=None, gt=0)  # stops early; for comparisons at equal time


def checked[S: BaseModel](kind: type[S], values: Mapping[str, object]) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise FocusError(explain(error)) from error
