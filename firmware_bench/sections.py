"""A report as titled tables of text, which the terminal, Markdown and HTML all show."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from edge_aac.firmware_bench.report import STAGES, Interval, Report, Result, Row, Setting
from edge_aac.firmware_bench.verdicts import Budget, Check

Item = TypeVar("Item")

SMOKE_TEST = "Smoke test on synthesised sounds: pass --data for quality on real audio."

_ESTIMATE = "Figures marked est. are estimates of the official metric."
_RIVALS = (
    "Rivals are for latency only: their shapes with random weights, timed as the encoder plus "
    "10 steps of beam 3, without a front end."
)
_ACCURACY_COLUMNS = 3  # data sets side by side


@dataclass(frozen=True)
class Section:
    title: str
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1  # the others hold numbers


def verdict_sections(report: Report, budget: Budget, check: Check | None) -> Iterator[Section]:
    if failed := [row for row in report.rows if row.error]:
        causes = [
            f"{row.model} ({row.backend}; {title_of(row.setting)}): {row.error}" for row in failed
        ]
        yield Section("Failed rows", notes=causes)
    if report.warnings:
        yield Section("Warnings", notes=report.warnings)
    if budget:
        picks = [f"{title_of(key)}: {_pick(budget, rows)}" for key, rows in report.timed().items()]
        yield Section("Best level within the budget", notes=picks)
    if check:
        notes = [f"{len(check.regressions)} regression(s) in {check.compared} row(s) compared."]
        notes += [f"Regression: {text}" for text in check.regressions]
        notes += [f"Not compared: {text}" for text in check.skipped]
        yield Section("Against the baseline", notes=notes)


def speed_sections(report: Report) -> Iterator[Section]:
    for setting, rows in report.timed().items():
        yield _overview(setting, rows)
        yield _details(rows)
        if any(row.kind == "rival" for row in rows):
            yield _speed_ups(rows)


def quality_sections(report: Report) -> Iterator[Section]:
    for board in report.environment:
        rows = _distinct([row for row in report.rows if row.board == board])
        names = dict(zip(map(id, rows), row_names(rows), strict=True))
        groups: dict[tuple[str, str], dict[str, Result]] = {}
        for row in rows:
            for result in row.results:
                groups.setdefault((result.kind, result.data), {})[names[id(row)]] = result
        where = f" ({board})" if len(report.environment) > 1 else ""
        for group in (group for (kind, _), group in groups.items() if kind == "captions"):
            yield _captions(group, where)
            if any(result.counts for result in group.values()):
                yield _mixtures(group, where)
        sounds = [group for (kind, _), group in groups.items() if kind == "sounds"]
        for start in range(0, len(sounds), _ACCURACY_COLUMNS):
            yield _accuracy(sounds[start : start + _ACCURACY_COLUMNS], where)
        yield from (_alerts(g, where) for (kind, _), g in groups.items() if kind == "alerts")


def change_sections(report: Report) -> Iterator[Section]:
    rows = _distinct([row for row in report.rows if row.changes])
    cells = [
        [name, change.fp32_caption, change.caption, change.file_name, f"{change.difference:+.3f}"]
        for row, name in zip(rows, row_names(rows), strict=True)
        for change in row.changes
    ]
    if cells:
        header = ["Level", "FP32 says", "The level says", "Clip", "SPIDEr-FL est."]
        notes = _smoke_note([row.main_result for row in rows])
        yield Section("Clips that compression changed most", header, cells, notes, text_columns=4)


def environment_sections(report: Report) -> Iterator[Section]:
    notes = [
        f"{board}: " + ", ".join(f"{key} {value}" for key, value in facts.items() if value != board)
        for board, facts in report.environment.items()
    ]
    yield Section("Environment", notes=notes)


def title_of(setting: Setting) -> str:
    threads = f"{setting.threads} thread{'' if setting.threads == 1 else 's'}"
    return f"{setting.seconds:g} s of audio, {threads}, {setting.board}"


def row_names(rows: Sequence[Row]) -> list[str]:
    """Each model's name, with its back end where the levels ran on several."""
    several = len({row.backend for row in rows if row.kind == "level"}) > 1
    return [
        f"{row.model} ({row.backend})" if several and row.kind == "level" else row.model
        for row in rows
    ]


def _overview(setting: Setting, rows: Sequence[Row]) -> Section:
    columns: dict[str, Callable[[Row], str]] = {
        "Model": lambda row: row.model,
        "Back end": lambda row: row.backend or "",
        "Size MB": lambda row: _number(row.size_bytes, ".2f", 1e6),
        "p50 ms": _latency("p50", ".2f"),
        "p99 ms": _latency("p99", ".2f"),
        "Peak MB": lambda row: _number(row.peak_rss_mb, ".0f"),
        "mJ": lambda row: _number(row.energy_mj, ".1f"),
        "CIDEr-D": lambda row: _number((row.quality or {}).get("cider_d"), ".3f"),
        "SPIDEr-FL est.": lambda row: _number((row.quality or {}).get("spider_fl_est"), ".3f"),
    }
    results = [row.main_result for row in rows if row.quality]
    notes = [
        f"Quality is on {_data_title(result)}. {_ESTIMATE}" for result in results[:1] if result
    ]
    notes += _smoke_note(results)
    notes += [_RIVALS] if any(row.kind == "rival" for row in rows) else []
    return Section(title_of(setting), *_table(columns, rows), notes, text_columns=2)


def _details(rows: Sequence[Row]) -> Section:
    def stage(key: str) -> Callable[[Row], str]:
        return lambda row: _number((row.stages_ms or {}).get(key), ".2f")

    columns: dict[str, Callable[[Row], str]] = {
        "Runs": _latency("runs", ".0f"),
        "p90": _latency("p90", ".2f"),
        **{title: stage(key) for key, title in STAGES.items()},
        "Cold start": lambda row: _number(row.cold_start_ms, ".0f"),
        "RTF": lambda row: _number(row.real_time_factor, ".5f"),
        "M params": lambda row: _number(row.parameters, ".2f", 1e6),
        "M MACs": lambda row: _number(row.macs, ".0f", 1e6),
    }
    notes = [
        "Times are in ms. RTF is the real-time factor. Multiply-accumulates are for 10 s of audio."
    ]
    named = dict(zip(row_names(rows), rows, strict=True))
    return Section("Where the time goes", *_named_table(columns, named), notes)


def _speed_ups(rows: Sequence[Row]) -> Section:
    def over(model: str) -> Callable[[Row], str]:
        return lambda row: _number((row.speed_ups or {}).get(model), ".2f", unit="x")

    levels = {name: row for name, row in zip(row_names(rows), rows, strict=True) if row.speed_ups}
    others = sorted(rows, key=lambda row: row.kind != "rival")
    columns = {other.model: over(other.model) for other in others}
    notes = ["Each column's median latency over the level's, which runs from samples to text."]
    return Section("Speed-up", *_named_table(columns, levels), notes)


def _captions(results: Mapping[str, Result], where: str) -> Section:
    def difference(result: Result) -> str:
        change = result.difference
        return f"{change.mean:+.3f} {_range(change.interval, '+.3f')}" if change else ""

    columns: dict[str, Callable[[Result], str]] = {
        "CIDEr-D": lambda result: _with_interval(result, "cider_d", ".3f"),
        "SPIDEr-FL est.": lambda result: _with_interval(result, "spider_fl_est", ".3f"),
        "Against FP32": difference,
        "FENSE est.": lambda result: _number(result.metrics.get("fense_est"), ".3f"),
        "Fluency errors est.": lambda result: f"{result.metrics['fluency_error_est']:.1%}",
    }
    first = next(iter(results.values()))
    fp32 = dict.fromkeys(each.difference.against for each in results.values() if each.difference)
    paired = f" Differences in SPIDEr-FL are paired by clip, from {' or '.join(fp32)}."
    notes = ["Brackets hold 95% intervals." + (paired if fp32 else ""), *_smoke_note([first])]
    return Section(f"Captions: {_data_title(first)}{where}", *_named_table(columns, results), notes)


def _mixtures(results: Mapping[str, Result], where: str) -> Section:
    columns = {
        "Names an absent sound": _count("names_absent_sound", ".1%"),
        "Present sounds named": _count("sounds_named", ".1%"),
        "Both of a pair named": _count("pair_named", ".1%"),
        "Order right": _count("order_right", ".1%"),
    }
    first = next(iter(results.values()))
    notes = [
        "A pair is a foreground of two sounds, one after the other. Order is judged where a "
        "caption names both. Brackets hold 95% intervals."
    ]
    notes += [
        f"{name}: {_count('unknown_wording')(result)} captions have words outside the known "
        "phrases, and a sound named in such words is not counted."
        for name, result in results.items()
        if result.metrics.get("unknown_wording")
    ]
    title = f"True to the mixtures: {_data_title(first)}{where}"
    return Section(title, *_named_table(columns, results), notes + _smoke_note([first]))


def _accuracy(groups: Sequence[Mapping[str, Result]], where: str) -> Section:
    header = ["Model", *(_data_title(next(iter(group.values()))) for group in groups)]
    cells = [
        [name, *(_share(group.get(name), "top_1") for group in groups)]
        for name in dict.fromkeys(name for group in groups for name in group)
    ]
    notes = ["Each is top-1 among that data set's own sounds, with its 95% interval."]
    return Section(f"Sound accuracy{where}", header, cells, notes)


def _alerts(results: Mapping[str, Result], where: str) -> Section:
    first = next(iter(results.values()))
    columns = {"Found": _count("found", ".0%"), "Clips with a wrong alert": _count("wrong", ".0%")}
    for key in first.metrics:
        if key.startswith("found_"):
            columns[key.removeprefix("found_")] = _count(key)
    notes = ["Brackets hold 95% intervals. Only the alerts that the data labels are judged."]
    return Section(f"Alerts: {_data_title(first)}{where}", *_named_table(columns, results), notes)


def _pick(budget: Budget, rows: list[Row]) -> str:
    best = budget.best(rows)
    if best is None:
        return "no level fits."
    return " ".join([f"{best.model} on {best.backend}.", *_smoke_note([best.main_result])])


def _table(
    columns: Mapping[str, Callable[[Item], str]], items: Sequence[Item]
) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, without the columns that are empty all the way down."""
    cells = {title: [cell(item) for item in items] for title, cell in columns.items()}
    kept = {title: column for title, column in cells.items() if any(column)}
    return list(kept), [list(row) for row in zip(*kept.values(), strict=True)]


def _named_table(
    columns: Mapping[str, Callable[[Item], str]], items: Mapping[str, Item]
) -> tuple[list[str], list[list[str]]]:
    header, rows = _table(columns, list(items.values()))
    return ["Model", *header], [[name, *row] for name, row in zip(items, rows, strict=False)]


def _distinct(rows: Sequence[Row]) -> list[Row]:
    """Quality is the same at every setting of a board."""
    return list({(row.board, row.model, row.backend): row for row in rows if row.results}.values())


def _data_title(result: Result) -> str:
    return f"{result.data} ({len(result.per_clip)} clips)"


def _smoke_note(results: Sequence[Result | None]) -> list[str]:
    return [SMOKE_TEST] if any(result and result.smoke_test for result in results) else []


def _latency(figure: str, style: str) -> Callable[[Row], str]:
    return lambda row: _number(getattr(row.latency_ms, figure), style)


def _count(key: str, interval_style: str = "") -> Callable[[Result], str]:
    def cell(result: Result) -> str:
        counted = "/".join(map(str, (result.counts or {}).get(key, ())))
        if counted and interval_style:
            return f"{counted} {_range(result.intervals[key], interval_style)}"
        return counted

    return cell


def _number(value: float | None, style: str, scale: float = 1, unit: str = "") -> str:
    return "" if value is None else f"{value / scale:{style}}{unit}"


def _range(interval: Interval, style: str) -> str:
    return f"[{interval[0]:{style}}, {interval[1]:{style}}]"


def _with_interval(result: Result, key: str, style: str) -> str:
    return f"{result.metrics[key]:{style}} {_range(result.intervals[key], style)}"


def _share(result: Result | None, key: str) -> str:
    return f"{result.metrics[key]:.1%} {_range(result.intervals[key], '.0%')}" if result else ""
