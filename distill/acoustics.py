"""What rooms and microphones do to a sound."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge_aac.distill.signals import (
    FRAME,
    MAX_IMPULSE,
    Curve,
    band,
    colour,
    filtered,
    frame_power,
    log_uniform,
    noise,
    overloaded,
    pick,
    times,
    unit,
    wander,
)
from edge_aac.frontend import SAMPLE_RATE, Floats

_MAX_LIFT_DB = 25.0
_IMPULSE_TIMES = times(MAX_IMPULSE).astype(np.float32)


@dataclass(frozen=True)
class Acoustics:
    """The room and the microphone that all sounds of one mixture share."""

    microphone: Curve  # response on FILTER_HERTZ
    reverb_seconds: float  # time to fade by 60 dB; 0 in the open
    drive: float  # how hard the recorder's limiter is hit; 0 for none
    squeeze: float  # the share of a change in level, in dB, that automatic gain takes away
    release_db: float  # a second: how quickly that gain comes back

    @classmethod
    def draw(cls, rng: Generator) -> "Acoustics":
        microphone = pick(
            rng,
            [
                (10, 20_000, 1),
                (log_uniform(rng, 60, 400), rng.uniform(5_000, 9_000), rng.uniform(2, 8)),  # phone
                (log_uniform(rng, 20, 200), rng.uniform(3_800, 7_500), 12),  # low bit rate
                (300, 3_400, 10),  # telephone line
            ],
            [45, 35, 14, 6],
        )
        return cls(
            microphone=band(*microphone),
            reverb_seconds=log_uniform(rng, 0.12, 1.4) if rng.random() < 0.5 else 0.0,
            drive=log_uniform(rng, 1.5, 16) if rng.random() < 0.2 else 0.0,
            squeeze=rng.uniform(0.3, 0.9) if rng.random() < 0.3 else 0.0,
            release_db=log_uniform(rng, 4, 80),
        )

    def place(self, rng: Generator, samples: Floats, distant: bool = False) -> Floats:
        """One source as the microphone hears it."""
        if rng.random() < 0.35:  # the source or the microphone moves
            sway = wander(rng, len(samples), log_uniform(rng, 0.3, 4))
            samples = samples * (log_uniform(rng, 0.25, 2) + sway)
        if rng.random() < 0.12:  # too loud for a loudspeaker, or for the microphone
            grit = 1 + noise(rng, len(samples)) * log_uniform(rng, 0.01, 0.25)
            samples = overloaded(samples * grit, log_uniform(rng, 2, 10))
        response = self.microphone * colour(rng, spread_db=rng.uniform(0, 7))
        if distant:
            response = response * band(20, log_uniform(rng, 900, 2_500), 1)
            return filtered(samples, response, _impulse(rng, rng.uniform(0.6, 1.2), wet=2.0))
        if not self.reverb_seconds:
            return filtered(samples, response)
        wet = log_uniform(rng, 0.15, 1.6)
        return filtered(samples, response, _impulse(rng, self.reverb_seconds, wet))

    def floor(self, rng: Generator, length: int) -> Floats:
        """Featureless room noise at unit level, from white to brown, at times with mains hum."""
        slope = band(20, log_uniform(rng, 40, 3_000), rng.uniform(0.2, 1.2))
        hiss = filtered(noise(rng, length), self.microphone * slope * colour(rng, spread_db=3))
        hiss = unit(hiss * (log_uniform(rng, 1, 20) + wander(rng, length, 0.6)))
        if rng.random() < 0.15:
            hertz = pick(rng, [50, 60, 100, 120])
            hiss += rng.uniform(0.2, 1) * np.sin(2 * np.pi * hertz * times(length))
        return hiss

    def record(self, mixture: Floats) -> Floats:
        """The mixture through the recorder's automatic gain and limiter, with a peak of 1."""
        if self.squeeze:
            level_db = 10 * np.log10(frame_power(mixture) + 1e-20)
            fall_db = np.arange(len(level_db)) * self.release_db * FRAME / SAMPLE_RATE
            held_db = np.maximum.accumulate(level_db + fall_db) - fall_db
            gain = 10 ** (self.squeeze * np.minimum(held_db.max() - held_db, _MAX_LIFT_DB) / 20)
            mixture = mixture * gain.astype(np.float32).repeat(FRAME)[: len(mixture)]
        scaled: Floats = mixture / np.abs(mixture).max()
        return overloaded(scaled, self.drive) if self.drive else scaled


def _impulse(rng: Generator, reverb_seconds: float, wet: float) -> Floats:
    """The direct sound, then a fading tail whose level is `wet` times as high."""
    tail: Floats = noise(rng, MAX_IMPULSE) * np.exp(-6.9 / reverb_seconds * _IMPULSE_TIMES)
    tail[: rng.integers(40, 400)] = 0
    tail *= wet / np.linalg.norm(tail)
    tail[0] = 1
    return tail
