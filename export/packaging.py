"""A compressed student as a model folder, with one checked graph for each target."""

from pathlib import Path

import numpy as np
import onnx

from edge_aac.distill.feed import Feed
from edge_aac.distill.student import Student
from edge_aac.distill.weights import Saved, new_student
from edge_aac.export.counting import count_macs, count_parameters
from edge_aac.export.integer import to_integer_kernels
from edge_aac.export.parity import TOLERANCES, check_parity
from edge_aac.export.precision import store_float16, store_int4, store_int8
from edge_aac.export.tracing import ten_second_input, tidy, trace
from edge_aac.model import Model, ModelInfo, is_int8, write_model
from edge_aac.quantize.compression import load_compressed
from edge_aac.quantize.levels import Level
from edge_aac.quantize.simulation import fold_batch_norms

_PARITY_CLIPS_A_SHARD = 8


def export_graphs(student: Student, level: Level) -> dict[str, onnx.ModelProto]:
    model = tidy(trace(student))
    if is_int8(level):
        model = store_int8(model)
        # TensorRT fuses attention only in float16.
        return {"cpu": to_integer_kernels(model), "gpu": store_float16(model)}
    if level != "fp32":
        model = store_int4(model) if level == "int4" else store_float16(model)
    return {"cpu": model, "gpu": model}


def export_model(source: Saved, name: str, licence: str, validation: Feed, folder: Path) -> Model:
    """Nothing is written unless every graph agrees with torch on validation audio."""
    description, student = source.description(), load_compressed(source.folder).cpu()
    level = description["level"]
    graphs = {
        target: model.SerializeToString() for target, model in export_graphs(student, level).items()
    }
    mels = [
        mel.astype(np.float32)
        for records in validation
        for mel in records["mel"][:_PARITY_CLIPS_A_SHARD]
    ]
    tolerance = TOLERANCES["int8" if is_int8(level) else level]
    errors = check_parity(student, graphs, mels, tolerance)
    plain = fold_batch_norms(new_student(description)).cpu()
    info = ModelInfo(
        name=name,
        level=level,
        frontend=student.shape.frontend,
        lexicon=student.lexicon,
        labels=student.labels,
        thresholds=description["thresholds"],
        parameters=count_parameters(plain),
        macs=count_macs(lambda: plain(ten_second_input(plain))),
        provenance={
            **description["provenance"],
            "float_layers": description["float_layers"],
            "error_against_torch": {target: round(error, 5) for target, error in errors.items()},
        },
        licence=licence,
    )
    return write_model(folder, info, graphs)
