"""Batches drawn by weight from the shards of several decks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from edge_aac.distill.shards import SHARD_SIZE, Columns, Shards, count_clips
from edge_aac.distill.signals import pick
from edge_aac.distill.training import device, mixed_precision

_PEAK_SHARE = 0.8  # of a GPU's memory, that shards and the largest step may take together


@dataclass(frozen=True)
class Part:
    shards: Shards
    weight: float
    lessons: Shards | None = None  # a teacher's or a frozen encoder's outputs for the same clips

    def __getitem__(self, index: int) -> tuple[Columns, Columns]:
        return self.shards[index], self.lessons[index] if self.lessons else {}

    def joined(self, index: int) -> Columns:
        """Where a lesson has a column of the same name, the clips' own."""
        clips, lessons = self[index]
        return {**lessons, **clips}


@dataclass(frozen=True)
class Feed:
    parts: Sequence[Part]
    _on_gpu: dict[tuple[Shards, int], Columns] = field(default_factory=dict, compare=False)

    def draw(self, rng: Generator, batch_size: int) -> tuple[Columns, Columns]:
        """Equally long clips of one part, and whatever lessons they have."""
        part = pick(rng, self.parts, [part.weight for part in self.parts])
        chosen = part.shards.choose(rng, batch_size)
        clips = self._gather(part.shards, chosen)
        return clips, self._gather(part.lessons, chosen) if part.lessons else {}

    def first(self, clips: int = SHARD_SIZE) -> Columns:
        """The first clips of the part that is drawn from most."""
        columns = max(self.parts, key=lambda part: part.weight).joined(0)
        return {name: values[:clips] for name, values in columns.items()}

    def __iter__(self) -> Iterator[Columns]:
        return (part.joined(at) for part in self.parts for at in range(part.shards.count))

    def _gather(self, shards: Shards, chosen: dict[int, NDArray[np.int64]]) -> Columns:
        pieces = [self._take(shards, index, rows) for index, rows in chosen.items()]
        if len(pieces) == 1:
            return pieces[0]
        with mixed_precision(False):  # under bfloat16, `cat` refuses float16
            return {name: _concatenate([piece[name] for piece in pieces]) for name in pieces[0]}

    def _take(self, shards: Shards, index: int, rows: NDArray[np.int64]) -> Columns:
        """A GPU trains faster than shards can be copied to it, so it keeps those that fit."""
        if (shards, index) not in self._on_gpu and _gpu_has_room():
            self._on_gpu[shards, index] = _to_device(shards[index])
        kept = self._on_gpu.get((shards, index))
        columns = kept or shards[index]
        if len(rows) < count_clips(columns):
            columns = {name: values[rows] for name, values in columns.items()}
        return columns if kept else _to_device(columns)


def _to_device(columns: Columns) -> Columns:
    """Captions stay as they are."""
    arrays = {name: np.array(values) for name, values in columns.items()}
    return {
        name: values if values.dtype.kind == "U" else torch.from_numpy(values).to(device())
        for name, values in arrays.items()
    }


def _concatenate(parts: list[Any]) -> Any:
    return torch.cat(parts) if torch.is_tensor(parts[0]) else np.concatenate(parts)


def _gpu_has_room() -> bool:
    if device().type != "cuda":
        return False
    free, _ = torch.cuda.mem_get_info()
    return torch.cuda.max_memory_allocated() < _PEAK_SHARE * (free + torch.cuda.memory_reserved())
