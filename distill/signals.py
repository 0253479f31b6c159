"""Building blocks for synthesis and effects. All audio is 16 kHz mono float32."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_aac.frontend import SAMPLE_RATE, Floats

Curve = NDArray[np.floating[Any]]
T = TypeVar("T")

FRAME = 320  # samples: the resolution of a sound's times
MAX_IMPULSE = 12_288  # samples
_AUDIBLE = 10**-2.2  # of the loudest frame's power
_FFT_SIZE = 32_768
_PRE_RING = 512  # samples of room before the impulse, for zero-phase filters to ring into
FILTER_HERTZ = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE).clip(1).astype(np.float32)
_OCTAVES = np.log2(FILTER_HERTZ / 30)  # 0 to 8 over the audible band
_TABLE_SIZE = 4_096
_CONTROL = 32  # samples that share one value of a slow curve
_CROSSFADE = 1_600  # samples


def to_samples(seconds: float) -> int:
    return max(1, round(seconds * SAMPLE_RATE))


def times(length: int) -> Curve:
    return np.arange(length) / SAMPLE_RATE


def amplitude(db: float) -> float:
    return float(10 ** (db / 20))


def pick(rng: Generator, options: Sequence[T], weights: Sequence[float] | None = None) -> T:
    totals = np.cumsum(np.ones(len(options)) if weights is None else weights)
    return options[int(np.searchsorted(totals, rng.random() * totals[-1], side="right"))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def noise(rng: Generator, length: int) -> Floats:
    """White noise, cut from a bank because drawing it afresh dominates mixing time."""
    bank = _noise_bank()
    start = rng.integers(len(bank) - length)
    return bank[start : start + length]


@cache
def _noise_bank() -> Floats:
    return np.random.default_rng(0).standard_normal(120 * SAMPLE_RATE, dtype=np.float32)


def wander(rng: Generator, length: int, rate_hz: float) -> Floats:
    """A random line between 0 and 1 that turns about `rate_hz` times a second."""
    points = rng.random(2 + int(length / SAMPLE_RATE * rate_hz))
    places = np.linspace(0, len(points) - 1, -(-length // _CONTROL))
    line = np.interp(places, np.arange(len(points)), points)
    return line.astype(np.float32).repeat(_CONTROL)[:length]


def unit(samples: Floats) -> Floats:
    """Scaled to an RMS of 1."""
    return samples / float(np.sqrt(samples @ samples / len(samples)) + 1e-12)


def overloaded(samples: Floats, drive: float) -> Floats:
    """Driven `drive` times past what a microphone or loudspeaker can take, at the same peak."""
    peak = float(np.abs(samples).max() + 1e-12)
    limited: Floats = np.tanh(samples * (drive / peak)) * (peak / float(np.tanh(drive)))
    return limited


def tone(rng: Generator, hertz: Curve, roll_off: tuple[float, float]) -> Floats:
    """A harmonic tone that follows `hertz`; overtones fall by a power drawn from `roll_off`."""
    orders = np.arange(1, min(80, max(2, int(SAMPLE_RATE / 2 / hertz.max()) + 1)))
    spectrum = np.zeros(_TABLE_SIZE // 2 + 1, np.complex64)
    sizes = rng.uniform(0.3, 1, len(orders)) / orders ** rng.uniform(*roll_off)
    spectrum[orders] = sizes * np.exp(2j * np.pi * rng.random(len(orders)))
    table = np.fft.irfft(spectrum).astype(np.float32)
    phase = (np.cumsum(hertz, dtype=float) * (_TABLE_SIZE / SAMPLE_RATE)).astype(
        np.int64
    ) % _TABLE_SIZE
    wave: Floats = table[phase] / table.std()
    return wave


def gate(pattern: Sequence[float], length: int, ramp: float = 0.004) -> Floats:
    """A repeating envelope from alternating on and off times in seconds."""
    parts = [np.zeros(to_samples(seconds), np.float32) for seconds in pattern]
    for part in parts[::2]:
        rise = np.arange(len(part)) / to_samples(ramp)
        part[:] = np.minimum(np.minimum(rise, rise[::-1]), 1)
    return np.resize(np.concatenate(parts), length)


def struck(hertz: float, partials: Sequence[tuple[float, float]], decay: float) -> Floats:
    """A bar or bell with (frequency ratio, size) partials that fades by 1/e in `decay` seconds."""
    t = times(to_samples(decay * 5)).astype(np.float32)
    ring = np.zeros_like(t)
    for ratio, size in partials:
        if hertz * ratio < SAMPLE_RATE / 2:
            ring += size * np.sin(2 * np.pi * hertz * ratio * t) * np.exp(-t * ratio**0.5 / decay)
    return ring


def frame_power(samples: Floats) -> Floats:
    """Mean square of each FRAME; the last may be partial."""
    frames = np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME)
    power: Floats = np.einsum("ij,ij->i", frames, frames) / FRAME
    return power


def audible_frames(samples: Floats) -> NDArray[np.int64]:
    """The frames within 22 dB of the loudest."""
    return _audible(frame_power(samples))


def _audible(power: Floats) -> NDArray[np.int64]:
    return np.flatnonzero(power >= power.max() * _AUDIBLE)


def at_unit_level(samples: Floats) -> Floats:
    """Scaled so that its audible frames have an RMS of 1."""
    power = frame_power(samples)
    return samples / float(np.sqrt(power[_audible(power)].mean() + 1e-20))


def add_at(track: Floats, piece: Floats, start: int) -> None:
    """Add `piece` to `track` in place, cutting what does not fit."""
    part = track[start : start + len(piece)]
    part += piece[: len(part)]


def fade(samples: Floats, length: int) -> None:
    """Fade both ends in place, at equal power."""
    ramp = np.sqrt(np.linspace(0, 1, min(length, len(samples) // 2)))
    samples[: len(ramp)] *= ramp
    samples[len(samples) - len(ramp) :] *= ramp[::-1]


def looped(rng: Generator, take: Floats, length: int) -> Floats:
    if len(take) >= length:
        return take
    overlap = min(_CROSSFADE, len(take) // 4)
    fade(take, overlap)
    skip = int(rng.integers(len(take) // 2 + 1))
    track = np.zeros(skip + length, np.float32)
    for position in range(0, len(track), len(take) - overlap):
        add_at(track, take, position)
    return track[skip:]


def warp(samples: Floats, positions: Curve) -> Floats:
    """Read `samples` at fractional positions, which changes speed and pitch together."""
    whole = positions.astype(np.int64)
    fraction = (positions - whole).astype(np.float32)
    before, after = samples.take(whole, mode="wrap"), samples.take(whole + 1, mode="wrap")
    warped: Floats = before + (after - before) * fraction
    return warped


def band(low_hz: float, high_hz: float, order: float) -> Curve:
    """A band-pass response on FILTER_HERTZ that falls by 6 dB an octave for each order."""
    outside = np.maximum(low_hz / FILTER_HERTZ, FILTER_HERTZ / high_hz).clip(0, 30)
    response: Curve = 1 / np.sqrt(1 + outside ** (2 * order))
    return response


def colour(rng: Generator, spread_db: float) -> Curve:
    """A random smooth equaliser on FILTER_HERTZ."""
    gains = 10 ** (rng.normal(0, spread_db, 9) / 20)
    return np.interp(_OCTAVES, np.arange(9), gains).astype(np.float32)


def filtered(samples: Floats, response: Curve, impulse: Floats | None = None) -> Floats:
    """Apply a response on FILTER_HERTZ and an impulse response by overlap-add, at equal length."""
    transfer = response if impulse is None else response * _spectrum(impulse)
    size = _FFT_SIZE - MAX_IMPULSE - _PRE_RING
    count = -(-len(samples) // size)
    blocks = np.zeros((count, _FFT_SIZE), np.float32)
    for index, block in enumerate(blocks):
        add_at(block, samples[index * size : (index + 1) * size], _PRE_RING)
    sounding = blocks.any(axis=1)
    spectra = np.fft.rfft(blocks[sounding], norm="ortho") * transfer.astype(np.complex64)
    blocks[sounding] = np.fft.irfft(spectra, norm="ortho")
    result = np.zeros(len(samples) + _PRE_RING, np.float32)
    for index, block in enumerate(blocks):
        add_at(result, block, index * size)
    return result[_PRE_RING:]


def _spectrum(impulse: Floats) -> NDArray[np.complexfloating[Any, Any]]:
    # Without a norm, numpy 2 transforms in float64.
    return np.fft.rfft(impulse * _FFT_SIZE, _FFT_SIZE, norm="forward")
