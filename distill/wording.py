"""Captions for mixtures, worded from the times and levels of their sounds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from numpy.random import Generator

from edge_aac.distill.signals import pick
from edge_aac.distill.sounds import Sound
from edge_aac.lexicon import NO_SOUND

T = TypeVar("T")

REFERENCES = 5  # captions a clip, as in AudioCaps and Clotho

_CLAUSE, _NOUN = 0, 1  # the two forms in a phrasing
# The links that say "this, and after it that", with the form that follows each. Usual one first.
SEQUENCE_LINKS = {"followed by": _NOUN, "and then": _CLAUSE}
_OVERLAP_SECONDS = 0.25  # a sound that overlaps the last by less than this still follows it
_QUIET_DB = -10.0
_USUAL_SHARE = 0.75
_JOINING_PHRASES = (
    *SEQUENCE_LINKS,
    "and",
    "as",
    "while",
    "with",
    "in the background",
    "in the distance",
    "several times",
)


@dataclass(frozen=True)
class Event:
    sound: Sound
    start: float  # seconds
    end: float
    level_db: float = 0.0  # against the mixture's main sounds
    bursts: int = 1
    background: bool = False  # lasts the whole window, behind the others
    distant: bool = False


@dataclass(frozen=True)
class Glossary:
    """What a network is told of the sounds."""

    labels: list[str]
    phrases: dict[str, int]  # the label that each names, or NO_SOUND

    @classmethod
    def of(cls, sounds: Mapping[str, Sound], taught: Collection[int]) -> "Glossary":
        """The phrases of a sound that is not `taught` are mere words: no score holds them back."""
        return cls(
            list(sounds),
            {
                phrase: sound.index if sound and sound.index in taught else NO_SOUND
                for phrase, sound in known_phrases(sounds).items()
            },
        )


def known_phrases(sounds: Mapping[str, Sound]) -> dict[str, Sound | None]:
    """Every phrase that captions are made of, with the sound that it names."""
    named = {
        phrase: sound
        for sound in sounds.values()
        for phrasing in sound.phrasings
        for phrase in phrasing
    }
    return {**dict.fromkeys(_JOINING_PHRASES), **named}


def in_sequence(events: Sequence[Event]) -> list[list[Event]]:
    """Groups of overlapping sounds, each group over before the next begins."""
    groups: list[list[Event]] = []
    for event in sorted(events, key=lambda event: event.start):
        if groups and event.start < max(other.end for other in groups[-1]) - _OVERLAP_SECONDS:
            groups[-1].append(event)
        else:
            groups.append([event])
    return [sorted(group, key=_mention_order) for group in groups]


def describe(events: Sequence[Event], rng: Generator | None = None) -> str:
    """A caption: in the usual words, or with `rng` in varied ones.

    "and" only ever joins clauses, so each phrase's form follows from the token before it, and a
    decoder that keeps to seen pairs of tokens stays grammatical.
    """
    if not events:
        return ""
    behind = sorted((event for event in events if event.background), key=_mention_order)
    first, *later = in_sequence([event for event in events if not event.background])
    quiet = [event for event in behind if event.level_db <= _QUIET_DB]
    loud = [event for event in behind if event not in quiet]
    words = [_list(first, _CLAUSE, rng)]
    if len(events) == 1 and first[0].sound.kind == "count" and first[0].bursts >= 3:
        words.append("several times")
    for group in later:
        links = list(SEQUENCE_LINKS.items())
        link, form = _choose(rng, links if len(group) == 1 else links[1:])
        words += [link, _list(group, form, rng)]
    if loud:
        # After a sequence, "and" would tie the background to its last sound alone.
        link = _choose(rng, ["while", "as"] if later else ["and", "while", "as"])
        words += [link, _list(loud, _CLAUSE, rng)]
    if quiet:
        link, form = ("with", _NOUN) if len(quiet) == 1 else ("as", _CLAUSE)
        words += [link, _list(quiet, form, rng), "in the background"]
    return " ".join(words)


def reference_captions(events: Sequence[Event], rng: Generator) -> list[str]:
    return [describe(events, rng) for _ in range(REFERENCES)]


def _mention_order(event: Event) -> tuple[bool, int]:
    return event.distant, event.sound.index


def _list(events: Sequence[Event], form: int, rng: Generator | None) -> str:
    return " and ".join(
        _choose(rng, event.sound.phrasings)[form] + (" in the distance" if event.distant else "")
        for event in events
    )


def _choose(rng: Generator | None, options: Sequence[T]) -> T:
    if rng is None or len(options) == 1 or rng.random() < _USUAL_SHARE:
        return options[0]
    return pick(rng, options[1:])
