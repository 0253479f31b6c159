"""Labelled recordings, decoded once into a cache."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from edge_aac.audio import read_audio
from edge_aac.distill.progress import progress
from edge_aac.distill.sounds import Sound, load_sounds, sound_for
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import Floats
from edge_aac.model import write_atomically
from edge_aac.tables import read_rows

SPLITS = ("train", "val", "test")

_MIN_SAMPLES = 800  # 50 ms


@dataclass(frozen=True)
class Recording:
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


def read_corpus(
    data: Sequence[str], cache: Path, exclude_licences: Sequence[str] = (), new_sounds: bool = True
) -> Corpus:
    recordings = [clip for folder in data for clip in _read(Path(folder), cache, exclude_licences)]
    return Corpus(load_sounds(), recordings, [])


def _read(folder: Path, cache: Path, exclude_licences: Sequence[str]) -> list[Recording]:
    """The rows of `folder`/labels.csv whose labels map onto the vocabulary, decoded."""
    recordings = []
    splits_by_source: dict[str, str] = {}
    for row in read_rows(folder / "labels.csv", ["file_name", "labels", "split"]):
        path, split = folder / row.filled("file_name"), row["split"].lower()
        if split not in SPLITS:
            raise row.error(f"split is {row['split']!r}; use one of {', '.join(SPLITS)}")
        if not path.is_file():
            raise row.error(f"{path} does not exist")
        source = row.get("source") or row["file_name"]
        if splits_by_source.setdefault(source, split) != split:
            raise row.error(f"{source} is in both {splits_by_source[source]} and {split}")
        sound = sound_for(row["labels"].split(";"))
        if sound and not any(fnmatch(row.get("licence", ""), name) for name in exclude_licences):
            recordings.append(Recording(path, sound, split, cache / _cache_name(path)))
    if not any(recording.split == "train" for recording in recordings):
        raise EdgeAacError(f"{folder / 'labels.csv'}: no training clip has a label that we know")

    cache.mkdir(parents=True, exist_ok=True)
    missing = {clip.decoded: clip for clip in recordings if not clip.decoded.exists()}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        decoding = pool.map(_decode, missing.values())
        list(progress(decoding, "decoding", len(missing)))
    return [clip for clip in recordings if clip.decoded.stat().st_size >= 2 * _MIN_SAMPLES]


def _cache_name(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:24] + ".f16"


def _decode(recording: Recording) -> None:
    samples = read_audio(recording.path)
    peak = np.abs(samples).max()
    # Many clips are padded with digital silence, which would be mixed in as if it were the sound.
    heard = np.flatnonzero(np.abs(samples) > max(peak * 2e-3, 1e-4))
    trimmed = samples[heard[0] : heard[-1] + 1] / peak if len(heard) else samples[:0]
    write_atomically(recording.decoded, trimmed.astype(np.float16).tobytes())
