"""The `edge-aac` command. Each verb imports what is heavy only when it runs."""

import sys

import typer

from edge_aac.cli import bench, bench_live, build, caption, compile, doctor, learn, listen, score
from edge_aac.errors import EdgeAacError
from edge_aac.terminal import say

app = typer.Typer(
    help="Caption audio on edge devices.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

app.command("caption")(caption.command)
app.command("listen")(listen.command)
app.command("learn")(learn.command)
app.command("bench")(bench.command)
app.command("bench-live")(bench_live.command)
app.command("score")(score.command)
app.command("compile")(compile.command)
app.command("doctor")(doctor.command)

_TRAINING = "Training (needs the train extra)"
app.command("build", rich_help_panel=_TRAINING)(build.build)
app.command("train-teacher", rich_help_panel=_TRAINING)(build.train_teacher)
app.command("distill", rich_help_panel=_TRAINING)(build.distill)
app.command("quantize", rich_help_panel=_TRAINING)(build.quantize)
app.command("export", rich_help_panel=_TRAINING)(build.export)


def main() -> None:
    try:
        app()
    except (EdgeAacError, OSError) as error:
        say(str(error))
        sys.exit(1)
