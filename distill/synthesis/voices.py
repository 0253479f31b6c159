"""Beepers, sweeps, bells and horns, which several sounds are played on."""

import numpy as np
from numpy.random import Generator

from edge_aac.distill.signals import (
    Curve,
    add_at,
    gate,
    log_uniform,
    pick,
    struck,
    times,
    to_samples,
    tone,
    wander,
)
from edge_aac.frontend import Floats

PURE, PIEZO, HARSH = (4.0, 8.0), (1.5, 5.0), (0.2, 1.2)  # roll-off of the overtones
_SCALE = (0, 2, 4, 5, 7, 9, 12)  # semitones


def beeps(
    rng: Generator, length: int, hertz: float, timbre: tuple[float, float], pattern: list[float]
) -> Floats:
    return tone(rng, np.full(length, hertz), timbre) * gate(pattern, length)


def sweep(length: int, low_hz: float, high_hz: float, period: float, rise: float) -> Curve:
    """A pitch that climbs for the share `rise` of each period and falls for the rest."""
    pitch: Curve = np.interp(times(length) / period % 1, [0, rise, 1], [low_hz, high_hz, low_hz])
    return pitch


def two_tones(length: int, hertz: float, ratio: float, period: float) -> Curve:
    return np.where(times(length) / period % 1 < 0.5, hertz, hertz * ratio)


def strikes(
    rng: Generator,
    length: int,
    notes: list[tuple[float, float]],
    ratios: tuple[float, ...],
    decay: float,
) -> Floats:
    """One instrument that plays (seconds, hertz) notes."""
    partials = [(1.0, 1.0)] + [
        (ratio * rng.uniform(0.95, 1.05), log_uniform(rng, 0.02, 0.9)) for ratio in ratios[1:]
    ]
    rings = {hertz: struck(hertz, partials, decay) for hertz in {hertz for _, hertz in notes}}
    track = np.zeros(min(length, to_samples(notes[-1][0] + 5 * decay)), np.float32)
    for start, hertz in notes:
        add_at(track, rings[hertz], to_samples(start))
    return track


def tune(rng: Generator, count: int, root_hz: float, gap: float) -> list[tuple[float, float]]:
    return [(index * gap, root_hz * 2 ** (pick(rng, _SCALE) / 12)) for index in range(count)]


def chord(rng: Generator, length: int, notes_hz: list[float]) -> Floats:
    drift = 1 + 0.006 * wander(rng, length, 3)
    chord: Floats = np.sum([tone(rng, hertz * drift, HARSH) for hertz in notes_hz], axis=0)
    return chord
