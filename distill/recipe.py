"""Recipes: TOML files that say what to train and how."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, get_args

import tomli
from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    model_validator,
)

from edge_aac.distill.settings import Lesson, Schedule, Settings, StudentShape, TeacherShape
from edge_aac.errors import EdgeAacError
from edge_aac.quantize.levels import Level

BUNDLED = Path(__file__).parent / "recipes"


class DataPlan(Settings):
    needs_recordings: bool = True  # otherwise synthesised sounds will do
    exclude_licences: list[str] = Field(default_factory=list)
    only_licences: list[str] = Field(default_factory=list)
    new_sounds: bool = True  # otherwise clips with labels outside sounds.toml are left out
    seed: NonNegativeInt = 0
    lessons: PositiveInt  # mixtures that the teacher trains on and labels
    extra: NonNegativeInt  # further mixtures for the students
    validation: PositiveInt
    test: PositiveInt
    live_hours: PositiveFloat = 1.25  # of validation streams, to set the thresholds of `listen`


class TeacherPlan(Settings):
    shape: TeacherShape
    schedule: Schedule


class StudentPlan(Settings):
    levels: list[Level]
    lesson_share: float = Field(0.3, ge=0, le=1)
    learns: list[Lesson] = Field(default_factory=lambda: list(get_args(Lesson)))
    shape: StudentShape | None = None
    start_from: str | None = None  # a bundled student, or a trained one's folder
    schedule: Schedule

    @model_validator(mode="after")
    def _has_one_origin(self) -> "StudentPlan":
        if (self.shape is None) == (self.start_from is None):
            raise ValueError("give either shape or start_from")
        return self


class QuantizePlan(Settings):
    calibration: PositiveInt  # mixtures
    max_drop: float | None = Field(None, ge=0, lt=1)
    schedule: Schedule  # of quantization-aware distillation
    sparse_schedule: Schedule


class Recipe(Settings):
    licence: str  # of the weights
    data: DataPlan
    teacher: TeacherPlan | None = None
    students: dict[Annotated[str, StringConstraints(pattern=r"^\w[\w-]*$")], StudentPlan]
    quantize: QuantizePlan


def read_recipe(
    name_or_file: str,
    max_drop: float | None = None,
    exclude_licences: Sequence[str] = (),
    only_licences: Sequence[str] = (),
) -> Recipe:
    """The other arguments are options. Exclusions add to the recipe's; the rest replace its own."""
    bundled = {path.stem: path for path in sorted(BUNDLED.glob("*.toml"))}
    path = bundled.get(name_or_file, Path(name_or_file))
    if not path.is_file():
        raise EdgeAacError(
            f"no recipe {name_or_file!r}: it is neither a file nor one of {', '.join(bundled)}"
        )
    try:
        recipe = Recipe(**tomli.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
        raise EdgeAacError(f"{path}: {'; '.join(faults)}") from error
    except ValueError as error:
        raise EdgeAacError(f"{path}: {error}") from error
    settings = recipe.model_dump()
    settings["data"]["exclude_licences"] += exclude_licences
    settings["data"]["only_licences"] = only_licences or recipe.data.only_licences
    if max_drop is not None:
        settings["quantize"]["max_drop"] = max_drop
    return Recipe(**settings)
