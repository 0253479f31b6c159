import json
from dataclasses import replace

import numpy as np
import pytest

from edge_aac.distill.sounds import load_sounds
from edge_aac.distill.wording import (
    REFERENCES,
    SEQUENCE_LINKS,
    Event,
    describe,
    in_sequence,
    reference_captions,
)
from edge_aac.firmware_bench.datasets import Clip, DataSet, demo_set
from edge_aac.firmware_bench.intervals import wilson
from edge_aac.firmware_bench.mixtures import mixture_outcomes
from edge_aac.firmware_bench.pages import write_report
from edge_aac.firmware_bench.quality import judge
from tests.firmware_bench import made_up

SOUNDS = load_sounds()
DOG, SIREN, RAIN, KNOCK = (
    SOUNDS[name].phrasings[0][0] for name in ("dog_barking", "siren", "rain", "knock")
)
THEN = next(iter(SEQUENCE_LINKS))
PAIR = f"{DOG} {THEN} {SIREN} while {RAIN}"


def captioned(*truths):
    return DataSet("clips", "captions", [Clip(str(n), None, t) for n, t in enumerate(truths)])


def random_events(rng):
    sounds = list(SOUNDS.values())
    events = []
    for index in rng.choice(len(sounds), rng.integers(1, 5), replace=False):
        start, behind = 3 * rng.integers(3), bool(events) and rng.random() < 0.3
        level, bursts, distant = rng.uniform(-19, 0), rng.integers(1, 5), rng.random() < 0.2
        events.append(
            Event(sounds[index], start, start + 2, level, bursts, behind, distant and not behind)
        )
    return events


def test_the_truth_read_from_references_is_that_of_the_events():
    rng, pairs = np.random.default_rng(0), 0
    for _ in range(400):
        events = random_events(rng)
        data = captioned(tuple(reference_captions(events, rng)))
        groups = in_sequence([event for event in events if not event.background])
        right = [True] if list(map(len, groups)) == [1, 1] else []
        pairs += len(right)
        assert mixture_outcomes(data, [describe(events, rng)]) == {
            "names_absent_sound": [False],
            "sounds_named": [True] * len(events),
            "pair_named": right,
            "order_right": right,
            "unknown_wording": [False],
        }, data.clips[0].truth
        backwards = [replace(event, start=-event.end, end=-event.start) for event in events]
        assert mixture_outcomes(data, [describe(backwards)])["order_right"] == [False] * len(right)
    assert pairs > 40


@pytest.mark.parametrize(
    ("caption", "absent", "named", "order"),
    [
        *((f"{DOG} {link} {SIREN}", False, 2, [True]) for link in SEQUENCE_LINKS),
        (f"{DOG.capitalize()}, {THEN} {SIREN}.", False, 2, [True]),
        (f"{DOG} and {KNOCK} {THEN} {SIREN}", True, 2, [True]),
        (f"{SIREN} {THEN} {DOG}", False, 2, [False]),
        (f"{DOG} and {SIREN} {THEN} {RAIN}", False, 3, [False]),
        (f"{DOG} {THEN} {RAIN} while {SIREN}", False, 3, [False]),
        (f"{DOG} {THEN} {KNOCK}", True, 1, []),
        ("", False, 0, []),
    ],
)
def test_a_caption_is_judged_by_what_it_says(caption, absent, named, order):
    outcomes = mixture_outcomes(captioned((PAIR,) * REFERENCES), [caption])
    assert outcomes["names_absent_sound"] == [absent] and sum(outcomes["sounds_named"]) == named
    assert outcomes["pair_named"] == [bool(order)] and outcomes["order_right"] == order


@pytest.mark.parametrize(
    "references", [(DOG,), (DOG,) * 4 + (f"{DOG} rather angrily",), (DOG,) * 4 + (PAIR,)]
)
def test_peoples_captions_get_no_counts(references):
    result = judge(captioned((PAIR,) * REFERENCES, references), {"0": PAIR, "1": DOG})
    assert result.counts is None and "order_right" not in result.metrics


def test_the_demo_set_is_recognised():
    demo = demo_set()
    assert all(mixture_outcomes(demo, [clip.truth[0] for clip in demo.clips])["sounds_named"])


def test_every_report_has_the_counts_and_says_whose_words_it_could_not_read(tmp_path):
    data = captioned(*[(PAIR,) * REFERENCES] * 3)
    ours = judge(data, {"0": PAIR, "1": f"{SIREN} {THEN} {DOG}", "2": KNOCK})
    theirs = judge(data, {"0": "some mutt yaps", "1": DOG, "2": DOG})
    rows = (
        made_up.row("teacher", kind="teacher", results=[ours]),
        made_up.row("free", results=[theirs]),
    )
    write_report(made_up.report(*rows), [], tmp_path)
    first, second = (
        row["results"][0] for row in json.loads((tmp_path / "report.json").read_text())["rows"]
    )
    assert first["counts"] == {
        "names_absent_sound": [1, 3],
        "sounds_named": [5, 9],
        "pair_named": [2, 3],
        "order_right": [1, 2],
        "unknown_wording": [0, 3],
    }
    assert first["intervals"]["order_right"] == list(wilson(1, 2))
    assert "order_right" not in second["counts"]
    for name in ("report.md", "report.html"):
        page = (tmp_path / name).read_text()
        assert "Order right" in page and "1/2 [9.5%, 90.5%]" in page
        assert "free: 1/3 captions have words outside" in page and "teacher: 0/3" not in page
