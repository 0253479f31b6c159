"""Gunfire, from a cap gun to artillery."""

import numpy as np
from numpy.random import Generator

from edge_aac.distill.signals import (
    add_at,
    amplitude,
    band,
    colour,
    filtered,
    log_uniform,
    noise,
    overloaded,
    times,
    to_samples,
    unit,
    wander,
)
from edge_aac.distill.synthesis.registry import synthesiser
from edge_aac.frontend import Floats


def volley(rng: Generator, shot: Floats, length: int, automatic: bool) -> Floats:
    """`shot` a few times over, or in rapid bursts."""
    track, position, end = np.zeros(length, np.float32), 0, 0
    gap = log_uniform(rng, 0.055, 0.2) if automatic else log_uniform(rng, 0.25, 3)
    while position < length and (not end or rng.random() < (0.98 if automatic else 0.7)):
        add_at(track, shot * rng.uniform(0.6, 1), position)
        end = position + len(shot)
        pause = log_uniform(rng, 0.2, 2) if rng.random() < 0.1 else 0
        position += to_samples(gap * (1 if automatic else rng.uniform(0.6, 1.6)) + pause)
    return track[:end]


def _shot(rng: Generator, calibre: float) -> Floats:
    """A crack, a boom and a rolling echo, each slower and deeper than the last."""
    scale = 18**calibre
    depth = scale ** rng.uniform(0.1, 0.8)
    length = to_samples(0.45 * scale)
    t, shot = times(length).astype(np.float32), np.zeros(length, np.float32)
    for decay, top_hz, level_db in (
        (rng.uniform(0.006, 0.02), rng.uniform(3000, 9000), 0),
        (rng.uniform(0.02, 0.05), log_uniform(rng, 1500, 6000) / depth, rng.uniform(-12, 4)),
        (rng.uniform(0.07, 0.14), log_uniform(rng, 900, 5000) / depth, rng.uniform(-26, -4)),
    ):
        response = band(400 / scale, top_hz, rng.uniform(0.8, 2)) * colour(rng, 2)
        layer = unit(filtered(noise(rng, length), response))
        shot += layer * np.exp(-t / (decay * scale)) * amplitude(level_db)
    rolling: Floats = shot * (1 - t / t[-1]) * (0.6 + wander(rng, length, 25 / scale**0.5))
    return rolling


@synthesiser
def gunshot(rng: Generator, length: int) -> Floats:
    calibre = rng.uniform(0, 1)
    shots = volley(rng, _shot(rng, calibre), length, calibre < 0.55 and rng.random() < 0.35)
    return overloaded(shots, log_uniform(rng, 1, 25))
