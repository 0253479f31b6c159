"""Audio that has arrived and is waiting to be heard."""

import os
import re
import struct
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edge_aac.errors import EdgeAacError
from edge_aac.frontend import Floats

MAX_SECONDS = 5.0
STALL_SECONDS = 2.0  # without a sample, after which an input counts as stopped

_READ_BYTES = 2**13
# Each fixes four bytes or more. An MP3 frame's own mark is too short: PCM often starts with it.
_SIGNATURES = {
    "FLAC": rb"fLaC",
    "Ogg": rb"OggS",
    "MP3": rb"ID3[\x02-\x04]\x00|\xff.{12,35}(Xing|Info)\x00",
    "Matroska or WebM": rb"\x1a\x45\xdf\xa3",
    "MP4": rb".{4}ftyp",
}
_GIVE_ITS_NAME = "give the file's name to --input"


@dataclass(frozen=True)
class Arrival:
    """What an input yields."""

    samples: Floats | None  # (samples,) or (samples, channels); None while nothing comes
    dropped: float = 0.0  # seconds thrown away just before these samples
    outage: float = 0.0  # seconds for which the microphone was gone just before them
    unplugged: bool = False


class Backlog:
    """Between the thread that receives audio and the one that listens. The newest is kept."""

    def __init__(self, rate: int, may_wait: bool = False) -> None:
        """With `may_wait`, a source that runs ahead of the clock is held up, and loses nothing."""
        self._rate, self._may_wait = rate, may_wait
        self._chunks: deque[tuple[float, Floats]] = deque()  # each with its time of arrival
        self._length = self._dropped = 0  # samples
        self._is_recording = self._ended = False
        self._changed = threading.Condition()

    def put(self, chunk: Floats) -> None:
        limit = MAX_SECONDS * self._rate
        with self._changed:
            if self._may_wait and self._length > limit:
                self._is_recording |= time.monotonic() - self._chunks[0][0] < 0.8 * MAX_SECONDS
            if self._is_recording:
                self._changed.wait_for(lambda: self._length <= limit)
            while self._length > limit:
                lost = len(self._chunks.popleft()[1])
                self._length -= lost
                self._dropped += lost
            self._chunks.append((time.monotonic(), chunk))
            self._length += len(chunk)
            self._changed.notify()

    def end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Arrival]:
        while arrival := self._take():
            yield arrival

    def _take(self) -> Arrival | None:
        with self._changed:
            self._changed.wait_for(lambda: self._chunks or self._ended, STALL_SECONDS)
            if not self._chunks:
                return None if self._ended else Arrival(None)
            samples = np.concatenate([chunk for _, chunk in self._chunks])
            dropped, self._dropped, self._length = self._dropped, 0, 0
            self._chunks.clear()
            self._changed.notify()
        return Arrival(samples, dropped / self._rate)


def read_pcm(descriptor: int, rate: int) -> Iterator[Arrival]:
    """16-bit little-endian mono, until it ends."""
    backlog = Backlog(rate, may_wait=True)
    faults: list[Exception] = []

    def receive() -> None:
        data, first = b"", True
        try:
            while more := os.read(descriptor, _READ_BYTES):
                if first:
                    more, first = _pcm_of(more, rate), False
                data += more  # a read may end in the middle of a sample
                if count := len(data) // 2:
                    backlog.put(np.frombuffer(data, "<i2", count) * np.float32(2**-15))
                data = data[2 * count :]
        except (OSError, EdgeAacError) as error:
            faults.append(error)
        finally:
            backlog.end()

    threading.Thread(target=receive, daemon=True).start()
    yield from backlog
    if faults:
        raise faults[0]


def _pcm_of(head: bytes, rate: int) -> bytes:
    """The samples in an input's first bytes. Another format would be heard as loud noise."""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            raise EdgeAacError(f"stdin is {name}, not 16-bit PCM; {_GIVE_ITS_NAME}")
    # arecord sends a WAV header by default. Heard as samples it is a click; it may belie `rate`.
    if head[8:16] != b"WAVEfmt " or len(head) < 44:
        return head
    channels, own_rate, bits = struct.unpack_from("<HI6xH", head, 22)
    if (channels, own_rate, bits) != (1, rate, 16):
        raise EdgeAacError(
            f"stdin is a WAV with {channels} channel(s) of {bits} bits at {own_rate} Hz, not "
            f"16-bit mono at {rate} Hz; set --rate, or {_GIVE_ITS_NAME}"
        )
    return head.partition(b"data")[2][4:]
