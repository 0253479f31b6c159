"""The figures in docs/metrics.md."""

import pytest

from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.metrics.overlap import bleu_4, cider_d, rouge_l
from edge_aac.firmware_bench.metrics.training import agreement
from edge_aac.firmware_bench.metrics.training.sources import official_clips
from edge_aac.firmware_bench.metrics.words import split_words


def test_the_exact_metrics_match_on_every_clotho_clip(shared):
    clips = official_clips(shared, "Clotho")
    ours = [split_words(clip.candidate) for clip in clips]
    theirs = [[split_words(reference) for reference in clip.references] for clip in clips]
    found = {
        "cider_d": cider_d(ours, theirs),
        "bleu_4": [bleu_4([a], [b]) for a, b in zip(ours, theirs, strict=True)],
        "rouge_l": list(map(rouge_l, ours, theirs)),
    }
    for key, scores in found.items():
        assert scores == pytest.approx([clip.scores[key] for clip in clips], abs=1e-6)


@pytest.mark.parametrize(("dataset", "correlation"), [("Clotho", 0.93), ("AudioCaps", 0.79)])
def test_the_estimates_follow_the_official_scores(shared, dataset, correlation):
    figures = agreement.official_agreement(shared, dataset)
    low, found, high = (figures[f"held-out spice correlation{end}"] for end in (" from", "", " to"))
    assert found > correlation and found - 0.06 < low < found < high < found + 0.06
    assert abs(figures["held-out spider_fl bias"]) < 0.005
    assert abs(figures["whole-file spider_fl bias"]) < 0.005
    assert figures["false alarms"] < 0.01


def test_the_fluency_detector_agrees_with_people(shared):
    assert agreement.fluency_f1(shared) > 0.85


def test_errors_put_into_real_candidates_are_caught(shared):
    caught = agreement.faults_caught(shared)
    assert min(caught.values()) > 0.85
    assert min(caught["doubled_words"], caught["dropped_word"]) > 0.95


def test_human_pairs_are_scored_against_references_that_hold_neither_caption(shared):
    pairs = list(agreement.judged_pairs(shared, "Clotho"))
    assert len(pairs) > 1_500
    for first, second, references, vote in pairs:
        assert vote != 0
        assert references and first not in references and second not in references


def test_fense_prefers_what_people_prefer(shared):
    try:
        share = agreement.human_agreement(shared, "Clotho", "Xenova/all-MiniLM-L6-v2")
    except EdgeAacError as error:
        pytest.skip(f"needs the sentence encoder: {error}")
    assert share > 0.75
