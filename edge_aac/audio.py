"""Files and arrays as 16 kHz mono float32, whole or in blocks."""

import gc
import os
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, groupby
from typing import Any

import av
import av.filter
import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_aac.downmix import Downmixer
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import SAMPLE_RATE, Floats
from edge_aac.soundtrack import Soundtrack, frame_format

MIN_RATE, MAX_RATE = 4_000, 384_000  # Hz
MAX_CHANNELS = 32
BLOCK_SAMPLES = 16 * SAMPLE_RATE  # over a window, so that a short clip is mixed down in one piece

_RESAMPLER_CHUNK = 2**16  # values of an array at a time: few enough to stay in the cache
_MAX_ENERGY = 1e30  # of a block; leaves float32 room for a mix of its channels


def read_audio(path: str | os.PathLike[str]) -> Floats:
    """A whole file's sound."""
    return np.concatenate(list(file_blocks(path)))


def file_blocks(path: str | os.PathLike[str], channel: int | None = None) -> Iterator[Floats]:
    """A file's sound in constant memory: one `channel`, counted from 1, or all of them mixed.

    A truncated file gives what it holds, then its error.
    """
    name, track = os.fspath(path), Soundtrack(path)
    try:
        yield from _mono_blocks(track, channel)
    except EdgeAacError as error:
        raise EdgeAacError(f"{name}: {track.fault or error}") from error
    except (OSError, av.FFmpegError) as error:
        raise EdgeAacError(f"{name}: {error.strerror or error}") from error
    if track.fault:
        raise EdgeAacError(f"{name}: {track.fault}")


def array_blocks(samples: ArrayLike, sample_rate: float) -> Iterator[Floats]:
    """The same for integers or floats: (samples,), (samples, channels) or (channels, samples)."""
    array = _as_array(samples)
    if not array.size:
        raise EdgeAacError("there are no samples")
    array = array.reshape(len(array), -1)
    if array.shape[1] > len(array):
        array = array.T
    channels = array.shape[1]
    _check_limits(sample_rate, channels)
    if (sample_rate, channels) == (SAMPLE_RATE, 1):
        return (_checked(chunk[:, 0]) for chunk in _float_chunks(array, BLOCK_SAMPLES))
    chunks = _float_chunks(array, _RESAMPLER_CHUNK // channels)
    return _mono_blocks(_frame(chunk, round(sample_rate)) for chunk in chunks)


class LiveConverter:
    """Chunks of any length as they arrive -> blocks of one length, the same however they came."""

    def __init__(self, sample_rate: float, block_samples: int) -> None:
        _check_limits(sample_rate, 1)
        self._rate, self._block_samples = round(sample_rate), block_samples
        self._channels = 0  # until the first chunk
        self._resampler: _Resampler | None = None
        self._downmix = Downmixer()

    def push(self, chunk: ArrayLike) -> Iterator[Floats]:
        array = _as_array(chunk)
        if not array.size:
            return
        array = self._channels_last(array.reshape(len(array), -1))
        if array.dtype == np.int64:  # a list's; one chunk is too little to guess a scale from
            if array.min() < -(2**15) or array.max() >= 2**15:
                raise EdgeAacError(
                    "a stream reads int64 samples as 16 bits, and these are outside that range; "
                    "give floats with full scale at 1, or int32"
                )
            array = array / 2**15
        if self._resampler is None:
            _check_limits(self._rate, array.shape[1])
            self._channels = array.shape[1]
            layout = f"{self._channels} channels"
            self._resampler = _Resampler(self._rate, layout, "flt", self._block_samples)
        for piece in _float_chunks(array, _RESAMPLER_CHUNK // self._channels):
            _checked(piece.ravel())
            yield from map(self._downmix, self._resampler.push(_frame(piece, self._rate)))

    def flush(self) -> Iterator[Floats]:
        """What is left, ending in a shorter block. The next chunk starts afresh."""
        resampler, self._resampler, self._channels = self._resampler, None, 0
        if resampler is not None:
            with closing(resampler):
                yield from map(self._downmix, resampler.push(None))

    def _channels_last(self, array: NDArray[Any]) -> NDArray[Any]:
        if not self._channels:
            return array.T if array.shape[1] > max(len(array), MAX_CHANNELS) else array
        if self._channels not in array.shape:
            raise EdgeAacError(
                f"a chunk of shape {array.shape} does not fit the stream's channel count, "
                f"{self._channels}"
            )
        return array if array.shape[1] == self._channels else array.T


def _as_array(samples: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(samples)
    except ValueError as error:
        raise EdgeAacError("samples must be an array, or lists that all have one length") from error
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise EdgeAacError(
            f"samples must be integers or floats in 1 or 2 dimensions, not {array.dtype} "
            f"in {array.ndim}"
        )
    return array


def _float_chunks(array: NDArray[Any], length: int) -> Iterator[Floats]:
    """(samples, channels) of any numbers -> pieces of it, with full scale at 1."""
    bits = 8 * array.itemsize
    if array.dtype.kind == "i" and bits == 64:
        # No recorder gives 64 bits: these came from a list or a cast, and kept their old scale.
        peak = max(int(array.max()), ~int(array.min()))
        bits = next(width for width in (16, 24, 32, 64) if peak < 2 ** (width - 1))
    for start in range(0, len(array), length):
        chunk = np.ascontiguousarray(array[start : start + length], np.float32)
        if array.dtype.kind != "f":
            chunk *= 2.0 ** (1 - bits)
        if array.dtype.kind == "u":
            chunk -= 1
        yield chunk


def _frame(chunk: Floats, rate: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(chunk.reshape(1, -1), "flt", f"{chunk.shape[1]} channels")
    frame.sample_rate = rate
    return frame


def _mono_blocks(frames: Iterable[av.AudioFrame], channel: int | None = None) -> Iterator[Floats]:
    downmix = Downmixer()
    empty = True
    for (rate, layout, encoding), run in groupby(frames, frame_format):
        channels = av.AudioLayout(layout).nb_channels
        _check_limits(rate, channels)
        if channel and channel > channels:
            raise EdgeAacError(f"there is no channel {channel}: it has {channels}")
        with closing(_Resampler(rate, layout, encoding, BLOCK_SAMPLES)) as resampler:
            for block in chain.from_iterable(map(resampler.push, chain(run, [None]))):
                empty = False
                yield block[:, channel - 1] if channel else downmix(block)
    if empty:
        raise EdgeAacError("there are no samples, or too few")


class _Resampler:
    def __init__(self, rate: int, layout: str, encoding: str, block_samples: int) -> None:
        self._graph = graph = av.filter.Graph()
        graph.threads = 1  # av.AudioResampler starts a thread a core for each clip
        graph.link_nodes(
            graph.add("abuffer", sample_rate=str(rate), channel_layout=layout, sample_fmt=encoding),
            graph.add("aformat", sample_rates=str(SAMPLE_RATE), sample_fmts="flt"),
            graph.add("abuffersink"),
        ).configure()
        graph.set_audio_frame_size(block_samples)

    def push(self, frame: av.AudioFrame | None) -> Iterator[Floats]:
        """The blocks that it completes, as (samples, channels) at 16 kHz. None is the end."""
        self._graph.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while isinstance(block := self._graph.pull(), av.AudioFrame):
                yield _checked(block.to_ndarray()[0]).reshape(block.samples, -1)

    def close(self) -> None:
        # In PyAV 18 a graph and its filters refer to each other. Left to the garbage collector,
        # the buffers of finished clips pile up to hundreds of megabytes.
        for filters in gc.get_referents(self._graph):
            if isinstance(filters, dict | list):
                filters.clear()


def _check_limits(rate: float, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise EdgeAacError(
            f"the sample rate, {rate} Hz, is outside the limits of {MIN_RATE} to {MAX_RATE} Hz"
        )
    if channels > MAX_CHANNELS:
        raise EdgeAacError(f"{channels} channels are over the limit of {MAX_CHANNELS}")


def _checked(values: NDArray[Any]) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.dot(values, values) < _MAX_ENERGY:
            raise EdgeAacError("the samples include NaN, infinite or absurdly large values")
    return values
