"""The data that rows are judged on: the held-out clips of each `--data` source."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np

from edge_aac.audio import read_audio
from edge_aac.distill.mixer import Mixer
from edge_aac.distill.sounds import load_sounds, sound_name
from edge_aac.distill.sources.catalogue import open_sources
from edge_aac.distill.sources.history import History
from edge_aac.distill.sources.licences import filter_licences
from edge_aac.distill.sources.published import MAX_SCRAPED_SECONDS
from edge_aac.distill.sources.records import Entry, Problems, Source
from edge_aac.distill.wording import reference_captions
from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.metrics.words import split_words
from edge_aac.firmware_bench.report import DataKind, unused_name
from edge_aac.frontend import SAMPLE_RATE, Floats
from edge_aac.storage import user_cache

_DEMO_CLIPS = 48
_DEMO_SECONDS = 10.0


@dataclass(frozen=True)
class Clip:
    name: str
    load: Callable[[], Floats]
    truth: tuple[str, ...]  # its reference captions, its sound, or its alerts
    subset: str = ""


@dataclass(frozen=True)
class DataSet:
    name: str
    kind: DataKind
    clips: list[Clip]
    table: Path | None = None
    smoke_test: bool = False

    @property
    def fingerprint(self) -> str:
        answers = [(clip.name, clip.truth) for clip in self.clips]
        return hashlib.sha256(ascii(answers).encode()).hexdigest()[:12]

    @property
    def answers(self) -> list[str]:
        """Every sound or alert that some clip has."""
        return sorted({answer for clip in self.clips for answer in clip.truth})

    def subsets(self) -> list["DataSet"]:
        """One for each value of the table's `dataset` column, where it has several."""
        groups: dict[str, list[Clip]] = {}
        for clip in self.clips:
            groups.setdefault(clip.subset, []).append(clip)
        return [
            replace(self, name=f"{self.name}/{subset}", clips=clips)
            for subset, clips in sorted(groups.items())
            if subset and len(groups) > 1
        ]


def open_data(
    data: Sequence[str | Path],
    history: History | None = None,
    exclude_licences: Sequence[str] = (),
    only_licences: Sequence[str] = (),
) -> list[DataSet]:
    """The data sets in these sources, captioned ones first; without a source, the demo set."""
    problems = Problems()
    sources = open_sources(list(map(str, data)), user_cache(), problems, only_test=True)
    problems.check()
    found: list[DataSet] = []
    for source in sources:
        filter_licences(source, exclude_licences, only_licences)
        for one in _data_sets(source, history or History()):
            found.append(replace(one, name=unused_name(one.name, [old.name for old in found])))
    if data and not found:
        raise EdgeAacError(
            f"{', '.join(map(str, data))}: no test clip has a caption, label or alert to judge by"
        )
    return sorted(found, key=lambda one: one.kind != "captions") or [demo_set()]


def demo_set() -> DataSet:
    """Mixtures of synthesised sounds: enough to show that a level works, not how well."""
    mixer = Mixer([], "test")
    rng = np.random.default_rng(0)
    mixtures = (mixer.mix(index, _DEMO_SECONDS) for index in count())
    clips = [
        Clip(
            f"demo_{number:02}",
            mixture.samples.copy,
            tuple(reference_captions(mixture.events, rng)),
        )
        for number, mixture in enumerate(islice((m for m in mixtures if m.events), _DEMO_CLIPS))
    ]
    return DataSet("demo", "captions", clips, smoke_test=True)


def _data_sets(source: Source, history: History) -> list[DataSet]:
    """A kind of answer that cannot be judged is an error only if no other kind can be."""
    if source.scraped:
        source.leave_out(filter(_is_broken, source.entries), "their audio is broken or not cut")
    known = load_sounds().keys() | history.sounds
    labelled = [entry for entry in source.entries if entry.labels]
    unknown = {entry for entry in labelled if sound_name(entry.labels, known) not in known}
    names = [entry.name for entry in labelled if entry in unknown]
    source.remark(names, "left out of accuracy: no model knows their sounds")
    kinds: dict[DataKind, list[Entry]] = {
        "captions": [entry for entry in source.entries if entry.captions],
        "sounds": [entry for entry in labelled if entry not in unknown],
        "alerts": [entry for entry in source.entries if entry.alert],
    }
    bare = [e.name for e in source.entries if not (e.captions or e.labels or e.alert)]
    source.remark(bare, "left out: no caption, label or alert to judge by")
    found, faults = [], []
    for kind, entries in kinds.items():
        if entries or (kind == "sounds" and labelled):
            judged = _unheard(source, entries, history)
            clips = [_clip(entry, kind, history) for entry in judged]
            data = DataSet(source.name, kind, clips, judged[0].table if judged else None)
            if fault := _fault(data):
                faults.append(fault)
            else:
                found.append(data)
    source.say_remarks()
    if faults and not found:
        raise EdgeAacError(f"{source.name}: {'; '.join(faults)}")
    for fault in faults:
        source.say(fault)
    return found


def _unheard(source: Source, entries: list[Entry], history: History) -> list[Entry]:
    """The test clips; or every clip of a user's data that has no splits and built no model.

    Either way, none that a model has trained on.
    """
    heard: list[Entry] = []
    unheard: list[Entry] = []
    for entry in entries:
        (heard if history.trained_on(entry) else unheard).append(entry)
    built_a_model = bool(heard) and len(heard) >= len(unheard)
    if source.terms or built_a_model or not all(entry.assigned for entry in entries):
        heard, unheard = ([one for one in part if one.split == "test"] for part in (heard, unheard))
    source.remark([entry.name for entry in heard], "left out: a model in this run trained on them")
    if built_a_model:
        source.say(f"a model was built from it, so only {len(unheard):,} test clips are judged")
    return unheard


def _clip(entry: Entry, kind: DataKind, history: History) -> Clip:
    truths = {
        "captions": entry.captions,
        "sounds": (sound_name(entry.labels, history.sounds),),
        "alerts": () if entry.alert == "none" else (entry.alert,),
    }
    return Clip(entry.name, partial(read_audio, entry.path), truths[kind], entry.subset)


def _fault(data: DataSet) -> str | None:
    if len({clip.name for clip in data.clips}) < len(data.clips):
        return "two of its tables give one name to different test clips"
    if data.kind == "captions" and len(data.clips) < 2:
        return "one clip alone has no CIDEr-D; give two or more captioned test clips"
    for clip in data.clips if data.kind == "captions" else ():
        if not any(map(split_words, clip.truth)):
            return f"no caption of {clip.name} has any words"
    if data.kind == "sounds" and len(data.answers) < 2:
        return "accuracy needs test clips of two or more known sounds"
    return "no clip has an alert" if data.kind == "alerts" and not data.answers else None


def _is_broken(entry: Entry) -> bool:
    try:
        return len(read_audio(entry.path)) > MAX_SCRAPED_SECONDS * SAMPLE_RATE
    except EdgeAacError:
        return True
