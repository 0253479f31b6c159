"""An estimate of FENSE's fluency error detector (Zhou et al. 2022)."""

from collections.abc import Sequence
from functools import cache

from edge_aac.firmware_bench.metrics.network import Features, Network, spelling_features
from edge_aac.firmware_bench.metrics.wordnet import wordnet
from edge_aac.firmware_bench.metrics.words import Words
from edge_aac.logistic import sigmoid

THRESHOLD = 0.9  # of the error probability, as in the official detector

_FILLERS = frozenset(["a", "an", "the", "is", "are", "some", "its"])
_LONGEST_RUN = 5  # words


def fluency_errors(captions: Sequence[Words]) -> list[bool]:
    return [probability > THRESHOLD for probability in error_probabilities(captions)]


def error_probabilities(captions: Sequence[Words]) -> list[float]:
    """An empty caption has no error."""
    network = _network()
    probabilities = [0.0] * len(captions)
    for indices, states in network.encode([caption_features(words) for words in captions]):
        errors = sigmoid(network.linear("error", states.max(axis=1)))[:, 0]
        for index, probability in zip(indices, errors.tolist(), strict=True):
            probabilities[index] = probability
    return probabilities


def caption_features(words: Words) -> Features:
    """Spelling, and what each word repeats: a small LSTM cannot work that out for itself."""
    lemmas = [None if word in _FILLERS else wordnet().lemma(word) for word in words]
    content = [lemma for lemma in lemmas if lemma]
    exact, loose = _repeated_runs(words), iter(_repeated_runs(content))
    features = []
    for index, (word, lemma) in enumerate(zip(words, lemmas, strict=True)):
        gap = next((gap for gap in (1, 2, 3) if gap <= index and words[index - gap] == word), 0)
        echoed = lemma is not None and lemma in lemmas[index + 1 :]
        features.append(
            [
                *spelling_features(word),
                f"repeats {exact[index]} gap {gap}",
                f"restates {next(loose) if lemma else None} echoed {echoed}",
            ]
        )
    return features


def _repeated_runs(words: Sequence[str]) -> list[int]:
    """For each word, the longest run that ends with it and came earlier, synonyms allowed."""
    same = wordnet().are_synonyms
    longest = []
    runs: list[int] = []
    for index, word in enumerate(words):
        runs = [
            1 + (runs[earlier - 1] if earlier else 0) if same(word, words[earlier]) else 0
            for earlier in range(index)
        ]
        longest.append(min(max(runs, default=0), _LONGEST_RUN))
    return longest


@cache
def _network() -> Network:
    return Network("fluency")
