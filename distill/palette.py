"""The sounds that a mixer can draw: one split's recordings, variations on them, and synthesis."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from edge_aac.distill.corpus import Recording
from edge_aac.distill.signals import (
    FRAME,
    add_at,
    at_unit_level,
    audible_frames,
    fade,
    log_uniform,
    looped,
    pick,
    to_samples,
    warp,
)
from edge_aac.distill.sounds import Sound, load_sounds
from edge_aac.distill.synthesis import SYNTHESISERS, Dials
from edge_aac.distill.variations import VARIATIONS, Variation
from edge_aac.frontend import Floats

_MADE_CLIPS = 25  # a variation is drawn as often as this many recordings would be
_MAX_CLIPS = 60  # more recordings than this do not crowd them out further


class Palette:
    def __init__(self, recordings: Sequence[Recording], split: str) -> None:
        self._held_out = split != "train"
        self._recordings: dict[str, list[Recording]] = defaultdict(list)
        for recording in recordings:
            if recording.split == split:
                self._recordings[recording.sound.name].append(recording)
        self._totals = {name: _balance(clips) for name, clips in self._recordings.items()}
        self._makers: dict[str, list[Callable[[Generator, int], Floats]]] = defaultdict(list)
        for name in SYNTHESISERS:
            self._makers[name] += [partial(self._synthesise, name)] * 2  # it never repeats itself
        for variation in VARIATIONS:
            if any(ingredient in self._totals for ingredient in variation.ingredients):
                self._makers[variation.sound].append(partial(self._vary, variation))
        made = {name: load_sounds()[name] for name in self._makers}
        recorded = {name: clips[0].sound for name, clips in self._recordings.items()}
        self.sounds = sorted({**made, **recorded}.values(), key=lambda sound: sound.index)

    def draw(self, rng: Generator, sound: Sound, length: int) -> Floats:
        """Up to `length` samples of the sound, and exactly that many of a steady one."""
        name, makers = sound.name, self._makers.get(sound.name, [])
        made = _MADE_CLIPS * len(makers)
        if rng.random() * (made + min(len(self._recordings.get(name, ())), _MAX_CLIPS)) < made:
            return pick(rng, makers)(rng, length)
        return self.recorded(rng, sound, length)

    def any_recorded(self, rng: Generator) -> Sound | None:
        """A sound that has recordings: any that has plenty is as likely as another."""
        groups = list(self._recordings.values())
        weights = [min(len(group), _MADE_CLIPS) for group in groups]
        return pick(rng, groups, weights)[0].sound if groups else None

    def recorded(self, rng: Generator, sound: Sound, length: int) -> Floats:
        """As `draw`, but from the sound's own recordings only."""
        name = sound.name
        if sound.kind != "steady":
            return self._repeat(rng, name, length)
        # A few dozen recordings are soon known by heart; in pairs they are not.
        takes = [self._take(rng, name, length) for _ in range(1 + (rng.random() < 0.35))]
        total: Floats = np.sum([looped(rng, take, length) for take in takes], axis=0)
        return total

    def _synthesise(self, name: str, rng: Generator, length: int) -> Floats:
        """At times from the middle of its pattern, as a window of a stream would begin."""
        lead_in = to_samples(3) if rng.random() < 0.4 else 0
        samples = SYNTHESISERS[name](Dials(rng, self._held_out), length + lead_in)
        starts = audible_frames(samples) * FRAME
        starts = starts[starts <= min(lead_in, len(samples) - length)]
        start = int(rng.choice(starts)) if len(starts) else 0
        return samples[start : start + length]

    def _vary(self, variation: Variation, rng: Generator, length: int) -> Floats:
        names = [name for name in variation.ingredients if name in self._totals]
        return variation.make(
            rng, length, lambda length, speed=1.0: self._take(rng, pick(rng, names), length, speed)
        )

    def _repeat(self, rng: Generator, name: str, length: int) -> Floats:
        """One or more takes with pauses between; a speaker goes on for most of the time given."""
        track, end = np.zeros(length, np.float32), 0
        recording = self._choose(rng, name)
        again = 0.88 if _is_speech(name) else 0.65
        longest = to_samples(log_uniform(rng, 0.8, 8)) if rng.random() < 0.5 else length
        position = 0
        while not end or (length - position > to_samples(0.5) and rng.random() < again):
            take = _excerpt(rng, recording, min(longest, length - position))
            add_at(track, take * log_uniform(rng, 0.5, 1), position)
            end = position + len(take)
            position = end + to_samples(log_uniform(rng, 0.05, 1.6))
            if rng.random() < 0.5:
                recording = self._choose(rng, name)
        return track[:end]

    def _take(self, rng: Generator, name: str, length: int, speed: float = 1.0) -> Floats:
        return _excerpt(rng, self._choose(rng, name), length, speed)

    def _choose(self, rng: Generator, name: str) -> Recording:
        totals = self._totals[name]
        return self._recordings[name][int(np.searchsorted(totals, rng.random() * totals[-1]))]


def _is_speech(name: str) -> bool:
    return name.endswith("_speaking")


def _balance(recordings: Sequence[Recording]) -> Floats:
    """Running totals of weights that keep one large collection from defining a sound."""
    sizes = Counter(recording.collection for recording in recordings)
    return np.cumsum([clip.weight / sizes[clip.collection] ** 0.5 for clip in recordings])


def _excerpt(rng: Generator, recording: Recording, length: int, speed: float = 1.0) -> Floats:
    """Up to `length` samples around an audible moment, near `speed` and at unit level."""
    reach = 1.1 if _is_speech(recording.sound.name) else 1.4  # more would change who is speaking
    speed *= reach ** rng.triangular(-1, 0, 1)
    samples = recording.samples()
    needed = int(length * speed) + 1
    if len(samples) > needed:
        moment = FRAME * int(rng.choice(audible_frames(samples)))
        start = min(max(0, moment - int(needed * rng.uniform(0.05, 0.6))), len(samples) - needed)
        samples = samples[start : start + needed]
    excerpt = warp(samples, np.arange(min(length, int(len(samples) / speed))) * speed)
    fade(excerpt, 48)
    return at_unit_level(excerpt)
