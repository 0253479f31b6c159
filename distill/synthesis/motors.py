"""Engines, motors and tires."""

import numpy as np
from numpy.random import Generator

from edge_aac.distill.signals import (
    Curve,
    band,
    colour,
    filtered,
    gate,
    log_uniform,
    noise,
    pick,
    to_samples,
    tone,
    unit,
    wander,
)
from edge_aac.distill.synthesis.registry import synthesiser
from edge_aac.distill.synthesis.voices import (
    HARSH,
    sweep,
)
from edge_aac.frontend import Floats


def throttle(rng: Generator, length: int) -> Curve:
    """Between 0 and 1: blips of the pedal, climbs through the gears, or a slow swell."""
    style = rng.random()
    if style < 0.35:
        return wander(rng, length, rng.uniform(0.7, 2.5)) ** 1.5
    if style < 0.7:
        lead_in = to_samples(rng.uniform(0, 2))
        gears = sweep(length + lead_in, rng.uniform(0.3, 0.65), 1, rng.uniform(1.3, 5), 0.9)
        return gears[lead_in:] * (0.7 + 0.3 * wander(rng, length, 0.3))
    return wander(rng, length, rng.uniform(0.25, 0.7))


def tire_noise(rng: Generator, length: int) -> Floats:
    road = band(rng.uniform(500, 900), rng.uniform(1000, 1500), rng.uniform(1, 2))
    rumble = band(30, rng.uniform(80, 250), 1.2) * log_uniform(rng, 0.5, 6)
    return unit(filtered(noise(rng, length), road + rumble))


def _combustion(rng: Generator, firing_hz: Curve) -> Floats:
    """Harmonics of the firing rate and of the whole cycle, and noise that pulses with them."""
    length = len(firing_hz)
    firing_hz = firing_hz * (1 + log_uniform(rng, 0.005, 0.05) * wander(rng, length, 20))
    pulses = tone(rng, firing_hz, (0.3, 1.5))
    uneven = tone(rng, firing_hz / pick(rng, [2, 3, 4]), (0.0, 0.6)) * log_uniform(rng, 0.1, 1.2)
    exhaust = (pulses + uneven) * (0.6 + wander(rng, length, 60))
    rush = noise(rng, length) * (1 + rng.uniform(0.2, 1) * pulses) * log_uniform(rng, 0.3, 4)
    muffler = band(30, log_uniform(rng, 200, 2500), rng.uniform(0.6, 1.6)) * colour(rng, 4)
    return filtered(exhaust + rush, muffler)


@synthesiser
def engine(rng: Generator, length: int) -> Floats:
    drift = 1 + log_uniform(rng, 0.01, 0.12) * wander(rng, length, 0.4)
    return _combustion(rng, log_uniform(rng, 12, 130) * drift)


@synthesiser
def engine_revving(rng: Generator, length: int) -> Floats:
    pedal = throttle(rng, length)
    firing_hz = log_uniform(rng, 30, 170) * rng.uniform(1.7, 3.8) ** pedal
    return _combustion(rng, firing_hz) * (rng.uniform(0.2, 0.9) + pedal).astype(np.float32)


@synthesiser
def sewing_machine(rng: Generator, length: int) -> Floats:
    """A needle that clatters many times a second over a motor's whine, in runs."""
    runs = gate(list(rng.uniform([0.7, 0.2] * 4, [5, 1.2] * 4)), length, 0.15)
    stitch_hz = rng.uniform(6, 22) * (0.5 + 0.5 * runs) * (1 + 0.1 * wander(rng, length, 0.7))
    needle = np.maximum(tone(rng, stitch_hz, (0.0, 0.5)), 0) ** 2 + rng.uniform(0.1, 0.6)
    metal = band(rng.uniform(300, 900), rng.uniform(1800, 5000), 1.2) * colour(rng, 4)
    clatter = unit(filtered(noise(rng, length) * needle, metal))
    whine = tone(rng, stitch_hz * rng.uniform(8, 30), HARSH) * log_uniform(rng, 0.1, 0.7)
    sound: Floats = (clatter + whine) * runs
    return sound


@synthesiser
def tires_squealing(rng: Generator, length: int) -> Floats:
    on = rng.uniform(0.8, 5)
    length = min(length, to_samples(on))
    pitch = rng.uniform(700, 1400) * (1 + 0.18 * wander(rng, length, rng.uniform(1, 5)))
    jitter = 1 + rng.uniform(0.04, 0.3) * wander(rng, length, 180)
    squeal = tone(rng, pitch * jitter, (1.0, 2.5)) * (0.3 + wander(rng, length, 5))
    sound: Floats = (squeal + tire_noise(rng, length) * rng.uniform(0.2, 1.2)) * gate(
        [on], length, 0.2
    )
    return sound
