"""Finding the recordings in folders."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from edge_aac.errors import EdgeAacError

# What is taken from a folder. A file that is named outright is tried whatever it is called.
SUFFIXES = {
    *("aac", "ac3", "aif", "aifc", "aiff", "amr", "ape", "au", "bwf", "caf", "flac", "m4a", "m4b"),
    *("mka", "mp2", "mp3", "oga", "ogg", "opus", "w64", "wav", "wave", "weba", "wma", "wv"),
    *("3gp", "avi", "flv", "m2ts", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "ogv", "ts"),
    *("webm", "wmv"),
}


def find_audio(paths: Iterable[str], report: Callable[[EdgeAacError], None]) -> Iterator[str]:
    """The files named, with each folder replaced by the recordings under it, sorted by name."""
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on some odd names)
            yield path
        elif found := list(_walk(path, report, ancestors=frozenset())):
            yield from found
        else:
            report(EdgeAacError(f"{path}: the folder has no audio or video files"))


def _walk(
    folder: str, report: Callable[[EdgeAacError], None], ancestors: frozenset[Path]
) -> Iterator[str]:
    """Follows links, but not in circles. Hidden files are left out: macOS's ._a.wav is no WAV."""
    try:
        real = Path(folder).resolve()
        entries = [] if real in ancestors else sorted(os.scandir(folder), key=lambda e: e.name)
    except OSError as error:
        report(EdgeAacError(f"{folder}: {error.strerror}"))
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if os.path.isdir(entry):  # noqa: PTH112
            yield from _walk(entry.path, report, ancestors | {real})
        elif Path(entry.name).suffix[1:].lower() in SUFFIXES:
            if os.path.isfile(entry):  # noqa: PTH113
                yield entry.path
            else:  # reading a pipe that nobody writes to would never end
                report(EdgeAacError(f"{entry.path}: a broken link, or not a regular file"))
