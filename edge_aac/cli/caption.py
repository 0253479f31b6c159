"""`edge-aac caption`."""

from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from edge_aac.caption import Caption
from edge_aac.cli.model_options import (
    BackendOption,
    ModelOption,
    limit_blas_threads,
    load_captioner,
)
from edge_aac.errors import EdgeAacError
from edge_aac.terminal import prepare_stdout, say

Format = Literal["text", "jsonl", "csv", "srt", "vtt"]


def command(
    paths: Annotated[
        list[str], typer.Argument(metavar="FILE", help="Audio or video files, or folders.")
    ],
    whole: Annotated[
        bool, typer.Option("--whole", help="One caption a file, in place of timed ones.")
    ] = False,
    output: Annotated[Format, typer.Option("--format", help="How to print them.")] = "text",
    model: ModelOption = "base",
    backend: BackendOption = "auto",
) -> None:
    """Say what can be heard in recordings, and when."""
    limit_blas_threads()
    from edge_aac.batch import caption_files
    from edge_aac.folders import find_audio
    from edge_aac.parallel import count_cores
    from edge_aac.writers import WRITERS, printable

    errors = 0

    def report(error: EdgeAacError) -> None:
        nonlocal errors
        errors += 1
        say(printable(str(error)))  # one line a file, whatever its name

    files = list(find_audio(paths, report))
    if output in ("srt", "vtt") and len(files) > 1:
        raise typer.BadParameter(
            f"subtitles are for one recording, and there are {len(files)}", param_hint="--format"
        )
    captioner = load_captioner(model, backend)

    def captions() -> Iterator[Caption]:
        for outcome in caption_files(captioner, files, whole, count_cores()):
            if isinstance(outcome, Caption):
                yield outcome
            else:
                report(outcome)

    prepare_stdout("utf-8")  # whatever the locale: VTT must be UTF-8
    for lines in WRITERS[output](captions()):
        print(lines, end="", flush=True)
    if errors:
        raise typer.Exit(1)
