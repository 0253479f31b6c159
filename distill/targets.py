"""Columns of shards as tensors, and the loss on sounds that teacher and student share."""

from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from edge_aac.distill.shards import Columns
from edge_aac.distill.training import Losses, device


def to_tensor(values: NDArray[Any] | Tensor) -> Tensor:
    tensor = values if isinstance(values, Tensor) else torch.from_numpy(np.array(values))
    return tensor.to(device()).float()


def any_captions(rng: Generator, records: Columns) -> list[str]:
    """One of each clip's captions."""
    clips, references = records["captions"].shape
    chosen: list[str] = records["captions"][
        np.arange(clips), rng.integers(references, size=clips)
    ].tolist()
    return chosen


def true_sounds(records: Columns, sounds: int) -> tuple[Tensor, Tensor]:
    """1 where a sound can be heard: (batch, steps, sounds) and (batch, sounds)."""
    which = F.one_hot(to_tensor(records["sounds"]).long(), sounds).float()
    steps = (to_tensor(records["active"]).mT @ which).float()
    return steps, steps.amax(dim=1)


def sound_losses(step_logits: Tensor, clip_logits: Tensor, steps: Tensor, clip: Tensor) -> Losses:
    """Cross-entropy against probabilities, summed over the sounds."""
    sounds = clip.shape[1]
    return {
        "steps": sounds * F.binary_cross_entropy_with_logits(step_logits, steps),
        "clip": sounds * F.binary_cross_entropy_with_logits(clip_logits, clip) / 2,
    }
