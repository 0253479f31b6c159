"""The compression levels, and the names of models at each."""

from typing import Literal, get_args

Level = Literal["fp32", "fp16", "int8-ptq", "int8", "int8-sparse", "int4"]
LEVELS: tuple[Level, ...] = get_args(Level)

# x86 without VNNI adds two uint8 x int8 products in 16 bits, and silently saturates on larger ones.
INT8_WEIGHT_LIMIT = 64
INT4_BLOCK = 64  # weights that share a scale; TensorRT takes 64 or 128


def model_name(student: str, level: Level) -> str:
    return student if level == "int8" else f"{student}-{level}"
