"""Model folders: a `model.json` and one ONNX graph for each target."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from edge_aac.errors import EdgeAacError
from edge_aac.frontend import STEP_SAMPLES, FrontEnd
from edge_aac.lexicon import NO_SOUND, Lexicon
from edge_aac.storage import write_atomically
from edge_aac.typed_json import check_format_version, typed

FORMAT_VERSION = 1
INFO_FILE = "model.json"
BUNDLED = Path(__file__).parent / "models"

# A tensor kept in another file has the protobuf key "location". The byte before it ends the key's
# length: 8, or 0 where that number is padded.
_EXTERNAL_DATA_MARKS = (b"\x08location", b"\x00location")


@dataclass(frozen=True)
class GraphFile:
    file: str  # a name inside the model's folder
    sha256: str


@dataclass(frozen=True)
class LiveTuning:
    """What listening decides by. Calibration sets it; the defaults are cautious guesses."""

    raise_at: dict[str, float] = field(default_factory=dict)  # alert name -> score
    clear_at: dict[str, float] = field(default_factory=dict)
    name_at: float = 0.7  # the score from which a caption names a sound
    confidence_slope: float = 1.0  # from a score's logit to that of being right
    confidence_offset: float = 0.0
    match_at: float = 0.9  # the likeness from which a learned sound is recognised
    usual_fingerprint: list[float] = field(default_factory=list)  # likeness is measured from it


@dataclass(frozen=True)
class ModelInfo:
    """The content of `model.json`."""

    name: str
    level: str
    frontend: FrontEnd
    lexicon: Lexicon
    labels: list[str]
    thresholds: dict[str, float]  # alert name -> the clip score that raises it
    parameters: int
    macs: int  # multiply-accumulates for 10 s of audio
    provenance: dict[str, Any]
    licence: str
    live: LiveTuning = field(default_factory=LiveTuning)
    graphs: dict[str, GraphFile] = field(default_factory=dict)  # by target; set by `write_model`
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Model:
    folder: Path
    info: ModelInfo

    @classmethod
    def open(cls, name_or_folder: str | os.PathLike[str]) -> "Model":
        """A bundled model by its name, or any model by its folder."""
        folder = find_model(name_or_folder)
        return cls(folder, _read_info(folder))

    def graph(self, target: str) -> bytes:
        """The ONNX graph for "cpu" or "gpu": verified, and free of references to other files."""
        if target not in self.info.graphs:
            raise EdgeAacError(f"{self.folder}: the model has no graph for the {target} target")
        entry = self.info.graphs[target]
        graph = _read_member(self.folder, entry.file)
        if hashlib.sha256(graph).hexdigest() != entry.sha256:
            raise EdgeAacError(f"{self.folder / entry.file}: damaged: its checksum is wrong")
        if any(mark in graph for mark in _EXTERNAL_DATA_MARKS):
            raise EdgeAacError(
                f"{self.folder / entry.file}: the graph keeps weights in another file (ONNX "
                "external data), which a model may not do"
            )
        return graph

    def with_info(self, **changes: Any) -> "Model":
        return replace(self, info=replace(self.info, **changes))

    def save(self, folder: Path) -> "Model":
        graphs = {target: self.graph(target) for target in self.info.graphs}
        return write_model(folder, self.info, graphs)


def is_int8(level: str) -> bool:
    return level.startswith("int8")


def bundled_models() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob(f"*/{INFO_FILE}"))


def find_model(name_or_folder: str | os.PathLike[str]) -> Path:
    """A model's folder, whatever state it is in."""
    bundled = bundled_models()
    folder = BUNDLED / name_or_folder if name_or_folder in bundled else Path(name_or_folder)
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on some odd names)
        raise EdgeAacError(
            f"no model {os.fspath(name_or_folder)!r}: it is neither a folder nor a bundled "
            f"model ({', '.join(bundled) or 'none is installed'})"
        )
    return folder


def write_model(folder: Path, info: ModelInfo, graphs: Mapping[str, bytes]) -> Model:
    """Write a model, or replace one, so that a reader finds the old model or the new one.

    Graphs are named by their content, and `model.json` is swapped in last.
    """
    try:
        _check_consistent(info)
    except ValueError as error:
        raise EdgeAacError(f"{folder}: not saved: {error}") from error
    folder.mkdir(parents=True, exist_ok=True)
    try:
        stale = {entry.file for entry in _read_info(folder).graphs.values()}
    except EdgeAacError:
        stale = set()
    entries: dict[str, GraphFile] = {}
    for target, graph in graphs.items():
        checksum = hashlib.sha256(graph).hexdigest()
        entries[target] = GraphFile(f"graph-{checksum[:12]}.onnx", checksum)
        write_atomically(folder / entries[target].file, graph)
    info = replace(info, graphs=entries)
    # One line a field: the lexicon would otherwise take thousands.
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in asdict(info).items())
    write_atomically(folder / INFO_FILE, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
    for path in folder.glob("*.onnx"):
        if path.name in stale - {entry.file for entry in entries.values()}:
            path.unlink()
    return Model(folder, info)


def _read_member(folder: Path, name: str) -> bytes:
    path = folder / name
    try:
        if path.resolve().parent != folder.resolve():
            raise EdgeAacError(f"{folder}: {name!r} points outside the model's folder")
        if not path.is_file():
            raise EdgeAacError(f"{folder}: not a whole model: {name} is missing")
        return path.read_bytes()
    except (OSError, ValueError, RuntimeError) as error:  # the last two: a NUL, a loop of links
        raise EdgeAacError(f"{folder}: cannot read {name!r}: {error}") from error


def _read_info(folder: Path) -> ModelInfo:
    path = folder / INFO_FILE
    try:
        fields = json.loads(_read_member(folder, INFO_FILE))
        version = typed(dict[str, Any], fields, "the file").get("format_version")
        check_format_version(path, typed(int, version, "format_version"), FORMAT_VERSION)
        live = typed(dict[str, Any], fields.get("live", {}), "live")
        fields["live"] = {**asdict(LiveTuning()), **live}
        info: ModelInfo = typed(ModelInfo, fields, "the file")
        _check_consistent(info)
    except (ValueError, RecursionError) as error:
        raise EdgeAacError(f"{path}: damaged: {error}") from error
    return info


def _check_consistent(info: ModelInfo) -> None:
    frontend, lexicon = info.frontend, info.lexicon
    tokens = len(lexicon.tokens)
    if not (0 < frontend.hop <= frontend.n_fft <= STEP_SAMPLES and frontend.n_fft % 2 == 0):
        raise ValueError(f"the front end needs 0 < hop <= n_fft <= {STEP_SAMPLES}, n_fft even")
    if STEP_SAMPLES % frontend.hop or not 0 < frontend.n_mels <= frontend.n_fft:
        raise ValueError(f"the front end needs a hop dividing {STEP_SAMPLES}, 0 < n_mels <= n_fft")
    if not 0 < tokens == len(lexicon.sounds) == len(lexicon.follows):
        raise ValueError("the lexicon's tokens, sounds and follows differ in length")
    if not all(NO_SOUND <= sound < len(info.labels) for sound in lexicon.sounds):
        raise ValueError("the lexicon names a sound that is not among the labels")
    if not all(min(row) >= 0 and max(row) < tokens for row in lexicon.follows if row):
        raise ValueError("the lexicon's follows names a token that it does not have")
    if not (abs(lexicon.token_bonus) <= 10 and abs(lexicon.sound_weight) <= 10):
        raise ValueError("the lexicon's token_bonus or sound_weight is not between -10 and 10")
    live = info.live
    if not (0 < live.name_at <= 1 and 0 < live.match_at < 1):
        raise ValueError("live's name_at and match_at must be between 0 and 1")
    for alert, threshold in [
        *info.thresholds.items(),
        *live.raise_at.items(),
        *live.clear_at.items(),
    ]:
        if alert not in info.labels or not 0 < threshold <= 1:
            raise ValueError(f"the alert {alert!r} needs a label and a threshold in (0, 1]")
