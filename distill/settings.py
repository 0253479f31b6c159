"""What a recipe can set. docs/training.md explains each key."""

import math
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

from edge_aac.frontend import STEP_SAMPLES, FrontEnd

USUAL_FRONTEND = FrontEnd(n_fft=512, hop=320, n_mels=64)

Stride = Literal[1, 2]
Lesson = Literal["captions", "scores", "states"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Schedule(Settings):
    steps: PositiveInt
    batch_size: int = Field(64, ge=2)
    learning_rate: PositiveFloat = 2e-3
    weight_decay: float = Field(0.05, ge=0)


class Shape(Settings):
    width: int = Field(gt=0, multiple_of=2)
    heads: PositiveInt

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> "Shape":
        if self.width % self.heads:
            raise ValueError(f"heads ({self.heads}) must divide width ({self.width})")
        return self


class TeacherShape(Shape):
    encoder: str  # the hub name or folder of a Whisper, AST or CLAP model
    layers: list[PositiveInt] = Field(min_length=1)  # those that are mixed, counted from 1
    resnet: str | None = None  # the hub name or folder of a second encoder, which is trained
    encoder_blocks: PositiveInt
    decoder_blocks: PositiveInt
    dropout: float = Field(0.1, ge=0, lt=1)


class StudentShape(Shape):
    frontend: FrontEnd = USUAL_FRONTEND
    convolutions: list[tuple[PositiveInt, Stride, Stride]]  # channels, strides in time and mel
    feed_forward: PositiveInt
    blocks: PositiveInt
    slots: int = Field(0, ge=0)  # 0 for as many as the captions need

    @model_validator(mode="after")
    def _strides_make_one_step(self) -> "StudentShape":
        stride = math.prod(time_stride for _, time_stride, _ in self.convolutions)
        if stride * self.frontend.hop != STEP_SAMPLES:
            raise ValueError(f"the hop times the time strides ({stride}) must be {STEP_SAMPLES}")
        return self
