"""The recordings under a folder, and what the names of its subfolders say about them."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from edge_aac.distill.sources.records import Entry, Problems
from edge_aac.errors import EdgeAacError
from edge_aac.folders import find_audio

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training", "development"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}

_NOT_CLASSES = {
    *("audio", "audios", "clips", "data", "files", "raw", "recordings", "samples", "sounds"),
    *("flac", "mp3", "wav", "wavs"),
}
_UNLABELLED = {"unlabeled", "unlabelled"}
# What Windows, macOS, Linux and Synology leave on a card or share. The first holds deleted files.
LITTER = ("$RECYCLE.BIN", "System Volume Information", "__MACOSX", "lost+found", "@eaDir")


class AudioFolder:
    """It is walked once, and only if something needs that."""

    def __init__(self, root: Path, problems: Problems) -> None:
        self.root, self._problems = root, problems

    @cached_property
    def files(self) -> list[Path]:
        faults: list[EdgeAacError] = []
        found = find_audio([str(self.root)], faults.append)
        files = [Path(file) for file in found if not self._is_litter(file)]
        # With no files, the layout says what it expected, which helps more.
        for fault in filterfalse(self._is_litter, faults) if files else ():
            self._problems.add(fault, "unreadable files")
        return files

    def named(self, name: str) -> list[Path]:
        """Files of this name in any subfolder; failing that, in another case or with a suffix."""
        files = self._by_name.get(_folded(name), [])
        return [file for file in files if file.name.strip() == name] or files

    def locate(self, name: str, base: Path) -> Path:
        """The file that a table in `base` means. If there is none, where it should have been."""
        relative = name.replace("\\", "/")
        for path in (base / name, base / relative, self.root / relative):
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on some odd names)
                return path
        *folders, last = relative.removeprefix("./").split("/")
        ending = _folded("/".join(["", *folders]))
        matches = [
            file
            for file in self.named(last)
            if _folded(f"/{file.parent.as_posix()}").endswith(ending)
        ]
        # A table in test/ must never take its clip from train/.
        if splits_among([base.name]):
            matches = [file for file in matches if base in file.parents]
        if len(matches) > 1:
            raise EdgeAacError(f"{name} could be {matches[0]} or {matches[1]}; give its path")
        return matches[0] if matches else base / relative

    def _is_litter(self, place: object) -> bool:
        inside = str(place).removeprefix(str(self.root))
        return any(f"{os.sep}{folder}" in inside for folder in LITTER)

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for file in self.files:
            index[_folded(file.name)].append(file)
            index[_folded(file.stem)].append(file)
        return index


def read_folders(audio: AudioFolder) -> list[Entry]:
    """With no table, a file's first subfolder that is no split or mere container is its label."""
    names = [file.relative_to(audio.root) for file in audio.files]
    placed = split_by_folder(names)
    classes = [_class_names(folders) for _, folders in placed]
    # An unpacked archive often has one folder around all the others.
    while len({parts[0] for parts in classes if parts}) == 1 and all(len(p) != 1 for p in classes):
        classes = [parts[1:] for parts in classes]
    inner: dict[str, str] = {}
    for outer, name in (parts[:2] for parts in classes if len(parts) > 1):
        if inner.setdefault(outer, name) != name:
            raise EdgeAacError(
                f"{audio.root}: the class could be {outer}, or its folders {inner[outer]} and"
                f" {name}; keep one level of class folders, or list the files in a table"
            )
    return [
        Entry(file, name.as_posix(), str(file.parent), labels=tuple(parts[:1]), stated_split=split)
        for file, name, (split, _), parts in zip(audio.files, names, placed, classes, strict=True)
    ]


def _class_names(folders: Sequence[str]) -> list[str]:
    if _UNLABELLED.intersection(map(str.lower, folders)):
        return []
    return [n for n in folders if n.lower() not in _NOT_CLASSES and any(map(str.isalpha, n))]


def split_by_folder(names: Sequence[Path]) -> list[tuple[str, list[str]]]:
    """For each relative path, the split that its folders give, if any, and its other folders."""
    folders = [name.parts[:-1] for name in names]
    children: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for parts in set(folders):
        for depth, part in enumerate(parts):
            children[parts[:depth]].add(part)
    splits = {parent: splits_among(siblings) for parent, siblings in children.items()}
    placed = []
    for parts in folders:
        meanings = [splits[parts[:depth]].get(part) for depth, part in enumerate(parts)]
        others = [part for part, meaning in zip(parts, meanings, strict=True) if meaning is None]
        placed.append((next(filter(None, meanings), ""), others))
    # Where train/ is all there is, we hold clips out as if no split were given.
    only_train = {split for split, _ in placed} == {"train"}
    return [("", others) for _, others in placed] if only_train else placed


def splits_among(siblings: Iterable[str]) -> dict[str, str]:
    """The split that each name means. Beside dog/ and rain/, train/ is the sound of a train."""
    words = {name: _key_word(name) for name in siblings if name.lower() not in _UNLABELLED}
    splits = {name: SPLIT_NAMES[word] for name, word in words.items() if word in SPLIT_NAMES}
    # Hugging Face's dev is for validation, and DCASE's for training.
    dev = "val" if "train" in splits.values() else "train"
    splits |= {name: dev for name, word in words.items() if word == "dev"}
    return splits if len(splits) == len(words) or set(splits.values()) != {"train"} else {}


def _key_word(name: str) -> str:
    """The same for test, Test Set and audio_test."""
    words = re.split(r"[\s_-]+", name.lower())
    return " ".join(word for word in words if word != "set" and word not in _NOT_CLASSES)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name.strip()).casefold()
