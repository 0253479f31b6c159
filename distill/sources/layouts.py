"""The one place that recognises what a folder or table is."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge_aac.distill.sources.folders import (
    LITTER,
    AudioFolder,
    read_folders,
    split_by_folder,
    splits_among,
)
from edge_aac.distill.sources.own_tables import STANDARD_NAMES, read_table
from edge_aac.distill.sources.published import Publication, publication_of, split_in_name
from edge_aac.distill.sources.records import Entry, Problems, Source
from edge_aac.errors import EdgeAacError
from edge_aac.folders import SUFFIXES
from edge_aac.tables import FILE_NAME, JSON_LINES, WORKBOOKS, has_columns

_TABLE_SUFFIXES = (".csv", ".tsv", *JSON_LINES, *WORKBOOKS)
_TABLE_DEPTH = 4  # as in an archive's own folder, and then its name/data/train/
_BESIDE_THE_AUDIO = re.compile(r"meta|metadata|annotations|(clotho_)?csv(_files)?(_v\d)?")
# Tables that come with a published set, name its files, and are not its captions.
_COMPANIONS = re.compile(r"clotho_metadata_.*|train_fixed\.csv")


def read_source(path: Path, problems: Problems) -> Source:
    if not path.is_dir():
        return _from_file(path, problems)
    audio, tables = AudioFolder(path, problems), _find_tables(path)
    name = path.resolve().name
    if not tables:
        if not audio.files:
            raise EdgeAacError(f"{path}: has no recordings, and no table such as captions.csv")
        return Source(name, _in_named_split(read_folders(audio), _split_of_folder(path)))
    source = _from_tables(name, tables, audio, problems)
    if not source.terms:
        listed = {os.path.abspath(entry.path) for entry in source.entries}  # noqa: PTH100 (speed)
        unlisted = [f.name for f in audio.files if os.path.abspath(f) not in listed]  # noqa: PTH100
        if tables[0].parent != path and len(unlisted) > len(listed) > 0:
            raise EdgeAacError(
                f"{path}: {tables[0]} lists only a few of its recordings; give --data that table,"
                " or move it out of the folder"
            )
        source.remark(unlisted, "left out: not in the table")
    return source


def _from_file(path: Path, problems: Problems) -> Source:
    if path.suffix[1:].lower() in SUFFIXES:
        return Source(path.stem, [Entry(path, path.name, str(path))])
    in_subfolder = _BESIDE_THE_AUDIO.fullmatch(path.resolve().parent.name.lower())
    root = path.resolve().parents[1] if in_subfolder else path.parent
    is_generic = path.stem.lower() in ("captions", "labels", "alerts", "metadata")
    name = root.resolve().name if is_generic else path.stem
    return _from_tables(name, [path], AudioFolder(root, problems), problems)


def _from_tables(name: str, tables: list[Path], audio: AudioFolder, problems: Problems) -> Source:
    source = Source(name, [])
    for table in tables:
        with problems.gather("unreadable tables"):
            if publication := publication_of(table):
                source.terms, source.scraped = publication.terms, publication.scraped
                entries = list(publication.read(table, audio, problems))
                blank = [entry for entry in entries if not (entry.captions or entry.labels)]
                if len(blank) == len(entries):
                    raise EdgeAacError(f"{table}: no row has a caption or label")
                source.entries += entries
                source.leave_out(blank, "they have no caption")
            else:
                entries = _by_folder(read_table(table, audio, problems), audio.root)
                source.entries += _in_named_split(entries, _split_of_table(table))
    return source


def _by_folder(entries: list[Entry], root: Path) -> list[Entry]:
    """A table may give no split for a file that lies in train/ or test/."""
    free = [entry for entry in entries if not (entry.stated_split or entry.alert)]
    placed = split_by_folder([Path(os.path.relpath(entry.path, root)) for entry in free])
    for entry, (split, _) in zip(free, placed, strict=True):
        entry.stated_split = split
    return entries


def _in_named_split(entries: list[Entry], split: str) -> list[Entry]:
    for entry in entries:
        entry.stated_split = "" if entry.alert else entry.stated_split or split
    return entries


def _split_of_table(table: Path) -> str:
    """test.csv never trains. Other names, as pump_test.csv, count only beside another split's."""
    siblings = _tables_in(table.parent)
    plain = splits_among(sibling.stem for sibling in siblings)
    splits = {other.stem: plain.get(other.stem) or split_in_name(other) for other in siblings}
    counts = plain.get(table.stem, "train") != "train" or len(set(splits.values()) - {""}) > 1
    return (splits.get(table.stem) if counts else "") or _split_of_folder(table.parent)


def _split_of_folder(folder: Path) -> str:
    folder = folder.resolve()
    if not splits_among([folder.name]):
        return ""
    splits = splits_among(sibling.name for sibling in _subfolders(folder.parent))
    return splits.get(folder.name, "") if len(set(splits.values())) > 1 else ""


def _find_tables(root: Path) -> list[Path]:
    """The tables of recordings that are nearest the top. Several must be different splits."""
    if standard := [root / name for name in STANDARD_NAMES if (root / name).is_file()]:
        return standard
    folders, refusals = [root], []
    for _ in range(_TABLE_DEPTH + 1):
        found: dict[Path, Publication | None] = {}
        for table in (table for folder in folders for table in _tables_in(folder)):
            try:
                if (publication := publication_of(table)) or has_columns(table, [FILE_NAME]):
                    found[table] = publication
                elif table.parent == root or _describes_audio(table):
                    refusals.append(
                        f"{table}: found no header row with {FILE_NAME[0]}; name the column of"
                        " files so, or move the table out of the folder"
                    )
            except EdgeAacError as error:
                # A workbook is usually the original of a CSV file. Any other may be the table.
                if table.suffix.lower() not in WORKBOOKS:
                    found[table] = None
                refusals.append(str(error))
        if found:
            return _unambiguous(root, found)
        folders = [subfolder for folder in folders for subfolder in _subfolders(folder)]
    if refusals:  # to go on as if the audio were bare would drop what the user wrote
        raise EdgeAacError(refusals[0])
    return []


def _describes_audio(table: Path) -> bool:
    return any(_BESIDE_THE_AUDIO.fullmatch(n.lower()) for n in (table.stem, table.parent.name))


def _unambiguous(root: Path, found: dict[Path, Publication | None]) -> list[Path]:
    if any(found.values()):
        found.pop(next((table for table in found if table.name == "meta.csv"), root), None)  # TAU's
    tables: Sequence[Path] = list(found)
    roles = Counter(
        (
            split_in_name(table) if found[table] else _split_of_table(table),
            table.name if table.name in STANDARD_NAMES else "",
        )
        for table in tables
    )
    is_one_set = len({table.parent for table in tables}) == 1 and all(name for _, name in roles)
    are_splits = len(set(found.values())) == 1 and all(split for split, _ in roles)
    if len(tables) > 1 and not (len(roles) == len(tables) and (is_one_set or are_splits)):
        names = ", ".join(str(table.relative_to(root)) for table in tables[:5])
        raise EdgeAacError(
            f"{root}: {len(tables)} tables could be meant ({names}); give --data the one you want,"
            " or repeat --data for each"
        )
    return list(tables)


def _tables_in(folder: Path) -> list[Path]:
    return [
        Path(entry.path)
        for entry in _visible(folder)
        if (entry.name.lower().endswith(_TABLE_SUFFIXES) or entry.name.lower() == "macs.yaml")
        and not _COMPANIONS.fullmatch(entry.name)
        and entry.is_file()
    ]


def _subfolders(folder: Path) -> Iterator[Path]:
    return (Path(e.path) for e in _visible(folder) if e.is_dir() and e.name not in LITTER)


def _visible(folder: Path) -> list[os.DirEntry[str]]:
    """Not hidden files, nor the ~$ file that Excel keeps beside an open workbook."""
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith((".", "~$"))]
    except OSError as error:
        raise EdgeAacError(f"{folder}: {error.strerror}") from error
    return sorted(entries, key=lambda entry: entry.name)
