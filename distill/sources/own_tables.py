"""The user's own tables: captions, labels, alerts, or just a list of recordings."""

from pathlib import Path

from edge_aac.distill.sources.folders import SPLIT_NAMES, AudioFolder
from edge_aac.distill.sources.records import SPLITS, Entry, Problems
from edge_aac.errors import EdgeAacError
from edge_aac.tables import (
    CAPTION,
    CAPTION_OR_TEXT,
    FILE_NAME,
    Column,
    Row,
    has_columns,
    read_rows,
)

STANDARD_NAMES = ("captions.csv", "labels.csv", "alerts.csv")

_LABELS = ("labels", "label")
_LABELS_OR_CLASS = (*_LABELS, "category", "class", "class_name", "sound", "tags")
_LICENCE = ("licence", "license")
_OF_BARE_AUDIO = {"file_name", "source", "dataset", "seconds", "duration", *_LICENCE}
_BLANKS = {"", "n/a", "#n/a", "na", "nan", "null"}  # as people, Excel, R and pandas write one
_STARTS = ("start", "start_time", "onset")


def read_table(table: Path, audio: AudioFolder, problems: Problems) -> list[Entry]:
    """One entry for each recording, in the order of their first rows."""
    columns = _annotation_columns(table)
    entries: dict[Path, Entry] = {}
    starts: dict[Path, str] = {}
    rows = list(read_rows(table, [FILE_NAME, *columns], report=problems.add))
    if not rows:
        raise EdgeAacError(f"{table}: no rows under the header")
    split_column = _split_column(rows)
    if not columns and (unknown := sorted(rows[0].keys() - _OF_BARE_AUDIO - {split_column})):
        raise EdgeAacError(
            f"{table}: no column is named caption, label or alert; rename the one that is,"
            f" or for bare audio remove {', '.join(unknown)}"
        )
    for row in rows:
        with problems.gather():
            entry = _entry(row, columns, row.get(split_column, ""), table, audio)
            start = _first_of(row, _STARTS)
            if starts.setdefault(entry.path, start) != start:
                raise row.error(f"a second timed part of {entry.name}; cut it into one file a part")
            if (first := entries.setdefault(entry.path, entry)) is not entry:
                _join(first, entry, row)
    return list(entries.values())


def _annotation_columns(table: Path) -> list[Column]:
    """A standard name says what the table holds, so its `description` or `tags` are only notes."""
    captions = CAPTION if table.name == "labels.csv" else CAPTION_OR_TEXT
    labels = _LABELS if table.name == "captions.csv" else _LABELS_OR_CLASS
    options: list[list[Column]] = [[captions, labels], [captions], [labels]]
    options.insert(0 if table.name == "alerts.csv" else len(options), ["alert"])
    return next((columns for columns in options if has_columns(table, [FILE_NAME, *columns])), [])


def _split_column(rows: list[Row]) -> str:
    """Under any name, as `set` or `partition`, a column of train and test gives the splits."""
    for column in () if "split" in rows[0] else rows[0]:
        splits = [SPLIT_NAMES.get(cell.lower()) for row in rows if (cell := row.get(column))]
        if 2 * splits.count(None) < len(splits) and {"val", "test"}.intersection(splits):
            return column
    return "split"


def _entry(row: Row, columns: list[Column], split: str, table: Path, audio: AudioFolder) -> Entry:
    name = row.filled("file_name")
    try:
        path = audio.locate(name, table.parent)
    except EdgeAacError as error:
        raise row.error(str(error)) from error
    entry = Entry(path, name, row.where, table)
    entry.origin, entry.subset = row.get("source", ""), row.get("dataset", "")
    entry.licence = _first_of(row, _LICENCE)
    if "alert" in columns:  # these are only ever judged
        entry.alert, entry.split = row.filled("alert").lower().replace(" ", "_"), "test"
        return entry
    if split and split.lower() not in SPLIT_NAMES:
        raise row.error(f"split is {split!r}; use one of {', '.join(SPLITS)}")
    entry.stated_split = SPLIT_NAMES.get(split.lower(), "")
    labels = (label.strip() for cell in row.several("labels") for label in cell.split(";"))
    entry.labels = tuple(label for label in labels if label.lower() not in _BLANKS)
    entry.captions = tuple(text for text in row.captions() if text.lower() not in _BLANKS)
    if columns and not (entry.captions or entry.labels):
        raise row.error(f"{name!r} has no {'caption' if CAPTION[0] in row else 'label'}")
    return entry


def _join(first: Entry, again: Entry, row: Row) -> None:
    """A long table has a row for each caption or label."""
    if again.alert:
        raise row.error(f"{again.name!r} has two rows")
    if len(row.caption_columns()) > 1:
        raise row.error(f"a second row of captions for {again.name!r}")
    if len({first.stated_split, again.stated_split} - {""}) > 1:
        raise row.error(f"{again.name} is in both {first.stated_split} and {again.stated_split}")
    first.stated_split = first.stated_split or again.stated_split
    first.origin, first.licence = first.origin or again.origin, first.licence or again.licence
    first.captions += again.captions
    first.labels += tuple(label for label in again.labels if label not in first.labels)


def _first_of(row: Row, columns: tuple[str, ...]) -> str:
    return next((row[column] for column in columns if column in row), "")
