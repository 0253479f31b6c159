"""Sounds made from recordings of other sounds.

The broad sounds (a machine, tapping, flowing water) are made from particular ones played far from
their own speed. A model then says the broad word for what it has never heard, and does not guess
at a blender or a can opener.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from edge_aac.distill.signals import (
    add_at,
    band,
    filtered,
    log_uniform,
    looped,
    overloaded,
    pick,
    times,
    to_samples,
    unit,
    wander,
    warp,
)
from edge_aac.distill.synthesis.blasts import volley
from edge_aac.distill.synthesis.motors import throttle, tire_noise
from edge_aac.frontend import Floats


class Draw(Protocol):
    def __call__(self, length: int, speed: float = 1.0) -> Floats:
        """Up to `length` samples from a recording of one of the ingredients, at unit level."""


Make = Callable[[Generator, int, Draw], Floats]


@dataclass(frozen=True)
class Variation:
    sound: str
    ingredients: tuple[str, ...]
    make: Make


def _strange_speed(rng: Generator) -> float:
    return log_uniform(rng, 1.5, 2.3) ** pick(rng, [-1, 1])


def _slowed(rng: Generator, length: int, draw: Draw) -> Floats:
    return looped(rng, draw(length, log_uniform(rng, 0.4, 0.68)), length)


def _transposed(rng: Generator, length: int, draw: Draw) -> Floats:
    return looped(rng, draw(length, _strange_speed(rng)), length)


def _layered(rng: Generator, length: int, draw: Draw) -> Floats:
    layers = [draw(length, log_uniform(rng, 0.6, 1.15)) for _ in range(rng.integers(2, 4))]
    total: Floats = np.sum([looped(rng, layer, length) for layer in layers], axis=0)
    return total


def _splashes(rng: Generator, length: int, draw: Draw) -> Floats:
    return _layered(rng, length, draw) * (0.15 + wander(rng, length, rng.uniform(1.5, 5))) ** 2


def _rustle(rng: Generator, length: int, draw: Draw) -> Floats:
    return filtered(_splashes(rng, length, draw), band(60, log_uniform(rng, 800, 6000), 1))


def _crowd(rng: Generator, length: int, draw: Draw) -> Floats:
    lead_in = to_samples(1)
    track = np.zeros(lead_in + length, np.float32)
    for _ in range(rng.integers(3, 8)):
        position, gain = int(rng.integers(lead_in)), log_uniform(rng, 0.4, 1)
        while position < len(track):
            voice = draw(len(track) - position + lead_in)
            add_at(track, voice * gain, position)
            position += len(voice)
    return filtered(track[lead_in:], band(80, log_uniform(rng, 900, 8000), 1.5))


def _revving(rng: Generator, length: int, draw: Draw) -> Floats:
    pedal = throttle(rng, length)
    speed = rng.uniform(0.9, 2) * rng.uniform(1.8, 3.5) ** pedal
    return warp(draw(length), np.cumsum(speed, dtype=float)) * (0.35 + pedal).astype(np.float32)


def _passing(rng: Generator, length: int, draw: Draw) -> Floats:
    """An engine and its tires swell, drop in pitch and fade."""
    t = times(length)
    place = (t - t[-1] * rng.uniform(0.2, 0.8)) / log_uniform(rng, 0.4, 2.5)
    nearness = 1 / np.sqrt(1 + place**2)
    speed = rng.uniform(0.8, 2.2) * (1 - rng.uniform(0.02, 0.12) * place * nearness)
    motor = warp(draw(length), np.cumsum(speed)) * log_uniform(rng, 0.15, 2)
    car: Floats = (motor + tire_noise(rng, length)) * nearness.astype(np.float32)
    return car


def _traffic(rng: Generator, length: int, draw: Draw) -> Floats:
    cars: Floats = _passing(rng, length, draw) + _passing(rng, length, draw)
    return unit(cars) + tire_noise(rng, length) * rng.uniform(0.4, 1.5)


def _strike(take: Floats, seconds: float) -> Floats:
    """The first loud moment of a take, faded out."""
    onset = max(0, int(np.argmax(np.abs(take) > 0.5 * np.abs(take).max())) - 80)
    strike = take[onset : onset + to_samples(seconds)]
    faded: Floats = strike * np.linspace(1, 0, len(strike), dtype=np.float32) ** 2
    return faded / float(np.abs(faded).max() + 1e-9)


def _rapid_fire(rng: Generator, length: int, draw: Draw) -> Floats:
    return volley(rng, _strike(draw(to_samples(3)), 0.7), length, automatic=True)


def _heavy_fire(rng: Generator, length: int, draw: Draw) -> Floats:
    return overloaded(draw(length, rng.uniform(0.35, 1)), log_uniform(rng, 2, 25))


def _taps(rng: Generator, length: int, draw: Draw) -> Floats:
    """Things being handled: short knocks and clicks of no one kind."""
    strikes = [
        _strike(draw(to_samples(0.8), log_uniform(rng, 0.5, 1.8)), log_uniform(rng, 0.03, 0.3))
        for _ in range(rng.integers(1, 5))
    ]
    track, position, gap = np.zeros(length, np.float32), 0, log_uniform(rng, 0.25, 2)
    while position < length:
        add_at(track, pick(rng, strikes) * log_uniform(rng, 0.2, 1), position)
        position += to_samples(rng.exponential(gap))
    return track


def _hooves(rng: Generator, length: int, draw: Draw) -> Floats:
    hooves = [_strike(draw(to_samples(0.8), rng.uniform(1.1, 2)), 0.1) for _ in range(2)]
    track, stride, lag = np.zeros(length, np.float32), rng.uniform(0.3, 0.6), rng.uniform(0.1, 0.5)
    for beat in np.arange(0, times(length)[-1], stride):
        for hoof, delay in zip(hooves, (0, lag * stride), strict=True):
            start = to_samples(beat + delay + rng.uniform(0, 0.03))
            add_at(track, hoof * rng.uniform(0.4, 1), start)
    return track


_MOTORS = ("blender", "drill", "vacuum_cleaner", "washing_machine", "dishwasher", "shaver")
_HANDLED = ("cutlery", "cupboard", "drawer", "can_opening", "mouse_click", "chopping", "thud")
_WATER = ("water_pouring", "water_bubbling", "stream")  # not a faucet, which is an alert

VARIATIONS = (
    Variation("people_talking", ("man_speaking", "woman_speaking"), _crowd),
    Variation("crowd_cheering", ("screaming", "children_playing", "applause"), _crowd),
    Variation("laughing", ("laughing",), _crowd),
    Variation("insect_buzzing", ("insect_buzzing",), _crowd),
    Variation("engine", ("chainsaw", "jackhammer", "bus", "engine"), _slowed),
    Variation("engine_revving", ("engine",), _revving),
    Variation("engine_revving", ("chainsaw",), _slowed),
    Variation("vehicle_passing", ("engine", "bus"), _passing),
    Variation("traffic", ("engine", "bus"), _traffic),
    Variation("machine", _MOTORS, _transposed),
    Variation("stream", _WATER, _layered),
    Variation("water_splashing", (*_WATER, "water_splashing", "waves"), _splashes),
    Variation(
        "rustling", ("crinkling", "pages_turning", "sweeping", "tearing", "peeling"), _rustle
    ),
    Variation("tapping", (*_HANDLED, "dishes_clattering", "stove_igniting", "footsteps"), _taps),
    Variation("horse_trotting", ("knock", "chopping"), _hooves),
    Variation("gunshot", ("gunshot",), _rapid_fire),
    Variation("gunshot", ("gunshot",), _heavy_fire),
)
