"""Where live captions go: lines for programs and logs, or a view for a terminal."""

import json
import select
import sys
from dataclasses import asdict, replace
from datetime import datetime
from typing import Protocol

from edge_aac.caption import Caption
from edge_aac.live.health import Health
from edge_aac.writers import clock, printable, words_of


class Display(Protocol):
    def show(self, caption: Caption) -> None: ...

    def tick(self, health: Health) -> None:
        """Called whenever audio arrives, or fails to."""

    def close(self) -> None: ...


class Lines:
    def __init__(self, as_json: bool, file: str | None) -> None:
        self._as_json, self._file = as_json, file
        self._pipe = select.poll() if hasattr(select, "poll") else None
        if self._pipe:
            self._pipe.register(sys.stdout, select.POLLERR)

    def show(self, caption: Caption) -> None:
        now = datetime.now().astimezone()
        if self._as_json:
            fields = asdict(replace(caption, file=self._file))
            line = json.dumps({**fields, "time": now.isoformat(timespec="milliseconds")})
        else:
            when = clock(caption.end)[:-2] if self._file else f"{now:%H:%M:%S}"
            nothing = "(input ended)" if caption.start == caption.end else "(nothing heard)"
            line = printable(f"{when}  {words_of(caption) or nothing}")
        print(line, flush=True)

    def tick(self, health: Health) -> None:
        # In a quiet room, the next write that would find the reader gone may be hours away.
        if self._pipe and self._pipe.poll(0):
            raise BrokenPipeError

    def close(self) -> None:
        pass
