"""What a benchmark run found: the content of `report.json`. An unmeasured figure is None."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import PositiveFloat, TypeAdapter, ValidationError

from edge_aac.errors import EdgeAacError
from edge_aac.typed_json import check_format_version
from edge_aac.writers import printable

FORMAT_VERSION = 1
REPORT_FILE = "report.json"

Interval = tuple[float, float]  # 95%
DataKind = Literal["captions", "sounds", "alerts"]
RowKind = Literal["level", "teacher", "rival", "captions"]

HEADLINE: dict[DataKind, str] = {
    "captions": "spider_fl_est",
    "sounds": "top_1",
    "alerts": "clips_right",
}
STAGES = {"front_end": "Front end", "network": "Network", "decoding": "Decoding"}

_NUMBER_LIST = re.compile(r"\[\n[-+\d.e,\s]+\]")


@dataclass
class Latency:
    p50: PositiveFloat
    p90: PositiveFloat
    p99: PositiveFloat
    runs: int
    p50_error: float  # how far its 95% interval reaches, as a share of p50
    cpu_share: float | None = None  # on the CPU: how much of its calls' time it had a core for


@dataclass
class Difference:
    """The headline metric less that of the row `against`, paired by clip."""

    against: str
    mean: float
    interval: Interval


@dataclass
class Result:
    """One row on one data set, or on a subset of it."""

    data: str
    kind: DataKind
    fingerprint: str  # of the clips' names and right answers
    smoke_test: bool
    metrics: dict[str, float]
    intervals: dict[str, Interval]
    per_clip: list[float]  # the headline metric
    counts: dict[str, tuple[int, int]] | None = None  # so many, out of so many
    difference: Difference | None = None

    @property
    def headline(self) -> float:
        return self.metrics[HEADLINE[self.kind]]


@dataclass
class Change:
    """A clip that a level words differently from its FP32 model."""

    file_name: str
    fp32_caption: str
    caption: str
    difference: float  # in estimated SPIDEr-FL


class Setting(NamedTuple):
    """Rows with the same setting were timed together."""

    board: str
    threads: int | None
    seconds: float | None


@dataclass
class Row:
    model: str
    kind: RowKind
    board: str
    backend: str | None = None
    threads: int | None = None
    seconds: float | None = None
    error: str | None = None
    level: str | None = None
    family: str | None = None  # the student that a level was made from
    size_bytes: int | None = None
    parameters: int | None = None
    macs: int | None = None  # for 10 s of audio
    latency_ms: Latency | None = None
    stages_ms: dict[str, float] | None = None
    cold_start_ms: float | None = None
    real_time_factor: float | None = None
    peak_rss_mb: float | None = None
    energy_mj: float | None = None
    speed_ups: dict[str, float] | None = None  # by the other row's model
    quality: dict[str, float] | None = None  # the metrics of the first captioned data set
    results: list[Result] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)

    @property
    def setting(self) -> Setting:
        return Setting(self.board, self.threads, self.seconds)

    @property
    def main_result(self) -> Result | None:
        """The one that rows are ranked by. Captioned data comes first in `results`."""
        return self.results[0] if self.results else None


@dataclass
class Report:
    format_version: int
    environment: dict[str, dict[str, str | int | float]]  # by board
    warnings: list[str]
    rows: list[Row]
    caption_files: list[str] = field(default_factory=list)  # that the run wrote, in its folder

    def timed(self) -> dict[Setting, list[Row]]:
        """The rows that have a latency."""
        groups: dict[Setting, list[Row]] = {}
        for row in self.rows:
            if row.latency_ms:
                groups.setdefault(row.setting, []).append(row)
        return groups

    def to_json(self) -> str:
        text = TypeAdapter(Report).dump_json(self, indent=1, exclude_none=True).decode()
        return _NUMBER_LIST.sub(lambda match: "".join(match[0].split()), text) + "\n"


def read_report(path: Path) -> Report:
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise EdgeAacError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise EdgeAacError(f"{path}: not JSON: {error}") from error
    if not isinstance(fields, dict) or "format_version" not in fields:
        raise EdgeAacError(f"{path}: not a report.json from edge-aac bench")
    check_format_version(path, fields["format_version"], FORMAT_VERSION)
    try:
        report = TypeAdapter(Report).validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise EdgeAacError(f"{path}: damaged: {where}: {first['msg']}") from error
    if any(row.board not in report.environment for row in report.rows):
        raise EdgeAacError(f"{path}: damaged: a row's board is not in the environment")
    for index, row in enumerate(report.rows):
        if key := next(_missing_keys(row), None):
            raise EdgeAacError(f"{path}: damaged: rows.{index}.{key} is missing")
    return report


def _missing_keys(row: Row) -> Iterator[str]:
    """What the types allow a row to lack, but its tables need."""
    if row.seconds is None and (row.kind != "captions" or row.latency_ms or row.error):
        yield "seconds"
    if row.kind == "level" and row.stages_ms:
        yield from (f"stages_ms.{key}" for key in STAGES if key not in row.stages_ms)
    for index, result in enumerate(row.results):
        intervals = metrics = [HEADLINE[result.kind], *(result.counts or ())]
        if result.kind == "captions":
            intervals, metrics = [*intervals, "cider_d"], [*metrics, "cider_d", "fluency_error_est"]
        where = f"results.{index}"
        yield from (f"{where}.metrics.{key}" for key in metrics if key not in result.metrics)
        yield from (f"{where}.intervals.{key}" for key in intervals if key not in result.intervals)


def merge_reports(reports: Sequence[Report]) -> Report:
    merged = Report(FORMAT_VERSION, {}, [], [])
    for report in reports:
        for board, facts in report.environment.items():
            name = unused_name(board, list(merged.environment))
            merged.environment[name] = facts
            merged.rows += [replace(row, board=name) for row in report.rows if row.board == board]
        merged.warnings += [text for text in report.warnings if text not in merged.warnings]
    return merged


def unused_name(name: str, taken: Sequence[str]) -> str:
    """`name` as a report can hold it, numbered if it is taken."""
    name = printable(name)
    options = [name, *(f"{name} ({number})" for number in range(2, len(taken) + 2))]
    return next(option for option in options if option not in taken)
