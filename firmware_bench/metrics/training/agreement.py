"""The figures in docs/metrics.md: our estimates against official scores and human judgements."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from statistics import correlation, fmean

import typer

from edge_aac.firmware_bench.intervals import fisher
from edge_aac.firmware_bench.metrics import score
from edge_aac.firmware_bench.metrics.fluency import THRESHOLD, fluency_errors
from edge_aac.firmware_bench.metrics.parser import parse
from edge_aac.firmware_bench.metrics.scores import after_fluency
from edge_aac.firmware_bench.metrics.training import sources
from edge_aac.firmware_bench.metrics.training.faults import FAULTS
from edge_aac.firmware_bench.metrics.words import split_words

_JUDGED_FILES = {"Clotho": "clotho_eval.json", "AudioCaps": "audiocaps_eval.json"}


def main(data: Path, encoder: str | None = None) -> None:
    figures = {"Fluency F1 on human labels": fluency_f1(data)}
    figures.update({f"Caught: {kind}": share for kind, share in faults_caught(data).items()})
    for dataset in sources.OFFICIAL_FILES:
        found = official_agreement(data, dataset)
        if encoder:
            found["human pairs"] = human_agreement(data, dataset, encoder)
        figures.update({f"{dataset}: {name}": figure for name, figure in found.items()})
    for name, figure in figures.items():
        print(f"{name:<52}{figure:8.4f}")


def fluency_f1(data: Path) -> float:
    captions, labels = zip(*sources.human_fluency_labels(data), strict=True)
    return sources.f1(fluency_errors(captions), labels)


def faults_caught(data: Path) -> dict[str, float]:
    """The share of each kind of error that is found once put into the held-out candidates."""
    candidates = {
        split_words(clip.candidate)
        for dataset in sources.OFFICIAL_FILES
        for clip in sources.official_clips(data, dataset)[sources.REPORTING_HALF]
    }
    parses, rng = parse(sorted(candidates)), random.Random(0)
    return {
        fault.__name__: fmean(fluency_errors([w for tokens in parses if (w := fault(tokens, rng))]))
        for fault in FAULTS
    }


def official_agreement(data: Path, dataset: str) -> dict[str, float]:
    """Figures named `held-out` are from the half that nothing was fitted to."""
    clips = sources.official_clips(data, dataset)
    ours = score([clip.candidate for clip in clips], [clip.references for clip in clips]).clips
    theirs = []
    for our, clip in zip(ours, clips, strict=True):
        # The AudioCaps file has no CIDEr-D; ours is exact.
        spider = (clip.scores.get("cider_d", our["cider_d"]) + clip.scores["spice"]) / 2
        error = clip.scores["error_prob"] > THRESHOLD
        theirs.append(
            {
                "spice": clip.scores["spice"],
                "spider_fl": after_fluency(spider, error),
                "error": error,
            }
        )
    flags = [
        our["fluency_error_est"]
        for our, their in zip(ours, theirs, strict=True)
        if not their["error"]
    ]
    figures = {"false alarms": fmean(flags)}
    for part, rows in (("held-out", sources.REPORTING_HALF), ("whole-file", slice(None))):
        for key in ("spice", "spider_fl"):
            estimates = [clip[f"{key}_est"] for clip in ours[rows]]
            official = [clip[key] for clip in theirs[rows]]
            errors = [a - b for a, b in zip(estimates, official, strict=True)]
            figures[f"{part} {key} official"] = fmean(official)
            figures[f"{part} {key} bias"] = fmean(errors)
            if part == "held-out":
                name = f"{part} {key} correlation"
                figures[name] = correlation(estimates, official)
                figures[f"{name} from"], figures[f"{name} to"] = fisher(figures[name], len(errors))
                figures[f"{part} {key} error a clip"] = fmean(map(abs, errors))
    return figures


def human_agreement(data: Path, dataset: str, encoder: str) -> float:
    """How often `fense_est` prefers the caption that most judges preferred."""
    firsts, seconds, references, votes = zip(*judged_pairs(data, dataset), strict=True)
    clips = score(firsts + seconds, references * 2, encoder=encoder).clips
    return fmean(
        (first["fense_est"] - second["fense_est"]) * vote > 0
        for first, second, vote in zip(clips, clips[len(votes) :], votes, strict=False)
    )


def judged_pairs(data: Path, dataset: str) -> Iterator[tuple[str, str, list[str], int]]:
    """Ties are dropped, and both captions meet the same references, which hold neither of them."""
    text = (data / "metrics" / _JUDGED_FILES[dataset]).read_text(encoding="utf-8")
    for clip in json.loads(text):
        for kind, pair in clip.items():
            if kind.startswith(("HC", "HI", "HM", "MM")) and pair and sum(pair[-1]):
                references = [caption for caption in clip["references"] if caption not in pair[:2]]
                yield pair[0], pair[1], references, sum(pair[-1])


if __name__ == "__main__":
    typer.run(main)
