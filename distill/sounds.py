"""The vocabulary of sounds, and the mapping from a corpus's labels onto it."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Literal

import tomli

_NEW_SOUND_WEIGHT = 4  # as a common bundled sound has: the user cared enough to record it


@dataclass(frozen=True)
class Sound:
    """One entry of sounds.toml, which explains the fields."""

    name: str
    index: int
    kind: Literal["event", "count", "steady"]
    weight: float
    places: list[str]
    phrasings: list[list[str]]
    labels: list[str]
    alert: bool = False


@cache
def load_sounds() -> dict[str, Sound]:
    table = tomli.loads(Path(__file__).with_name("sounds.toml").read_text(encoding="utf-8"))
    return {name: Sound(name, index, **table[name]) for index, name in enumerate(table)}


def sound_for(labels: Iterable[str]) -> Sound | None:
    """The sound that most of a clip's labels mean; on a tie, the later, more specific label's."""
    names = [
        name
        for label in labels
        if (name := _name_for(label.strip().lower()) or _name_for(plain_words(label)))
    ]
    return load_sounds()[Counter(reversed(names)).most_common(1)[0][0]] if names else None


def sound_name(labels: Sequence[str]) -> str:
    """The bundled sound's name, or else a new one from the first label with a word; or ""."""
    if sound := sound_for(labels):
        return sound.name
    worded = (plain_words(label) for label in labels if any(map(str.isalpha, label)))
    return next(worded, "").replace(" ", "_")


def with_new_sounds(names: Iterable[str]) -> dict[str, Sound]:
    """The bundled sounds, which keep their indices, and then these in alphabetical order."""
    sounds = dict(load_sounds())
    for name in sorted(set(names) - set(sounds)):
        words = name.replace("_", " ")
        # Neither form needs an article, or to know whether the label is singular or plural.
        phrasing = [f"{words} can be heard", f"the sound of {words}"]
        sounds[name] = Sound(
            name, len(sounds), "event", _NEW_SOUND_WEIGHT, ["any"], [phrasing], [words]
        )
    return sounds


@cache
def plain_words(label: str) -> str:
    """In lower case, with one space for whatever is no letter, accent or digit."""
    text = unicodedata.normalize("NFKC", label).lower()
    return " ".join(
        "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()
    )


@cache
def _name_for(label: str) -> str | None:
    """An exact label wins over a pattern, and a pattern over a sound's own name."""
    sounds = load_sounds()
    exact = [name for name, sound in sounds.items() if label in sound.labels]
    alike = [
        name
        for name, sound in sounds.items()
        if any(fnmatchcase(label, pattern) for pattern in sound.labels)
    ]
    own = [name for name in sounds if name == label.replace(" ", "_")]
    return next(iter(exact + alike + own), None)
