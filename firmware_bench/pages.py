"""A report for people: in the terminal, as Markdown and as one self-contained HTML page."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table

from edge_aac.firmware_bench import sections
from edge_aac.firmware_bench.plot import latency_quality_plots
from edge_aac.firmware_bench.report import REPORT_FILE, STAGES, Report, Row
from edge_aac.firmware_bench.sections import Section
from edge_aac.storage import write_atomically
from edge_aac.writers import printable

TERMINAL_COLUMNS = 100

_PLOT_FILE = "report.svg"
_MARKDOWN_MARKS = re.compile(r"[\\`*<>|&$~!]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]")


def print_report(report: Report, verdicts: Sequence[Section]) -> None:
    """The verdicts come last, where they stay in view."""
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = (
        min(console.width, TERMINAL_COLUMNS) if console.is_terminal else TERMINAL_COLUMNS
    )
    for section in (
        *sections.speed_sections(report),
        *sections.quality_sections(report),
        *verdicts,
    ):
        console.print(printable(section.title), style="bold")
        if section.rows:
            console.print(_terminal_table(section, console.width))
        for note in section.notes:
            console.print(printable(note))
        console.print()


def write_report(report: Report, verdicts: Sequence[Section], folder: Path) -> None:
    plots = latency_quality_plots(report)
    speed = list(sections.speed_sections(report))
    rest = [
        *sections.quality_sections(report),
        *sections.change_sections(report),
        *sections.environment_sections(report),
    ]
    picture = [f"![Latency against quality]({_PLOT_FILE})"] if plots else []
    markdown = ["# edge-aac bench", *picture, *map(_markdown, (*verdicts, *speed, *rest))]
    body = [
        *map(_html, verdicts),
        *(f'<div class="scroll">{plot}</div>' for plot in plots),
        *map(_html, speed),
        *(_html_split(sections.title_of(key), rows) for key, rows in report.timed().items()),
        *map(_html, rest),
    ]
    page = Template((Path(__file__).parent / "assets/report.html").read_text(encoding="utf-8"))
    files = {
        REPORT_FILE: report.to_json(),
        "report.md": "\n\n".join(markdown) + "\n",
        "report.html": page.substitute(body="\n".join(body)),
    }
    folder.mkdir(parents=True, exist_ok=True)
    if plots:
        files[_PLOT_FILE] = plots[0]
    else:
        (folder / _PLOT_FILE).unlink(missing_ok=True)  # an earlier run's
    for name, text in files.items():
        write_atomically(folder / name, text.encode())


def _terminal_table(section: Section, room: int) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    header, *rows = (list(map(printable, row)) for row in (section.header, *section.rows))
    columns = list(zip(header, *rows, strict=True))
    cramped = sum(max(map(len, column)) + 2 for column in columns) > room
    widest = room // 4 if cramped else room
    for index, (title, *cells) in enumerate(columns):
        # Where room is short, the headers wrap before the cells do.
        width = (
            max(map(len, [*cells, *title.split()])) if cramped else max(map(len, columns[index]))
        )
        justify: JustifyMethod = "left" if index < section.text_columns else "right"
        table.add_column(title, justify=justify, overflow="fold", width=min(width, widest) + 1)
    for row in rows:
        table.add_row(*row)
    return table


def _markdown(section: Section) -> str:
    def text(value: str) -> str:
        return _MARKDOWN_MARKS.sub(r"\\\g<0>", printable(value))

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rules = ["---" if i < section.text_columns else "---:" for i in range(len(section.header))]
    lines = [line(map(text, section.header)), line(rules)]
    lines += [line(map(text, row)) for row in section.rows]
    table = ["\n".join(lines)] if section.rows else []
    return "\n\n".join([f"## {text(section.title)}", *table, *map(text, section.notes)])


def _html(section: Section) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        kinds = ["text" if i < section.text_columns else "number" for i in range(len(cells))]
        pairs = zip(kinds, map(escape, cells), strict=True)
        return "<tr>" + "".join(f'<{tag} class="{k}">{cell}</{tag}>' for k, cell in pairs) + "</tr>"

    lines = "\n".join([line("th", section.header), *(line("td", row) for row in section.rows)])
    table = f'<div class="scroll"><table>{lines}</table></div>' if section.rows else ""
    notes = "".join(f"<p>{escape(note)}</p>" for note in section.notes)
    return f"<section><h2>{escape(section.title)}</h2>{table}{notes}</section>"


def _html_split(title: str, rows: Sequence[Row]) -> str:
    """Stacked bars of the levels alone: beside a rival's they would be slivers."""
    splits = {
        name: row.stages_ms
        for name, row in zip(sections.row_names(rows), rows, strict=True)
        if row.kind == "level" and row.stages_ms
    }
    if not splits:
        return ""
    longest = max(sum(split.values()) for split in splits.values())
    legend = " ".join(f'<i class="{key}"></i>{name}' for key, name in STAGES.items())
    bars = []
    for name, split in splits.items():
        parts = "".join(
            f'<i class="{key}" style="width:{split[key] / longest:.2%}"></i>' for key in STAGES
        )
        total = f"{sum(split.values()):.2f} ms"
        bars.append(f"<span>{escape(name)}</span><div>{parts}</div><span>{total}</span>")
    return (
        f'<section><h2>Latency split: {escape(title)}</h2><p class="legend">{legend}</p>'
        f'<div class="bars">{"".join(bars)}</div></section>'
    )
