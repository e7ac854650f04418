"""What users can set, with each default written once."""

from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from focusgui.choices import Channel, Method
from focusgui.errors import FocusError, explain
from focusgui.prompt import SYSTEM

S = TypeVar("S", bound=BaseModel)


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
    """The paper's settings; `for_method` gives the defaults that suit small datasets."""

    method: Method = "paper"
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
    # What `ablate` removes:
    without: tuple[Channel, ...] = Field(default=(), max_length=6)
    bottleneck: bool = True
    additive: bool = True  # otherwise the residual replaces the embeddings
    pointer: bool = True  # for `focus`; otherwise the decoder writes the points
    max_seconds: float | None = Field(default=None, gt=0)  # stops early; for comparisons at equal time

    @classmethod
    def for_method(
        cls, method: Method = "focus", paper_settings: bool = False, **changes: object
    ) -> "Training":
        defaults = {} if paper_settings else _SMALL_DATA.get(method, _SMALL_DATA["paper"])
        given = {name: value for name, value in changes.items() if value is not None}
        return checked(cls, {"method": method, **defaults, **given})


# The other controls share the settings of `paper`.
_SMALL_DATA: dict[Method, dict[str, object]] = {
    "focus": {"epochs": 1, "learning_rate": 2e-3, "decay": True},
    "paper": {"epochs": 5, "learning_rate": 6e-3, "decay": True},
    "constant": {"epochs": 1, "learning_rate": 1e-2, "decay": True},
    "lora": {"epochs": 3, "learning_rate": 1e-3, "decay": True},
}


def checked(kind: type[S], values: dict[str, object]) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise FocusError(explain(error)) from error
