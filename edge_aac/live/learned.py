"""A user's own sounds on disk: one small file for each sound and model."""

import hashlib
import json
import math
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from edge_aac.errors import EdgeAacError
from edge_aac.model import ModelInfo
from edge_aac.storage import write_atomically
from edge_aac.typed_json import check_format_version, typed

FORMAT_VERSION = 1  # raise it when fingerprints change, too

_NAME = re.compile(r"\w[\w-]{0,39}")


@dataclass(frozen=True)
class LearnedSound:
    name: str
    model: str  # its name, for people
    model_key: str
    examples: list[list[float]]  # a fingerprint of each recording; no audio
    format_version: int = FORMAT_VERSION


def model_key(info: ModelInfo) -> str:
    """Fingerprints mean nothing to other weights, even under the same name."""
    checksums = sorted(graph.sha256 for graph in info.graphs.values())
    return hashlib.sha256(f"{info.frontend} {checksums}".encode()).hexdigest()[:16]


class Library:
    def __init__(self, folder: Path | None = None) -> None:
        data = os.environ.get("XDG_DATA_HOME")
        self.folder = folder or Path(data or Path.home() / ".local/share") / "edge-aac/sounds"

    def sounds(self, info: ModelInfo | None = None) -> list[LearnedSound]:
        """Those that were learned with this model or, without one, all."""
        return [_read(path) for path in self._paths(model_key(info) if info else "*")]

    def names(self) -> set[str]:
        """Of every model's sounds. No file is read, so none can fail."""
        return set(map(_name_of, self._paths("*")))

    def add(self, name: str, info: ModelInfo, examples: Sequence[list[float]]) -> LearnedSound:
        """Save a new sound, or further examples of a known one."""
        path = self.folder / f"{_checked(name)}.{model_key(info)}.sound.json"
        if name in info.labels:
            raise EdgeAacError(f"the model has its own {name}: choose a name such as my_{name}")
        kept = _read(path).examples if path.exists() else []
        for example in examples:
            if (rounded := [round(value, 4) for value in example]) not in kept:
                kept.append(rounded)
        sound = LearnedSound(name, info.name, model_key(info), kept)
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(asdict(sound)).encode())
        return sound

    def remove(self, name: str) -> None:
        """For every model, and even if its file is damaged."""
        paths = list(self.folder.glob(f"{_checked(name)}.*.sound.json"))
        if not paths:
            raise EdgeAacError(f"no learned sound {name!r} in {self.folder}")
        for path in paths:
            path.unlink()

    def _paths(self, key: str) -> list[Path]:
        return sorted(self.folder.glob(f"[!.]*.{key}.sound.json"))


def _name_of(path: Path) -> str:
    return path.name.partition(".")[0]


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise EdgeAacError(f"a sound's name is up to 40 letters, digits, _ or -, not {name!r}")
    return name


def _read(path: Path) -> LearnedSound:
    remedy = f"To delete it, run `edge-aac learn --remove {_name_of(path)}`"
    try:
        fields = typed(dict[str, Any], json.loads(path.read_bytes()), "the file")
        check_format_version(path, fields.get("format_version"), FORMAT_VERSION)
        sound: LearnedSound = typed(LearnedSound, fields, "the file")
        if len({len(row) for row in sound.examples}) != 1 or not math.isfinite(
            sum(map(sum, sound.examples))
        ):
            raise ValueError("its examples are not rows of numbers, all of one length")
    except (EdgeAacError, OSError) as error:
        raise EdgeAacError(f"{error}. {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise EdgeAacError(f"{path}: damaged ({error}). {remedy}") from error
    return sound
