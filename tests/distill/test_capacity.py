import numpy as np

from edge_aac.distill.capacity import fitting_shares, measure
from edge_aac.distill.settings import StudentShape
from edge_aac.distill.tokenizer import build_vocabulary


def test_a_repeat_takes_a_slot_and_the_search_allows_only_seen_pairs():
    lexicon = build_vocabulary(["x y z", "x x", "x x y"], {"w": -1}).lexicon
    expected = {"x y z": (1, 1), "x x": (1, 0), "x x y": (0, 0), "z y": (1, 0), "x q": (0, 0)}
    assert {text: fitting_shares([text], lexicon, 3) for text in expected} == expected


def test_a_small_student_reads_back_captions_that_it_never_saw():
    rng = np.random.default_rng(0)
    captions = [" ".join(rng.permutation([*"bcdefg"])[:3]) for _ in range(300)]
    sizes = {"width": 32, "heads": 2, "feed_forward": 32, "blocks": 1}
    results = measure(captions, StudentShape(convolutions=[(1, 2, 2)] * 3, **sizes), steps=200)
    assert results["held out: fit"] == 1
    assert results["held out: exact match"] > 0.3  # one in 120 by chance
