"""Captioning many files on all cores, in order."""

import sys
from collections.abc import Iterator
from functools import partial

from edge_aac.caption import Caption
from edge_aac.captioner import Captioner
from edge_aac.errors import EdgeAacError
from edge_aac.parallel import map_on_threads

Outcome = Caption | EdgeAacError


def caption_files(
    captioner: Captioner, files: list[str], whole: bool, cores: int
) -> Iterator[Outcome]:
    """Each file's captions, and its error if it has one.

    Worker processes are forked, so the captioner must have been loaded with one thread.
    """
    if len(files) <= 1 or cores == 1:
        for file in files:
            yield from _outcomes(captioner, file, whole, cores)
        return
    from edge_aac.processes import map_on_processes  # here, so that one file takes less memory

    # With few files, the cores that one leaves behind go to the windows of a longer one.
    job = partial(_collect, captioner, whole=whole, workers=max(2 * cores // len(files), 1))
    workers = min(cores, len(files))
    # Decoding takes the GIL several times a packet, so only processes scale; but a GPU's state
    # does not survive a fork.
    forks = captioner.backend.name == "cpu" and sys.platform == "linux"
    for outcomes in (map_on_processes if forks else map_on_threads)(job, files, workers):
        yield from outcomes


def _outcomes(captioner: Captioner, file: str, whole: bool, workers: int) -> Iterator[Outcome]:
    try:
        yield from captioner.iter_captions(file, whole=whole, workers=workers)
    except EdgeAacError as error:
        yield error


def _collect(captioner: Captioner, file: str, whole: bool, workers: int) -> list[Outcome]:
    return list(_outcomes(captioner, file, whole, workers))
