"""The rival rows: each is an encoder plus a fixed beam search, with no front end."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge_aac.errors import needs_extra
from edge_aac.firmware_bench.subjects import Facts, Subject
from edge_aac.frontend import SAMPLE_RATE, Floats

BEAMS, STEPS = 3, 10
EFFB2_MELS, DCASE_MELS = 64, 224
ENCODER_FILE, STEP_FILE = "encoder.onnx", "step.onnx"


def count_frames(seconds: float) -> int:
    return round(100 * seconds) + 1  # both rivals hop by 10 ms


class _Rival(Subject):
    mels: int

    def prepare(self, samples: Floats) -> Floats:
        """Noise in the shape of its features. What they hold does not change the work."""
        shape = 1, 1, count_frames(len(samples) / SAMPLE_RATE), self.mels
        return np.random.default_rng(0).standard_normal(shape, np.float32)

    def stages(self) -> dict[str, Callable[[Any], Any]]:
        return {"network": self.encode, "decoding": self.search}

    def run(self, prepared: Floats) -> Any:
        return self.search(self.encode(prepared))

    def encode(self, mel: Floats) -> Any:
        raise NotImplementedError

    def search(self, memory: Any) -> Any:
        raise NotImplementedError


class TorchRival(_Rival):
    def __init__(self, shape: str, mels: int, threads: int) -> None:
        """`shape` names a function in rival_shapes.py."""
        with needs_extra("rivals"):
            import torch

            from edge_aac.firmware_bench import rival_shapes

        torch.set_num_threads(threads)
        self.mels = mels
        self._torch = torch
        self._rival: rival_shapes.Rival = getattr(rival_shapes, shape)()

    def facts(self) -> Facts:
        from edge_aac.export.counting import count_macs, count_parameters

        parameters = count_parameters(self._rival)
        mel = self._torch.zeros(1, 1, count_frames(10), self.mels)
        macs = count_macs(lambda: self._rival.search(self._rival.encoder(mel)))
        return Facts("torch", 4 * parameters, parameters, macs)

    def encode(self, mel: Floats) -> Any:
        with self._torch.inference_mode():
            return self._rival.encoder(self._torch.from_numpy(mel))

    def search(self, memory: Any) -> Any:
        with self._torch.inference_mode():
            return self._rival.search(memory)


class OnnxRival(_Rival):
    """The graphs of rival_export.py, in a process that never loads torch."""

    mels = EFFB2_MELS

    def __init__(self, folder: Path, facts: Facts, threads: int) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Each session has its own threads, and the idle one's would spin on the other's cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._encoder, self._step = (
            onnxruntime.InferenceSession(folder / name, options, ["CPUExecutionProvider"])
            for name in (ENCODER_FILE, STEP_FILE)
        )
        self._inputs = [entry.name for entry in self._step.get_inputs()]
        self._facts = facts

    def facts(self) -> Facts:
        return self._facts

    def encode(self, mel: Floats) -> Any:
        return self._encoder.run(None, {"mel": mel})

    def search(self, memory: Sequence[Floats]) -> Any:
        heads, depth, _ = memory[0].shape
        cache = [np.zeros((BEAMS, heads, 0, depth), np.float32)] * len(memory)
        words, history = np.zeros(BEAMS, np.int64), np.zeros((BEAMS, 0), np.int64)
        scores = np.array([0] + [-np.inf] * (BEAMS - 1), np.float32)
        for position in range(STEPS):
            values = words, scores, np.array(position, np.int64), *memory, *cache
            feed = dict(zip(self._inputs, values, strict=True))
            words, scores, beams, *cache = self._step.run(None, feed)
            history = np.column_stack([history[beams], words])
        return history, scores
