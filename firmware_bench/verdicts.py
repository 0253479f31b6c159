"""Decisions from a report: the best level within a budget, and regressions from a baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from edge_aac.firmware_bench.intervals import paired_difference
from edge_aac.firmware_bench.report import HEADLINE, Report, Row

# A change must pass these, and the noise where that is known, to count as a regression.
_LATENCY_GROWTH = 1.10
_MEMORY_GROWTH = 1.10
_SIZE_GROWTH = 1.02
_QUALITY_DROP = 0.005
_SAME_MACHINE = ("hardware", "power_mode")


@dataclass(frozen=True)
class Budget:
    latency_ms: float | None = None  # at p99
    size_mb: float | None = None
    memory_mb: float | None = None

    def __bool__(self) -> bool:
        return self != Budget()

    def admits(self, row: Row) -> bool:
        """A figure that was not measured does not meet a limit on it."""
        figures = [
            (self.latency_ms, row.latency_ms.p99 if row.latency_ms else None),
            (self.size_mb, row.size_bytes and row.size_bytes / 1e6),
            (self.memory_mb, row.peak_rss_mb),
        ]
        return all(
            limit is None or (value is not None and value <= limit) for limit, value in figures
        )

    def best(self, rows: list[Row]) -> Row | None:
        """The admitted level of the highest quality; of equals, the fastest."""
        ranked = [
            (-row.main_result.headline, row.latency_ms.p50, index)
            for index, row in enumerate(rows)
            if row.kind == "level" and row.main_result and row.latency_ms and self.admits(row)
        ]
        return rows[min(ranked)[-1]] if ranked else None


@dataclass
class Check:
    compared: int = 0  # rows
    regressions: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # what could not be compared, and why


def check_against(baseline: Report, report: Report) -> Check:
    """Each level against the baseline's row of the same model, back end, threads and seconds."""
    check = Check()
    for row in report.rows:
        if row.kind != "level" or row.error:  # a failed row fails the run by itself
            continue
        name = f"{row.model} ({row.backend}, {row.threads} thread(s), {row.seconds:g} s)"
        matches = [
            old for old in baseline.rows if _identity(old) == _identity(row) and not old.error
        ]
        alike = [old for old in matches if _machine(baseline, old) == _machine(report, row)]
        if not matches:
            check.skipped.append(f"{name}: not in the baseline")
            continue
        old = (alike or matches)[0]
        check.compared += 1
        faults = [*_growth("size", old.size_bytes, row.size_bytes, _SIZE_GROWTH, "bytes")]
        faults += _quality_drops(old, row)
        if alike:
            faults += _growth("memory", old.peak_rss_mb, row.peak_rss_mb, _MEMORY_GROWTH, "MB")
            faults += _slowdown(old, row)
        else:
            check.skipped.append(f"{name}: latency and memory, from other hardware or power mode")
        known = {result.fingerprint for result in old.results}
        if new := [result.data for result in row.results if result.fingerprint not in known]:
            check.skipped.append(f"{name}: quality on {new[0]}, as the baseline had other clips")
        check.regressions += [f"{name}: {fault}" for fault in faults]
    return check


def has_passed(report: Report, budget: Budget, check: Check | None) -> bool:
    """Every row ran, some level fits the budget, and the baseline was met."""
    return (
        not any(row.error for row in report.rows)
        and (not budget or any(map(budget.best, report.timed().values())))
        and (check is None or (check.compared > 0 and not check.regressions))
    )


def _identity(row: Row) -> tuple[object, ...]:
    return row.model, row.backend, row.threads, row.seconds


def _machine(report: Report, row: Row) -> list[object]:
    return [report.environment[row.board].get(key) for key in _SAME_MACHINE]


def _growth(
    what: str, old: float | None, new: float | None, allowed: float, unit: str
) -> Iterator[str]:
    if old and new and new > old * allowed:
        yield f"{what} rose {new / old - 1:.0%}, from {old:,} to {new:,} {unit}"


def _slowdown(old: Row, new: Row) -> Iterator[str]:
    if (before := old.latency_ms) and (now := new.latency_ms):
        # Neither the two runs' noise nor waiting for a core is the model's doing.
        allowed = _LATENCY_GROWTH * (1 + before.p50_error + now.p50_error) / (now.cpu_share or 1)
        yield from _growth("median latency", before.p50, now.p50, allowed, "ms")


def _quality_drops(old: Row, new: Row) -> Iterator[str]:
    before = {(result.fingerprint, len(result.per_clip)): result for result in old.results}
    for result in new.results:
        if earlier := before.get((result.fingerprint, len(result.per_clip))):
            key = HEADLINE[result.kind]
            drop = earlier.headline - result.headline
            mean, (_, high) = paired_difference(result.per_clip, earlier.per_clip)
            if drop > max(_QUALITY_DROP, high - mean):
                yield f"{key} on {result.data} fell by {drop:.3f}"
