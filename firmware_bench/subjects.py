"""What is measured, as its own process sees it. Light to import, since that counts as start-up."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge_aac.backends import graph_target
from edge_aac.errors import needs_extra
from edge_aac.frontend import SAMPLE_RATE, Floats


@dataclass(frozen=True)
class Facts:
    backend: str
    size_bytes: int
    parameters: int
    macs: int | None = None  # for 10 s of audio
    level: str | None = None
    family: str | None = None


class Subject:
    """A captioner. A method that returns None is one that it cannot be judged by."""

    def facts(self) -> Facts:
        raise NotImplementedError

    def prepare(self, samples: Floats) -> Floats:
        """The input of `run`; making it is not timed."""
        return samples

    def run(self, prepared: Floats) -> object:
        """The call that latency is measured on."""
        return self.captions(prepared)

    def stages(self) -> dict[str, Callable[[Any], Any]]:
        """The parts of `run`, each taking what the last one returned."""
        return {}

    # One method for each kind of data.

    def captions(self, samples: Floats) -> str | None:
        return None

    def sounds(self, samples: Floats) -> dict[str, float] | None:
        return None

    def alerts(self, samples: Floats) -> tuple[str, ...] | None:
        return None


class Level(Subject):
    def __init__(self, model: str, backend: str, threads: int) -> None:
        from edge_aac.captioner import Captioner

        self._captioner = Captioner.load(model, backend, threads)

    def facts(self) -> Facts:
        model, backend = self._captioner.model, self._captioner.backend.name
        info = model.info
        graph = model.folder / info.graphs[graph_target(backend)].file
        family = info.name.removesuffix(f"-{info.level}")
        return Facts(backend, graph.stat().st_size, info.parameters, info.macs, info.level, family)

    def stages(self) -> dict[str, Callable[[Any], Any]]:
        return {
            "front_end": self._captioner.frontend,
            "network": self._captioner.backend.run,
            "decoding": self._captioner.decode,
        }

    def captions(self, samples: Floats) -> str:
        return self._captioner.caption(samples, SAMPLE_RATE, whole=True)[0].text

    def sounds(self, samples: Floats) -> dict[str, float]:
        from edge_aac.windows import cut_windows

        # A Caption lists only its likeliest sounds, which may all be outside the data's classes.
        scores = [self._captioner.hear(window).reading.scores for window in cut_windows([samples])]
        labels = self._captioner.model.info.labels
        return dict(zip(labels, np.max(scores, axis=0).tolist(), strict=True))

    def alerts(self, samples: Floats) -> tuple[str, ...]:
        return self._captioner.caption(samples, SAMPLE_RATE, whole=True)[0].alerts


class Teacher(Subject):
    def __init__(self, folder: Path, threads: int) -> None:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # this row's own process; it would take any GPU
        with needs_extra("train"):
            import torch

            from edge_aac.distill.teacher_captioner import TeacherCaptioner

        torch.set_num_threads(threads)
        self._teacher = TeacherCaptioner(folder)

    def facts(self) -> Facts:
        return Facts("torch", self._teacher.size_bytes, self._teacher.parameters)

    def captions(self, samples: Floats) -> str:
        return self._teacher.caption(samples)[0]

    def sounds(self, samples: Floats) -> dict[str, float]:
        scores = self._teacher.caption(samples)[1]
        return dict(zip(self._teacher.labels, scores.tolist(), strict=True))
