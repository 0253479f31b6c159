"""Choosing clips by their licence."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from edge_aac.distill.sources.records import Source

_CREATIVE_COMMONS = re.compile(r"creativecommons\.org/\w+/([\w+-]+)/(\d\.\d)")
_SHORT_FORMS = {  # the long ones are how Freesound's and Creative Commons' pages put them
    "creative commons": "cc",
    "(cc )?attribution": "cc by",
    "non ?commercial": "nc",
    "share ?alike": "sa",
    r"no ?deriv\w*": "nd",
    "cc (0|zero)": "cc0",
}


def filter_licences(source: Source, exclude: Sequence[str], only: Sequence[str]) -> None:
    def is_kept(licence: str) -> bool:
        return not _matches(licence, exclude) and (not only or _matches(licence, only))

    kept = set(filter(is_kept, {entry.licence for entry in source.entries}))
    source.leave_out((e for e in source.entries if e.licence not in kept), "by their licence")
    if exclude or only:  # so that a pattern which misses, or takes in too much, is seen
        source.say_list("licences kept", sorted(set(map(_spelling, kept - {""}))))
        unknown = [entry.name for entry in source.entries if not entry.licence]
        source.remark(unknown, "kept with no licence given to filter by")


def _matches(licence: str, patterns: Sequence[str]) -> bool:
    """A pattern with no version means every version."""
    return any(
        fnmatchcase(_spelling(licence), _spelling(pattern) + version)
        for pattern in patterns
        for version in ("", " [0-9]*")
    )


def _spelling(licence: str) -> str:
    """The same for CC BY-NC 3.0, cc-by-nc-3.0, its long name and its address."""
    licence = licence.lower()
    if match := _CREATIVE_COMMONS.search(licence):
        licence = f"cc {match[1]} {match[2]}"
    licence = " ".join(re.split(r"[\s_-]+", licence.strip()))
    for long, short in _SHORT_FORMS.items():
        licence = re.sub(long, short, licence)
    return licence
