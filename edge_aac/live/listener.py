"""The loop of `edge-aac listen`: from an input, through a stream, to a display."""

from collections.abc import Iterable, Iterator

from edge_aac.audio import file_blocks
from edge_aac.caption import Caption
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import SAMPLE_RATE
from edge_aac.live.backlog import Arrival
from edge_aac.live.displays import Display
from edge_aac.live.health import Health
from edge_aac.live.stream import Stream
from edge_aac.terminal import say


def read_file(path: str, channel: int | None) -> Iterator[Arrival]:
    """A second at a time, as fast as it can be heard."""
    for block in file_blocks(path, channel):
        for start in range(0, len(block), SAMPLE_RATE):
            yield Arrival(block[start : start + SAMPLE_RATE])


def listen(arrivals: Iterable[Arrival], stream: Stream, health: Health, display: Display) -> None:
    """Until the input ends or the user interrupts. No alert is left standing."""
    latest = None
    try:
        for caption in _captions(arrivals, stream, health, display):
            latest = caption
            display.show(caption)
    except KeyboardInterrupt:
        # It may have struck in the middle of a push, so the stream cannot be flushed, and its
        # own latest caption may never have been shown.
        if closing := stream.closing_line(latest):
            display.show(closing)
    finally:
        display.close()


def _captions(
    arrivals: Iterable[Arrival], stream: Stream, health: Health, display: Display
) -> Iterator[Caption]:
    try:
        for arrival in arrivals:
            for notice in health.check(arrival):
                say(notice)
            stream.skip(arrival.dropped + arrival.outage)
            if arrival.samples is not None:
                yield from stream.push(arrival.samples)
            elif arrival.unplugged:
                yield from stream.flush()
            display.tick(health)
    except EdgeAacError:
        yield from stream.flush()
        raise
    yield from stream.flush()
