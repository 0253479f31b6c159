"""A model's words and phrases, and the search that reads a caption from its slots."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_aac.frontend import Floats

BLANK = 0  # an empty slot; in `follows` it also stands for a caption's start and end
NO_SOUND = -1
DOUBT = 0.01  # no sound score counts as nearer to 0 or 1 than this

_BEAM = 6
_MIN_LOG_PROB = -7.0  # a slot's less likely tokens are not tried

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Lexicon:
    tokens: list[str]  # a word or a phrase each; tokens[BLANK] is ""
    sounds: list[int]  # for each token, the index of the label it names, or NO_SOUND
    follows: list[list[int]]  # for each token, those that came after it in training captions
    token_bonus: float = 0.0  # log-probability added for each token, against short captions
    sound_weight: float = 0.0  # times the log-odds of its sound, added for a token that names one

    def text(self, tokens: Tokens) -> str:
        return " ".join(self.tokens[token] for token in tokens)

    def named(self, tokens: Tokens) -> tuple[int, ...]:
        """The labels that a caption names, in its order."""
        return tuple(self.sounds[token] for token in tokens if self.sounds[token] != NO_SOUND)

    def allows(self, prefix: Tokens, token: int) -> bool:
        """Whether `token` (BLANK for the end) may come next: no unseen pair, no sound twice."""
        if token not in self._follows[prefix[-1] if prefix else BLANK]:
            return False
        sound = self.sounds[token]
        return sound == NO_SOUND or all(self.sounds[earlier] != sound for earlier in prefix)

    def is_whole(self, prefix: Tokens) -> bool:
        return not prefix or self.allows(prefix, BLANK)

    def decode(
        self, token_ids: NDArray[np.int32], log_probs: Floats, clip_scores: Floats
    ) -> tuple[Tokens, float]:
        """The best well-formed caption and its probability, by CTC prefix search.

        The first two arrays are (slots, candidates): BLANK, then the other tokens, best first.
        """
        # Each prefix has two probabilities: of paths that end in a blank, and in its last token.
        beam: dict[Tokens, list[float]] = {(): [1.0, 0.0]}
        for ids, scores in zip(token_ids.tolist(), log_probs.tolist(), strict=True):
            blank = math.exp(scores[0])
            grown = {prefix: [sum(paths) * blank, 0.0] for prefix, paths in beam.items()}
            for token, score in zip(ids[1:], scores[1:], strict=True):
                if score < _MIN_LOG_PROB:
                    break
                chance, boost = math.exp(score), self._boost(token, clip_scores)
                for prefix, (after_blank, after_token) in beam.items():
                    if prefix and prefix[-1] == token:
                        grown[prefix][1] += after_token * chance
                    elif self.allows(prefix, token):
                        paths = grown.setdefault((*prefix, token), [0.0, 0.0])
                        paths[1] += (after_blank + after_token) * chance * boost
            beam = self._prune(grown)
        best = max(filter(self.is_whole, beam), key=lambda prefix: sum(beam[prefix]))
        return best, sum(beam[best]) / math.prod(self._boost(token, clip_scores) for token in best)

    def _boost(self, token: int, clip_scores: Floats) -> float:
        """The slots alone can leave out a sound that the sound scores are sure of."""
        sound = self.sounds[token]
        score = 0.5 if sound == NO_SOUND else min(max(clip_scores.item(sound), DOUBT), 1 - DOUBT)
        return math.exp(self.token_bonus + self.sound_weight * math.log(score / (1 - score)))

    def _prune(self, beam: dict[Tokens, list[float]]) -> dict[Tokens, list[float]]:
        """Keep the likeliest prefixes, always with one among them that may end a caption."""
        if len(beam) <= _BEAM:
            return beam
        ranked = sorted(beam, key=lambda prefix: sum(beam[prefix]), reverse=True)
        kept = [*ranked[:_BEAM], next(filter(self.is_whole, ranked))]
        return {prefix: beam[prefix] for prefix in kept}

    @cached_property
    def _follows(self) -> list[frozenset[int]]:
        return [frozenset(tokens) for tokens in self.follows]
