"""Every metric for a set of clips, and the ones that are made from the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.metrics.fluency import fluency_errors
from edge_aac.firmware_bench.metrics.overlap import bleu_4, cider_d, rouge_l
from edge_aac.firmware_bench.metrics.spice import spice
from edge_aac.firmware_bench.metrics.words import Words, split_words
from edge_aac.tables import MAX_CAPTION_CHARACTERS

TITLES = {
    "spider_fl_est": "SPIDEr-FL (estimate)",
    "spider_est": "SPIDEr (estimate)",
    "cider_d": "CIDEr-D",
    "spice_est": "SPICE (estimate)",
    "fluency_error_est": "Fluency error rate (estimate)",
    "bleu_4": "BLEU-4",
    "rouge_l": "ROUGE-L",
    "fense_est": "FENSE (estimate)",
    "similarity_est": "Sentence similarity (estimate)",
}


@dataclass(frozen=True)
class Scores:
    """Scores by metric; a key that ends in `_est` is an estimate of the official metric.

    `corpus` is the mean of `clips`, except that `bleu_4` pools its counts over the clips.
    """

    corpus: dict[str, float]
    clips: list[dict[str, float]]


def score(
    candidates: Sequence[str], references: Sequence[Sequence[str]], *, encoder: str | None = None
) -> Scores:
    """Score one raw caption a clip against that clip's references.

    CIDEr-D weighs words by how few clips use them, so one clip alone has no `cider_d`,
    `spider_est` or `spider_fl_est`. A sentence `encoder`, by hub id or folder, adds
    `similarity_est` and `fense_est`.
    """
    ours, theirs = _split(candidates, references)
    pairs = list(zip(ours, theirs, strict=True))
    metrics = {
        "bleu_4": [bleu_4([candidate], [clip]) for candidate, clip in pairs],
        "rouge_l": [rouge_l(candidate, clip) for candidate, clip in pairs],
        "spice_est": spice(ours, theirs),
        "fluency_error_est": [float(error) for error in fluency_errors(ours)],
    }
    clips = [dict(zip(metrics, row, strict=True)) for row in zip(*metrics.values(), strict=True)]
    if len(clips) > 1:
        for clip, cider in zip(clips, cider_d(ours, theirs), strict=True):
            spider = (cider + clip["spice_est"]) / 2
            spider_fl = after_fluency(spider, clip["fluency_error_est"])
            clip.update(cider_d=cider, spider_est=spider, spider_fl_est=spider_fl)
    if encoder is not None:
        from edge_aac.firmware_bench.metrics.similarity import load_encoder  # an extra

        similarities = load_encoder(encoder).similarities(ours, theirs)
        for clip, similarity in zip(clips, similarities, strict=True):
            fense = after_fluency(similarity, clip["fluency_error_est"])
            clip.update(similarity_est=similarity, fense_est=fense)
    corpus = {key: fmean(clip[key] for clip in clips) for key in clips[0]}
    corpus["bleu_4"] = bleu_4(ours, theirs)
    return Scores(corpus, clips)


def after_fluency(value: float, error: float) -> float:
    """In SPIDEr-FL and FENSE alike, a caption with a fluency error keeps a tenth of its score."""
    return value / 10 if error else value


def _split(
    candidates: Sequence[str], references: Sequence[Sequence[str]]
) -> tuple[list[Words], list[list[Words]]]:
    if isinstance(candidates, str) or any(isinstance(clip, str) for clip in references):
        raise EdgeAacError("give a list of candidates, and a list of references for each of them")
    if len(candidates) != len(references):
        raise EdgeAacError(f"{len(candidates)} candidates, but references for {len(references)}")
    if len(candidates) == 0:
        raise EdgeAacError("there are no captions to score")
    ours, theirs = [], []
    for number, (candidate, clip) in enumerate(zip(candidates, references, strict=True), 1):
        if max(map(len, [candidate, *clip])) > MAX_CAPTION_CHARACTERS:
            raise EdgeAacError(
                f"clip {number}: a caption is over the limit of"
                f" {MAX_CAPTION_CHARACTERS:,} characters"
            )
        ours.append(split_words(candidate))
        theirs.append([words for words in map(split_words, clip) if words])
        if not theirs[-1]:
            raise EdgeAacError(f"clip {number}: no reference has any words")
    return ours, theirs
