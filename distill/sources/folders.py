"""The recordings under a folder, and what the names of its subfolders say about them."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from edge_aac.batch import find_audio
from edge_aac.distill.sources.records import Entry, Problems
from edge_aac.errors import EdgeAacError

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training", "development"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}

_NOT_CLASSES = {
    *("audio", "audios", "clips", "data", "files", "raw", "recordings", "samples", "sounds"),
    *("flac", "mp3", "wav", "wavs", "unlabeled", "unlabelled"),
}


class AudioFolder:
    """It is walked once, and only if something needs that."""

    def __init__(self, root: Path, problems: Problems) -> None:
        self.root, self._problems = root, problems

    @cached_property
    def files(self) -> list[Path]:
        faults: list[EdgeAacError] = []
        files = [Path(file) for file in find_audio([str(self.root)], faults.append)]
        # With no files, the layout says what it expected, which helps more.
        for fault in faults if files else ():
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
        if base.name.lower() in SPLIT_NAMES:
            matches = [file for file in matches if base in file.parents]
        if len(matches) > 1:
            raise EdgeAacError(f"{name} could be {matches[0]} or {matches[1]}; give its path")
        return matches[0] if matches else base / relative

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
    classes = [
        [part for part in rest if part.lower() not in _NOT_CLASSES and any(map(str.isalpha, part))]
        for _, rest in placed
    ]
    # An unpacked archive often has one folder around all the others.
    while len({tuple(parts[:1]) for parts in classes}) == 1 and min(map(len, classes)) > 1:
        classes = [parts[1:] for parts in classes]
    return [
        Entry(file, name.as_posix(), str(file.parent), labels=tuple(parts[:1]), stated_split=split)
        for file, name, (split, _), parts in zip(audio.files, names, placed, classes, strict=True)
    ]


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
    names = set(siblings)
    splits = {name: SPLIT_NAMES[name.lower()] for name in names if name.lower() in SPLIT_NAMES}
    # Hugging Face's dev is for validation, and DCASE's for training.
    dev = "val" if "train" in splits.values() else "train"
    splits |= {name: dev for name in names if name.lower() == "dev"}
    return splits if len(splits) == len(names) or set(splits.values()) != {"train"} else {}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name.strip()).casefold()
