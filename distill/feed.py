"""Batches drawn by weight from the shards of several decks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from edge_aac.distill.shards import SHARD_SIZE, Columns, Shards
from edge_aac.distill.signals import pick
from edge_aac.distill.training import device, mixed_precision

_FREE_SHARE = 0.4  # of a GPU's memory, which shards leave to the network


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
        clips = self._gather(part.shards, *chosen)
        return clips, self._gather(part.lessons, *chosen) if part.lessons else {}

    def first(self, clips: int = SHARD_SIZE) -> Columns:
        """The first clips of the part that is drawn from most."""
        columns = max(self.parts, key=lambda part: part.weight).joined(0)
        return {name: values[:clips] for name, values in columns.items()}

    def __iter__(self) -> Iterator[Columns]:
        return (part.joined(at) for part in self.parts for at in range(part.shards.count))

    def _gather(self, shards: Shards, indices: list[int], rows: NDArray[np.int64]) -> Columns:
        loaded = [self._load(shards, index) for index in indices]
        places = torch.from_numpy(rows).to(device())
        with mixed_precision(False):  # under bfloat16, `cat` refuses float16
            return {
                name: torch.cat([shard[name] for shard in loaded])[places]
                if torch.is_tensor(values)
                else np.concatenate([shard[name] for shard in loaded])[rows]
                for name, values in loaded[0].items()
            }

    def _load(self, shards: Shards, index: int) -> Columns:
        """A GPU trains faster than shards can be copied to it, so it keeps those that fit."""
        if kept := self._on_gpu.get((shards, index)):
            return kept
        copies = {name: np.array(values) for name, values in shards[index].items()}
        columns = {
            name: values if values.dtype.kind == "U" else torch.from_numpy(values).to(device())
            for name, values in copies.items()
        }
        if _gpu_has_room():
            self._on_gpu[shards, index] = columns
        return columns


def _gpu_has_room() -> bool:
    if device().type != "cuda":
        return False
    free, total = torch.cuda.mem_get_info()
    return free + torch.cuda.memory_reserved() - torch.cuda.memory_allocated() > _FREE_SHARE * total
