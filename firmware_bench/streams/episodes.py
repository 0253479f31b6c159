"""Stretches of a busy room: room noise throughout, and one scene in the middle of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.random import Generator

from edge_aac.distill.acoustics import Acoustics
from edge_aac.distill.corpus import SPLITS, Recording
from edge_aac.distill.mixer import Mixer, Mixture
from edge_aac.distill.palette import Palette
from edge_aac.distill.signals import (
    FRAME,
    add_at,
    amplitude,
    at_unit_level,
    audible_frames,
    to_samples,
)
from edge_aac.frontend import SAMPLE_RATE, Floats

_SCENE_SECONDS = 4.0, 10.0
_PAUSE_SECONDS = 3.0, 5.0  # on each side of a scene
_ROOM_DB = -72.0, -52.0
_ALERT_SECONDS = 5.0  # at most
_ALERT_DB = -35.0, -15.0
_OVER_SCENE_DB = 0.0, 15.0  # an alert's level against a scene behind it
_FAN_SECONDS, _FAN_DB = 20.0, (-55.0, -25.0)


@dataclass(frozen=True)
class Episode:
    samples: Floats
    sounds: frozenset[str]
    alert: str | None = None
    onset: float = 0.0  # seconds: when the alert sound is first audible
    offset: float = 0.0

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE


class Episodes:
    """From one split's recordings and synthesis. The same arguments give the same audio."""

    def __init__(self, recordings: Sequence[Recording], split: str) -> None:
        self._mixer = Mixer(recordings, split, seed=1)  # not the mixtures that training tunes on
        self._palette = Palette(recordings, split)
        self._sounds = {sound.name: sound for sound in self._palette.sounds}
        self._seed = SPLITS.index(split)

    def without_alerts(self, hours: float) -> Iterator[Episode]:
        rng, left = np.random.default_rng((self._seed, 0)), hours * 3600
        while left > 0:
            scene = self._scene(rng, rng.uniform(*_SCENE_SECONDS))
            samples, _ = _in_room(rng, Acoustics.draw(rng), scene.samples)
            episode = Episode(samples, frozenset(event.sound.name for event in scene.events))
            left -= episode.seconds
            yield episode

    def with_alert(self, alert: str, number: int) -> Iterator[Episode]:
        """Every second one has a scene behind it. None, if the split lacks the sound."""
        if (sound := self._sounds.get(alert)) is None:
            return
        rng = np.random.default_rng((self._seed, 1, sound.index))
        for index in range(number):
            acoustics, level = Acoustics.draw(rng), rng.uniform(*_ALERT_DB)
            dry = np.zeros(to_samples(_ALERT_SECONDS + 2), np.float32)
            add_at(dry, self._palette.draw(rng, sound, to_samples(_ALERT_SECONDS)), SAMPLE_RATE)
            total, sounds = at_unit_level(acoustics.place(rng, dry)) * amplitude(level), {alert}
            if index % 2:
                scene = self._scene(rng, len(dry) / SAMPLE_RATE)
                gain = amplitude(level - rng.uniform(*_OVER_SCENE_DB))
                add_at(total, at_unit_level(scene.samples) * gain, 0)
                sounds.update(event.sound.name for event in scene.events)
            samples, start = _in_room(rng, acoustics, total)
            frames = audible_frames(dry)[[0, -1]]
            onset, offset = ((start + FRAME * frames) / SAMPLE_RATE).tolist()
            yield Episode(samples, frozenset(sounds), alert, onset, offset)

    def steady(self, number: int) -> Iterator[Episode]:
        """In turn a quiet room, loud featureless noise, and the split's fans."""
        rng = np.random.default_rng((self._seed, 2))
        for index in range(number):
            acoustics, length = Acoustics.draw(rng), to_samples(_FAN_SECONDS)
            samples, sounds = acoustics.floor(rng, length), frozenset[str]()
            if index % 3:
                sounds = frozenset({"fan", "static"})
            if index % 3 == 2 and (fan := self._sounds.get("fan")):
                samples = at_unit_level(acoustics.place(rng, self._palette.draw(rng, fan, length)))
            level = rng.uniform(*(_FAN_DB if index % 3 else _ROOM_DB))
            yield Episode(samples * amplitude(level), sounds)

    def _scene(self, rng: Generator, seconds: float) -> Mixture:
        mixtures = (self._mixer.mix(int(rng.integers(2**31)), seconds) for _ in count())
        return next(
            mixture
            for mixture in mixtures
            if mixture.events and not any(event.sound.alert for event in mixture.events)
        )


def _in_room(rng: Generator, acoustics: Acoustics, scene: Floats) -> tuple[Floats, int]:
    """The scene between two pauses, and the sample at which it starts."""
    before, after = (to_samples(rng.uniform(*_PAUSE_SECONDS)) for _ in range(2))
    room = acoustics.floor(rng, before + len(scene) + after) * amplitude(rng.uniform(*_ROOM_DB))
    add_at(room, scene, before)
    return room.clip(-1, 1), before
