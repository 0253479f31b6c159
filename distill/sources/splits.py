"""Splits for recordings that were given none, and the check that no recording is in two."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edge_aac.distill.sounds import own_name
from edge_aac.distill.sources.records import SPLITS, Entry, Problems, Source

_HELD_OUT_SHARE = 0.1  # for each of val and test
_CAPTIONED, _BARE = " captioned", " bare"  # no sound has such a name
_ENOUGH_FOR_TWO = 6  # CIDEr-D needs two test clips


@dataclass(eq=False)
class _Group:
    """Entries that share their bytes or their origin, and so their split."""

    entries: list[Entry]
    place: float  # in [0, 1), by a hash of the group alone: test is at the bottom, val at the top
    split: str = "train"


def assign_splits(source: Source) -> None:
    """The result depends on this source alone, so every command and mix of sources agrees."""
    for entry in source.entries:
        entry.split = entry.split or entry.stated_split
        entry.assigned = not entry.split
    free, training = [], []
    for group in _groups(source.entries):
        given = {entry.split for entry in group.entries} - {""}
        for entry in group.entries:
            entry.split = entry.split or max(given, key=SPLITS.index, default="")
        if not given:
            free.append(group)
        elif given == {"train"}:
            training.append(group)
    _hold_out(free, with_test=True)
    # A labels.csv's split column is taken to the letter: the mixer can validate on synthesis.
    is_literal = any(entry.table and entry.table.name == "labels.csv" for entry in source.entries)
    if not is_literal and not any(entry.split == "val" for entry in source.entries):
        _hold_out(training, with_test=False)


def keep_splits_apart(sources: Sequence[Source], problems: Problems) -> None:
    """Splits that the user gave must agree. Otherwise the copy that is further held out stays.

    Published sets overlap with each other and within themselves, and no user can mend that.
    """
    stated: dict[tuple[str, str], Entry] = {}
    furthest: dict[tuple[str, str], int] = defaultdict(int)
    for entry in (entry for source in sources for entry in source.entries):
        conflicts = []
        for key in _keys(entry):
            furthest[key] = max(furthest[key], SPLITS.index(entry.split))
            first = stated.setdefault(key, entry) if entry.stated_split else entry
            if first.stated_split != entry.stated_split:
                what = entry.origin if key[0] == "origin" else entry.name
                how = "source" if key[0] == "origin" else "audio"
                conflicts.append(
                    f"{entry.where}: {what} is in both {first.stated_split} and"
                    f" {entry.stated_split}: {first.name} ({first.where}) has the same {how}"
                )
        if conflicts:
            problems.add(conflicts[0], "recordings in two splits")
    for source in sources:
        leaks = (
            entry
            for entry in source.entries
            if any(furthest[key] > SPLITS.index(entry.split) for key in _keys(entry))
        )
        source.leave_out(leaks, "the same recording is held out elsewhere")


def _keys(entry: Entry) -> Iterator[tuple[str, str]]:
    if entry.origin:
        yield "origin", entry.origin.casefold()  # as typed: Monday, monday
    yield "bytes", entry.checksum


def _groups(entries: Sequence[Entry]) -> list[_Group]:
    sharing = defaultdict(list)
    for entry in entries:
        for key in _keys(entry):
            sharing[key].append(entry)
    groups = []
    seen: set[Entry] = set()
    for first in entries:
        if first in seen:
            continue
        seen.add(first)
        members = [first]
        for member in members:  # it grows until no key leads anywhere new
            for key in _keys(member):
                members += (others := [e for e in sharing.pop(key, ()) if e not in seen])
                seen.update(others)
        name = min(filter(None, (member.origin for member in members)), default=first.checksum)
        digest = hashlib.sha256(name.encode(errors="backslashreplace")).digest()
        groups.append(_Group(members, int.from_bytes(digest[:6], "big") / 2**48))
    return groups


def _hold_out(groups: Sequence[_Group], with_test: bool) -> None:
    """By place; and a class's two ends are always held out, while one of it always trains.

    Adding a recording can take an end's role from another, which then trains. But in a class of
    three or more, nothing that trained by its place is ever moved to val or test.
    """
    classes: dict[str, list[_Group]] = defaultdict(list)
    for group in sorted(groups, key=lambda group: group.place):
        if group.place >= 1 - _HELD_OUT_SHARE:
            group.split = "val"
        elif with_test and group.place < _HELD_OUT_SHARE:
            group.split = "test"
        for name in sorted({name for entry in group.entries for name in _classes(entry)}):
            classes[name].append(group)
    for members in classes.values():
        if len(members) >= 3:
            members[-1].split = "val"
    for name, members in classes.items() if with_test else ():
        wanted = 2 if name == _CAPTIONED and len(members) >= _ENOUGH_FOR_TWO else 1
        for group in members[: min(wanted, len(members) - 1)]:
            group.split = "test"
    for members in classes.values():
        if not any(group.split == "train" for group in members):
            members[len(members) // 2].split = "train"
    for group in groups:
        for entry in group.entries:
            entry.split = group.split


def _classes(entry: Entry) -> list[str]:
    names = [own_name(entry.labels), _CAPTIONED if entry.captions else ""]
    return list(filter(None, names)) or [_BARE]
