"""One run of the bench: from models and data to a report."""

import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench import comparison, timing
from edge_aac.firmware_bench.board import ThermalWatch, describe_board
from edge_aac.firmware_bench.datasets import DataSet, open_data
from edge_aac.firmware_bench.lineup import Entrant, history_of, line_up, line_up_rivals
from edge_aac.firmware_bench.metrics import score
from edge_aac.firmware_bench.outside import outside_captions
from edge_aac.firmware_bench.power import caption_millijoules, find_meter
from edge_aac.firmware_bench.probe import Turn
from edge_aac.firmware_bench.quality import Heard, judge, views
from edge_aac.firmware_bench.report import FORMAT_VERSION, REPORT_FILE, Report, Row, read_report
from edge_aac.firmware_bench.worker import Worker
from edge_aac.tables import write_captions
from edge_aac.terminal import say
from edge_aac.writers import printable

_MIN_CPU_SHARE = 0.9
# The folders of an absolute path, whose names may have single spaces in them.
_FOLDERS = re.compile(r"(?<![\w.])(?:[A-Za-z]:)?[/\\](?:[^/\\\s:]+(?: [^/\\\s:'\"]+)*[/\\])+")


@dataclass(frozen=True)
class Plan:
    """The options of `edge-aac bench` that decide what is measured."""

    models: Sequence[str] = ()
    data: Sequence[str] = ()
    exclude_licences: Sequence[str] = ()
    only_licences: Sequence[str] = ()
    backends: Sequence[str] = ("auto",)
    threads: Sequence[int] = (1,)
    seconds: Sequence[float] = (10.0,)
    runs: int = 200
    teacher: bool = False
    rivals: bool = False
    captions: Sequence[str] = ()
    constant: str | None = None
    encoder: str | None = None
    unread_half: bool = False


@dataclass(eq=False)
class _Runner:
    row: Row
    worker: Worker
    heard: list[Heard] = field(default_factory=list)  # for each data set


class Benchmark:
    def __init__(self, plan: Plan, out: Path) -> None:
        """Check the plan, so that a mistake in it is found before any time is spent."""
        self._plan, self._out = plan, out
        self._entrants = line_up(plan.models, plan.backends, plan.teacher)
        history = history_of(self._entrants) if plan.data else None
        self._data = open_data(plan.data, history, plan.exclude_licences, plan.only_licences)
        taken = [entrant.name for entrant in self._entrants]
        self._outside = outside_captions(self._data[0], plan.captions, plan.constant, taken)
        if plan.encoder:
            score(["rain falls"], [["rain falls"]], encoder=plan.encoder)
        out.mkdir(parents=True, exist_ok=True)
        self._environment = describe_board()
        self._board = str(self._environment["hardware"])
        self._meter = find_meter()
        self._thermal = ThermalWatch()
        self._judged: dict[tuple[str, str | None], Row] = {}  # by model and back end
        self._caption_files: list[str] = []

    def run(self) -> Report:
        """Measure every row, and write its captions under `out`."""
        rows: list[Row] = []
        with tempfile.TemporaryDirectory(prefix="edge-aac-bench-") as folder:
            for seconds in self._plan.seconds:
                inputs = timing.write_inputs(self._data[0], seconds, Path(folder))
                rivals = line_up_rivals(seconds, Path(folder)) if self._plan.rivals else []
                for threads in self._plan.threads:
                    rows += self._run_setting(self._entrants + rivals, threads, seconds, inputs)
        for name, captions in self._outside.items():
            rows.append(Row(name, "captions", self._board))
            self._score(rows[-1], [captions])
        if self._meter:
            self._environment["power_source"] = self._meter.source
        if self._thermal.peak_celsius:
            self._environment["peak_celsius"] = round(self._thermal.peak_celsius, 1)
        self._remove_stale_captions()
        environment = {self._board: self._environment}
        return Report(FORMAT_VERSION, environment, self._warnings(rows), rows, self._caption_files)

    def _run_setting(
        self, entrants: Sequence[Entrant], threads: int, seconds: float, inputs: Sequence[Path]
    ) -> list[Row]:
        """The rows of one setting are alive together; all settings at once might not fit."""
        say(f"timing {len(entrants)} rows on {seconds:g} s of audio, {threads} thread(s)")
        runners = []
        with ExitStack() as stack:
            for entrant in entrants:
                row = Row(
                    entrant.name, entrant.kind, self._board, entrant.backend, threads, seconds
                )
                start = time.perf_counter()
                worker = stack.enter_context(closing(Worker()))
                worker.call("start", partial(entrant.load, threads), inputs)
                if worker.error is None:
                    row.cold_start_ms = round(1000 * (time.perf_counter() - start), 1)
                runners.append(_Runner(row, worker))
            self._time(runners, seconds)
            unjudged = [runner for runner in runners if _key(runner.row) not in self._judged]
            self._listen([runner for runner in unjudged if runner.row.kind != "rival"])
        self._compare([runner for runner in unjudged if runner.worker.error is None])
        rows = [runner.row for runner in runners]
        for runner, row in zip(runners, rows, strict=True):
            if runner.worker.error is not None:
                row.error = printable(" ".join(_FOLDERS.sub("", runner.worker.error).split()))
                say(f"{row.model} failed: {runner.worker.error}")
                continue
            # Threads and input length do not change what a graph says.
            judged = self._judged.setdefault(_key(row), row)
            row.quality, row.results, row.changes = judged.quality, judged.results, judged.changes
            row.speed_ups = comparison.speed_ups(row, rows)
        return rows

    def _time(self, runners: Sequence[_Runner], seconds: float) -> None:
        turns: dict[Worker, list[Turn]] = defaultdict(list)
        for worker, turn in timing.take_turns([each.worker for each in runners], self._plan.runs):
            turns[worker].append(turn)
            self._thermal.look()
        for runner in runners:
            row, worker = runner.row, runner.worker
            peak, facts = worker.call("peak_rss_mb"), worker.call("facts")
            if worker.error is not None:
                continue
            vars(row).update(vars(facts))
            row.peak_rss_mb = peak and round(peak, 1)
            row.latency_ms = timing.latency(turns[worker], on_cpu=row.backend in ("cpu", "torch"))
            row.stages_ms = timing.stage_medians(turns[worker])
            row.real_time_factor = round(row.latency_ms.p50 / 1000 / seconds, 7)
            if self._meter:
                row.energy_mj = caption_millijoules(self._meter, worker)
                self._thermal.look()

    def _listen(self, runners: Sequence[_Runner]) -> None:
        """Each clip is decoded once, and the processes that were timed all hear it."""
        for data in self._data if any(each.worker.error is None for each in runners) else ():
            say(f"listening to the {len(data.clips)} clips of {data.name}")
            heard: list[dict[str, object]] = [{} for _ in runners]
            for clip in data.clips:
                samples = clip.load()
                for runner in runners:
                    runner.worker.send("hear", data.kind, samples)
                for runner, answers in zip(runners, heard, strict=True):
                    if (answer := runner.worker.receive()) is not None:
                        answers[clip.name] = answer
            for runner, answers in zip(runners, heard, strict=True):
                runner.heard.append(answers)

    def _compare(self, runners: Sequence[_Runner]) -> None:
        rows, first = [runner.row for runner in runners], self._data[0]
        for runner in runners:
            self._score(runner.row, runner.heard)
        for runner, row in zip(runners, rows, strict=True):
            if fp32 := comparison.fp32_row(row, rows):
                comparison.add_differences(row, fp32)
                if first.kind == "captions" and fp32.family == row.family:
                    theirs = next(other.heard[0] for other in runners if other.row is fp32)
                    row.changes = comparison.changed_clips(
                        first, row, runner.heard[0], fp32, theirs
                    )

    def _score(self, row: Row, heard: Sequence[Heard]) -> None:
        for data, answers in zip(self._data, heard, strict=False):
            outside = self._outside if data is self._data[0] else {}
            parts = views(data, outside, self._plan.unread_half)
            row.results += filter(
                None, (judge(part, answers, self._plan.encoder) for part in parts)
            )
            if data.kind == "captions":
                self._write_captions(row, data, answers)
        main = row.main_result
        if main and (main.kind, main.data) == ("captions", self._data[0].name):
            row.quality = main.metrics

    def _write_captions(self, row: Row, data: DataSet, captions: Heard) -> None:
        folder = self._out / "captions" / data.name
        folder.mkdir(parents=True, exist_ok=True)
        name = ".".join(filter(None, [row.model, row.backend, "csv"]))
        references = {clip.name: clip.truth for clip in data.clips}
        # A column of the table also has captions for the clips that are not judged.
        judged = {clip: text for clip, text in captions.items() if clip in references}
        write_captions(folder / name, judged, references)
        self._caption_files.append((folder / name).relative_to(self._out).as_posix())

    def _remove_stale_captions(self) -> None:
        """Only those that the earlier report lists: any other file is the user's."""
        with suppress(EdgeAacError):  # there is none that can be read
            stale = set(read_report(self._out / REPORT_FILE).caption_files)
            for path in list(self._out.glob("captions/*/*.csv")):
                name = path.relative_to(self._out).as_posix()
                if name in stale and name not in self._caption_files:
                    path.unlink()

    def _warnings(self, rows: Sequence[Row]) -> list[str]:
        causes = [f"it throttled because of {why}" for why in sorted(self._thermal.throttled_by)]
        if any((row.latency_ms.cpu_share or 1) < _MIN_CPU_SHARE for row in rows if row.latency_ms):
            causes.append("other programs took CPU time from the rows")
        return [f"Latencies on {self._board} may be too high: {cause}." for cause in causes]


def _key(row: Row) -> tuple[str, str | None]:
    return row.model, row.backend
