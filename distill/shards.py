"""Mixtures and what is computed from them, kept on disk in shards of equally long clips."""

import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from edge_aac.distill import group
from edge_aac.distill.mixer import MAX_SOUNDS, Mixer, Mixture
from edge_aac.distill.progress import progress
from edge_aac.distill.wording import describe
from edge_aac.frontend import STEP_SECONDS, FrontEnd
from edge_aac.model import write_atomically

Records = NDArray[Any]  # a structured array: one record a clip
Columns = Mapping[str, ArrayLike]

SHARD_SIZE = 128  # clips, at most

_SHARDS_BETWEEN_WAITS = 12  # for each process; a wait is where it hears that another has failed

# Clips of one length need no padding, and few lengths let torch reuse its kernels.
_SECONDS = (5, 10, 2, 8, 3, 15, 1, 6, 10, 4, 12, 5)


@dataclass(frozen=True)
class Shards:
    folder: Path
    count: int

    @classmethod
    def fill(cls, folder: Path, count: int, make: Callable[[int], Columns], title: str) -> "Shards":
        """Write the shards that `folder` lacks. The processes take them in turn."""
        shards = cls(folder, count)
        folder.mkdir(parents=True, exist_ok=True)
        missing = group.once(
            lambda: [index for index in range(count) if not shards._path(index).exists()]
        )
        for turn, index in enumerate(progress(missing, title, count, count - len(missing))):
            if turn % group.size() == group.rank():
                shards._write(index, make(index))
            if (turn + 1) % (_SHARDS_BETWEEN_WAITS * group.size()) == 0:
                group.wait()
        group.wait()
        return shards

    def __getitem__(self, index: int) -> Records:
        records: Records = np.load(self._path(index), mmap_mode="r")
        return records

    def __iter__(self) -> Iterator[Records]:
        return (self[index] for index in range(self.count))

    def choose(self, rng: Generator, batch_size: int) -> tuple[int, NDArray[np.int64]]:
        """A random shard, and up to `batch_size` rows of it. Every clip gets the same weight."""
        bounds = self._bounds
        index = int(np.searchsorted(bounds, rng.integers(bounds[-1]), side="right")) - 1
        return index, rng.permutation(int(bounds[index + 1] - bounds[index]))[:batch_size]

    def texts(self, column: str) -> Iterator[str]:
        return (text for records in self for text in records[column].tolist())

    @cached_property
    def _bounds(self) -> NDArray[np.int64]:
        """The number of clips before each shard, and then of all."""
        return np.cumsum([0, *map(len, self)])

    def _write(self, index: int, columns: Columns) -> None:
        arrays = {name: np.asarray(values) for name, values in columns.items()}
        fields = [(name, values.dtype, values.shape[1:]) for name, values in arrays.items()]
        content = io.BytesIO()
        np.save(content, np.rec.fromarrays(list(arrays.values()), dtype=fields))
        write_atomically(self._path(index), content.getvalue())

    def _path(self, index: int) -> Path:
        return self.folder / f"{index:05}.npy"


def count_shards(clips: int) -> int:
    return -(-clips // SHARD_SIZE)


def shard_mixtures(mixer: Mixer, index: int) -> list[Mixture]:
    seconds = _SECONDS[index % len(_SECONDS)]
    shortest = max(1.0, seconds // STEP_SECONDS * STEP_SECONDS + 0.001)  # in the same last step
    lengths = np.linspace(min(shortest, seconds), seconds, SHARD_SIZE).tolist()
    return [mixer.mix(index * SHARD_SIZE + row, length) for row, length in enumerate(lengths)]


def truth_columns(mixtures: list[Mixture]) -> Columns:
    """What the mixer knows about its mixtures. Unused event rows are never active."""
    sounds = np.zeros((len(mixtures), MAX_SOUNDS), np.int16)
    active = np.zeros((*sounds.shape, mixtures[0].active.shape[1]), bool)
    for row, mixture in enumerate(mixtures):
        sounds[row, : len(mixture.events)] = [event.sound.index for event in mixture.events]
        active[row, : len(mixture.events)] = mixture.active
    return {
        "sounds": sounds,  # (clips, events)
        "active": active,  # (clips, events, steps)
        "caption": [mixture.caption for mixture in mixtures],
        "usual_caption": [describe(mixture.events) for mixture in mixtures],
    }


def mel_columns(mixer: Mixer, frontend: FrontEnd, index: int) -> Columns:
    mixtures = shard_mixtures(mixer, index)
    mel = np.stack([frontend(mixture.samples) for mixture in mixtures]).astype(np.float16)
    return {"mel": mel, **truth_columns(mixtures)}
