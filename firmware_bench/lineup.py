"""Which rows a run has."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edge_aac.distill.sources.history import History
from edge_aac.errors import EdgeAacError, needs_extra
from edge_aac.firmware_bench.report import RowKind, unused_name
from edge_aac.firmware_bench.rivals import DCASE_MELS, EFFB2_MELS, OnnxRival, TorchRival
from edge_aac.firmware_bench.subjects import Level, Subject, Teacher
from edge_aac.model import Model, bundled_models, find_model

TEACHER = "teacher"

_TEACHER_FILE = "teacher.json"
_TEACHER_FOLDERS = (Path("weights/teacher"), Path(__file__).parents[1] / "weights/teacher")


@dataclass(frozen=True)
class Entrant:
    name: str
    kind: RowKind
    backend: str  # as asked for: "auto" is settled when the model loads
    load: Callable[[int], Subject]  # takes the threads; pickled, and called in the row's process
    model: str | Path = ""  # its bundled name or its folder; a rival has neither


def line_up(models: Sequence[str], backends: Sequence[str], teacher: bool) -> list[Entrant]:
    """Each model on each back end; without models, every bundled level."""
    names = [*([TEACHER] if teacher else []), *(models or bundled_models())]
    if not names:
        raise EdgeAacError("no model is bundled with this copy of edge-aac: name a model's folder")
    entrants: list[Entrant] = []
    for model in dict.fromkeys(names):
        name = model if model in bundled_models() else Path(model).resolve().name
        name = unused_name(name, [entrant.name for entrant in entrants])
        if folder := _teacher_folder(model):
            entrants.append(Entrant(name, "teacher", "torch", partial(Teacher, folder), folder))
        else:
            find_model(model)  # a misspelt name stops the run; a damaged model fails in its row
            entrants += [
                Entrant(name, "level", backend, partial(Level, model, backend), model)
                for backend in backends
            ]
    return entrants


def line_up_rivals(seconds: float, scratch: Path) -> list[Entrant]:
    """The ONNX rival is exported here, so that torch stays out of its row's process."""
    with needs_extra("rivals"):
        from edge_aac.firmware_bench.rival_export import export_rival
        from edge_aac.firmware_bench.rival_shapes import effb2_trm

        facts = export_rival(effb2_trm(), seconds, scratch)
    return [
        Entrant("effb2-trm", "rival", "torch", partial(TorchRival, "effb2_trm", EFFB2_MELS)),
        Entrant("effb2-trm-onnx", "rival", "cpu", partial(OnnxRival, scratch, facts)),
        Entrant("dcase-2024", "rival", "torch", partial(TorchRival, "dcase_2024", DCASE_MELS)),
    ]


def history_of(entrants: Sequence[Entrant]) -> History:
    """What the levels and teachers know and have trained on."""
    descriptions = []
    for entrant in entrants:
        with suppress(EdgeAacError, OSError, ValueError):  # it then fails in its own row
            if entrant.kind == "teacher":
                descriptions.append(json.loads(Path(entrant.model, _TEACHER_FILE).read_bytes()))
            else:
                descriptions.append(vars(Model.open(entrant.model).info))
    return History.of(descriptions)


def _teacher_folder(model: str) -> Path | None:
    folders = [Path(model), *(_TEACHER_FOLDERS if model == TEACHER else ())]
    found = next((folder for folder in folders if (folder / _TEACHER_FILE).is_file()), None)
    if model == TEACHER and not found:
        raise EdgeAacError(
            "the teacher is not in the wheel: run this in a clone of edge-aac, which has "
            f"weights/teacher, or name a folder that holds {_TEACHER_FILE}"
        )
    return found
