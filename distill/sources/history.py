"""What the models being judged know, and which recordings they have trained on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from edge_aac.distill.sources.checksums import mark, read_marks
from edge_aac.distill.sources.records import Entry


@dataclass(frozen=True)
class History:
    sounds: frozenset[str] = frozenset()
    marks: frozenset[str] = frozenset()

    @classmethod
    def of(cls, descriptions: Iterable[Mapping[str, Any]]) -> "History":
        """From the fields of each model.json or teacher.json."""
        sounds: set[str] = set()
        marks: set[str] = set()
        for description in descriptions:
            sounds.update(description.get("labels", ()))
            marks |= read_marks(description.get("provenance", {}))
        return cls(frozenset(sounds), frozenset(marks))

    def trained_on(self, entry: Entry) -> bool:
        return mark(entry) in self.marks
