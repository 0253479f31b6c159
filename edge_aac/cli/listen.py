"""`edge-aac listen`."""

import os
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edge_aac.cli.model_options import (
    BackendOption,
    ModelOption,
    SoundsFolder,
    limit_blas_threads,
    load_captioner,
    split_at_commas,
)
from edge_aac.errors import EdgeAacError
from edge_aac.terminal import prepare_stdout, say

if TYPE_CHECKING:
    from edge_aac.live.backlog import Arrival
    from edge_aac.live.learned import LearnedSound
    from edge_aac.model import ModelInfo


def command(
    source: Annotated[
        str | None,
        typer.Option(
            "--input",
            metavar="DEVICE|FILE|-",
            help="A microphone's number or name, a file, or - for 16-bit mono PCM on stdin.",
        ),
    ] = None,
    rate: Annotated[
        int | None,
        typer.Option(min=1, metavar="HZ", help="Of stdin (16000), or of the microphone (its own)."),
    ] = None,
    channel: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Hear one channel; the first is 1.")
    ] = None,
    output: Annotated[
        Literal["text", "jsonl"] | None,
        typer.Option("--format", help="Print lines. By default a terminal gets a live view."),
    ] = None,
    style: Annotated[
        Literal["full", "brief"], typer.Option(help="Sentences, or subtitle form.")
    ] = "full",
    alerts: Annotated[
        list[str] | None, typer.Option(metavar="SOUND,...", help="Alert on these sounds only.")
    ] = None,
    mute: Annotated[
        list[str] | None, typer.Option(metavar="SOUND,...", help="Never mention these sounds.")
    ] = None,
    devices: Annotated[bool, typer.Option("--devices", help="List the microphones.")] = False,
    sounds: SoundsFolder = None,
    model: ModelOption = "base",
    backend: BackendOption = "auto",
) -> None:
    """Live captions and alerts. This is not a certified safety alarm."""
    chosen, muted = split_at_commas("--alerts", alerts), split_at_commas("--mute", mute)
    if both := [sound for sound in chosen if sound in muted]:
        raise typer.BadParameter(f"{both[0]!r} is muted, so cannot alert", param_hint="--alerts")
    limit_blas_threads()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    prepare_stdout()
    with suppress(KeyboardInterrupt):
        from edge_aac.live.displays import Display, Lines
        from edge_aac.live.health import Health
        from edge_aac.live.listener import listen
        from edge_aac.live.microphone import list_microphones

        if devices:
            print(*list_microphones(), sep="\n")
            return
        file = source if source and source != "-" and os.path.exists(source) else None  # noqa: PTH110
        name, rate, arrivals = _open(source, file, rate, channel)
        captioner = load_captioner(model, backend)
        learned = _learned_sounds(sounds, captioner.model.info)
        stream = captioner.stream(rate, chosen or None, muted, style, learned)
        display: Display
        if output is None and file is None and sys.stdout.isatty():
            from edge_aac.live.view import View

            display = View(f"edge-aac: {name}")
        else:
            display = Lines(output == "jsonl", file)
        try:
            listen(arrivals, stream, Health(rate), display)
        except BrokenPipeError:  # the reader has had enough; Python would still flush at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _open(
    source: str | None, file: str | None, rate: int | None, channel: int | None
) -> tuple[str, int, Iterable["Arrival"]]:
    """The input's name, its sample rate and its audio."""
    from edge_aac.frontend import SAMPLE_RATE
    from edge_aac.live.backlog import read_pcm
    from edge_aac.live.listener import read_file
    from edge_aac.live.microphone import Microphone

    if file:
        if not Path(file).is_file():  # a file is read in long blocks, which would delay alerts
            raise typer.BadParameter(
                f"{file!r} is not a regular file; for a pipe, send raw PCM to `--input -`",
                param_hint="--input",
            )
        if rate:
            raise typer.BadParameter("a file has its own; pipe raw PCM to -", param_hint="--rate")
        return file, SAMPLE_RATE, read_file(file, channel)
    if source == "-":
        if channel not in (None, 1):
            raise typer.BadParameter("PCM on stdin is mono", param_hint="--channel")
        return "stdin", rate or SAMPLE_RATE, read_pcm(0, rate or SAMPLE_RATE)
    try:
        microphone = Microphone(source, rate, channel)
    except EdgeAacError as error:
        if source is None or source.isdecimal():
            raise
        raise EdgeAacError(f"{source!r}: no such file; and as a microphone: {error}") from error
    return microphone.name, microphone.rate, microphone


def _learned_sounds(folder: Path | None, info: "ModelInfo") -> list["LearnedSound"]:
    from edge_aac.live.learned import Library

    if folder and not folder.is_dir():
        raise typer.BadParameter(f"{str(folder)!r} is not a folder", param_hint="--sounds")
    library = Library(folder)
    usable = library.sounds(info)
    for name in sorted(library.names() - {own.name for own in usable}):
        say(
            f"not listening for {name}, which was learned with another model; "
            "learn it again with this one"
        )
    return usable
