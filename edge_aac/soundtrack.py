"""Decoding the sound track of a media file, with PyAV."""

import errno
import io
import os
from collections.abc import Iterator
from itertools import groupby

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard

from edge_aac.errors import EdgeAacError
from edge_aac.frontend import SAMPLE_RATE
from edge_aac.truncation import declared_end, stops_midway

# FFmpeg reads through our file object. With no protocol allowed, a playlist in disguise cannot
# make it open another file or a URL.
_OPTIONS = {"protocol_whitelist": "none"}
# FFmpeg searches a 16-bit WAV for disguised DTS, for longer than captioning it takes.
_WAV_OPTIONS = {**_OPTIONS, "max_probe_packets": "1"}

_BATCH = 2**14  # samples a frame: a codec's own frames are too small to handle one by one
_PADDING = 0.1  # seconds that a codec may add at the end
_SHORTFALL = 0.25  # seconds by which a whole file may fall short of its header
_MIN_GAP = 0.25  # seconds; a smaller jump in the timestamps is jitter
_MAX_GAPS = 3600.0  # seconds in all; past that, the timestamps are not believed
_MAX_BAD_SHARE = 0.01  # of packets; the tags inside joined MP3s, for one, do not decode


class _MediaFile(io.BufferedReader):
    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        """Fail with FFmpeg's kind of error code. A damaged header can lead to any offset, and
        PyAV would print a traceback for each exception.
        """
        try:
            return super().seek(offset, whence)
        except OSError:
            return -errno.EINVAL


class Soundtrack:
    """Iterates over a file's frames, as far as it can be read.

    `fault` then says what was wrong with it, if anything: the sound before it is still of use.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.fspath(path)
        self._seconds = 0.0  # read so far
        self.fault: str | None = None

    def __iter__(self) -> Iterator[av.AudioFrame]:
        if "\0" in self._path:
            raise EdgeAacError("a file's name cannot have a NUL in it")
        with _MediaFile(io.FileIO(self._path)) as file:
            if not (head := file.peek(12)):
                raise EdgeAacError("the file is empty")
            options = _WAV_OPTIONS if head[8:12] == b"WAVE" else _OPTIONS
            try:
                container = av.open(file, "r", container_options=options, metadata_errors="ignore")
            except (av.FFmpegError, OSError) as error:
                raise EdgeAacError(
                    f"not audio, or truncated or damaged ({error.strerror})"
                ) from error
            with container:
                stream = _choose_stream(container)
                end = declared_end(container, stream)
                yield from self._batch(self._decode(container, stream), end)
                if end is not None and self._seconds < end - min(_SHORTFALL, end / 4):
                    self.fault = (
                        f"truncated: it holds {self._seconds:.1f} s of the {end:.1f} s that its "
                        "header claims"
                    )
                elif stops_midway(file, container):
                    self.fault = (
                        f"truncated: it holds {self._seconds:.1f} s, less than its header claims"
                    )

    def _decode(self, container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
        """The codec's frames, with silence for gaps, so that times match a video's."""
        origin = (container.start_time or 0) / av.time_base
        packets, bad, gaps = 0, 0, 0.0
        try:
            for packet in container.demux(stream):
                packets += 1
                try:
                    frames = stream.decode(packet)
                except av.FFmpegError:
                    bad += 1
                    continue
                for frame in frames:
                    gap = (frame.time or 0) - origin - self._seconds
                    if _MIN_GAP < gap < _MAX_GAPS - gaps:
                        gaps += gap
                        self._seconds += gap
                        yield from _silence(gap, frame.layout)
                    self._seconds += frame.samples / frame.sample_rate
                    yield frame
        except av.FFmpegError as error:
            self.fault = f"truncated or damaged after {self._seconds:.1f} s ({error.strerror})"
        if bad > 1 + _MAX_BAD_SHARE * packets:
            self.fault = f"damaged: {bad} of its {packets} packets cannot be decoded"

    def _batch(self, frames: Iterator[av.AudioFrame], end: float | None) -> Iterator[av.AudioFrame]:
        """The same sound in large frames, without the codec's padding after `end`."""
        fifo = av.AudioFifo()
        for _, run in groupby(frames, frame_format):
            yield from fifo.read_many(_BATCH, partial=True)
            fifo = av.AudioFifo()
            for frame in run:
                frame.pts = None
                fifo.write(frame)
                while fifo.samples >= 2 * _BATCH and (batch := fifo.read(_BATCH)):
                    yield batch
        kept = fifo.samples
        if kept and end is not None and 0 < self._seconds - end < _PADDING:
            kept -= round((self._seconds - end) * fifo.sample_rate)
        if kept > 0 and (batch := fifo.read(kept)):
            yield batch


def frame_format(frame: av.AudioFrame) -> tuple[int, str, str]:
    """Rate, channel layout and sample format. Joined MP3s and broadcasts change them midway."""
    return frame.sample_rate, frame.layout.name, frame.format.name


def _choose_stream(container: InputContainer) -> av.AudioStream:
    if not container.streams.audio:
        raise EdgeAacError("not audio: it has no sound track")
    stream = container.streams.best("audio")
    if not isinstance(stream, av.AudioStream) or stream.codec_context is None:
        raise EdgeAacError("not audio, or damaged: its sound track has no format that can be read")
    for other in container.streams:
        if other is not stream:
            other.discard = Discard.all
    return stream


def _silence(seconds: float, layout: av.AudioLayout) -> Iterator[av.AudioFrame]:
    count = round(seconds * SAMPLE_RATE)
    for start in range(0, count, _BATCH):
        zeros = np.zeros((1, min(_BATCH, count - start) * layout.nb_channels), np.float32)
        frame = av.AudioFrame.from_ndarray(zeros, "flt", layout.name)
        frame.sample_rate = SAMPLE_RATE
        yield frame
