"""An outside captioner as the teacher: a table of its captions, and perhaps its embeddings."""

import os
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from unicodedata import normalize
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from edge_aac.distill.corpus import Clip
from edge_aac.distill.decks import Window
from edge_aac.distill.shards import Columns
from edge_aac.distill.sources.checksums import hash_file
from edge_aac.distill.sources.records import Problems
from edge_aac.errors import EdgeAacError
from edge_aac.tables import read_candidates
from edge_aac.terminal import say


class OutsideTeacher:
    """`captions.csv` may have `captions.npz` beside it, with one vector under each file name."""

    def __init__(self, table: Path, clips: Sequence[Clip]) -> None:
        self._table, self._embeddings = table, table.with_suffix(".npz")
        self._captions = {name: text for name, text in read_candidates(table).items() if text}
        matched = _match(table, list(self._captions), clips)
        self._names = {clip.path: name for clip, name in matched.items() if clip.split == "train"}
        if not self._names:
            raise EdgeAacError(f"{table}: it names no captioned or bare training clip of --data")
        self.width = self._check_embeddings() if self._embeddings.exists() else 0
        files = [table, self._embeddings] if self.width else [table]
        self.checksum = "".join(hash_file(file, "sha256") for file in files)

    def recaption(self, clips: Sequence[Clip]) -> list[Clip]:
        """Training clips get its caption in place of their own. Held-out clips never do."""
        unused, missing = len(self._captions) - len({*self._names.values()}), 0
        result = []
        for clip in clips:
            if clip.split == "train" and (name := self._names.get(clip.path)):
                result.append(replace(clip, captions=(self._captions[name],)))
            elif clip.captions:
                result.append(clip)
            else:
                missing += clip.split == "train"
        say(
            f"{self._table}: captions for {len(self._names):,} training clips;"
            f" {unused:,} are for held-out or unknown clips; {missing:,} bare clips have none and"
            " are left out"
        )
        return result

    def lesson_columns(self, windows: Sequence[Window]) -> Columns:
        states = np.zeros((len(windows), 1, self.width), np.float16)
        for row, window in enumerate(windows):
            if name := self._names.get(window.clip.path):
                vector = self._vector(name)
                states[row] = vector / (np.linalg.norm(vector) or 1)
        return {"states": states}

    @cached_property
    def _archive(self) -> ZipFile:
        """Opened once: listing its members takes as long as there are clips."""
        return ZipFile(self._embeddings)

    def _vector(self, name: str) -> NDArray[np.float64]:
        """Empty if there is none under that name."""
        try:
            with self._archive.open(f"{name}.npy") as file:
                return np.lib.format.read_array(file).astype(np.float64).squeeze()
        except KeyError:
            return np.zeros(0)
        except (OSError, EOFError, ValueError, TypeError, BadZipFile, zlib.error) as error:
            raise EdgeAacError(f"cannot read {self._embeddings}: {error}") from error

    def _check_embeddings(self) -> int:
        """Their width."""
        problems, width = Problems(), 0
        for name in dict.fromkeys(self._names.values()):
            vector = self._vector(name)
            width = width or (vector.size if vector.ndim == 1 else 0)
            if not vector.size:
                cause = f"it has no vector under the name {name}"
            elif vector.shape != (width,):
                wanted = f"{width} numbers" if width else "numbers"
                cause = f"{name} has the shape {vector.shape}, and needs one vector of {wanted}"
            elif not np.isfinite(vector).all():
                cause = f"{name} has numbers that are not finite"
            else:
                continue
            problems.add(f"{self._embeddings}: {cause}", "bad embeddings")
        problems.check()
        return width


def _match(table: Path, names: Sequence[str], clips: Sequence[Clip]) -> dict[Clip, str]:
    """Each clip's name in the table: its path, the name that `--data` gives it, or its path's end.

    An end alone serves a table from another machine. It never takes a file that exists for another.
    """
    by_key: dict[str, list[Clip]] = defaultdict(list)
    for clip in clips:
        for key in {os.path.realpath(clip.path), clip.name, *_ends(clip.path)}:
            by_key[normalize("NFC", key)].append(clip)  # macOS writes accents apart
    problems = Problems()
    matched: dict[Clip, str] = {}
    for name in names:
        path = Path(name.replace("\\", "/"))
        files = [os.path.realpath(at) for at in (table.parent / path, path) if os.path.isfile(at)]  # noqa: PTH113 (Path.is_file raises on some odd names)
        keys = [normalize("NFC", key) for key in (*files, name, *(() if files else _ends(path)))]
        found = next((by_key[key] for key in keys if key in by_key), [])
        if len({clip.decoded for clip in found}) > 1:
            cause = f"{name} could be {found[0].path} or {found[-1].path}; give its full path"
            problems.add(f"{table}: {cause}", "ambiguous names")
            continue
        for clip in found:
            if (first := matched.setdefault(clip, name)) != name:
                cause = (
                    f"{first} and {name} could both be {clip.path}; keep one, or give full paths"
                )
                problems.add(f"{table}: {cause}", "ambiguous names")
    problems.check()
    return matched


def _ends(path: Path) -> list[str]:
    return [f"{path.parent.name}/{path.name}", path.name]
