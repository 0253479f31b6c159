"""The audio that networks train on, dealt into shards: mixtures, and windows of real clips.

The clips of a shard are equally long. They then need no mask, and torch can reuse its kernels.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from edge_aac.distill.corpus import Clip
from edge_aac.distill.mixer import MAX_SOUNDS, Mixer
from edge_aac.distill.shards import SHARD_SIZE, Columns
from edge_aac.distill.tokenizer import plain_caption
from edge_aac.distill.workspace import digest
from edge_aac.frontend import MAX_STEPS, MIN_STEPS, STEP_SAMPLES, STEP_SECONDS, Floats, count_steps
from edge_aac.windows import MAX_WINDOW

# Of each shard of mixtures in turn. 16 steps is the window of a live stream, and 63 is 10 s.
_MIXTURE_STEPS = (32, 63, 16, 50, 16, 93, 8, 32, 63, 25, 63, 16)
_WINDOW_STEPS = (MIN_STEPS, 10, 16, 24, 32, 40, 50, 63, 78, MAX_STEPS)  # padded to one of these


@dataclass(frozen=True, slots=True)
class Window:
    clip: Clip
    start: int  # samples
    stop: int


@dataclass(frozen=True)
class Deck:
    """A shard's columns are `captions` (clips, references), and for mixtures their true sounds."""

    title: str
    key: str  # changes whenever a shard would
    count: int  # shards
    weight: float  # how often it is drawn from, against the other decks
    deal: Callable[[int], tuple[list[Floats], Columns]]
    has_captions: bool = True
    windows: Sequence[Sequence[Window]] = ()  # for each shard; mixtures have none

    @property
    def is_mixed(self) -> bool:
        return not self.windows

    def window_clips(self) -> Iterator[Clip]:
        """The clip of each window."""
        return (window.clip for shard in self.windows for window in shard)

    def cut(self, clips: int) -> "Deck":
        """Its first shards, enough for that many clips."""
        return replace(self, count=min(self.count, _count_shards(clips)))


def mixture_deck(mixer: Mixer, key: str, clips: int, weight: float) -> Deck:
    return Deck("mixtures", key, _count_shards(clips), weight, lambda index: _mix(mixer, index))


def clip_deck(title: str, clips: Sequence[Clip]) -> Deck:
    """A clip that is longer than a window is cut into equal parts, each with its captions."""
    by_steps: dict[int, list[Window]] = defaultdict(list)
    for clip in clips:
        edges = np.linspace(0, clip.length, 1 + -(-clip.length // MAX_WINDOW), dtype=int).tolist()
        for window in (Window(clip, start, stop) for start, stop in pairwise(edges)):
            by_steps[_padded_steps(window)].append(window)
    rng, shards = np.random.default_rng(0), []
    for windows in by_steps.values():
        rng.shuffle(windows)  # so that a batch is not all one recording
        count = _count_shards(len(windows))
        shards += [windows[first::count] for first in range(count)]
    # The first shards stand for the whole in calibration and validation.
    shards = sorted((shards[index] for index in rng.permutation(len(shards))), key=_is_small)
    return Deck(
        title,
        digest([(clip.decoded.name, clip.captions) for clip in clips]),
        len(shards),
        sum(window.clip.weight for shard in shards for window in shard),
        lambda index: _read(shards[index]),
        all(clip.captions for clip in clips),
        shards,
    )


def _count_shards(clips: int) -> int:
    return -(-clips // SHARD_SIZE)


def _is_small(shard: Sequence[Window]) -> bool:
    return 2 * len(shard) < SHARD_SIZE


def _padded_steps(window: Window) -> int:
    return next(size for size in _WINDOW_STEPS if size >= count_steps(window.stop - window.start))


def _mix(mixer: Mixer, index: int) -> tuple[list[Floats], Columns]:
    steps = _MIXTURE_STEPS[index % len(_MIXTURE_STEPS)]
    lengths = STEP_SECONDS * np.linspace(steps - 0.99, steps, SHARD_SIZE)
    mixtures = [mixer.mix(index * SHARD_SIZE + row, float(at)) for row, at in enumerate(lengths)]
    sounds = np.zeros((SHARD_SIZE, MAX_SOUNDS), np.int16)
    active = np.zeros((*sounds.shape, steps), bool)
    for row, mixture in enumerate(mixtures):
        sounds[row, : len(mixture.events)] = [event.sound.index for event in mixture.events]
        active[row, : len(mixture.events)] = mixture.active
    return [mixture.samples for mixture in mixtures], {
        "sounds": sounds,  # (clips, events); unused events are never active
        "active": active,  # (clips, events, steps)
        "captions": [[mixture.caption] for mixture in mixtures],
    }


def _read(windows: Sequence[Window]) -> tuple[list[Floats], Columns]:
    """A clip with fewer captions than the others repeats its own."""
    length = _padded_steps(windows[0]) * STEP_SAMPLES
    takes = (window.clip.samples(window.start, window.stop) for window in windows)
    padded = [np.pad(take - take.mean(), (0, length - len(take))) for take in takes]
    texts = [list(map(plain_caption, window.clip.captions)) or [""] for window in windows]
    most = max(map(len, texts))
    return padded, {"captions": [(own * most)[:most] for own in texts]}
