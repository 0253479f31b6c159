"""Folders of trained networks: a JSON description beside safetensors weights."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from textwrap import shorten
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from edge_aac.distill.settings import StudentShape, TeacherShape
from edge_aac.distill.student import Student
from edge_aac.distill.teacher import Teacher
from edge_aac.distill.tokenizer import Vocabulary
from edge_aac.distill.training import device
from edge_aac.errors import EdgeAacError
from edge_aac.lexicon import Lexicon
from edge_aac.storage import write_atomically
from edge_aac.typed_json import check_format_version

FORMAT_VERSION = 1
WEIGHTS_FILE = "weights.safetensors"

_BUNDLED = Path(__file__).parent / "students"


@dataclass(frozen=True)
class Saved:
    """A folder that holds a "teacher", a "student" or a "quantized" student."""

    folder: Path
    kind: str

    @property
    def description_file(self) -> Path:
        return self.folder / f"{self.kind}.json"

    def exists(self) -> bool:
        return self.description_file.is_file()

    def write(self, network: Teacher | Student, half: bool = True, **notes: Any) -> None:
        """The description goes last, so a folder that has one is whole."""
        tensors = {
            name: (tensor.half() if half and tensor.ndim > 1 else tensor).cpu().contiguous()
            for name, tensor in network.state_dict().items()
        }
        description = {
            "format_version": FORMAT_VERSION,
            **notes,
            "shape": network.shape.model_dump(mode="json"),
            "labels": network.labels,
            "lexicon": asdict(network.lexicon),
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / WEIGHTS_FILE, save(tensors))
        write_atomically(self.description_file, json.dumps(description).encode())

    def description(self) -> dict[str, Any]:
        try:
            description: dict[str, Any] = json.loads(self.description_file.read_bytes())
        except (OSError, ValueError) as error:
            raise EdgeAacError(f"cannot read {self.description_file}: {error}") from error
        version = description.get("format_version")
        check_format_version(self.description_file, version, FORMAT_VERSION)
        return description

    def tensors(self) -> dict[str, Tensor]:
        try:
            return load_file(self.folder / WEIGHTS_FILE)
        except (OSError, SafetensorError) as error:
            raise EdgeAacError(f"cannot read {self.folder / WEIGHTS_FILE}: {error}") from error

    @contextmanager
    def loading(self) -> Iterator[None]:
        try:
            yield
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise EdgeAacError(
                f"{self.folder}: {WEIGHTS_FILE} and {self.description_file.name} do not make a"
                f" {self.kind}: {shorten(str(error), 200)}"
            ) from error

    @cached_property
    def checksum(self) -> str:
        files = (self.description_file, self.folder / WEIGHTS_FILE)
        return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def bundled_students() -> list[str]:
    return sorted(path.parent.name for path in _BUNDLED.glob("*/student.json"))


def find_student(name: str, others: Iterable[str] = ()) -> Saved:
    """By a bundled name or a folder. `others` are further names to offer in the message."""
    saved = Saved(_BUNDLED / name if name in bundled_students() else Path(name), "student")
    if not saved.exists():
        known = ", ".join(dict.fromkeys([*others, *bundled_students()]))
        raise EdgeAacError(f"no student {name!r}: it is not a student's folder, or one of {known}")
    return saved


def load_teacher(folder: Path) -> Teacher:
    saved = Saved(folder, "teacher")
    description, tensors = saved.description(), saved.tensors()
    with saved.loading():
        shape, lexicon = TeacherShape(**description["shape"]), Lexicon(**description["lexicon"])
        vocabulary = Vocabulary(lexicon, len(tensors["decoder.positions"]) - 1)
        feature_width = tensors["layer_mix.shares"].shape[1]
        teacher = Teacher(shape, vocabulary, description["labels"], feature_width)
        teacher.load_state_dict(tensors)
    return teacher.to(device()).eval()


def new_student(description: dict[str, Any]) -> Student:
    """An untrained student of the described shape."""
    shape, lexicon = StudentShape(**description["shape"]), Lexicon(**description["lexicon"])
    return Student(shape, lexicon, description["labels"]).to(device()).eval()


def load_student(folder: Path) -> Student:
    saved = Saved(folder, "student")
    with saved.loading():
        student = new_student(saved.description())
        student.load_state_dict(saved.tensors())
    return student
