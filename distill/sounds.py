"""The vocabulary of sounds, and the mapping from a corpus's labels onto it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Literal

import tomli

from edge_aac.writers import label_words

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


def own_name(labels: Sequence[str]) -> str:
    """The sound where new ones are allowed: new unless the first label names a bundled one.

    It is "" if no label has a word.
    """
    first = next((label for label in labels if any(map(str.isalpha, label))), "")
    sound = sound_for(filter(_names_a_sound, labels)) if _names_a_sound(first) else None
    return sound.name if sound else plain_words(first).replace(" ", "_")


def sound_name(labels: Sequence[str], known: Container[str] = ()) -> str:
    """The sound for a model that knows these: a new one of its own, or else the nearest bundled."""
    name, nearest = own_name(labels), sound_for(labels)
    was_taught = name in known and name not in load_sounds()
    return nearest.name if nearest and not was_taught else name


def with_new_sounds(names: Iterable[str]) -> dict[str, Sound]:
    """The bundled sounds, which keep their indices, and then these in alphabetical order."""
    sounds = dict(load_sounds())
    for name in sorted(set(names) - set(sounds)):
        words = label_words(name)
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
    own = [name for name in sounds if _squeezed(name) == _squeezed(label)]
    return next(iter(exact + alike + own), None)


@cache
def _names_a_sound(label: str) -> bool:
    """Whether its sound's captions use the label's words.

    sounds.toml also files a hair dryer under vacuum_cleaner, which is no name for one.
    """
    if not (sound := sound_for([label])):
        return False
    texts = [sound.name, *(text for pair in sound.phrasings for text in pair)]
    return _squeezed(label) == _squeezed(sound.name) or _stems(label) <= _stems(" ".join(texts))


def _squeezed(text: str) -> str:
    return plain_words(text).replace(" ", "")


def _stems(text: str) -> set[str]:
    """The same for cry, cries and crying, and for clap and clapping."""
    words = (re.sub("(y?ing|ies|es|[esy])$", "", word) for word in plain_words(text).split())
    return {re.sub(r"(.)\1$", r"\1", word) for word in words}
