"""The `cpu` and `cuda` back ends."""

import numpy as np
import onnxruntime

from edge_aac.backends import OUTPUT_NAMES, Outputs, graph_target
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import MIN_STEPS, Floats
from edge_aac.model import Model

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
# By default cuDNN times every algorithm again for each new window length.
_PROVIDER_OPTIONS = {"cpu": {}, "cuda": {"cudnn_conv_algo_search": "HEURISTIC"}}
_FATAL_ONLY = 4  # onnxruntime would print the errors that it also raises


def has_provider(name: str) -> bool:
    return _PROVIDERS[name] in onnxruntime.get_available_providers()


class OnnxRuntimeBackend:
    def __init__(self, model: Model, name: str, threads: int) -> None:
        if not has_provider(name):
            raise EdgeAacError(
                f"the {name} back end needs onnxruntime-gpu in place of onnxruntime: "
                f"this one has no {_PROVIDERS[name]}"
            )
        self.name = name
        self._folder = model.folder
        graph = model.graph(graph_target(name))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = _FATAL_ONLY
        providers = [(_PROVIDERS[name], _PROVIDER_OPTIONS[name])]
        try:
            self._session = onnxruntime.InferenceSession(
                graph, options, providers, enable_fallback=False
            )
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise self._failure(error) from error
        # onnxruntime keeps the file's bytes for ever, only to fall back to another provider.
        self._session._model_bytes = None
        # A provider whose libraries fail to load is dropped with no more than a log line.
        if self._session.get_providers()[0] != _PROVIDERS[name]:
            raise EdgeAacError(
                f"the {name} back end did not start: onnxruntime found no GPU, or not the CUDA "
                "and cuDNN that it was built for"
            )
        self._check_fits(model)

    def run(self, mel: Floats) -> Outputs:
        try:
            outputs = self._session.run(OUTPUT_NAMES, {"mel": mel[None]})
        except Exception as error:
            raise self._failure(error) from error
        return Outputs(*(output[0] for output in outputs))

    def _check_fits(self, model: Model) -> None:
        """Run the shortest window, so that a graph that cannot work fails while loading."""
        frontend, labels = model.info.frontend, len(model.info.labels)
        mel = np.zeros((MIN_STEPS * frontend.frames_per_step, frontend.n_mels), np.float32)
        outputs = self.run(mel)
        if (outputs.step_scores.shape, outputs.clip_scores.shape) != (
            (MIN_STEPS, labels),
            (labels,),
        ):
            raise EdgeAacError(
                f"{model.folder}: damaged: the graph does not fit the labels and the front end "
                "in model.json"
            )

    def _failure(self, error: Exception) -> EdgeAacError:
        cause = " ".join(str(error).split())
        return EdgeAacError(f"{self._folder}: the {self.name} back end cannot run it: {cause}")
