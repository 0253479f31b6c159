"""Judging what a row heard against a data set's right answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from edge_aac.firmware_bench.datasets import DataSet
from edge_aac.firmware_bench.intervals import bootstrap, wilson
from edge_aac.firmware_bench.metrics import Scores, score
from edge_aac.firmware_bench.mixtures import mixture_outcomes
from edge_aac.firmware_bench.report import HEADLINE, Result

Heard = Mapping[str, Any]
"""By clip name, what the `Subject` method for the data's kind returned."""

_MIN_LABELLED_CLIPS = 50  # below this, a subset's accuracy says next to nothing


@dataclass(frozen=True)
class _Half(DataSet):
    """It is judged on the same alerts as the whole, even those that none of its clips has."""

    whole_answers: list[str] = field(default_factory=list)

    @property
    def answers(self) -> list[str]:
        return self.whole_answers


def unread_half(data: DataSet, part: DataSet | None = None) -> DataSet:
    """The 2nd, 4th, 6th... clips of `data`, or those of them that are in `part`.

    Whoever studies a model's errors on the other clips alone keeps these as a fair test.
    """
    part, unread = part or data, {clip.name for clip in data.clips[1::2]}
    clips = [clip for clip in part.clips if clip.name in unread]
    half = replace(part, name=f"{part.name}, unread half", clips=clips)
    return _Half(**vars(half), whole_answers=part.answers)


def views(data: DataSet, outside: Mapping[str, Heard], halves: bool = False) -> list[DataSet]:
    """The data set, and each part of it that gets figures of its own."""
    parts = _parts(data, outside)
    if not halves or data.kind == "sounds":
        return parts
    fewest = 2 if data.kind == "captions" else 1  # one clip alone has no CIDEr-D
    paired = [view for part in parts for view in (part, unread_half(data, part))]
    return [view for view in paired if len(view.clips) >= fewest]


def _parts(data: DataSet, outside: Mapping[str, Heard]) -> list[DataSet]:
    """The data set and its subsets.

    An outside system that captioned only some clips adds those as a part, so that every row
    can be compared with it on the same clips.
    """
    subsets = data.subsets()
    if data.kind == "alerts":
        return [data]
    if data.kind == "sounds":
        large = [part for part in subsets if len(part.clips) >= _MIN_LABELLED_CLIPS]
        return [data, *(part for part in large if len(part.answers) > 1)]
    covered = [
        replace(part, name=f"{part.name}, captioned by {system}", clips=clips)
        for part in subsets or [data]
        for system, heard in outside.items()
        if len(clips := [clip for clip in part.clips if clip.name in heard]) < len(part.clips)
    ]
    return [part for part in (data, *subsets, *covered) if len(part.clips) > 1]


def judge(data: DataSet, heard: Heard, encoder: str | None = None) -> Result | None:
    """None unless every clip was heard. A sentence `encoder` adds the FENSE estimate."""
    if not all(clip.name in heard for clip in data.clips):
        return None
    result = Result(data.name, data.kind, data.fingerprint, data.smoke_test, {}, {}, [])
    answers = [heard[clip.name] for clip in data.clips]
    if data.kind == "captions":
        _add_scores(result, score(answers, [clip.truth for clip in data.clips], encoder=encoder))
        _add_counts(result, mixture_outcomes(data, answers))
    else:
        outcomes = (_sound_outcomes if data.kind == "sounds" else _alert_outcomes)(data, answers)
        result.per_clip = [float(hit) for hit in outcomes[HEADLINE[data.kind]]]
        _add_counts(result, outcomes)
    return result


def _add_scores(result: Result, scores: Scores) -> None:
    headline = HEADLINE["captions"]
    result.metrics = scores.corpus
    result.per_clip = [round(clip[headline], 4) for clip in scores.clips]
    for key in ("cider_d", headline):
        result.intervals[key] = bootstrap([clip[key] for clip in scores.clips])


def _sound_outcomes(data: DataSet, heard: Sequence[dict[str, float]]) -> dict[str, list[bool]]:
    """Top-1 among the data's own sounds. A tie, as on silence, is wrong."""
    classes, right = data.answers, []
    for clip, scores in zip(data.clips, heard, strict=True):
        best_other = max(scores.get(sound, 0) for sound in classes if sound not in clip.truth)
        right.append(scores.get(clip.truth[0], 0) > best_other)
    return {HEADLINE["sounds"]: right}


def _alert_outcomes(data: DataSet, heard: Sequence[tuple[str, ...]]) -> dict[str, list[bool]]:
    """An alert that no clip is labelled with is not judged: it may really be there."""
    judged = data.answers
    pairs = [
        (set(clip.truth), set(raised).intersection(judged))
        for clip, raised in zip(data.clips, heard, strict=True)
    ]
    outcomes = {
        "found": [true <= raised for true, raised in pairs if true],
        "wrong": [not raised <= true for true, raised in pairs],
        HEADLINE["alerts"]: [raised == true for true, raised in pairs],
    }
    for alert in judged:
        outcomes[f"found_{alert}"] = [alert in raised for true, raised in pairs if alert in true]
    return outcomes


def _add_counts(result: Result, outcomes: Mapping[str, Sequence[bool]]) -> None:
    """A figure with no cases to count is left out."""
    counts = {key: (sum(hits), len(hits)) for key, hits in outcomes.items() if hits}
    result.counts = counts or None
    result.metrics |= {key: count / total for key, (count, total) in counts.items()}
    result.intervals |= {key: wilson(*count) for key, count in counts.items()}
