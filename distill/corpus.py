"""Everything that `--data` names, checked and decoded once into a cache."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_aac.distill.sounds import Sound, load_sounds, own_name, sound_name, with_new_sounds
from edge_aac.distill.sources.catalogue import open_sources
from edge_aac.distill.sources.checksums import mark, write_marks
from edge_aac.distill.sources.decoding import TRIMMED, WHOLE, cache_names, decode_all
from edge_aac.distill.sources.history import History
from edge_aac.distill.sources.licences import filter_licences
from edge_aac.distill.sources.published import MAX_SCRAPED_SECONDS
from edge_aac.distill.sources.records import SPLITS as SPLITS
from edge_aac.distill.sources.records import Entry, Problems, Source
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import SAMPLE_RATE, Floats

_MIN_SAMPLES = 800  # 50 ms

_Namer = Callable[[Sequence[str]], str]  # a clip's labels -> its sound's name


@dataclass(frozen=True)
class Recording:
    """A labelled recording, for the mixer."""

    path: Path
    sound: Sound
    split: str
    decoded: Path  # in the cache: float16 samples, trimmed of silence and with a peak of 1
    weight: float = 1.0  # of its source

    @property
    def collection(self) -> Path:
        return self.path.parent

    def samples(self) -> Floats:
        samples: Floats = np.fromfile(self.decoded, np.float16).astype(np.float32)
        return samples


@dataclass(frozen=True)
class Clip:
    """Captioned or bare audio, which is used as it was recorded."""

    path: Path
    name: str  # as its table gives it
    split: str
    captions: tuple[str, ...]  # none for bare audio
    weight: float  # of its source
    source: str
    length: int  # samples
    decoded: Path  # in the cache: float16 samples

    def samples(self, start: int = 0, stop: int | None = None) -> Floats:
        """Reads only this part. As with a slice, a `stop` past the end gives fewer samples."""
        start, stop, _ = slice(start, stop).indices(self.length)
        part = np.fromfile(self.decoded, np.float16, max(stop - start, 0), offset=2 * start)
        return part.astype(np.float32)


@dataclass(frozen=True)
class Corpus:
    sounds: dict[str, Sound]  # the bundled ones and then new ones, by index
    recordings: list[Recording]
    clips: list[Clip]
    trained_on: str = ""  # marks of the train and val audio, for a model's provenance


def read_corpus(
    data: Sequence[str],
    cache: Path,
    exclude_licences: Sequence[str] = (),
    new_sounds: bool = True,
    only_licences: Sequence[str] = (),
) -> Corpus:
    """All problems are raised together. What is used and what is left out goes to stderr."""
    problems = Problems()
    sources = open_sources(data, cache, problems)
    for source in sources:
        filter_licences(source, exclude_licences, only_licences)
    corpus = _assemble(sources, cache, new_sounds, problems)
    if data and not any(entry.split == "train" for source in sources for entry in source.entries):
        raise EdgeAacError(f"{', '.join(data)}: no clip is left to train on")
    return corpus


def read_unheard(
    data: Sequence[str],
    cache: Path,
    exclude_licences: Sequence[str],
    only_licences: Sequence[str],
    history: History,
) -> tuple[list[Recording], list[Entry]]:
    """For judging a model: the recordings of bundled sounds, and those of any it has not met."""
    problems = Problems()
    sources = open_sources(data, cache, problems)
    labelled = [entry for source in sources for entry in source.entries if entry.labels]
    added = history.sounds - load_sounds().keys()
    for source in sources:
        source.entries = [e for e in source.entries if e.labels and own_name(e.labels) not in added]
        for entry in source.entries:
            entry.captions = ()
        seen = (e for e in source.entries if e.split == "test" and history.trained_on(e))
        source.leave_out(seen, "the model trained on them")
        filter_licences(source, exclude_licences, only_licences)
    recordings = _assemble(sources, cache, False, problems).recordings
    if not labelled:
        raise EdgeAacError(f"{', '.join(data)}: no clip has a label")
    used = {clip.path for clip in recordings}
    return recordings, [
        entry
        for entry in labelled
        if not (entry.path in used or history.trained_on(entry) or own_name(entry.labels) in added)
    ]


def _assemble(sources: list[Source], cache: Path, new_sounds: bool, problems: Problems) -> Corpus:
    name_of: _Namer = own_name if new_sounds else sound_name
    for source in sources:
        source.leave_out((e for e in source.entries if e.alert), "alerts are only for judging")
        _drop_unusable_labels(source, new_sounds, problems)
    lengths = decode_all(sources, cache, problems)
    problems.check()
    for source in sources:
        _drop_unusable_audio(source, lengths)
    training = (entry for source in sources for entry in source.entries if entry.split == "train")
    sounds = with_new_sounds(name_of(entry.labels) for entry in training if entry.labels)
    recordings, clips = [], []
    for source in sources:
        untaught = [e for e in source.entries if e.labels and name_of(e.labels) not in sounds]
        _drop_labels(source, untaught, "their new sound has no training clip")
        for entry in source.entries:
            path, split, weight = entry.path, entry.split, source.weight
            for name in cache_names(entry):
                if name.endswith(WHOLE):
                    facts = entry.captions, weight, source.name, lengths[name]
                    clips.append(Clip(path, entry.name, split, *facts, cache / name))
                else:
                    sound = sounds[name_of(entry.labels)]
                    recordings.append(Recording(path, sound, split, cache / name, weight))
        _describe(source, name_of)
    marks = (mark(e) for source in sources for e in source.entries if e.split != "test")
    return Corpus(sounds, recordings, clips, write_marks(marks))


def _drop_unusable_labels(source: Source, new_sounds: bool, problems: Problems) -> None:
    unknown = [e for e in source.entries if e.labels and sound_name(e.labels) not in load_sounds()]
    if not new_sounds:
        _drop_labels(source, unknown, "their labels are not among the bundled sounds")
        return
    wordless = [entry for entry in unknown if not sound_name(entry.labels)]
    for entry in wordless:
        cause = f"the label {entry.labels[0]!r} has no word in it; give the sound's name"
        problems.add(f"{entry.where}: {cause}", "labels with no word")


def _drop_unusable_audio(source: Source, lengths: dict[str, int]) -> None:
    def is_short(entry: Entry, suffix: str) -> bool:
        return lengths.get(entry.checksum + suffix, _MIN_SAMPLES) < _MIN_SAMPLES

    silent = [entry for entry in source.entries if entry.labels and is_short(entry, TRIMMED)]
    _drop_labels(source, silent, "under 50 ms of sound")
    source.leave_out((e for e in source.entries if is_short(e, WHOLE)), "under 50 ms long")
    if source.scraped:
        longest = MAX_SCRAPED_SECONDS * SAMPLE_RATE
        uncut = (entry for entry in source.entries if lengths[entry.checksum + WHOLE] > longest)
        source.leave_out(uncut, "not cut to the ten seconds that are captioned")


def _drop_labels(source: Source, entries: list[Entry], reason: str) -> None:
    """A clip with captions is still of use; one without must not pass for bare audio."""
    source.leave_out((entry for entry in entries if not entry.captions), reason)
    captioned = [entry for entry in entries if entry.captions]
    source.remark([entry.name for entry in captioned], f"used for their captions alone: {reason}")
    for entry in captioned:
        entry.labels = ()


def _describe(source: Source, name_of: _Namer) -> None:
    kinds = {
        "labelled": [entry for entry in source.entries if entry.labels],
        "captioned": [entry for entry in source.entries if entry.captions],
        "bare": [entry for entry in source.entries if not (entry.labels or entry.captions)],
    }
    for kind, entries in kinds.items():
        if counts := Counter(entry.split for entry in entries):
            source.say(f"{kind} clips: {', '.join(f'{counts[s]:,} {s}' for s in SPLITS)}")
    _describe_labels(source, kinds["labelled"], name_of)
    source.say_remarks()


def _describe_labels(source: Source, entries: list[Entry], name_of: _Namer) -> None:
    """What became of each class, since a user may have meant something else by its name."""
    matches, new = set(), set()
    for labels in {entry.labels for entry in entries}:
        name, nearest = name_of(labels), sound_name(labels)
        if name not in load_sounds():
            new.add(name if name == nearest else f"{name} (apart from the bundled {nearest})")
        elif len(labels) == 1 and labels[0].lower() != name:
            matches.add(f"{labels[0].lower()} as {name}")
    source.say_list("new sounds", sorted(new))
    source.say_list("labels taken as bundled sounds", sorted(matches))
    mixed = [
        f"{entry.name} as {name_of(entry.labels)}"
        for entry in entries
        if len({name_of([label]) for label in entry.labels}) > 1
    ]
    source.remark(mixed, "with several labels, taken as one sound")
