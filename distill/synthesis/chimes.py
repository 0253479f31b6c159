"""Bells, chimes and ring tones."""

import numpy as np
from numpy.random import Generator

from edge_aac.distill.signals import (
    add_at,
    gate,
    log_uniform,
    pick,
    to_samples,
    tone,
)
from edge_aac.distill.synthesis.registry import synthesiser
from edge_aac.distill.synthesis.voices import (
    strikes,
    tune,
    two_tones,
)
from edge_aac.frontend import Floats

_BAR_RATIOS = (1.0, 2.76, 5.4, 8.93)
_BELL_RATIOS = (1.0, 1.52, 2.4, 2.95, 4.1)


@synthesiser
def doorbell(rng: Generator, length: int) -> Floats:
    hertz, gap = log_uniform(rng, 480, 1100), rng.uniform(0.25, 0.9)
    ding_dong = [0, -pick(rng, [3, 4, 5])]
    semitones = pick(rng, [ding_dong, ding_dong * 2, [0, -4, -2, -9, -9, -2, 0, -4]], [6, 2, 1])
    notes = [(index * gap, hertz * 2 ** (step / 12)) for index, step in enumerate(semitones)]
    ratios = pick(rng, [_BAR_RATIOS, (1.0, 2.0, 3.0, 5.0)])
    return strikes(rng, length, notes, ratios, rng.uniform(0.25, 0.9))


@synthesiser
def phone_ringing(rng: Generator, length: int) -> Floats:
    cadence = pick(rng, [[2.0, 4.0], [0.4, 0.2, 0.4, 2.0], [1.0, 2.0], [1.4, 1.6]])
    cadence = [seconds * rng.uniform(0.8, 1.2) for seconds in cadence]
    style = rng.random()
    if style < 0.5:
        hertz, period = log_uniform(rng, 550, 2200), 1 / rng.uniform(9, 25)
        trill = two_tones(length, hertz, rng.uniform(1.15, 1.4), period)
        return tone(rng, trill, (0.8, 3.0)) * gate(cadence, length)
    if style < 0.75:  # a clapper between two gongs
        hertz, gap, ringing = rng.uniform(850, 1700), 0.5 / rng.uniform(17, 28), cadence[0]
        notes = [(i * gap, hertz * (1.25 if i % 2 else 1)) for i in range(int(ringing / gap))]
        ring = np.zeros(to_samples(ringing + cadence[-1]), np.float32)
        add_at(ring, strikes(rng, len(ring), notes, _BELL_RATIOS, rng.uniform(0.1, 0.3)), 0)
        return np.resize(ring, length)
    melody = tune(rng, int(rng.integers(8, 17)), log_uniform(rng, 450, 1200), rng.uniform(0.1, 0.2))
    return np.resize(strikes(rng, length, melody, (1.0, 2.0, 4.0), rng.uniform(0.06, 0.2)), length)


@synthesiser
def phone_notification(rng: Generator, length: int) -> Floats:
    melody = tune(
        rng, int(rng.integers(2, 5)), log_uniform(rng, 600, 1500), rng.uniform(0.06, 0.16)
    )
    return strikes(rng, length, melody, (1.0, 2.0, 4.0), rng.uniform(0.05, 0.2))


@synthesiser
def chimes(rng: Generator, length: int) -> Floats:
    melody = tune(rng, int(rng.integers(6, 25)), log_uniform(rng, 900, 2500), 1.0)
    starts = np.cumsum(rng.exponential(0.3, len(melody)))
    notes = [(start - starts[0], hertz) for start, (_, hertz) in zip(starts, melody, strict=True)]
    return strikes(rng, length, notes, _BAR_RATIOS, rng.uniform(0.3, 0.9))


@synthesiser
def bell_ringing(rng: Generator, length: int) -> Floats:
    hertz, gap = log_uniform(rng, 600, 2600), rng.uniform(0.25, 1.2)
    notes = [(index * gap, hertz) for index in range(rng.integers(1, 12))]
    return strikes(rng, length, notes, _BELL_RATIOS, rng.uniform(0.2, 0.9))
