"""Splitting captions into known phrases and single words, and building a lexicon from them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from edge_aac.lexicon import BLANK, NO_SOUND, Lexicon

MAX_VOCABULARY = 8_192  # tokens; each costs the student a row of weights
MAX_TOKENS = 64  # in one caption

_FITTING_SHARE = 0.995  # of the captions, that a decoder has room for
_REMEMBERED_CAPTIONS = 2**18


def plain_caption(text: str) -> str:
    """In lower case, and without punctuation except inside a word."""
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in "'-" else " " for c in text)
    return " ".join(filter(None, (word.strip("'-") for word in "".join(kept).split())))


class Splitter:
    """Takes the longest phrase at each point, or else one word.

    A one-pass decoder fills its slots independently. With whole phrases as tokens it cannot splice
    "a cat meows" and "a man speaks" into "a cat speaks".
    """

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = frozenset(phrases)
        by_length = sorted(map(str.split, filter(None, self._phrases)), key=len)
        self._longest = {words[0]: len(words) for words in by_length}  # by first word

    def __call__(self, caption: str) -> list[str]:
        words, pieces = caption.split(), []
        while words:
            sizes = range(min(self._longest.get(words[0], 1), len(words)), 1, -1)
            size = next((size for size in sizes if " ".join(words[:size]) in self._phrases), 1)
            pieces.append(" ".join(words[:size]))
            words = words[size:]
        return pieces


@dataclass(frozen=True)
class Vocabulary:
    lexicon: Lexicon
    length: int  # tokens: nearly every caption has at most this many


def build_vocabulary(
    captions: Iterable[str], phrases: Mapping[str, int], start: Lexicon | None = None
) -> Vocabulary:
    """`phrases` gives each one's sound, or NO_SOUND. The tokens of `start` keep their places."""
    start = start or Lexicon([""], [NO_SOUND], [[]])
    split = Splitter([*phrases, *start.tokens])
    counts: Counter[str] = Counter()
    lengths: Counter[int] = Counter()
    pairs = {
        (start.tokens[first], start.tokens[second])
        for first, seconds in enumerate(start.follows)
        for second in seconds
    }
    for pieces in map(split, captions):
        counts.update(pieces)
        lengths[len(pieces)] += 1
        pairs.update(pairwise(["", *pieces, ""]))
    old = set(start.tokens)
    new = [token for token, _ in counts.most_common() if token not in old]
    new = sorted(new[: MAX_VOCABULARY - len(old)])
    ids = {token: index for index, token in enumerate([*start.tokens, *new])}
    assert ids[""] == BLANK
    follows: list[list[int]] = [[] for _ in ids]
    for first, second in sorted(pairs):
        if first in ids and second in ids:
            follows[ids[first]].append(ids[second])
    sounds = [*start.sounds, *(phrases.get(token, NO_SOUND) for token in new)]
    lexicon = replace(start, tokens=list(ids), sounds=sounds, follows=follows)
    return Vocabulary(lexicon, _usual_length(lengths))


class Encoder:
    def __init__(self, lexicon: Lexicon) -> None:
        split = Splitter(lexicon.tokens)
        ids = {token: index for index, token in enumerate(lexicon.tokens)}
        # Splitting a batch takes as long as a GPU needs to train on it.
        self._encode = lru_cache(_REMEMBERED_CAPTIONS)(
            lambda text: [ids[piece] for piece in split(text) if piece in ids]
        )

    def __call__(self, captions: Iterable[str]) -> list[list[int]]:
        """A word too rare for the vocabulary is left out."""
        return [self._encode(text).copy() for text in captions]


def _usual_length(lengths: Counter[int]) -> int:
    for length in range(1, MAX_TOKENS):
        fitting = sum(count for size, count in lengths.items() if size <= length)
        if fitting >= _FITTING_SHARE * lengths.total():
            return length
    return MAX_TOKENS
