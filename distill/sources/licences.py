"""Choosing clips by their licence."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache

from edge_aac.distill.sources.records import Source

_CREATIVE_COMMONS = re.compile(r"creativecommons\.org/\w+/([\w+-]+)/(\d\.\d)")


def filter_licences(source: Source, exclude: Sequence[str], only: Sequence[str]) -> None:
    def matches(licence: str, patterns: Sequence[str]) -> bool:
        return any(fnmatchcase(_spelling(licence), _spelling(pattern)) for pattern in patterns)

    refused = (
        entry
        for entry in source.entries
        if matches(entry.licence, exclude) or (only and not matches(entry.licence, only))
    )
    source.leave_out(refused, "by their licence")
    if exclude:
        unknown = sum(not entry.licence for entry in source.entries)
        source.remarks["kept with no licence given to filter by"] = unknown


@cache
def _spelling(licence: str) -> str:
    """The same for CC BY-NC 3.0, cc-by-nc-3.0 and that licence's address."""
    licence = licence.lower()
    if match := _CREATIVE_COMMONS.search(licence):
        licence = f"{'cc0' if match[1] == 'zero' else f'cc {match[1]}'} {match[2]}"
    return " ".join(re.split(r"[\s_-]+", licence.strip()))
