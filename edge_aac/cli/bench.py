"""`edge-aac bench`: which level should ship on this board?"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import typer

from edge_aac.backends import BackendName
from edge_aac.cli.data_options import Data, ExcludeLicences, OnlyLicences
from edge_aac.cli.model_options import split_at_commas
from edge_aac.errors import EdgeAacError
from edge_aac.terminal import prepare_stdout, say

Value = TypeVar("Value")

_MAX_THREADS = 256


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar)


def command(
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MODEL]...",
            help="Bundled names, folders or `teacher`; by default, all bundled.",
        ),
    ] = None,
    data: Data = None,
    exclude_licence: ExcludeLicences = None,
    only_licence: OnlyLicences = None,
    out: Annotated[Path, _option("Where the reports go.", "DIR")] = Path("bench-report"),
    backend: Annotated[
        list[str] | None, _option("auto (the default), cpu, cuda or tensorrt.", "NAME,...")
    ] = None,
    threads: Annotated[list[str] | None, _option("CPU threads; by default 1.", "N,...")] = None,
    seconds: Annotated[
        list[str] | None, _option("Length of the timed audio, 1 to 15; by default 10.", "S,...")
    ] = None,
    runs: Annotated[
        int, typer.Option(min=30, help="Timed calls a row; slow rows make fewer.")
    ] = 200,
    teacher: Annotated[bool, typer.Option("--teacher", help="Add the teacher's row.")] = False,
    rivals: Annotated[
        bool, typer.Option("--rivals", help="Time effb2-trm and the DCASE 2024 baseline too.")
    ] = False,
    captions: Annotated[
        list[str] | None,
        _option("Another system's captions, as a quality-only row.", "FILE|COLUMN"),
    ] = None,
    constant: Annotated[
        str | None, _option("One caption for every clip, as a floor on quality.", "TEXT")
    ] = None,
    encoder: Annotated[
        str | None, _option("A sentence encoder's hub id or folder: adds estimated FENSE.", "ID")
    ] = None,
    unread_half: Annotated[
        bool,
        typer.Option("--unread-half", help="Also judge each table's 2nd, 4th... clips alone."),
    ] = False,
    max_latency_ms: Annotated[float | None, typer.Option(min=0, help="Budget: p99.")] = None,
    max_size_mb: Annotated[float | None, typer.Option(min=0, help="Budget: graph size.")] = None,
    max_memory_mb: Annotated[float | None, typer.Option(min=0, help="Budget: peak RSS.")] = None,
    baseline: Annotated[
        Path | None, _option("Exit 1 on a regression from this report.json.", "FILE")
    ] = None,
    merge: Annotated[
        list[Path] | None,
        _option("Join this report.json with others, and measure nothing; repeat it.", "FILE"),
    ] = None,
) -> None:
    """Compare compression levels: latency, memory, energy and caption quality."""
    from edge_aac.firmware_bench.benchmark import Benchmark, Plan
    from edge_aac.firmware_bench.pages import print_report, write_report
    from edge_aac.firmware_bench.report import REPORT_FILE, merge_reports, read_report
    from edge_aac.firmware_bench.sections import verdict_sections
    from edge_aac.firmware_bench.verdicts import Budget, check_against, has_passed
    from edge_aac.frontend import MAX_SECONDS

    names = get_args(BackendName)
    plan = Plan(
        models=tuple(models or ()),
        data=tuple(data or ()),
        exclude_licences=tuple(exclude_licence or ()),
        only_licences=tuple(only_licence or ()),
        backends=_values("--backend", backend, str, names.__contains__, ", ".join(names))
        or Plan.backends,
        threads=_values(
            "--threads", threads, int, lambda n: 1 <= n <= _MAX_THREADS, f"1 to {_MAX_THREADS}"
        )
        or Plan.threads,
        seconds=_values(
            "--seconds", seconds, float, lambda s: 1 <= s <= MAX_SECONDS, f"1 to {MAX_SECONDS:g}"
        )
        or Plan.seconds,
        runs=runs,
        teacher=teacher,
        rivals=rivals,
        captions=tuple(captions or ()),
        constant=constant,
        encoder=encoder,
        unread_half=unread_half,
    )
    if merge and plan != Plan():
        raise typer.BadParameter(
            "it measures nothing, so takes no models or data", param_hint="--merge"
        )
    if "auto" in plan.backends and len(plan.backends) > 1:
        raise typer.BadParameter("auto would repeat one of the others", param_hint="--backend")
    for path in filter(None, [baseline, *(merge or ())]):
        if path.resolve() == (out / REPORT_FILE).resolve():
            raise typer.BadParameter(
                f"the new report would replace {str(path)!r}", param_hint="--out"
            )
    earlier = read_report(baseline) if baseline else None
    budget = Budget(max_latency_ms, max_size_mb, max_memory_mb)
    try:
        if merge:
            report = merge_reports([read_report(path) for path in merge])
        else:
            report = Benchmark(plan, out).run()
        check = check_against(earlier, report) if earlier else None
        verdicts = list(verdict_sections(report, budget, check))
        write_report(report, verdicts, out)
    except OSError as error:
        raise EdgeAacError(f"{error.filename or out}: {error.strerror}") from error
    prepare_stdout()
    print_report(report, verdicts)
    say(f"wrote report.json, report.md and report.html in {out}")
    if not has_passed(report, budget, check):
        raise typer.Exit(1)


def _values(
    option: str,
    given: list[str] | None,
    parse: Callable[[str], Value],
    allowed: Callable[[Value], bool],
    expected: str,
) -> tuple[Value, ...]:
    try:
        values = list(map(parse, split_at_commas(option, given)))
        if all(map(allowed, values)):
            return tuple(dict.fromkeys(values))
    except ValueError:
        pass
    raise typer.BadParameter(
        f"it takes {expected}, not {','.join(given or ())!r}", param_hint=option
    )
