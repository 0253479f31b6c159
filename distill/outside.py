"""An outside captioner as the teacher: a table of its captions, and perhaps its embeddings."""

import hashlib
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from edge_aac.distill.corpus import Clip
from edge_aac.distill.decks import Window
from edge_aac.distill.shards import Columns
from edge_aac.distill.sources.records import Problems
from edge_aac.errors import EdgeAacError
from edge_aac.tables import read_candidates


class OutsideTeacher:
    """`captions.csv` may have `captions.npz` beside it, with one vector under each file name."""

    def __init__(self, table: Path, clips: Sequence[Clip]) -> None:
        self._table, self._embeddings = table, table.with_suffix(".npz")
        self._captions = {name: text for name, text in read_candidates(table).items() if text}
        self._names = _match(table, list(self._captions), clips)
        if not any(clip.split == "train" for clip in self._names):
            raise EdgeAacError(f"{table}: it names no captioned or bare training clip of --data")
        self.width = self._check_embeddings() if self._embeddings.exists() else 0
        files = [table, self._embeddings] if self.width else [table]
        self.checksum = "".join(map(_checksum, files))

    def recaption(self, clips: Sequence[Clip]) -> list[Clip]:
        """Training clips get its caption in place of their own. Held-out clips never do."""
        named = {clip: name for clip, name in self._names.items() if clip.split == "train"}
        unused, missing = len(self._captions) - len({*named.values()}), 0
        result = []
        for clip in clips:
            if clip in named:
                result.append(replace(clip, captions=(self._captions[named[clip]],)))
                self._names[result[-1]] = named[clip]
            elif clip.captions:
                result.append(clip)
            else:
                missing += clip.split == "train"
        print(
            f"edge-aac: {self._table}: captions for {len(named):,} training clips; {unused:,} are"
            f" for held-out or unknown clips; {missing:,} bare clips have none and are left out",
            file=sys.stderr,
        )
        return result

    def lesson_columns(self, windows: Sequence[Window]) -> Columns:
        states = np.zeros((len(windows), 1, self.width), np.float16)
        with np.load(self._embeddings) as vectors:
            for row, window in enumerate(windows):
                if name := self._names.get(window.clip):
                    vector = vectors[name].astype(np.float64).ravel()
                    states[row] = vector / (np.linalg.norm(vector) or 1)
        return {"states": states}

    def _check_embeddings(self) -> int:
        """Their width."""
        problems, width = Problems(), 0
        try:
            with np.load(self._embeddings) as vectors:
                present = set(vectors.files)
                for name in self._names.values():
                    vector = vectors[name].squeeze() if name in present else np.zeros(())
                    width = width or (vector.size if vector.ndim == 1 else 0)
                    if vector.shape != (width,) or not np.isfinite(vector).all():
                        cause = f"{name} needs one vector of {width or 'finite'} numbers"
                        problems.add(f"{self._embeddings}: {cause}", "bad embeddings")
        except (OSError, ValueError, TypeError, BadZipFile) as error:
            raise EdgeAacError(f"cannot read {self._embeddings}: {error}") from error
        problems.check()
        return width


def _match(table: Path, names: Sequence[str], clips: Sequence[Clip]) -> dict[Clip, str]:
    """Each clip's name in the table: its path, the name that `--data` gives it, or its file's."""
    by_key: dict[Path | str, list[Clip]] = defaultdict(list)
    for clip in clips:
        by_key[clip.path.resolve()].append(clip)
        for own in {clip.name, clip.path.name}:
            by_key[own].append(clip)
    problems, matched = Problems(), {}
    for name in names:
        path = Path(name.replace("\\", "/"))
        keys = (table.parent / path).resolve(), path.resolve(), name, path.name
        found = next((by_key[key] for key in keys if key in by_key), [])
        if len({clip.decoded for clip in found}) > 1:
            cause = f"{name} could be {found[0].path} or {found[-1].path}; give its full path"
            problems.add(f"{table}: {cause}", "ambiguous names")
        matched.update(dict.fromkeys(found, name))
    problems.check()
    return matched


def _checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
