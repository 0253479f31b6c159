"""Batches drawn by weight from the shards of several decks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from numpy.random import Generator

from edge_aac.distill.shards import Records, Shards
from edge_aac.distill.signals import pick


@dataclass(frozen=True)
class Part:
    shards: Shards
    weight: float
    lessons: Shards | None = None  # a teacher's outputs for the same clips


@dataclass(frozen=True)
class Feed:
    parts: Sequence[Part]

    def draw(self, rng: Generator, batch_size: int) -> tuple[Records, Records | None]:
        """Clips of one shard, and their lessons if they have any."""
        part = pick(rng, self.parts, [part.weight for part in self.parts])
        index, rows = part.shards.choose(rng, batch_size)
        return part.shards[index][rows], part.lessons[index][rows] if part.lessons else None

    def first(self) -> Records:
        """A shard of the part that is drawn from most."""
        return max(self.parts, key=lambda part: part.weight).shards[0]

    def __iter__(self) -> Iterator[Records]:
        return (records for part in self.parts for records in part.shards)


def has(records: Records | None, column: str) -> bool:
    return records is not None and column in (records.dtype.names or ())
