"""`--data` values -> sources whose entries exist, have a split each, and pass the filters."""

import hashlib
import math
import os
from collections.abc import Sequence
from pathlib import Path

from edge_aac.distill.sources.checksums import add_checksums
from edge_aac.distill.sources.downloads import DOWNLOADS, download
from edge_aac.distill.sources.layouts import read_source
from edge_aac.distill.sources.records import Problems, Source
from edge_aac.distill.sources.splits import assign_splits, keep_splits_apart
from edge_aac.errors import EdgeAacError


def open_sources(
    data: Sequence[str], cache: Path, problems: Problems, only_test: bool = False
) -> list[Source]:
    """With `only_test`, a source whose splits are given needs no training audio to be there."""
    places = []
    for value in data:
        with problems.gather("bad --data values"):
            places.append(_place_and_weight(value))
    if len(places) < len(data):  # a slip should not wait for gigabytes to arrive
        places = [(place, weight) for place, weight in places if _exists(place)]
    sources: list[Source] = []
    for place, weight in places:
        with problems.gather("unreadable sources"):
            path = Path(place) if _exists(place) else download(place.lower(), only_test)
            source = read_source(path, problems)
            source.weight = weight
            if any(other.name == source.name for other in sources):  # a/data and b/data
                source.name += f"-{len(sources) + 1}"
            splits = [entry.split or entry.stated_split for entry in source.entries]
            if only_test and all(splits):
                pairs = zip(source.entries, splits, strict=True)
                source.entries = [entry for entry, split in pairs if split == "test"]
            key = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]
            add_checksums(source, cache / "checksums" / f"{key}.json", problems)
            assign_splits(source)
            sources.append(source)
    if not only_test:
        keep_splits_apart(sources, problems)
    return sources


def _place_and_weight(value: str) -> tuple[str, float]:
    """A path that exists comes first, so a folder may be named clotho, or a=3."""
    for place, weight in [(value, "1"), value.rpartition("=")[::2]]:
        place = os.path.expanduser(place)  # noqa: PTH111 (a shell leaves the ~ in --data=~/a)
        if _exists(place) or place.lower() in DOWNLOADS:
            try:
                if 0 < float(weight) < math.inf:
                    return place, float(weight)
            except ValueError:
                pass
            raise EdgeAacError(f"--data {value}: the weight must be a number above 0")
    raise EdgeAacError(
        f"--data {value}: no such folder or table; only {' and '.join(DOWNLOADS)} can be downloaded"
    )


def _exists(place: str) -> bool:
    return os.path.exists(place)  # noqa: PTH110 (Path("") exists, and odd names raise)
