"""`edge-aac build`, and a command for each of its stages."""

from collections.abc import Callable, Iterator
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING

from edge_aac.cli.data_options import Data, ExcludeLicences, OnlyLicences
from edge_aac.cli.stage_options import (
    DEFAULT_OUT,
    Levels,
    MaxDrop,
    Out,
    RecipeName,
    Students,
    Teacher,
    chosen_levels,
    run_stage,
)

if TYPE_CHECKING:
    from edge_aac.distill.stages import Build


def build(
    recipe: RecipeName,
    data: Data = None,
    exclude: ExcludeLicences = None,
    only: OnlyLicences = None,
    out: Out = DEFAULT_OUT,
    teacher: Teacher = None,
) -> None:
    """Train, quantize and export a recipe's models, going on from where it last stopped."""

    def stage(run: "Build") -> Iterator[Path]:
        if run.tutor.has_network:
            yield run.teacher()
        yield from (run.model(*variant) for variant in run.variants())
        yield run.supply.test_set()

    run_stage(stage, recipe, data, (exclude, only), out, teacher)


def train_teacher(
    recipe: RecipeName,
    data: Data = None,
    exclude: ExcludeLicences = None,
    only: OnlyLicences = None,
    out: Out = DEFAULT_OUT,
) -> None:
    """Train a recipe's teacher."""
    run_stage(lambda run: [run.teacher()], recipe, data, (exclude, only), out)


def distill(
    recipe: RecipeName,
    data: Data = None,
    exclude: ExcludeLicences = None,
    only: OnlyLicences = None,
    out: Out = DEFAULT_OUT,
    teacher: Teacher = None,
    students: Students = None,
) -> None:
    """Distil a recipe's students from its teacher."""
    run_stage(
        lambda run: map(run.student, students or run.recipe.students),
        recipe,
        data,
        (exclude, only),
        out,
        teacher,
    )


def _level_command(stage: str, summary: str) -> Callable[..., None]:
    def command(
        recipe: RecipeName,
        data: Data = None,
        exclude: ExcludeLicences = None,
        only: OnlyLicences = None,
        out: Out = DEFAULT_OUT,
        teacher: Teacher = None,
        students: Students = None,
        levels: Levels = None,
        max_drop: MaxDrop = None,
    ) -> None:
        chosen = chosen_levels(levels)
        run_stage(
            lambda run: starmap(getattr(run, stage), run.variants(students or (), chosen)),
            recipe,
            data,
            (exclude, only),
            out,
            teacher,
            max_drop,
        )

    command.__doc__ = summary
    return command


quantize = _level_command("quantized", "Compress students, with a per-layer report for INT8.")
export = _level_command("model", "Write model folders, each graph checked against torch.")
