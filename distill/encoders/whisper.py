"""Whisper's encoder. Its early and middle layers know sounds; the later ones mostly know speech."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F
from transformers import WhisperConfig, WhisperModel

from edge_aac.distill.encoders.checkpoint import Checkpoint
from edge_aac.distill.training import device
from edge_aac.frontend import Floats, FrontEnd

_STRIDE = 2  # mel frames for each of Whisper's states
_BATCH_FRAMES = {"cpu": 2_000, "cuda": 48_000}  # larger batches fall out of a CPU's cache


class Whisper:
    def __init__(self, checkpoint: Checkpoint, layers: Sequence[int]) -> None:
        config = checkpoint.settings(WhisperConfig)
        checkpoint.check_layers(layers, config.encoder_layers)
        # Eager attention is twice as fast on a CPU.
        attention = "eager" if device().type == "cpu" else "sdpa"
        self.module = checkpoint.model(WhisperModel, attention, "encoder")
        del self.module.layers[max(layers) :]
        self._layers = layers
        self._frontend = FrontEnd(n_fft=400, hop=160, n_mels=config.num_mel_bins)

    def prepare(self, clips: Sequence[Floats]) -> NDArray[np.float16]:
        return np.array([self._frontend(clip) for clip in clips], np.float16)

    def encode(self, prepared: NDArray[np.float16]) -> Tensor:
        mel = torch.from_numpy(prepared).to(self.module.conv1.weight)
        batches = torch.split(mel, max(1, _BATCH_FRAMES[mel.device.type] // mel.shape[1]))
        return torch.cat([self._encode_batch(batch) for batch in batches])

    def _encode_batch(self, mel: Tensor) -> Tensor:
        # Whisper's own forward insists on 30 s; the real length is up to 30 times less work.
        states = F.gelu(self.module.conv2(F.gelu(self.module.conv1(mel.mT)))).mT
        states = states + self.module.embed_positions.weight[: states.shape[1]]
        pooled = []
        for number, layer in enumerate(self.module.layers, 1):
            states = layer(states, attention_mask=None)
            if number in self._layers:
                normal = F.layer_norm(states.float(), states.shape[2:])
                per_step = self._frontend.frames_per_step // _STRIDE
                pooled.append(torch.unflatten(normal, 1, (-1, per_step)).mean(dim=2))
        return torch.stack(pooled, dim=2).half()
