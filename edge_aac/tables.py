"""CSV and JSONL tables as people really save them, and DCASE's caption tables on top."""

import ast
import csv
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NoReturn

from edge_aac.errors import EdgeAacError
from edge_aac.spreadsheet import guard_cell, unguard_cell

MAX_ROWS = 5_000_000
MAX_CAPTION_CHARACTERS = 1_000

# `edge-aac caption --format csv` writes `file` and `text`.
FILE_NAME = (
    *("file_name", "file", "fname", "file_path", "path"),
    *("audio_file_name", "audio_file", "audio_file_path", "audio_path", "audio", "recording"),
)
CAPTION = ("caption_1", "caption_reference_01", "caption", "captions")
CAPTION_OR_TEXT = (*CAPTION, "description", "text")
JSON_LINES = (".jsonl", ".ndjson")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".parquet")

_MAX_TITLE_LINES = 50
_DELIMITERS = ",;\t|"
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")  # UTF-16's zero bytes, or bytes that did not decode
_NUMBERED_CAPTION = re.compile(r"caption_?(?:reference_)?(\d+)")
# A quoted text, or a missing value as JSON, Python and pandas write one.
_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|None|null|nan|NaN|<NA>""")
# Its first item tells a list, even one of the wrong things, from a caption like [dog barking].
_LIST_START = re.compile(rf"""\[\s*(\]|[\[{{]['"]|({_ITEM.pattern}|\d+)(\s*[,\]]|\s+['"]))""")

Column = str | tuple[str, ...]
"""A column's name, or its accepted names, best first."""
Report = Callable[[EdgeAacError], None]
_Choices = Sequence[tuple[str, ...]]


class MissingColumns(EdgeAacError):
    """The file is readable, but is not the table that was asked for."""


class Row(dict[str, str]):
    """One row's trimmed cells by column name; `where` names the file and row for messages."""

    def __init__(self, cells: Mapping[str, str], where: str) -> None:
        super().__init__(cells)
        self.where = where

    def error(self, cause: str) -> EdgeAacError:
        return EdgeAacError(f"{self.where}: {cause}")

    def filled(self, column: str) -> str:
        """The cell of a column that may not be left empty."""
        if not self[column]:
            raise self.error(f"{column} is empty")
        return self[column]

    def several(self, column: str) -> list[str]:
        """A cell's texts: one or none, unless it holds a list, as JSONL and pandas write them."""
        cell = self.get(column, "")
        is_list = cell.endswith("]") and _LIST_START.match(cell)
        return [text for text in (self._listed(column) if is_list else [cell]) if text]

    def caption(self, column: str) -> str:
        """The cell of a column that holds a caption, which may be empty."""
        return self._within_limit(column, self[column])

    def caption_columns(self) -> list[str]:
        numbered = filter(None, map(_NUMBERED_CAPTION.fullmatch, self))
        return [match[0] for match in sorted(numbered, key=lambda match: int(match[1]))]

    def captions(self) -> list[str]:
        """All that a row has, where its table was read with `CAPTION` as a column."""
        return [
            self._within_limit(column, text)
            for column in self.caption_columns()
            for text in self.several(column)
        ]

    def _listed(self, column: str) -> list[str]:
        items = self[column][1:-1]
        if not _ITEM.sub("", items).replace(",", "").strip():
            with suppress(SyntaxError):  # a bad escape
                return [_tidy(ast.literal_eval(text)) for text in _ITEM.findall(items) if text]
        raise self.error(f"{column} is a list, but not one of quoted texts")

    def _within_limit(self, column: str, caption: str) -> str:
        if len(caption) > MAX_CAPTION_CHARACTERS:
            raise self.error(
                f"{column} has {len(caption):,} characters; the limit is {MAX_CAPTION_CHARACTERS:,}"
            )
        return caption


def _stop(error: EdgeAacError) -> NoReturn:
    raise error


def read_rows(
    path: str | Path, required: Sequence[Column], encoding: str = "utf-8", report: Report = _stop
) -> Iterator[Row]:
    """The rows under the first line that names all the `required` columns.

    That line also decides the delimiter. Column names become `lower_snake_case`, and a required
    column goes by the first of its accepted names. Blank rows and repeated headers are skipped.
    A malformed row goes to `report`, and reading goes on if that returns.
    """
    lines = list(_read_lines(Path(path), encoding))
    return _reader(path)(path, lines, _choices(required), report)


def has_columns(path: str | Path, required: Sequence[Column]) -> bool:
    """Whether `read_rows` would find its header. Only the top of the file is read."""
    lines = list(islice(_read_lines(Path(path), "utf-8"), _MAX_TITLE_LINES))
    try:
        _reader(path)(path, lines, _choices(required), lambda error: None)
    except MissingColumns:
        return False
    return True


def column_name(title: str) -> str:
    """What a `Row` calls the column with this title."""
    return "_".join(re.findall(r"[^\W_]+", title.lower()))


def read_candidates(path: str | Path) -> dict[str, str]:
    """One system's caption for each file name; a caption may be empty."""
    candidates: dict[str, str] = {}
    for row in read_rows(path, [FILE_NAME, ("caption_predicted", "caption", "text")]):
        name = row.filled("file_name")
        if name in candidates:
            raise row.error(f"a second caption for {name!r}; a file takes one candidate")
        candidates[name] = row.caption("caption_predicted")
    if not candidates:
        raise EdgeAacError(f"{path}: no rows under the header")
    return candidates


def read_references(path: str | Path) -> dict[str, list[str]]:
    """Each file name's captions, from `caption_1`, `caption_2`... or from one `caption` a row."""
    references: dict[str, list[str]] = {}
    for row in read_rows(path, [FILE_NAME, CAPTION_OR_TEXT]):
        name = row.filled("file_name")
        if name in references and len(row.caption_columns()) > 1:
            raise row.error(f"a second row of captions for {name!r}")
        captions = row.captions()
        if not captions:
            raise row.error(f"{name!r} has no caption")
        references.setdefault(name, []).extend(captions)
    if not references:
        raise EdgeAacError(f"{path}: no rows under the header")
    return references


def write_captions(
    path: str | Path,
    candidates: Mapping[str, str],
    references: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Write DCASE's `file_name,caption_predicted`, then `caption_1`... if given references.

    With references, the one file is what `aac-metrics-eval` takes.
    """
    others = {name: references[name] if references else () for name in candidates}
    width = max(map(len, others.values()), default=0)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        numbered = [f"caption_{number}" for number in range(1, width + 1)]
        writer.writerow(["file_name", "caption_predicted", *numbered])
        for name, caption in candidates.items():
            padding = [""] * (width - len(others[name]))
            writer.writerow(map(guard_cell, [name, caption, *others[name], *padding]))


def _tidy(cell: object) -> str:
    return str(cell).replace("\xa0", " ").strip()  # text pasted from a page has no-break spaces


def _choices(required: Sequence[Column]) -> _Choices:
    return [(column,) if isinstance(column, str) else column for column in required]


def _reader(path: str | Path) -> Callable[[str | Path, list[str], _Choices, Report], Iterator[Row]]:
    """Either reader looks for the columns when it is called, and reads rows as they are wanted."""
    return _read_json_lines if Path(path).suffix.lower() in JSON_LINES else _read_csv


def _read_lines(path: Path, encoding: str) -> Iterator[str]:
    if path.suffix.lower() in WORKBOOKS:
        raise EdgeAacError(
            f"{path}: a {path.suffix} file cannot be read; save it as CSV (in Excel: File, Save As,"
            " CSV UTF-8; in LibreOffice: File, Save As, Text CSV)"
        )
    try:
        with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
            for number, line in enumerate(file, 1):
                if (not line.isascii() or "\x00" in line) and _NOT_TEXT.search(line):
                    kind = "JSONL" if path.suffix.lower() in JSON_LINES else "CSV"
                    raise EdgeAacError(
                        f"{path}, row {number}: not {encoding.upper()} text;"
                        f" save the table as {kind} {encoding.upper()}"
                    )
                if line.startswith("\xef\xbb\xbf"):  # UTF-8's byte-order mark, read as Latin-1
                    raise EdgeAacError(
                        f"{path}, row {number}: UTF-8 text, where this layout is published in"
                        f" {encoding.upper()}; use the publisher's file"
                    )
                if number > MAX_ROWS + _MAX_TITLE_LINES:
                    raise _too_many_rows(path)
                yield line.removeprefix("\ufeff")
    except OSError as error:
        raise EdgeAacError(f"{path}: {error.strerror}") from error


def _too_many_rows(path: str | Path) -> EdgeAacError:
    return EdgeAacError(f"{path}: over the limit of {MAX_ROWS:,} rows")


def _read_csv(
    path: str | Path, lines: list[str], choices: _Choices, report: Report
) -> Iterator[Row]:
    start, delimiter, columns = _find_header(path, lines, choices)
    if len(lines) - start - 1 > MAX_ROWS:
        raise _too_many_rows(path)
    needed_cells = max(columns.index(names[0]) for names in choices) + 1
    records = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)

    def rows() -> Iterator[Row]:
        number = start  # as a spreadsheet counts rows
        header: list[str] = []
        try:
            for number, record in enumerate(records, start + 1):
                cells = [unguard_cell(_tidy(cell)) for cell in record]
                header = header or cells
                if not any(cells) or cells == header:
                    continue
                padded = cells + [""] * len(columns)
                row = Row(dict(zip(columns, padded, strict=False)), f"{path}, row {number}")
                row.pop("", None)
                if len(cells) >= needed_cells and not any(cells[len(columns) :]):
                    yield row
                    continue
                cause = (
                    f"{len(cells)} cells where the header has {len(columns)}; separate cells with"
                    f" {delimiter!r} and put double quotes around a cell that contains one"
                )
                report(row.error(cause))
        except csv.Error as error:  # where the later rows start is now unknown
            raise EdgeAacError(
                f"{path}, row {number + 1}: {error}; check that row's double quotes, and that no"
                f" caption is over the limit of {MAX_CAPTION_CHARACTERS:,} characters"
            ) from error

    return rows()


def _find_header(
    path: str | Path, lines: Sequence[str], choices: _Choices
) -> tuple[int, str, list[str]]:
    """The header's line index, its delimiter and its column names."""
    fewest_missing = list(choices)
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            short_line = line[: csv.field_size_limit()]
            cells = next(csv.reader([short_line], delimiter=delimiter, skipinitialspace=True), [])
            columns, missing = _name_columns(cells, choices, f"{path}, row {index + 1}")
            if not missing:
                while not columns[-1]:
                    columns.pop()
                return index, delimiter, columns
            fewest_missing = min(fewest_missing, missing, key=len)
    wanted = " and ".join(names[0] for names in fewest_missing)
    raise MissingColumns(f"{path}: found no header row with {wanted}")


def _name_columns(
    header: Sequence[str], choices: _Choices, where: str
) -> tuple[list[str], list[tuple[str, ...]]]:
    """The names that a header's columns go by, and the choices that it lacks."""
    columns = list(map(column_name, header))
    squeezed = [column.replace("_", "") for column in columns]
    missing = []
    for names in choices:
        found = [key for name in names if (key := name.replace("_", "")) in squeezed]
        if not found:
            missing.append(names)
            continue
        columns = [
            names[0] if key == found[0] else column
            for key, column in zip(squeezed, columns, strict=True)
        ]
    if not missing:
        for column in filter(None, columns):
            if columns.count(column) > 1:
                raise EdgeAacError(f"{where}: two columns are named {column}")
        if "caption" in columns and any(names[0] == CAPTION[0] for names in choices):
            raise EdgeAacError(f"{where}: has both caption and caption_1; keep only one kind")
    return columns, missing


def _read_json_lines(
    path: str | Path, lines: list[str], choices: _Choices, report: Report
) -> Iterator[Row]:
    def rows(lines: list[str], report: Report) -> Iterator[Row]:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    row = _json_row(line, choices, f"{path}, row {number}")
                except EdgeAacError as error:
                    report(error)
                else:
                    yield row

    faults: list[EdgeAacError] = []
    top = list(rows(lines[:_MAX_TITLE_LINES], faults.append))
    if faults and not top:
        raise faults[0]
    if absent := [names[0] for names in choices if not any(names[0] in row for row in top)]:
        raise MissingColumns(f"{path}: found no row with {' and '.join(absent)}")
    empty = {names[0]: "" for names in choices}
    return (Row(empty | row, row.where) for row in rows(lines, report))


def _json_row(line: str, choices: _Choices, where: str) -> Row:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise EdgeAacError(f"{where}: not a JSON object; JSONL has one whole object on each line")
    columns, _ = _name_columns(list(fields), choices, where)
    cells = ("" if value is None else _tidy(value) for value in fields.values())
    return Row(dict(zip(columns, cells, strict=True)), where)
