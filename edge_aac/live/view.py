"""The terminal view: the level, the current caption and recent alerts."""

import time
from collections import deque
from datetime import datetime

from rich.console import Group
from rich.live import Live
from rich.panel import Panel
from rich.text import Text

from edge_aac.caption import Caption
from edge_aac.live.health import Health
from edge_aac.writers import label_words, printable

_RECENT_ALERTS = 6
_BAR_CELLS, _BAR_DB = 24, 72
_REDRAW_SECONDS = 0.5  # drawing costs more than listening does


class View:
    def __init__(self, title: str) -> None:
        self._title = Text(printable(title))
        self._caption: Caption | None = None
        self._recent: deque[tuple[datetime, str]] = deque(maxlen=_RECENT_ALERTS)
        self._status: tuple[int, str | None] = (-_BAR_DB, None)  # level and problem, as drawn
        self._drawn_at = 0.0
        self._live = Live(auto_refresh=False)
        self._live.start()

    def show(self, caption: Caption) -> None:
        before = self._caption.alerts if self._caption else ()
        self._recent.extendleft(
            (datetime.now(), new) for new in caption.alerts if new not in before
        )
        self._caption = caption
        self._draw()

    def tick(self, health: Health) -> None:
        status = round(health.level_db), health.problem
        if status != self._status and time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
            self._status = status
            self._draw()

    def close(self) -> None:
        self._live.stop()

    def _draw(self) -> None:
        (level, problem), caption = self._status, self._caption
        cells = min(max(round(_BAR_CELLS * (1 + level / _BAR_DB)), 0), _BAR_CELLS)
        lines = [Text(f"level   [{'#' * cells:<{_BAR_CELLS}}] {level} dBFS")]
        if problem:
            lines.append(Text(f"input   {problem}", "bold yellow"))
        if caption and caption.text:
            lines.append(
                Text(f"now     {printable(caption.text)} ({caption.confidence:.0%})", "bold")
            )
        else:
            lines.append(Text("now     (nothing heard)", "dim"))
        active = set(caption.alerts if caption else ())
        for when, alert in self._recent:
            label, style = ("ALERT", "bold white on red") if alert in active else ("earlier", "")
            lines.append(Text(f"{label:<8}{when:%H:%M:%S} {printable(label_words(alert))}", style))
            active.discard(alert)
        # The cursor rests on an empty line, where an echoed ^C cannot push the panel down.
        self._live.update(Group(Panel(Group(*lines), title=self._title), ""), refresh=True)
        self._drawn_at = time.monotonic()
