"""Seeded mixtures of sounds, with their captions and times."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_aac.distill.acoustics import Acoustics
from edge_aac.distill.corpus import SPLITS, Recording
from edge_aac.distill.palette import Palette
from edge_aac.distill.signals import (
    FRAME,
    add_at,
    amplitude,
    at_unit_level,
    audible_frames,
    pick,
    to_samples,
)
from edge_aac.distill.sounds import Sound
from edge_aac.distill.wording import Event, describe
from edge_aac.frontend import MAX_SECONDS, SAMPLE_RATE, STEP_SAMPLES, Floats, count_steps

MIN_SECONDS = 1.0
MAX_SOUNDS = 4

_EMPTY_SHARE = 0.03
_PLAIN_SHARE = 0.12
_SAME_PLACE_SHARE = 0.75
_MIN_TURN_SECONDS = 1.2  # the least time that each part of a sequence gets
_BURST_GAP_FRAMES = 5
_CLUTTER = ("tapping", "rustling")
_SHORT_SECONDS = 3.0  # a window up to this long is like those of a live stream


@dataclass(frozen=True)
class Mixture:
    samples: Floats
    events: list[Event]
    active: NDArray[np.bool_]  # (events, steps): where each sound can be heard

    @property
    def caption(self) -> str:
        return describe(self.events)


@dataclass(frozen=True)
class _Part:
    """A sound's planned place in a mixture, in samples."""

    sound: Sound
    start: int
    end: int
    level_db: float
    background: bool = False
    distant: bool = False


class Mixer:
    """Mixes the recordings of one split with synthesis. An index always gives the same mixture."""

    def __init__(self, recordings: Sequence[Recording], split: str, seed: int = 0) -> None:
        self._palette = Palette(recordings, split)
        self.sounds = self._palette.sounds
        self._clutter = [sound for sound in self.sounds if sound.name in _CLUTTER]
        self._seed = (seed, SPLITS.index(split))

    def mix(self, index: int, seconds: float | None = None) -> Mixture:
        rng = np.random.default_rng((*self._seed, index))
        length = to_samples(seconds or rng.uniform(MIN_SECONDS, MAX_SECONDS))
        acoustics = Acoustics.draw(rng)
        if rng.random() < _EMPTY_SHARE:
            gain = amplitude(rng.uniform(-85, -48)) if rng.random() < 0.9 else 0.0
            nothing = np.zeros((0, count_steps(length)), bool)
            return Mixture(acoustics.floor(rng, length) * gain, [], nothing)

        total = np.zeros(length, np.float32)
        if rng.random() < _PLAIN_SHARE and (sound := self._palette.any_recorded(rng)):
            # One recording as it is, so that rare sounds and clean audio stay familiar.
            add_at(total, self._palette.recorded(rng, sound, length), 0)
            event, steps = _locate(_Part(sound, 0, length, 0.0), total)
            total *= amplitude(rng.uniform(-24, 0)) / np.abs(total).max()
            return Mixture(total, [event], steps[None])

        parts = self._plan(rng, length)
        events, active = zip(
            *(self._add(rng, part, acoustics, total) for part in parts), strict=True
        )
        quietest = min(0.0, *(part.level_db for part in parts))
        if rng.random() < 0.85:
            total += acoustics.floor(rng, length) * amplitude(quietest - rng.triangular(4, 10, 48))
        if self._clutter and rng.random() < 0.3:  # faint handling noise, which nobody mentions
            clutter = acoustics.place(
                rng, self._palette.draw(rng, pick(rng, self._clutter), length)
            )
            add_at(total, at_unit_level(clutter) * amplitude(quietest - rng.uniform(9, 24)), 0)
        samples = acoustics.record(total) * amplitude(rng.uniform(-30, 0))
        return Mixture(samples, list(events), np.stack(active))

    def _plan(self, rng: Generator, length: int) -> list[_Part]:
        crowding = [27, 41, 24, 8] if length > to_samples(_SHORT_SECONDS) else [52, 39, 9, 0]
        main, *others = self._cast(rng, pick(rng, range(1, MAX_SOUNDS + 1), crowding))
        behind = [sound for sound in others if sound.kind == "steady" and rng.random() < 0.75]
        turns = [[main]]
        for sound in others:
            if sound in behind:
                continue
            has_room = length >= to_samples(_MIN_TURN_SECONDS * (len(turns) + 1))
            if has_room and rng.random() < 0.55:
                turns.insert(rng.integers(len(turns) + 1), [sound])
            else:
                pick(rng, turns).append(sound)
        shares = rng.uniform(1, 2.5, len(turns))
        edges = [0, *(np.cumsum(shares) / shares.sum() * length).astype(int).tolist()]
        parts = [_Part(sound, 0, length, rng.uniform(-18, 6), background=True) for sound in behind]
        for turn, (start, end) in zip(turns, pairwise(edges), strict=True):
            for sound in turn:
                distant = sound is not main and rng.random() < 0.1
                level_db = rng.uniform(-15, -9) if distant else rng.uniform(-5, 5)
                if sound is main and sound.kind != "steady" and rng.random() < 0.15:
                    level_db += rng.uniform(5, 18)  # a shot or an alarm dwarfs the talk around it
                parts.append(_Part(sound, start, end, level_db, distant=distant))
        return parts

    def _cast(self, rng: Generator, count: int) -> list[Sound]:
        """Different sounds, mostly ones that are heard in the same place."""
        cast: list[Sound] = []
        place = "any"
        for _ in range(count):
            options = [sound for sound in self.sounds if sound not in cast]
            if place != "any" and rng.random() < _SAME_PLACE_SHARE:
                options = [
                    sound for sound in options if {place, "any"} & {*sound.places}
                ] or options
            cast.append(pick(rng, options, [sound.weight for sound in options]))
            if place == "any":
                place = pick(rng, cast[-1].places)
        # A sound that starts and stops is the natural foreground.
        return sorted(cast, key=lambda sound: sound.kind == "steady")

    def _add(
        self, rng: Generator, part: _Part, acoustics: Acoustics, total: Floats
    ) -> tuple[Event, NDArray[np.bool_]]:
        """Add one part to `total`, and say when it can be heard."""
        room = part.end - part.start
        is_partial = not part.background and rng.random() < 0.25
        wanted = max(int(room * rng.uniform(0.3, 1)), min(room, to_samples(0.6)))
        take = self._palette.draw(rng, part.sound, wanted if is_partial else room)
        start = part.start + int(rng.integers(room - len(take) + 1))
        is_live = len(total) <= to_samples(_SHORT_SECONDS) and not part.background
        if is_live and rng.random() < 0.3:  # only just begun, which is when an alert is due
            take = take[FRAME * audible_frames(take)[0] :]
            start = max(start, part.end - to_samples(rng.uniform(0.25, 1)))
        dry = np.zeros_like(total)
        add_at(dry, take[: part.end - start], start)
        total += at_unit_level(acoustics.place(rng, dry, part.distant)) * amplitude(part.level_db)
        return _locate(part, dry)


def _locate(part: _Part, dry: Floats) -> tuple[Event, NDArray[np.bool_]]:
    frames = audible_frames(dry)
    active = np.zeros(count_steps(len(dry)), bool)
    active[frames * FRAME // STEP_SAMPLES] = True
    event = Event(
        part.sound,
        start=float(frames[0] * FRAME / SAMPLE_RATE),
        end=float(min((frames[-1] + 1) * FRAME, len(dry)) / SAMPLE_RATE),
        level_db=part.level_db,
        bursts=1 + int((np.diff(frames) > _BURST_GAP_FRAMES).sum()),
        background=part.background,
        distant=part.distant,
    )
    return event, active
