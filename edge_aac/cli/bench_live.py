"""`edge-aac bench-live`: how soon, how often wrongly and at what cost does `listen` alert?"""

from pathlib import Path
from typing import Annotated

import typer

from edge_aac.cli.data_options import Data, ExcludeLicences, OnlyLicences
from edge_aac.cli.model_options import ModelArgument, limit_blas_threads


def command(
    data: Data,
    model: ModelArgument = "base",
    alerts: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Recordings: a folder with alerts.csv.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the decoded corpus here.")
    ] = None,
    exclude_licence: ExcludeLicences = None,
    only_licence: OnlyLicences = None,
    hours: Annotated[
        float, typer.Option(min=0, help="Of audio without alert sounds; the rest grows with it.")
    ] = 2.0,
    cost_seconds: Annotated[float, typer.Option(min=1, help="Of listening in real time.")] = 30.0,
    memory_hours: Annotated[float, typer.Option(min=0, help="Of audio to watch memory over.")] = 1,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where live.json goes.")] = Path(
        "bench-report"
    ),
) -> None:
    """Measure `listen` and `learn`: delay, false alerts, accuracy and cost."""
    limit_blas_threads()
    import json
    import tempfile

    from edge_aac.captioner import Captioner
    from edge_aac.firmware_bench.board import describe_board
    from edge_aac.firmware_bench.streams.measurement import (
        FORMAT_VERSION,
        CorpusPlan,
        as_lines,
        measure,
    )
    from edge_aac.storage import write_atomically

    captioner = Captioner.load(model, "cpu")
    out.mkdir(parents=True, exist_ok=True)
    info = captioner.model.info
    report = {
        "format_version": FORMAT_VERSION,
        "model": info.name,
        "calibrated": bool(info.live.raise_at),
        "environment": describe_board(),
    }
    with tempfile.TemporaryDirectory() as scratch:
        licences = exclude_licence or [], only_licence or []
        corpus = CorpusPlan(data or [], cache or Path(scratch), *licences)
        for name, figures in measure(captioner, corpus, alerts, hours, cost_seconds, memory_hours):
            print(*as_lines({name: figures}), sep="\n", flush=True)
            report[name] = figures
    write_atomically(out / "live.json", json.dumps(report, indent=1).encode())
