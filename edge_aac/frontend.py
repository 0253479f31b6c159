"""The log-mel front end, shared by training and inference."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]

SAMPLE_RATE = 16_000  # Hz
STEP_SAMPLES = 2_560  # the networks give one row of sound scores for each step
STEP_SECONDS = STEP_SAMPLES / SAMPLE_RATE  # 0.16
MIN_STEPS = 7  # 1.12 s: shorter windows are padded with silence
MAX_SECONDS = 15.0
MAX_STEPS = int(np.ceil(MAX_SECONDS / STEP_SECONDS))  # 94

SILENCE_DB = -120.0
_TARGET_PEAK = 0.5
_MAX_GAIN = 20.0  # 26 dB: enough for a quiet recording, while a faint hiss stays faint
_DYNAMIC_RANGE = 7.0  # in powers of ten of power: 70 dB
_POWER_FLOOR = 1e-8


def level_db(samples: Floats) -> float:
    """RMS level in dBFS, leaving out any DC offset."""
    values = samples.ravel()
    if not len(values):
        return SILENCE_DB
    # Two sums make no copies, as `var` does; but under a large offset they keep too few digits.
    power = float(np.dot(values, values)) / len(values)
    variance = power - (float(np.einsum("i->", values)) / len(values)) ** 2
    if variance < power / 100:
        variance = float(values.var())
    return 10 * math.log10(max(variance, 10 ** (SILENCE_DB / 10)))


def count_steps(sample_count: int) -> int:
    return max(MIN_STEPS, -(-sample_count // STEP_SAMPLES))


def condition(samples: Floats, margin: int = 0) -> Floats:
    """Remove DC, even out the level, and pad to whole steps plus `margin` samples on each side."""
    padded = np.zeros(count_steps(len(samples)) * STEP_SAMPLES + 2 * margin, np.float32)
    body = padded[margin : margin + len(samples)]
    np.subtract(samples, samples.mean(), out=body)
    peak = max(body.max(), -body.min(), _TARGET_PEAK / _MAX_GAIN)
    body *= _TARGET_PEAK / peak
    return padded


@dataclass(frozen=True)
class FrontEnd:
    """Slaney-scale log-mel features, in about the range -1 to 1.5."""

    n_fft: int  # samples; also the Hann window's length
    hop: int  # samples; divides STEP_SAMPLES
    n_mels: int

    @property
    def frames_per_step(self) -> int:
        return STEP_SAMPLES // self.hop

    def __call__(self, samples: Floats) -> Floats:
        """(samples,) at 16 kHz, not empty -> (steps * frames_per_step, n_mels)."""
        mel = self.mel_power(condition(samples, margin=self.n_fft // 2))
        np.maximum(mel, max(mel.max() * 10**-_DYNAMIC_RANGE, _POWER_FLOOR), out=mel)
        np.log10(mel, out=mel)
        mel *= 0.25
        mel += 1.0
        return mel

    def mel_power(self, padded: Floats) -> Floats:
        """(samples + n_fft,) -> (samples // hop, n_mels)."""
        frames = sliding_window_view(padded[:-1], self.n_fft)[:: self.hop]
        # Without a norm, numpy 2 transforms in float64, several times slower; the window undoes it.
        spectrum = np.fft.rfft(frames * self._window, norm="forward")
        power = np.abs(spectrum).astype(np.float32, copy=False)
        power *= power
        mel: Floats = power @ self._filters
        return mel

    @cached_property
    def _window(self) -> Floats:
        return (np.hanning(self.n_fft + 1)[:-1] * self.n_fft).astype(np.float32)

    @cached_property
    def _filters(self) -> Floats:
        """(n_fft // 2 + 1, n_mels) triangles of equal area."""
        # Slaney's scale is linear up to 1 kHz (15 mels), then 27 mels to each factor of 6.4.
        top = 15 + 27 * np.log(SAMPLE_RATE / 2 / 1000) / np.log(6.4)
        mels = np.linspace(0, top, self.n_mels + 2)
        edges = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))  # Hz
        low, centre, high = edges[:-2], edges[1:-1], edges[2:]
        hertz = np.fft.rfftfreq(self.n_fft, 1 / SAMPLE_RATE)[:, None]
        triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
        filters: Floats = (triangles.clip(0) * 2 / (high - low)).astype(np.float32)
        return filters
