"""Training audio and what is computed from it, kept on disk in shards of equally long clips."""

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
from edge_aac.distill.progress import progress
from edge_aac.storage import write_atomically

Records = NDArray[Any]  # a structured array: one record a clip
Columns = Mapping[str, ArrayLike]

SHARD_SIZE = 128  # clips, at most

_SHARDS_BETWEEN_WAITS = 12  # for each process; a wait is where it hears that another has failed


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
