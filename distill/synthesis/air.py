"""Wind, hiss, whistles and wings."""

import numpy as np
from numpy.random import Generator

from edge_aac.distill.signals import (
    band,
    filtered,
    gate,
    log_uniform,
    noise,
    overloaded,
    times,
    to_samples,
    tone,
    unit,
    wander,
)
from edge_aac.distill.synthesis.registry import synthesiser
from edge_aac.distill.synthesis.voices import (
    PIEZO,
    PURE,
    tune,
)
from edge_aac.frontend import Floats


@synthesiser
def kettle_whistling(rng: Generator, length: int) -> Floats:
    pitch = rng.uniform(1600, 3400) * (1 + 0.05 * wander(rng, length, 0.7))
    whistle = tone(rng, pitch * (1 + 0.01 * wander(rng, length, 40)), PIEZO)
    return whistle + noise(rng, length) * log_uniform(rng, 0.03, 0.4)


@synthesiser
def whistling(rng: Generator, length: int) -> Floats:
    note = rng.uniform(0.15, 0.5)
    melody = [hertz for _, hertz in tune(rng, 2 + length // to_samples(note), 1.0, note)]
    held = np.repeat(melody, 4)  # each note holds, then glides to the next
    pitch = np.interp(times(length) * 4 / note, np.arange(len(held)), held) * rng.uniform(850, 1500)
    breaths = list(rng.uniform([0.2, 0.03] * 6, [1.4, 0.4] * 6))
    whistle = tone(rng, pitch * (1 + 0.03 * wander(rng, length, 12)), PURE)
    return (whistle + noise(rng, length) * 0.02) * gate(breaths, length, 0.04)


@synthesiser
def hissing(rng: Generator, length: int) -> Floats:
    pattern = [log_uniform(rng, 0.3, 4), rng.uniform(0.3, 1.5)]
    length = min(length, to_samples(sum(pattern) * int(rng.integers(1, 4))))
    air = filtered(noise(rng, length), band(log_uniform(rng, 1000, 4500), 9000, rng.uniform(1, 3)))
    return air * gate(pattern, length, log_uniform(rng, 0.01, 0.15))


@synthesiser
def static(rng: Generator, length: int) -> Floats:
    return noise(rng, length)


@synthesiser
def wind(rng: Generator, length: int) -> Floats:
    """Buffeting on a microphone, which studio recordings of wind leave out."""
    response = band(20, log_uniform(rng, 50, 450), rng.uniform(0.8, 2.2))
    gusts = (0.15 + wander(rng, length, log_uniform(rng, 0.4, 2))) ** rng.uniform(0.5, 2)
    gusts *= 0.25 + wander(rng, length, rng.uniform(6, 25))
    rumble = unit(filtered(noise(rng, length), response) * gusts)
    if rng.random() < 0.4:
        rumble = overloaded(rumble, log_uniform(rng, 1.5, 6))
    if rng.random() < 0.5:  # in the trees
        leaves = filtered(noise(rng, length), band(200, log_uniform(rng, 600, 4000), 1))
        rumble += unit(leaves * (0.4 + wander(rng, length, 0.4))) * log_uniform(rng, 0.05, 0.7)
    return rumble


@synthesiser
def insect_buzzing(rng: Generator, length: int) -> Floats:
    """A swarm: each insect comes and goes at a pitch of its own."""
    swarm, hertz = np.zeros(length, np.float32), rng.uniform(150, 270)
    for _ in range(rng.integers(2, 7)):
        pitch = hertz * (rng.uniform(0.85, 1) + 0.16 * wander(rng, length, rng.uniform(1, 7)))
        swarm += tone(rng, pitch, (0.6, 1.6)) * (0.15 + wander(rng, length, 1.2)) ** 2
    return swarm
