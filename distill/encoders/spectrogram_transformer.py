"""The Audio Spectrogram Transformer (AST): one grid of overlapping patches through every layer."""

import warnings
from collections.abc import Iterator, Sequence

import torch
from transformers import ASTConfig, ASTFeatureExtractor, ASTModel

from edge_aac.distill.encoders.checkpoint import Checkpoint
from edge_aac.distill.encoders.fixed_length import FixedLengthEncoder, Patches
from edge_aac.frontend import SAMPLE_RATE, Floats

_HOP, _FRAME = 160, 400  # samples, fixed in the feature extractor; the first frame starts at 0
_SUMMARY_TOKENS = 2  # come before the patches


class SpectrogramTransformer(FixedLengthEncoder):
    def __init__(self, checkpoint: Checkpoint, layers: Sequence[int]) -> None:
        config = checkpoint.settings(ASTConfig)
        checkpoint.check_layers(layers, config.num_hidden_layers)
        with warnings.catch_warnings():  # the published models were trained with that empty filter
            warnings.filterwarnings("ignore", "At least one mel filter has all zero values")
            self._extractor = extractor = checkpoint.settings(ASTFeatureExtractor)
        made = extractor.max_length, extractor.num_mel_bins, extractor.sampling_rate
        if made != (needed := (config.max_length, config.num_mel_bins, SAMPLE_RATE)):
            raise checkpoint.error(
                f"its feature extractor's frames, mels and sample rate are {made}, not {needed}"
            )
        self.module = checkpoint.model(ASTModel, "sdpa")
        del self.module.layers[max(layers) :]
        self._layers = layers
        self.window_samples = config.max_length * _HOP
        _, columns = self.module.embeddings.get_shape(config)
        frames = torch.arange(columns) * config.time_stride + (config.patch_size - 1) / 2
        self._centres = (frames * _HOP + _FRAME / 2) / SAMPLE_RATE

    def patches(self, windows: Sequence[Floats]) -> Iterator[Patches]:
        inputs = self._extractor(list(windows), sampling_rate=SAMPLE_RATE, return_tensors="pt")
        states = self.module.embeddings(inputs["input_values"].to(self.module.layernorm.weight))
        for number, layer in enumerate(self.module.layers, 1):
            states = layer(states)
            if number in self._layers:
                grid = torch.unflatten(states[:, _SUMMARY_TOKENS:], 1, (-1, len(self._centres)))
                yield Patches(grid.transpose(1, 2), self._centres)
