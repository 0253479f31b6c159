"""A trained network's search settings and alert thresholds, chosen on validation audio."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

import numpy as np
import torch

from edge_aac.distill.feed import Feed
from edge_aac.distill.shards import Columns, count_clips
from edge_aac.distill.sounds import load_sounds
from edge_aac.distill.student import Student, read_captions
from edge_aac.distill.synthesis import SYNTHESISERS
from edge_aac.distill.targets import to_tensor, true_sounds
from edge_aac.distill.tokenizer import Encoder
from edge_aac.firmware_bench.metrics import score
from edge_aac.lexicon import Lexicon

Heard = TypeVar("Heard")

_BONUSES = (0.0, 0.25, 0.5, 0.75)
_SOUND_WEIGHTS = (0.0, 0.25, 0.5, 1.0)  # past 1, doubtful clips begin to get no caption at all
_MIN_CAPTIONED = 50  # fewer clips say little about a setting
_FALSE_ALERT_SHARE = 0.01  # of the mixtures without its sound, for one alert
_THRESHOLD_RANGE = 0.2, 0.9
_DEFAULT_THRESHOLD = 0.5
_MIN_RECORDED_SOUNDS = 30  # with less variety than this, few false alerts show


def tune_search(
    lexicon: Lexicon,
    validation: Feed,
    hear: Callable[[Columns], Heard],
    read: Callable[[Heard, Lexicon], list[str]],
) -> Lexicon:
    """For the best match with people's captions, or without those the best F1 on true sounds."""
    shards = [records for records in validation if "sounds" not in records]
    is_captioned = sum(map(count_clips, shards)) >= _MIN_CAPTIONED
    if not is_captioned:
        shards = [records for records in validation if "sounds" in records]
    heard = [hear(records) for records in shards]
    references = [row for records in shards for row in records["captions"].tolist()]

    @cache
    def quality(bonus: float, weight: float) -> float:
        tried = replace(lexicon, token_bonus=bonus, sound_weight=weight)
        captions = [caption for batch in heard for caption in read(batch, tried)]
        if is_captioned:
            return caption_quality(captions, references)
        return _sound_f1(lexicon, captions, [row[0] for row in references])

    weight = max(_SOUND_WEIGHTS, key=lambda weight: quality(_BONUSES[1], weight))
    bonus = max(_BONUSES, key=lambda bonus: quality(bonus, weight))
    return replace(lexicon, token_bonus=bonus, sound_weight=weight)


@torch.inference_mode()
def tune_student(student: Student, validation: Feed) -> dict[str, float]:
    """Set the student's search, and return its alert thresholds.

    They come from the mixtures without the sound, which are mostly real recordings. Those with an
    alarm or a shot are often synthesised, and score higher than real ones do.
    """
    student.lexicon = tune_search(
        student.lexicon, validation, lambda clips: student(to_tensor(clips["mel"])), read_captions
    )
    mixed = [records for records in validation if "sounds" in records]
    scores = torch.cat([student(to_tensor(records["mel"])).clip_logits for records in mixed])
    present = torch.cat([true_sounds(records, len(student.labels))[1] for records in mixed]).bool()
    is_varied = present.any(dim=0).sum() >= _MIN_RECORDED_SOUNDS + len(SYNTHESISERS)

    def threshold(sound: int) -> float:
        false = scores[~present[:, sound], sound].sigmoid()
        level = np.clip(false.quantile(1 - _FALSE_ALERT_SHARE).item(), *_THRESHOLD_RANGE)
        return round(float(level if is_varied else max(level, _DEFAULT_THRESHOLD)), 3)

    return {name: threshold(sound.index) for name, sound in load_sounds().items() if sound.alert}


def caption_quality(captions: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """Estimated SPIDEr-FL on the clips that hold a sound."""
    pairs = [pair for pair in zip(captions, references, strict=True) if any(pair[1])]
    scores = score([caption for caption, _ in pairs], [texts for _, texts in pairs])
    return scores.corpus["spider_fl_est"]


def _sound_f1(lexicon: Lexicon, captions: Sequence[str], truths: Sequence[str]) -> float:
    encode = Encoder(lexicon)
    said, true = (
        {
            (clip, sound)
            for clip, row in enumerate(encode(texts))
            for sound in lexicon.named((*row,))
        }
        for texts in (captions, truths)
    )
    return 2 * len(said & true) / max(1, len(said) + len(true))
