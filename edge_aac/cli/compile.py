"""`edge-aac compile`."""

import logging
from typing import Annotated

import typer

from edge_aac.cli.model_options import ModelArgument


def command(
    model: ModelArgument = "base",
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Build even if a good engine is cached.")
    ] = False,
    workspace_mb: Annotated[
        int | None,
        typer.Option(min=1, max=2**20, help="Rebuild with this cap on a layer's scratch memory."),
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show TensorRT's log.")] = False,
) -> None:
    """Build a model's TensorRT engine for this machine's GPU, check it and cache it."""
    from edge_aac.backends.tensorrt import TensorRTBackend
    from edge_aac.export.engine_layers import count_layers
    from edge_aac.model import Model

    if verbose:
        logging.basicConfig(format="%(message)s", level=logging.DEBUG)
    backend = TensorRTBackend(Model.open(model), rebuild, workspace_mb)
    counts = count_layers(backend.runner.describe_layers())
    state = "built, and checked against the CPU graph" if backend.built else "up to date"
    print(f"{backend.file.path}: {state}")
    print(backend.platform)
    print(counts)
