"""The cache of decoded audio: 16 kHz float16, named by the checksum of the original."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from edge_aac.audio import file_blocks, read_audio
from edge_aac.distill.progress import progress
from edge_aac.distill.sources.records import Entry, Problems, Source
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import Floats
from edge_aac.parallel import count_cores, map_on_threads
from edge_aac.storage import atomic_file

TRIMMED, WHOLE = ".f16", ".whole.f16"

_MAX_FLOAT16 = float(np.finfo(np.float16).max)


def cache_names(entry: Entry) -> Iterator[str]:
    if entry.labels:
        yield entry.checksum + TRIMMED
    if entry.captions or not entry.labels:
        yield entry.checksum + WHOLE


def decode_all(sources: Sequence[Source], cache: Path, problems: Problems) -> dict[str, int]:
    """The length in samples of each file in the cache, by name. Broken entries are taken out."""
    entries = (entry for source in sources for entry in source.entries)
    paths = {name: entry.path for entry in entries for name in cache_names(entry)}
    missing = [name for name in paths if not (cache / name).exists()]
    faults: dict[str, str] = {}

    def decode(name: str) -> None:
        read = file_blocks if name.endswith(WHOLE) else _trimmed
        try:
            _write(read(paths[name]), cache / name)
        except EdgeAacError as error:
            faults[name] = str(error).removeprefix(f"{paths[name]}: ")

    cache.mkdir(parents=True, exist_ok=True)
    list(progress(map_on_threads(decode, missing, count_cores()), "decoding", len(missing)))
    for source in sources:
        broken = {
            entry: faults[name]
            for entry in source.entries
            for name in cache_names(entry)
            if name in faults
        }
        for entry, fault in () if source.scraped else broken.items():
            problems.add(f"{entry.where}: {entry.name}: {fault}", "undecodable files")
        source.leave_out(broken, "their audio is broken")
    return {name: (cache / name).stat().st_size // 2 for name in paths if name not in faults}


def _trimmed(path: Path) -> Iterator[Floats]:
    samples = read_audio(path)
    peak = np.abs(samples).max()
    # Many clips are padded with digital silence, which would be mixed in as if it were the sound.
    heard = np.flatnonzero(np.abs(samples) > max(peak * 2e-3, 1e-4))
    if len(heard):
        yield samples[heard[0] : heard[-1] + 1] / peak


def _write(blocks: Iterator[Floats], path: Path) -> None:
    """Block by block, since a recording may be hours long."""
    with atomic_file(path) as file:
        for block in blocks:
            file.write(block.clip(-_MAX_FLOAT16, _MAX_FLOAT16).astype(np.float16).tobytes())
