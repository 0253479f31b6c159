"""What the commands that run a model have in common."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_aac.backends import BackendName
from edge_aac.terminal import say

if TYPE_CHECKING:
    from edge_aac.captioner import Captioner

_MODEL_HELP = "A bundled model's name, or a folder."

ModelArgument = Annotated[str, typer.Argument(help=_MODEL_HELP)]
ModelOption = Annotated[str, typer.Option(help=_MODEL_HELP)]
BackendOption = Annotated[BackendName, typer.Option(help="Where the network runs.")]
SoundsFolder = Annotated[
    Path | None,
    typer.Option(
        "--sounds",
        metavar="DIR",
        file_okay=False,
        help="Where learned sounds are kept; by default ~/.local/share/edge-aac/sounds.",
    ),
]


def limit_blas_threads() -> None:
    """Call it before numpy loads. Its own threads would only compete with ours."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def load_captioner(model: str, backend: BackendName) -> "Captioner":
    """Says so when `auto` takes a GPU."""
    from edge_aac.captioner import Captioner

    captioner = Captioner.load(model, backend)
    if backend == "auto" and captioner.backend.name != "cpu":
        say(f"using the {captioner.backend.name} back end")
    return captioner


def split_at_commas(option: str, given: list[str] | None) -> list[str]:
    """The values of an option that may be repeated, or hold several between commas."""
    values = [text.strip() for item in given or () for text in item.split(",") if text.strip()]
    if given and not values:
        raise typer.BadParameter("it needs at least one value", param_hint=option)
    return values
