"""Back ends that run a model's graph."""

from __future__ import annotations

import logging
from dataclasses import dataclass, fields
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal, Protocol

from edge_aac.errors import EdgeAacError

if TYPE_CHECKING:  # the CLI lists the names below, and must start without numpy
    import numpy as np
    from numpy.typing import NDArray

    from edge_aac.frontend import Floats
    from edge_aac.model import Model

BackendName = Literal["auto", "cpu", "cuda", "tensorrt"]
BACKENDS = ("tensorrt", "cuda", "cpu")  # best first

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outputs:
    """One pass of the network. The fields are the graph's outputs, without the batch axis."""

    token_ids: NDArray[np.int32]  # (slots, candidates)
    token_log_probs: Floats  # (slots, candidates)
    step_scores: Floats  # (steps, labels) probabilities
    clip_scores: Floats  # (labels,) probabilities
    embedding: Floats  # (width,)


OUTPUT_NAMES = [field.name for field in fields(Outputs)]


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, mel: Floats) -> Outputs:
        """One window, (frames, n_mels). Threads may call this at once, and keep what it returns."""


def graph_target(backend: str) -> str:
    """Which of a model's graphs a back end runs."""
    return "cpu" if backend == "cpu" else "gpu"


def open_backend(model: Model, name: str = "auto", threads: int = 1) -> Backend:
    """The back end of that name or an error; "auto" takes the best one that works."""
    if threads < 1:
        raise EdgeAacError(f"threads must be at least 1, not {threads}")
    if name == "auto":
        return _open_best(model, threads)
    if name not in BACKENDS:
        raise EdgeAacError(f"no back end {name!r}: choose from auto, {', '.join(BACKENDS)}")
    if name == "tensorrt":
        from edge_aac.backends.tensorrt import TensorRTBackend

        return TensorRTBackend(model)
    from edge_aac.backends.onnx_runtime import OnnxRuntimeBackend

    return OnnxRuntimeBackend(model, name, threads)


def _open_best(model: Model, threads: int) -> Backend:
    from edge_aac.backends.onnx_runtime import has_provider
    from edge_aac.model import is_int8

    installed = {"tensorrt": find_spec("tensorrt") is not None, "cuda": has_provider("cuda")}
    for name in filter(installed.get, BACKENDS):
        if name == "cuda" and is_int8(model.info.level):
            _log.warning("not using the cuda back end: an INT8 model's GPU graph is for TensorRT")
            continue
        try:
            return open_backend(model, name, threads)
        except EdgeAacError as error:
            _log.warning("not using the %s back end: %s", name, error)
    return open_backend(model, "cpu", threads)
