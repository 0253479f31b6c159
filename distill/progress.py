"""Progress on stderr, with an estimate of the time left."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

from edge_aac.distill import group

T = TypeVar("T")


def progress(
    items: Iterable[T], title: str, total: int, done: int = 0, note: Callable[[], str] = str
) -> Iterator[T]:
    """Yield `items`, the last `total - done` of a job: one live line, or a log line a minute."""
    live = sys.stderr.isatty()
    started = shown = time.monotonic()
    for count, item in enumerate(items, 1):
        yield item
        now, left = time.monotonic(), total - done - count
        if group.rank() == 0 and (now - shown > (0.5 if live else 60) or not left):
            shown, elapsed = now, now - started
            clock = timedelta(seconds=round(elapsed / count * left if left else elapsed))
            line = (
                f"{title}: {done + count}/{total}, {clock} {'left' if left else 'taken'} {note()}"
            )
            end = "\x1b[K\r" if live and left else "\n"
            print(line.rstrip(), end=end, file=sys.stderr, flush=True)
