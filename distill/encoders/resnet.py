"""A ResNet that was trained on photographs, and goes on to train on spectrograms.

It errs on other clips than a speech encoder does, so the two together beat either.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import ResNetModel

from edge_aac.distill.encoders.checkpoint import Checkpoint
from edge_aac.distill.settings import USUAL_FRONTEND

_ZOOM = 2  # it was made for larger pictures
_STRIDE = 32  # pixels for each of its states
_MEL_MEAN, _MEL_STD = 0.4, 0.4


def resnet_checkpoint(name: str) -> Checkpoint:
    checkpoint = Checkpoint(name)
    if (model_type := checkpoint.model_type()) != "resnet":
        raise checkpoint.error(f"its model_type is {model_type!r}, not resnet")
    return checkpoint


class ResNet(nn.Module):
    def __init__(self, name: str, width: int) -> None:
        super().__init__()
        self.pretrained = resnet_checkpoint(name).model(ResNetModel, "eager", frozen=False)
        bands = _ZOOM * USUAL_FRONTEND.n_mels // _STRIDE
        self.project = nn.Linear(self.pretrained.config.hidden_sizes[-1] * bands, width)

    def forward(self, mel: Tensor) -> Tensor:
        """(batch, frames, mels) -> (batch, steps, width)"""
        grey = F.interpolate(mel[:, None], scale_factor=_ZOOM, mode="bilinear")
        picture = ((grey - _MEL_MEAN) / _MEL_STD).expand(-1, 3, -1, -1)
        picture = picture.contiguous(memory_format=torch.channels_last)
        states = self.pretrained(picture).last_hidden_state  # (batch, channels, columns, bands)
        columns: Tensor = self.project(states.permute(0, 2, 3, 1).flatten(2))
        frames = USUAL_FRONTEND.frames_per_step
        steps = columns.repeat_interleave(_STRIDE // (_ZOOM * frames), dim=1)
        return steps[:, : mel.shape[1] // frames]
