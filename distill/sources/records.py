"""What every layout is read into."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from edge_aac.errors import EdgeAacError
from edge_aac.terminal import say
from edge_aac.writers import printable

SPLITS = ("train", "val", "test")

_SHOWN_OF_A_KIND = 10
_NAMES_SHOWN = 20


@dataclass(slots=True, eq=False)
class Entry:
    """One recording, and what one table or folder says of it."""

    path: Path
    name: str  # as its table gives it
    where: str  # the table and row, or the folder, for messages
    table: Path | None = None
    captions: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    alert: str = ""  # an alert's name, or "none"; only a table of alerts gives one
    split: str = ""
    stated_split: str = ""  # as the user gave it; a conflict between these is theirs to settle
    assigned: bool = False  # the split is ours, since neither user nor publisher gave one
    origin: str = ""  # the longer recording, speaker or place that it shares with others
    licence: str = ""
    subset: str = ""
    checksum: str = ""


@dataclass
class Source:
    """One `--data` value."""

    name: str
    entries: list[Entry]
    weight: float = 1.0
    terms: str = ""  # a published set's credit and licence
    scraped: bool = False  # users fetch the audio from YouTube, so some is always absent or broken
    remarks: Counter[str] = field(default_factory=Counter)  # how many clips each applies to
    examples: dict[str, str] = field(default_factory=dict)  # the first clip of each remark

    def remark(self, names: Sequence[str], remark: str) -> None:
        if names:
            self.remarks[remark] += len(names)
            self.examples.setdefault(remark, names[0])

    def leave_out(self, entries: Iterable[Entry], reason: str) -> None:
        if gone := set(entries):
            self.remark([e.name for e in self.entries if e in gone], f"left out: {reason}")
            self.entries = [entry for entry in self.entries if entry not in gone]

    def say(self, line: str) -> None:
        say(printable(f"{self.name}: {line}"))

    def say_remarks(self) -> None:
        if self.terms:
            self.say(self.terms)
        for remark, count in self.remarks.items():
            which = self.examples[remark] + " and others" * (count != 1)
            self.say(f"{count:,} clip{'s' * (count != 1)} {remark} ({which})")

    def say_list(self, title: str, items: Sequence[str]) -> None:
        if items:
            rest = len(items) - _NAMES_SHOWN
            more = f" and {rest:,} more" if rest > 0 else ""
            self.say(f"{title}: {', '.join(items[:_NAMES_SHOWN])}{more}")


class Problems:
    """Faults in the data, gathered so that one run shows them all."""

    def __init__(self) -> None:
        self._by_kind: dict[str, list[str]] = defaultdict(list)

    def add(self, problem: EdgeAacError | str, kind: str = "bad rows") -> None:
        self._by_kind[kind].append(str(problem))

    @contextmanager
    def gather(self, kind: str = "bad rows") -> Iterator[None]:
        try:
            yield
        except EdgeAacError as error:
            self.add(error, kind)

    def check(self) -> None:
        """Each kind has its own cap, so that a thousand missing files hide nothing else."""
        lines: list[str] = []
        total = sum(map(len, self._by_kind.values()))
        for kind, problems in self._by_kind.items():
            lines += map(printable, problems[:_SHOWN_OF_A_KIND])
            if len(problems) > _SHOWN_OF_A_KIND:
                lines.append(f"and {len(problems) - _SHOWN_OF_A_KIND:,} more {kind}")
        if total:
            heading = [f"{total:,} problems in the data:"] if total > 1 else []
            raise EdgeAacError("\n  ".join(heading + lines))
