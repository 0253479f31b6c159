"""Training audio and what is computed from it, kept on disk in shards of equally long clips."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_aac.distill import group
from edge_aac.distill.progress import progress
from edge_aac.distill.workers import map_on_cores
from edge_aac.storage import write_atomically

Columns = Mapping[str, Any]  # arrays, tensors or lists, each with one row a clip

SHARD_SIZE = 128  # clips, at most

_SHARDS_BETWEEN_WAITS = 12  # for each process; a wait is where it hears that another has failed


@dataclass(frozen=True)
class Shards:
    folder: Path
    count: int

    @classmethod
    def fill(
        cls,
        folder: Path,
        count: int,
        make: Callable[[Any], Columns],
        title: str,
        prepare: Callable[[int], object] | None = None,
    ) -> "Shards":
        """Write the shards that `folder` lacks. The processes take them in turn.

        `make` gets a shard's index, or else what `prepare` made of it on another core.
        """
        shards = cls(folder, count)
        missing = shards.missing()
        own = missing[group.rank() :: group.size()]
        with closing(map_on_cores(prepare, own) if prepare else (at for at in own)) as inputs:
            for turn, index in enumerate(progress(missing, title, count, count - len(missing))):
                if turn % group.size() == group.rank():
                    shards.write(index, make(next(inputs)))
                if (turn + 1) % (_SHARDS_BETWEEN_WAITS * group.size()) == 0:
                    group.wait()
        group.wait()
        return shards

    def missing(self) -> list[int]:
        """Every process gets the same answer."""
        return group.once(lambda: [index for index in range(self.count) if not self.has(index)])

    def has(self, index: int) -> bool:
        return self._path(index).exists()

    def write(self, index: int, columns: Columns) -> None:
        arrays = {name: np.asarray(values) for name, values in columns.items()}
        fields = [(name, values.dtype, values.shape[1:]) for name, values in arrays.items()]
        content = io.BytesIO()
        np.save(content, np.rec.fromarrays(list(arrays.values()), dtype=fields))
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self._path(index), content.getvalue())

    def __getitem__(self, index: int) -> Columns:
        records = np.asarray(np.load(self._path(index), mmap_mode="r"))
        return {name: records[name] for name in records.dtype.names or ()}

    def __iter__(self) -> Iterator[Columns]:
        return (self[index] for index in range(self.count))

    def choose(self, rng: Generator, batch_size: int) -> dict[int, NDArray[np.int64]]:
        """Up to `batch_size` rows, by shard, all of one shape. Every clip gets the same weight."""
        bounds, alike = self._layout
        first = int(np.searchsorted(bounds, rng.integers(bounds[-1]), side="right")) - 1
        others = rng.permutation(alike[first]).tolist() if batch_size > SHARD_SIZE else []
        chosen, wanted = {}, batch_size
        for index in dict.fromkeys([first, *others]):
            chosen[index] = rng.permutation(int(bounds[index + 1] - bounds[index]))[:wanted]
            if not (wanted := wanted - len(chosen[index])):
                break
        return chosen

    @cached_property
    def _layout(self) -> tuple[NDArray[np.int64], list[list[int]]]:
        """The number of clips before each shard and then of all; and the shards like each."""
        sizes, alike = [0], []
        by_shape: dict[object, list[int]] = defaultdict(list)
        for index, columns in enumerate(self):
            sizes.append(count_clips(columns))
            alike.append(by_shape[tuple(values.shape[1:] for values in columns.values())])
            alike[-1].append(index)
        return np.cumsum(sizes), alike

    def _path(self, index: int) -> Path:
        return self.folder / f"{index:05}.npy"


def count_clips(columns: Columns) -> int:
    return len(next(iter(columns.values())))
