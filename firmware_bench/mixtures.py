"""Whether captions are true to test mixtures, whose references say exactly what is in them."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge_aac.distill.sounds import Sound, load_sounds
from edge_aac.distill.tokenizer import Splitter, plain_caption
from edge_aac.distill.wording import REFERENCES, SEQUENCE_LINKS, known_phrases
from edge_aac.firmware_bench.datasets import DataSet

_SAME_GROUP = "and"  # after a sequence, every other link brings in the background


@dataclass(frozen=True)
class _Statement:
    """What a caption says."""

    turns: dict[str, int]  # each sound it names, and the sequence links before that
    foreground: list[str]
    is_known: bool  # it is made wholly of known phrases

    @property
    def pair(self) -> tuple[str, str] | None:
        """The foreground, if it is two sounds, one after the other."""
        if [self.turns[sound] for sound in self.foreground] != [0, 1]:
            return None
        return self.foreground[0], self.foreground[1]

    def has_in_order(self, first: str, second: str) -> bool:
        return self.turns[first] < self.turns[second] and second in self.foreground


def mixture_outcomes(data: DataSet, captions: Sequence[str]) -> dict[str, list[bool]]:
    """Nothing for people's references: they leave sounds out, so an absence proves nothing."""
    phrases, truths = known_phrases(load_sounds()), []
    split = Splitter(phrases)
    for clip in data.clips:
        truth, *others = references = [_read(text, split, phrases) for text in clip.truth]
        if (
            len(references) != REFERENCES
            or not all(reference.is_known for reference in references)
            or any(other.turns != truth.turns for other in others)
        ):
            return {}
        truths.append(truth)
    cases = [
        (truth, _read(text, split, phrases)) for truth, text in zip(truths, captions, strict=True)
    ]
    pairs = [
        (truth.pair, said, said.turns.keys() >= {*truth.pair})
        for truth, said in cases
        if truth.pair
    ]
    return {
        "names_absent_sound": [bool(said.turns.keys() - truth.turns) for truth, said in cases],
        "sounds_named": [sound in said.turns for truth, said in cases for sound in truth.turns],
        "pair_named": [has_both for _, _, has_both in pairs],
        "order_right": [said.has_in_order(*pair) for pair, said, has_both in pairs if has_both],
        "unknown_wording": [not said.is_known for _, said in cases],
    }


def _read(caption: str, split: Splitter, phrases: dict[str, Sound | None]) -> _Statement:
    pieces = split(plain_caption(caption))
    known = [piece for piece in pieces if piece in phrases]
    turns: dict[str, int] = {}
    foreground, turn, is_behind = [], 0, False
    for before, piece in zip(["", *known], known, strict=False):
        if piece in SEQUENCE_LINKS:
            turn, is_behind = turn + 1, False
        elif (sound := phrases[piece]) and sound.name not in turns:
            is_behind |= bool(turns) and before not in (_SAME_GROUP, *SEQUENCE_LINKS)
            turns[sound.name] = turn
            foreground += [] if is_behind else [sound.name]
    return _Statement(turns, foreground, known == pieces)
