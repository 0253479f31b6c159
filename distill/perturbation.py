"""Changes to log-mel features in training, so that a cached clip is never seen twice alike."""

import torch
from torch import Tensor
from torch.nn import functional as F


def perturb(mel: Tensor) -> Tensor:
    """A random equaliser and one flattened band. mel: (batch, frames, mels)."""
    batch, _, mels = mel.shape
    gains = 0.06 * torch.randn(batch, 1, 7, device=mel.device)  # 0.025 is 1 dB
    mel = mel + F.interpolate(gains, mels, mode="linear")
    centre, reach = torch.rand(2, batch, 1, 1, device=mel.device)
    band = (torch.linspace(0, 1, mels, device=mel.device) - centre).abs() < 0.14 * reach - 0.06
    return torch.where(band, mel.mean(dim=(1, 2), keepdim=True), mel)
