"""Features for each step of a clip of any length, from a model whose input has one length."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from edge_aac.frontend import SAMPLE_RATE, STEP_SAMPLES, STEP_SECONDS, Floats, count_steps

_BATCH_WINDOWS = 4
_MOMENTS_A_STEP = 16  # a step's features are the mean over these, 10 ms apart


class Patches(NamedTuple):
    """One layer's states."""

    states: Tensor  # (windows, columns in time, rows in frequency, channels)
    centres: Tensor  # (columns,) in seconds from a window's start


class FixedLengthEncoder(ABC):
    window_samples: int  # the model's input length, at 16 kHz

    @abstractmethod
    def patches(self, windows: Sequence[Floats]) -> Iterator[Patches]:
        """Of each layer in use. The model's own feature extractor fills out a short window."""

    def prepare(self, clips: Sequence[Floats]) -> Sequence[Floats]:
        return clips

    def encode(self, clips: Sequence[Floats]) -> Tensor:
        steps = count_steps(len(clips[0]))
        starts = [self._starts(len(clip)) for clip in clips]
        windows = [
            np.pad(clip, (0, steps * STEP_SAMPLES - len(clip)))[at : at + self.window_samples]
            for clip, ats in zip(clips, starts, strict=True)
            for at in ats
        ]
        batches = [
            _pool_frequency(list(self.patches(windows[at : at + _BATCH_WINDOWS])))
            for at in range(0, len(windows), _BATCH_WINDOWS)
        ]
        layers = []
        for parts in zip(*batches, strict=True):
            by_clip = torch.split(torch.cat([part for part, _ in parts]), list(map(len, starts)))
            pooled = [
                self._pool_time(columns, parts[0][1], ats, steps)
                for columns, ats in zip(by_clip, starts, strict=True)
            ]
            layers.append(torch.stack(pooled))
        return torch.stack(layers, dim=2).half()

    def _starts(self, samples: int) -> list[int]:
        """The fewest whole windows that cover a clip, spread evenly so that they overlap."""
        count = -(-samples // self.window_samples)
        return [round(at) for at in np.linspace(0, samples - self.window_samples, count)]

    def _pool_time(self, columns: Tensor, centres: Tensor, starts: list[int], steps: int) -> Tensor:
        """(windows, columns, width) -> (steps, width)

        Each moment takes the nearest column of the window that has most context on both its sides.
        """
        moments = (torch.arange(steps * _MOMENTS_A_STEP) + 0.5) * STEP_SECONDS / _MOMENTS_A_STEP
        offsets = torch.tensor(starts) / SAMPLE_RATE
        window = _nearest(offsets + self.window_samples / SAMPLE_RATE / 2, moments)
        column = _nearest(centres, moments - offsets[window])
        return torch.unflatten(columns[window, column], 0, (steps, -1)).mean(dim=1)


def _pool_frequency(layers: Sequence[Patches]) -> list[tuple[Tensor, Tensor]]:
    """Each layer as (windows, columns, width), with its centres.

    All get the widest layer's width: one of half as many channels keeps two frequency bands.
    """
    width, pooled = max(layer.states.shape[3] for layer in layers), []
    for states, centres in layers:
        normal = F.layer_norm(states.float(), states.shape[3:])
        bands = torch.unflatten(normal, 2, (width // states.shape[3], -1)).mean(dim=3)
        pooled.append((bands.flatten(2), centres))
    return pooled


def _nearest(options: Tensor, times: Tensor) -> Tensor:
    return (times[:, None] - options).abs().argmin(dim=1)
