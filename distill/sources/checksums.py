"""Checksums of recordings: remembered between runs, and kept in a model as what it trained on."""

import hashlib
import json
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from edge_aac.distill.progress import progress
from edge_aac.distill.sources.records import Entry, Problems, Source
from edge_aac.parallel import count_cores, map_on_threads
from edge_aac.storage import write_atomically

TRAINED_ON = "trained_on"  # the key of `write_marks`' text in a model's provenance

_FORMAT_VERSION = 1
_MARK_DIGITS = 12  # among a million recordings, a chance match has odds of 1 in 280 million
_BLOCK_BYTES = 2**20


def hash_file(path: Path, algorithm: str) -> str:
    digest = hashlib.new(algorithm, usedforsecurity=False)
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


def add_checksums(source: Source, index: Path, problems: Problems) -> None:
    """Entries with no file to read are taken out. A file is read again only once it changes."""
    known = _read_index(index)
    keys = {entry: os.path.abspath(entry.path) for entry in source.entries}  # noqa: PTH100 (speed)
    stamps: dict[str, list[int]] = {}
    faults: dict[str, str] = {}
    for key in keys.values():
        try:
            facts = os.stat(key)  # noqa: PTH116
        except (OSError, ValueError):
            faults[key] = "does not exist"
            continue
        if not (stat.S_ISREG(facts.st_mode) and facts.st_size):
            faults[key] = "is empty" if stat.S_ISREG(facts.st_mode) else "is not a file"
        elif known.get(key, [])[1:] != (
            stamp := [facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns]
        ):
            stamps[key] = stamp

    def read(key: str) -> None:
        try:
            known[key] = [hash_file(Path(key), "sha256")[:24], *stamps[key]]
        except OSError as error:
            faults[key] = f"cannot be read: {error.strerror}"

    if stamps:
        reading = map_on_threads(read, stamps, count_cores())
        list(progress(reading, f"reading {source.name}", len(stamps)))
        with suppress(OSError):  # a board's home folder may be read-only; this only saves time
            index.parent.mkdir(parents=True, exist_ok=True)
            content = {"format_version": _FORMAT_VERSION, "files": known}
            write_atomically(index, json.dumps(content).encode())
    absent = [entry for entry, key in keys.items() if key in faults]
    if not source.scraped:
        for entry in absent:
            problems.add(f"{entry.where}: {entry.path} {faults[keys[entry]]}", "missing files")
    elif len(absent) == len(keys) > 0:
        cause = (
            f"none of its {len(keys):,} clips is there, named by YouTube id, as {absent[0].path}"
        )
        problems.add(f"{source.name}: {cause}", "missing files")
    source.leave_out(absent, "their audio is missing")
    for entry in source.entries:
        entry.checksum = known[keys[entry]][0]


def _read_index(index: Path) -> dict[str, list[Any]]:
    """By absolute path: the checksum, and then the size and times that it was taken at."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        content = json.loads(index.read_bytes())
        if content["format_version"] == _FORMAT_VERSION:
            return dict(content["files"])
    return {}


def mark(entry: Entry) -> str:
    return entry.checksum[:_MARK_DIGITS]


def write_marks(marks: Iterable[str]) -> str:
    """One string, since a list of 50,000 would slow every start of the model."""
    return " ".join(sorted(set(marks)))


def read_marks(provenance: dict[str, Any]) -> set[str]:
    return set(str(provenance.get(TRAINED_ON, "")).split())
