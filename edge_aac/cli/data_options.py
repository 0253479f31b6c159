"""The options that say what to train or judge on. They mean the same in every command."""

from typing import Annotated

import typer

Data = Annotated[
    list[str] | None,
    typer.Option(
        "--data",
        metavar="SOURCE[=WEIGHT]",
        help="A folder of recordings, a CSV or JSONL table of them, or clotho or esc50 to"
        " download; may be repeated. See docs/data.md.",
    ),
]
ExcludeLicences = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude-licence",
        metavar="PATTERN",
        help="Leave out clips under such a licence, as in 'CC BY-NC*'; may be repeated.",
    ),
]
OnlyLicences = Annotated[
    list[str] | None,
    typer.Option(
        "--only-licence",
        metavar="PATTERN",
        help="Keep only clips under such a licence, as in 'CC0*'; may be repeated.",
    ),
]
