"""Printing text that may hold anything, as a file's name may."""

import io
import sys

from edge_aac.writers import printable


def say(message: str) -> None:
    """A notice or an error on stderr. It keeps its lines, and cannot steer the terminal."""
    lines = "\n".join(map(printable, message.split("\n")))
    print(f"edge-aac: {lines}", file=sys.stderr, flush=True)


def prepare_stdout(encoding: str | None = None) -> None:
    """Escape what the encoding lacks, in place of failing: a board's locale may be plain ASCII."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace", newline="")
