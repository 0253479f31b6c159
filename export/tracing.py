"""A student as an ONNX graph of one window, with the input and outputs that the runtime expects."""

import io
import warnings

import onnx
import onnxslim
import torch
from torch import Tensor, nn

from edge_aac.backends import OUTPUT_NAMES
from edge_aac.distill.student import Student, best_tokens
from edge_aac.frontend import SAMPLE_RATE, count_steps

OPSET = 19  # the first with float16 Q/DQ; TensorRT 10.3 reads it


class Deployed(nn.Module):
    """Reduces the word scores to each slot's best few, so that little leaves the device."""

    def __init__(self, student: Student) -> None:
        super().__init__()
        self.student = student

    def forward(self, mel: Tensor) -> tuple[Tensor, ...]:
        prediction = self.student(mel)
        scores = prediction.step_logits.sigmoid(), prediction.clip_logits.sigmoid()
        return *best_tokens(prediction.token_logits), *scores, prediction.embedding


def trace(student: Student) -> onnx.ModelProto:
    content = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracer doubts every fixed width; parity is checked
        torch.onnx.export(
            Deployed(student).eval(),
            (ten_second_input(student),),
            content,  # type: ignore[arg-type]
            dynamo=False,  # the newer exporter fails on ModelOpt's quantizers
            opset_version=OPSET,
            input_names=["mel"],
            output_names=OUTPUT_NAMES,
            dynamic_axes={"mel": {1: "frames"}, "step_scores": {1: "steps"}},
        )
    return onnx.load_from_string(content.getvalue())


def tidy(model: onnx.ModelProto) -> onnx.ModelProto:
    """Fold the shape arithmetic that tracing leaves. MatMuls stay, as Gemm would need reshapes."""
    slim: onnx.ModelProto = onnxslim.slim(model, skip_fusion_patterns=["FusionGemm"])
    return slim


def ten_second_input(student: Student) -> Tensor:
    frontend = student.shape.frontend
    return torch.zeros(1, count_steps(10 * SAMPLE_RATE) * frontend.frames_per_step, frontend.n_mels)
