"""What `build` and the commands for its stages have in common."""

import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_aac.errors import needs_extra
from edge_aac.quantize.levels import LEVELS, Level

if TYPE_CHECKING:
    from edge_aac.distill.stages import Build

DEFAULT_OUT = Path("runs")

RecipeName = Annotated[
    str,
    typer.Argument(
        metavar="RECIPE",
        help="A TOML file, or a bundled recipe: fine-tune, clotho, audiocaps, sounds or smoke.",
    ),
]
Out = Annotated[Path, typer.Option(file_okay=False, help="Folder for results and caches.")]
Teacher = Annotated[
    Path | None,
    typer.Option(
        exists=True,
        help="In place of the recipe's: a trained teacher's folder, or a table of the captions"
        " of any other captioner.",
    ),
]
Students = Annotated[
    list[str] | None,
    typer.Option(
        "--student", help="A name in the recipe or a trained student's folder; repeatable."
    ),
]
Levels = Annotated[
    list[str] | None, typer.Option("--level", help=f"One of {', '.join(LEVELS)}; repeatable.")
]
MaxDrop = Annotated[
    float | None,
    typer.Option(
        min=0,
        max=0.99,
        help="Keep layers in float until INT8 loses at most this share (0.01 is 1%) of the"
        " estimated SPIDEr-FL on validation audio.",
    ),
]


def run_stage(
    stage: Callable[["Build"], Iterable[Path]],
    recipe: str,
    data: list[str] | None,
    licences: tuple[list[str] | None, list[str] | None],
    out: Path,
    teacher: Path | None = None,
    max_drop: float | None = None,
) -> None:
    """Print each folder that `stage` makes. What ModelOpt prints is progress, so goes to stderr."""
    results = sys.stdout
    with redirect_stdout(sys.stderr):
        with needs_extra("train"):
            from edge_aac.distill.recipe import read_recipe

            # Before torch, so that a slip shows at once.
            plan = read_recipe(recipe, max_drop, *(patterns or () for patterns in licences))
            from edge_aac.distill import group
            from edge_aac.distill.stages import Build
            from edge_aac.distill.workspace import Workspace

        with group.together(), Workspace(out).claimed():
            for folder in stage(Build(plan, data or (), out, teacher)):
                if group.rank() == 0:
                    print(folder, file=results, flush=True)


def chosen_levels(levels: list[str] | None) -> list[Level]:
    if unknown := set(levels or ()) - set(LEVELS):
        raise typer.BadParameter(f"no level {unknown.pop()!r}: choose from {', '.join(LEVELS)}")
    return [level for level in LEVELS if level in (levels or ())]
