"""Captions made elsewhere, which join a run as quality-only rows."""

from collections.abc import Sequence
from pathlib import Path

from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.datasets import DataSet
from edge_aac.firmware_bench.metrics.pairing import pair_references
from edge_aac.firmware_bench.report import unused_name
from edge_aac.tables import (
    FILE_NAME,
    MAX_CAPTION_CHARACTERS,
    column_name,
    read_candidates,
    read_rows,
)


def outside_captions(
    data: DataSet, sources: Sequence[str], constant: str | None, taken: Sequence[str] = ()
) -> dict[str, dict[str, str]]:
    """Each system's captions by clip name. A source is a CSV file, or a column of the data.

    No system gets a name that is `taken`.
    """
    if (sources or constant) and data.kind != "captions":
        raise EdgeAacError("--captions and --constant need --data with a captions.csv")
    systems: dict[str, dict[str, str]] = {}
    for source in sources:
        captions = (
            _from_file(source, data) if Path(source).is_file() else _from_column(source, data)
        )
        if len(captions) < 2:
            raise EdgeAacError(f"{source}: one clip alone has no CIDEr-D; give two or more")
        name = Path(source).stem.removesuffix("_caption")
        systems[unused_name(name, [*taken, *systems])] = captions
    if constant:
        _check_constant(constant)
        name = unused_name("constant", [*taken, *systems])
        systems[name] = {clip.name: constant for clip in data.clips}
    return systems


def _check_constant(text: str) -> None:
    if len(text) > MAX_CAPTION_CHARACTERS:
        raise EdgeAacError(f"--constant is over the limit of {MAX_CAPTION_CHARACTERS:,} characters")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise EdgeAacError(f"--constant is not UTF-8 text: {text}") from error


def _from_file(path: str, data: DataSet) -> dict[str, str]:
    captions = read_candidates(path)
    names = {clip.name: [clip.name] for clip in data.clips}
    try:
        matches = pair_references(list(captions), names, subset=True)
    except EdgeAacError as error:
        raise EdgeAacError(f"{path}: {error} in {data.name}") from error
    return {name: text for (name,), text in zip(matches, captions.values(), strict=True)}


def _from_column(title: str, data: DataSet) -> dict[str, str]:
    rows = list(read_rows(data.table, [FILE_NAME])) if data.table else []
    column = column_name(title)
    if not rows or column not in rows[0]:
        raise EdgeAacError(f"{title}: neither a file nor a column of the table in {data.name}")
    return {row["file_name"]: row.caption(column) for row in rows if row[column]}
