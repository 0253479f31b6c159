"""CLAP's audio encoder, HTSAT. Its layers are the Swin blocks, counted through all the stages.

Each stage halves the grid in time and frequency, and doubles the channels.
"""

from collections.abc import Iterator, Sequence

import soxr
import torch
from torch import Tensor
from transformers import ClapAudioConfig, ClapAudioModel, ClapFeatureExtractor

from edge_aac.distill.encoders.checkpoint import Checkpoint
from edge_aac.distill.encoders.fixed_length import FixedLengthEncoder, Patches
from edge_aac.frontend import SAMPLE_RATE, Floats


class Clap(FixedLengthEncoder):
    def __init__(self, checkpoint: Checkpoint, layers: Sequence[int]) -> None:
        config = checkpoint.settings(ClapAudioConfig)
        checkpoint.check_layers(layers, sum(config.depths))
        if config.enable_fusion and config.fusion_type == "channel_map":
            raise checkpoint.error("the fusion_type channel_map is not supported")
        self._extractor = checkpoint.settings(ClapFeatureExtractor)
        if (mels := self._extractor.feature_size) != config.num_mel_bins:
            raise checkpoint.error(
                f"its feature extractor makes {mels} mels, not {config.num_mel_bins}"
            )
        self.module = checkpoint.model(
            ClapAudioModel, "eager", "audio_encoder", key_mapping={r"^audio_model\.": ""}
        )
        self._cut_after(max(layers))
        self._layers = layers
        self.window_samples = round(self._extractor.max_length_s * SAMPLE_RATE)

    def patches(self, windows: Sequence[Floats]) -> Iterator[Patches]:
        mel = self._mel(windows).to(self.module.batch_norm.weight)
        mel = self.module.batch_norm(mel.transpose(1, 3)).transpose(1, 3)
        # Fusion is for audio past the input length, and would lose its timing. No window needs it.
        states = self.module.patch_embed(self.module.reshape_mel2img(mel), is_longer_idx=[])
        number = 0
        for stage, grid in zip(self.module.layers, self.module.input_resolutions, strict=False):
            for block in stage.blocks:
                states, number = block(states, grid)[0], number + 1
                if number in self._layers:
                    yield self._unfold(torch.unflatten(states, 1, grid), frames=mel.shape[2])
            if stage.downsample:
                states = stage.downsample(states, grid)

    def _mel(self, windows: Sequence[Floats]) -> Tensor:
        """(windows, 1, frames, mels)"""
        rate = self._extractor.sampling_rate
        inputs = self._extractor(
            [soxr.resample(window, SAMPLE_RATE, rate) for window in windows],
            # Nothing is truncated, but this picks the mel filters that each kind was trained with.
            truncation="fusion" if self.module.enable_fusion else "rand_trunc",
            sampling_rate=rate,
            return_tensors="pt",
        )
        mel: Tensor = inputs["input_features"][:, :1]
        return mel

    def _unfold(self, image: Tensor, frames: int) -> Patches:
        """HTSAT stretches the frames, cuts them into equal parts, and stacks those into a square.

        image: (windows, parts * rows, columns of a part, channels)
        """
        parts = self.module.freq_ratio
        states = torch.unflatten(image, 1, (parts, -1)).transpose(2, 3).flatten(1, 2)
        stretched, columns = self.module.spec_size * parts, states.shape[1]
        middles = (torch.arange(columns) + 0.5) * stretched / columns - 0.5
        seconds = (frames - 1) * self._extractor.hop_length / self._extractor.sampling_rate
        return Patches(states, middles / (stretched - 1) * seconds)

    def _cut_after(self, blocks: int) -> None:
        for index, stage in enumerate(self.module.layers):
            if blocks <= len(stage.blocks):
                del stage.blocks[blocks:], self.module.layers[index + 1 :]
                stage.downsample = None
                return
            blocks -= len(stage.blocks)
