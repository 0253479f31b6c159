"""Whisper's encoder. Its early and middle layers know sounds; the later ones mostly know speech."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import WhisperConfig, WhisperModel

from edge_aac.distill.encoders.checkpoint import Checkpoint
from edge_aac.frontend import Floats, FrontEnd

_STRIDE = 2  # mel frames for each of Whisper's states
_BATCH_FRAMES = 2_000  # larger batches fall out of the CPU's cache


class Whisper:
    def __init__(self, checkpoint: Checkpoint, layers: Sequence[int]) -> None:
        config = checkpoint.settings(WhisperConfig)
        checkpoint.check_layers(layers, config.encoder_layers)
        # Eager attention is twice as fast on a CPU.
        self.module = checkpoint.model(WhisperModel, "eager", "encoder")
        del self.module.layers[max(layers) :]
        self._layers = layers
        self._frontend = FrontEnd(n_fft=400, hop=160, n_mels=config.num_mel_bins)

    def __call__(self, clips: Sequence[Floats]) -> Tensor:
        mel = torch.from_numpy(np.stack([self._frontend(clip) for clip in clips]))
        mel = mel.to(self.module.conv1.weight)
        batches = torch.split(mel, max(1, _BATCH_FRAMES // mel.shape[1]))
        return torch.cat([self._encode(batch) for batch in batches])

    def _encode(self, mel: Tensor) -> Tensor:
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
