"""One interface over the families of encoders, chosen by a checkpoint's `model_type`."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from edge_aac.distill.encoders.checkpoint import Checkpoint
from edge_aac.distill.encoders.clap import Clap
from edge_aac.distill.encoders.spectrogram_transformer import SpectrogramTransformer
from edge_aac.distill.encoders.whisper import Whisper
from edge_aac.frontend import Floats


class _Family(Protocol):
    module: nn.Module

    def prepare(self, clips: Sequence[Floats]) -> Any: ...

    def encode(self, prepared: Any) -> Tensor: ...


_FAMILIES: dict[str, Callable[[Checkpoint, Sequence[int]], _Family]] = {
    "whisper": Whisper,
    "audio-spectrogram-transformer": SpectrogramTransformer,
    "clap": Clap,
    "clap_audio_model": Clap,
}


class FrozenEncoder:
    """The `layers`, counted from 1, of the model with this hub name or in this folder."""

    def __init__(self, name: str, layers: Sequence[int]) -> None:
        checkpoint = Checkpoint(name)
        model_type = checkpoint.model_type()
        if model_type not in _FAMILIES:
            raise checkpoint.error(
                f"its model_type is {model_type!r}, not one of {', '.join(_FAMILIES)}"
            )
        self._family = _FAMILIES[model_type](checkpoint, layers)
        self.module = self._family.module  # without the layers after the last one in use

    def __call__(self, clips: Sequence[Floats]) -> Tensor:
        """Clips of equally many steps, at 16 kHz -> float16 (clips, steps, layers, width)."""
        return self.encode(self.prepare(clips))

    def prepare(self, clips: Sequence[Floats]) -> Any:
        """The part of the work that needs no torch."""
        return self._family.prepare(clips)

    @torch.inference_mode()
    def encode(self, prepared: Any) -> Tensor:
        return self._family.encode(prepared)
