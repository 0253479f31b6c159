"""The `tensorrt` back end: a model's engine, from the cache or newly built and checked."""

import logging
import threading
from dataclasses import dataclass

from edge_aac.backends import Outputs, open_backend
from edge_aac.backends.gpu import Gpu, open_gpu
from edge_aac.backends.tensorrt_cache import CacheFile
from edge_aac.backends.tensorrt_library import TensorRT, load_tensorrt
from edge_aac.backends.tensorrt_runner import Runner
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import Floats
from edge_aac.model import Model

_log = logging.getLogger(__name__)
_one_at_a_time = threading.Lock()  # two builds would spoil each other's kernel timings


@dataclass(frozen=True)
class Platform:
    """What an engine is built for, and runs on."""

    trt: TensorRT
    gpu: Gpu

    @classmethod
    def open(cls) -> "Platform":
        return cls(load_tensorrt(), open_gpu())

    def __str__(self) -> str:
        return f"TensorRT {self.trt.api.__version__} on {self.gpu.description}"


class TensorRTBackend:
    name = "tensorrt"

    def __init__(
        self, model: Model, rebuild: bool = False, workspace_mb: int | None = None
    ) -> None:
        """Giving `workspace_mb`, the cap on a layer's scratch memory, also rebuilds the engine."""
        self.platform = Platform.open()
        model.graph("gpu")  # a damaged model fails alike with and without a cached engine
        self.file = CacheFile.engine(model, str(self.platform))
        with _one_at_a_time:
            cached = None if rebuild or workspace_mb else self._load()
            self.built = cached is None
            self.runner = cached or self._build(model, workspace_mb)

    def run(self, mel: Floats) -> Outputs:
        return self.runner.run(mel)

    def _load(self) -> Runner | None:
        plan = self.file.read()
        if plan is None:
            return None
        try:
            return Runner(self.platform.trt, self.platform.gpu, plan)
        except EdgeAacError as error:
            _log.warning("not using %s: %s", self.file.path, error)
            return None

    def _build(self, model: Model, workspace_mb: int | None) -> Runner:
        # The runtime's one step outward: these need nothing that the runtime lacks.
        from edge_aac.export.engine import WORKSPACE_MB, build_engine
        from edge_aac.export.engine_check import check_engine

        trt, gpu = self.platform.trt, self.platform.gpu
        cpu = open_backend(model, "cpu")
        timings_file = CacheFile.timings(str(self.platform))
        timings = timings_file.read() or b""
        timings_file.write(timings)  # a cache that cannot be written fails before the long wait
        _log.warning("building the TensorRT engine for %s; this can take minutes", model.info.name)
        with gpu.current():
            build = build_engine(trt, model, workspace_mb or WORKSPACE_MB, timings)
        timings_file.write(build.timings)
        runner = Runner(trt, gpu, build.plan)
        check_engine(runner.run, cpu.run, model.info.frontend)
        self.file.write(build.plan)
        return runner
