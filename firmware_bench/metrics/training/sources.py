"""The reference data that the estimates are trained on and checked against."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_aac.firmware_bench.metrics.words import Words, split_words
from edge_aac.tables import read_references, read_rows

OFFICIAL_FILES = {"Clotho": "official_clotho.csv", "AudioCaps": "official_audiocaps_part.csv"}
TUNING_HALF, REPORTING_HALF = slice(0, None, 2), slice(1, None, 2)
CONJUNCTIONS = {"and", "while", "as", "then", "followed", "with", "before", "after"}
JOINERS = [("and",), ("and",), ("while",), ("as",), ("and", "then"), ("followed", "by")]


@dataclass(frozen=True)
class OfficialClip:
    candidate: str
    references: list[str]
    scores: dict[str, float]


def official_clips(data: Path, dataset: str) -> list[OfficialClip]:
    clips = []
    for row in read_rows(data / "metrics" / OFFICIAL_FILES[dataset], ["fname", "cands", "mrefs"]):
        del row["fname"]
        candidate, references = row.pop("cands"), json.loads(row.pop("mrefs"))
        clips.append(OfficialClip(candidate, references, {k: float(v) for k, v in row.items()}))
    return clips


def training_captions(data: Path) -> list[Words]:
    """The distinct human captions of AudioCaps' and Clotho's training splits."""
    clotho = read_references(data / "text" / "clotho_captions_development.csv")
    audiocaps = read_rows(data / "text" / "audiocaps_train.csv", ["caption"])
    captions = [row["caption"] for row in audiocaps]
    captions += [caption for clip in clotho.values() for caption in clip]
    return sorted(set(filter(None, map(split_words, captions))))


def joined_captions(captions: Sequence[Words], count: int, rng: random.Random) -> list[Words]:
    """Pairs of one-clause captions joined as captioning systems join them, which people do less."""
    clauses = [words for words in captions if len(words) <= 8 and not CONJUNCTIONS & set(words)]
    joined = []
    for _ in range(count):
        first, second = rng.sample(clauses, 2)
        ending = rng.choice(["", "", "", "in the background", "in the distance"])
        joined.append((*first, *rng.choice(JOINERS), *second, *ending.split()))
    return joined


def human_fluency_labels(data: Path) -> list[tuple[Words, bool]]:
    """For reporting only: nothing may be trained or tuned on these."""
    rows = read_rows(data / "metrics" / "fluency_annotations_723.csv", ["caption", "fluency_issue"])
    return [(split_words(row["caption"]), row["fluency_issue"] == "1") for row in rows]


def f1(found: Sequence[bool], true: Sequence[bool]) -> float:
    return 2 * sum(a and b for a, b in zip(found, true, strict=True)) / (sum(found) + sum(true))
