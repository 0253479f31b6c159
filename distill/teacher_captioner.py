"""The whole teacher, from samples to text, as the bench runs it."""

from pathlib import Path

import numpy as np
import torch

from edge_aac.distill.decoder import Hearing
from edge_aac.distill.encoders import FrozenEncoder
from edge_aac.distill.settings import USUAL_FRONTEND
from edge_aac.distill.targets import to_tensor
from edge_aac.distill.training import mixed_precision
from edge_aac.distill.weights import load_teacher
from edge_aac.frontend import Floats
from edge_aac.windows import MAX_WINDOW


class TeacherCaptioner:
    def __init__(self, folder: Path) -> None:
        self._teacher = load_teacher(Path(folder))
        self._encoder = FrozenEncoder(self._teacher.shape.encoder, self._teacher.shape.layers)
        self.labels = self._teacher.labels
        weights = [*self._teacher.parameters(), *self._encoder.module.parameters()]
        self.parameters = sum(weight.numel() for weight in weights)
        self.size_bytes = 2 * self.parameters  # at 16 bits, as the trained part is stored

    @torch.inference_mode()
    def caption(self, samples: Floats) -> tuple[str, Floats]:
        """The caption and each sound's score. Past 15 s, the decoder reads all windows at once."""
        windows = np.array_split(samples, -(-len(samples) // MAX_WINDOW))
        features = [self._encoder([window]).float() for window in windows]
        mels = [to_tensor(USUAL_FRONTEND(window)[None]) for window in windows]
        with mixed_precision():
            states, steps, clips = zip(*map(self._teacher.hear, features, mels), strict=True)
            clip_logits = torch.stack(clips).amax(dim=0)
            (text,) = self._teacher.search(
                Hearing(torch.cat(states, dim=1), torch.cat(steps, dim=1), clip_logits)
            )
        return text, clip_logits[0].sigmoid().cpu().numpy()
