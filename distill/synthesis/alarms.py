"""Alarms, sirens, horns and beeps."""

import numpy as np
from numpy.random import Generator

from edge_aac.distill.signals import (
    band,
    colour,
    filtered,
    gate,
    log_uniform,
    noise,
    pick,
    to_samples,
    tone,
    wander,
)
from edge_aac.distill.synthesis.registry import synthesiser
from edge_aac.distill.synthesis.voices import (
    HARSH,
    PIEZO,
    beeps,
    chord,
    sweep,
    two_tones,
)
from edge_aac.frontend import Floats


def _piezo_disc(rng: Generator, length: int) -> Floats:
    """A household detector. Some warble, and some are chopped by a second oscillator."""
    pitch = np.full(length, rng.uniform(2600, 3800))
    if rng.random() < 0.25:
        pitch *= sweep(length, rng.uniform(0.7, 0.95), 1, rng.uniform(0.1, 0.5), 0.9)
    sound = tone(rng, pitch, PIEZO)
    if rng.random() < 0.35:
        chopper = tone(rng, np.full(length, log_uniform(rng, 30, 400)), HARSH)
        sound *= 1 + rng.uniform(0.1, 0.6) * chopper
    return sound


def _building_horn(rng: Generator, length: int) -> Floats:
    """A buzz through a sharp resonance."""
    buzz = tone(rng, np.full(length, log_uniform(rng, 95, 520)), (0.0, 0.5))
    hertz = pick(rng, [rng.uniform(2200, 4000), rng.uniform(900, 2400)], [2, 1])
    resonance = band(hertz * rng.uniform(0.7, 0.95), hertz * 1.08, rng.uniform(3, 12))
    buzz = buzz + noise(rng, length) * log_uniform(rng, 0.03, 0.8)
    return filtered(buzz, (resonance + log_uniform(rng, 0.003, 0.2)) * colour(rng, 6))


def _electronic_horn(rng: Generator, length: int) -> Floats:
    """A piezo disc swept so quickly that it fills a band."""
    top, period = rng.uniform(3000, 4400), 1 / log_uniform(rng, 7, 160)
    return tone(rng, sweep(length, top * rng.uniform(0.5, 0.85), top, period, rng.random()), PIEZO)


def _bedroom_sounder(rng: Generator, length: int) -> Floats:
    return tone(rng, np.full(length, rng.uniform(480, 560)), HARSH)


@synthesiser
def smoke_alarm(rng: Generator, length: int) -> Floats:
    """Household detectors and the fire alarms of buildings."""
    on, off, quick = rng.uniform(0.4, 0.7), rng.uniform(0.28, 0.55), log_uniform(rng, 0.08, 0.6)
    temporal_three = [on, off, on, off, on, rng.uniform(1.0, 1.7)]  # ISO 8201
    march = [quick, quick * rng.uniform(0.3, 1)]
    code_four = [*march * 3, quick, rng.uniform(0.8, 2)]
    voice = pick(
        rng, [_piezo_disc, _building_horn, _electronic_horn, _bedroom_sounder], [42, 38, 17, 3]
    )
    others = [] if voice is _bedroom_sounder else [march] * 3 + [[20.0]]
    others += [code_four] if voice is _building_horn else []
    return voice(rng, length) * gate(pick(rng, [temporal_three] * 5 + others), length)


@synthesiser
def co_alarm(rng: Generator, length: int) -> Floats:
    on, off = rng.uniform(0.085, 0.115, 2)
    temporal_four = [on, off] * 3 + [on, rng.uniform(4.5, 5.5)]  # UL 2034
    return beeps(rng, length, rng.uniform(2900, 3600), PIEZO, temporal_four)


@synthesiser
def alarm_clock(rng: Generator, length: int) -> Floats:
    if rng.random() < 0.6:
        on = rng.uniform(0.05, 0.085)
        pattern = [on, on] * pick(rng, [1, 2, 3], [1, 1, 6]) + [on, rng.uniform(0.35, 0.7)]
        return beeps(rng, length, pick(rng, [2048, 4096]) * rng.uniform(0.9, 1.1), PIEZO, pattern)
    pattern = [rng.uniform(0.2, 0.5), rng.uniform(0.15, 0.45)]
    return beeps(rng, length, log_uniform(rng, 400, 1100), HARSH, pattern)


@synthesiser
def appliance_beep(rng: Generator, length: int) -> Floats:
    on, off = log_uniform(rng, 0.06, 0.9), log_uniform(rng, 0.1, 1.2)
    hertz = log_uniform(rng, 700, 4500)
    # At a smoke alarm's pitch, only the short run tells an appliance apart.
    count = rng.integers(1, 3 if 2600 < hertz < 3800 else 9)
    return beeps(rng, min(length, to_samples(count * (on + off))), hertz, PIEZO, [on, off])


@synthesiser
def buzzer(rng: Generator, length: int) -> Floats:
    on = rng.uniform(0.4, 2.5)
    return beeps(rng, min(length, to_samples(on)), log_uniform(rng, 90, 400), (0.0, 0.8), [on])


@synthesiser
def siren(rng: Generator, length: int) -> Floats:
    lead_in = to_samples(rng.random() * 6)
    total, style = length + lead_in, rng.random()
    if style < 0.2:
        hertz, ratio, period = rng.uniform(380, 900), rng.uniform(1.15, 1.4), rng.uniform(0.7, 2.4)
        pitch = two_tones(total, hertz, ratio, period)
    elif style < 0.75:
        period = pick(rng, [rng.uniform(2.5, 8), log_uniform(rng, 0.08, 0.5)], [3, 2])  # wail, yelp
        low, high = rng.uniform(450, 800), rng.uniform(1150, 1800)
        climb = sweep(total, 0, 1, period, rng.uniform(0.2, 0.6))
        pitch = low + (high - low) * climb ** rng.uniform(0.5, 1.3)
    else:  # a rotor, which winds up, holds and coasts down
        climb = sweep(total, 0, rng.uniform(1, 1.5), rng.uniform(6, 16), rng.uniform(0.2, 0.5))
        pitch = rng.uniform(400, 1200) * (1 - rng.uniform(0.4, 0.7) * (1 - climb.clip(0, 1)) ** 2)
    pitch = pitch[lead_in:] * (1 + 0.04 * wander(rng, length, 0.4))
    sound = tone(rng, pitch, (0.5, 3.0))
    if style > 0.87:  # a second row of ports
        sound += tone(rng, pitch * pick(rng, [5 / 6, 3 / 4]), (0.5, 3.0))
    return sound


@synthesiser
def car_alarm(rng: Generator, length: int) -> Floats:
    part = to_samples(rng.uniform(1.2, 3))
    pitches = [
        sweep(part, rng.uniform(900, 1500), rng.uniform(1900, 2700), period, rng.random())
        for period in rng.uniform(0.08, 0.6, 4)
    ]
    return tone(rng, np.resize(np.concatenate(pitches), length), (0.8, 2.0))


@synthesiser
def car_horn(rng: Generator, length: int) -> Floats:
    hertz, pattern = rng.uniform(330, 480), [log_uniform(rng, 0.15, 1.6), rng.uniform(0.08, 0.6)]
    length = min(length, to_samples(sum(pattern) * int(rng.integers(1, 5))))
    notes = [hertz, hertz * rng.uniform(1.17, 1.27)][: rng.integers(1, 3)]
    return chord(rng, length, notes) * gate(pattern, length, 0.012)


@synthesiser
def train_horn(rng: Generator, length: int) -> Floats:
    hertz = rng.uniform(240, 340)
    ratios = np.array([1, 1.19, 1.41, 1.59, 2.0]) * rng.uniform(0.97, 1.03, 5)
    pattern = [rng.uniform(1, 3.5), rng.uniform(0.3, 1.2), rng.uniform(0.5, 3), rng.uniform(0.3, 2)]
    horn = chord(rng, length, list(hertz * ratios[: rng.integers(3, 6)]))
    return filtered(horn * gate(pattern, length, 0.08), band(200, rng.uniform(1200, 4000), 1.5))
