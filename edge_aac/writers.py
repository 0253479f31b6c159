"""Captions as text, JSONL, CSV, SRT and VTT."""

import csv
import html
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, fields

from edge_aac.caption import Caption
from edge_aac.spreadsheet import guard_cell

Writer = Callable[[Iterable[Caption]], Iterator[str]]  # yields whole lines, as captions arrive

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# SRT cannot escape: players read <i>, {\an8} and \N as markup, so these become look-alikes.
_SRT_MARKUP = str.maketrans("<>{}\\", "\u2039\u203a()\u29f5")


def printable(text: str) -> str:
    """One line that cannot steer a terminal: control characters and stray bytes are escaped."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def write_text(captions: Iterable[Caption]) -> Iterator[str]:
    for caption in captions:
        times = f"{clock(caption.start)[:-2]}-{clock(caption.end)[:-2]}"
        yield printable(f"{caption.file}  {times}  {words_of(caption) or '(nothing heard)'}") + "\n"


def write_jsonl(captions: Iterable[Caption]) -> Iterator[str]:
    for caption in captions:
        yield json.dumps(asdict(caption)) + "\n"


def write_csv(captions: Iterable[Caption]) -> Iterator[str]:
    yield _csv_line(field.name for field in fields(Caption))
    for caption in captions:
        sounds = ";".join(f"{sound.label}:{sound.score}" for sound in caption.sounds)
        row = {**asdict(caption), "sounds": sounds, "alerts": ";".join(caption.alerts)}
        yield _csv_line(row.values())


def write_srt(captions: Iterable[Caption]) -> Iterator[str]:
    for number, (times, words) in enumerate(_cues(captions), 1):
        yield f"{number}\n{times.replace('.', ',')}\n{words.translate(_SRT_MARKUP)}\n\n"


def write_vtt(captions: Iterable[Caption]) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for times, words in _cues(captions):
        yield f"{times}\n{html.escape(words, quote=False)}\n\n"


WRITERS: dict[str, Writer] = {
    "text": write_text,
    "jsonl": write_jsonl,
    "csv": write_csv,
    "srt": write_srt,
    "vtt": write_vtt,
}


def label_words(label: str) -> str:
    return label.replace("_", " ")


def words_of(caption: Caption) -> str:
    alerts = ", ".join(map(label_words, caption.alerts))
    return f"{caption.text} [alert: {alerts}]".strip() if alerts else caption.text.strip()


def _cues(captions: Iterable[Caption]) -> Iterator[tuple[str, str]]:
    for caption in captions:
        if caption.end > caption.start and (words := words_of(caption)):
            yield f"{clock(caption.start)} --> {clock(caption.end)}", printable(words)


def clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def _csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    guarded = (guard_cell(cell) if isinstance(cell, str) else cell for cell in cells)
    csv.writer(line).writerow(guarded)
    return line.getvalue()
