"""Checking an exported graph against the torch model that it came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import onnxruntime
import torch

from edge_aac.backends import OUTPUT_NAMES, Outputs
from edge_aac.distill.student import Student
from edge_aac.errors import EdgeAacError
from edge_aac.export.tracing import Deployed
from edge_aac.frontend import Floats

# Two INT8 runs of one model part ways wherever a value lies near a step, by up to 5% in the end.
# A saturating kernel gives 20% or more.
TOLERANCES = {"fp32": 0.001, "fp16": 0.01, "int4": 0.02, "int8": 0.1}


def check_parity(
    student: Student, graphs: Mapping[str, bytes], mels: Sequence[Floats], tolerance: float
) -> dict[str, float]:
    """By target, the worst output's relative L2 error over all `mels`; raises past `tolerance`."""
    expected = _comparable(_run_torch(student, mels), student)
    worst = dict.fromkeys(graphs, 0.0)
    for target, graph in graphs.items():
        found = _comparable(_run_graph(graph, target, mels), student)
        for name, want in expected.items():
            error = float(np.linalg.norm(found[name] - want) / np.linalg.norm(want))
            if not error <= tolerance:  # NaN fails too
                raise EdgeAacError(
                    f"the {target} graph disagrees with torch: its {name} are off by "
                    f"{error:.1%}, and at most {tolerance:.1%} is allowed"
                )
            worst[target] = max(worst[target], error)
    return worst


def _run_torch(student: Student, mels: Sequence[Floats]) -> Iterator[Outputs]:
    for mel in mels:
        with torch.inference_mode():
            outputs = Deployed(student)(torch.from_numpy(mel[None]))
        yield Outputs(*(output.numpy()[0] for output in outputs))


def _run_graph(graph: bytes, target: str, mels: Sequence[Floats]) -> Iterator[Outputs]:
    options = onnxruntime.SessionOptions()
    if target == "gpu":  # run Q/DQ as written, as TensorRT defines it
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    for mel in mels:
        yield Outputs(*(output[0] for output in session.run(OUTPUT_NAMES, {"mel": mel[None]})))


def _comparable(passes: Iterable[Outputs], student: Student) -> dict[str, Floats]:
    """Each output over all passes, flat. Tokens go back in their places: near ties swap them."""
    clips = list(passes)
    tokens = np.zeros((len(clips), student.shape.slots, len(student.lexicon.tokens)), np.float32)
    for slots, clip in zip(tokens, clips, strict=True):
        np.put_along_axis(slots, clip.token_ids, np.exp(clip.token_log_probs), axis=1)
    return {
        "token probabilities": tokens.ravel(),
        "step scores": np.concatenate([clip.step_scores.ravel() for clip in clips]),
        "clip scores": np.concatenate([clip.clip_scores for clip in clips]),
        "embeddings": np.concatenate([clip.embedding for clip in clips]),
    }
