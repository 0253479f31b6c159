"""The student: a small CNN-Transformer that fills every slot of a caption in one pass."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from edge_aac.distill.layers import Block, SoundHead, TokenHead, step_positions
from edge_aac.distill.settings import StudentShape
from edge_aac.distill.tokenizer import Vocabulary
from edge_aac.lexicon import Lexicon

CANDIDATES = 6  # tokens kept for each slot, beside the blank

_MIN_SLOTS = 16
_SLOTS_A_TOKEN = 1.5  # the spare ones let a word come earlier or later


class Prediction(NamedTuple):
    token_logits: Tensor  # (batch, slots, tokens)
    step_logits: Tensor  # (batch, steps, sounds)
    clip_logits: Tensor  # (batch, sounds)
    states: Tensor  # (batch, steps, width)
    embedding: Tensor  # (batch, width)


class Student(nn.Module):
    def __init__(self, shape: StudentShape, lexicon: Lexicon, labels: list[str]) -> None:
        super().__init__()
        self.shape, self.lexicon, self.labels = shape, lexicon, labels
        layers: list[nn.Module] = []
        channels, bands = 1, shape.frontend.n_mels
        for out_channels, time_stride, mel_stride in shape.convolutions:
            convolution = nn.Conv2d(
                channels, out_channels, 3, (time_stride, mel_stride), 1, bias=False
            )
            layers += [convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True)]
            channels, bands = out_channels, math.ceil(bands / mel_stride)
        # A convolution across all bands, not a reshape and a Linear: the stem then stays in INT8.
        layers.append(nn.Conv2d(channels, shape.width, (1, bands)))
        self.stem = nn.Sequential(*layers)
        self.positions = step_positions(shape.width)
        self.slots = nn.Parameter(0.5 * torch.randn(1, shape.slots, shape.width))
        self.blocks = nn.Sequential(
            *(Block(shape.width, shape.heads, shape.feed_forward) for _ in range(shape.blocks))
        )
        self.norm = nn.LayerNorm(shape.width)
        self.sound_head = SoundHead(shape.width, len(labels))
        self.token_head = TokenHead(shape.width, lexicon)

    def forward(self, mel: Tensor) -> Prediction:
        """mel: (batch, frames, mels)."""
        image = mel[:, None].to(memory_format=torch.channels_last)
        return self.predict(self.stem(image).flatten(2).transpose(1, 2))

    def predict(self, steps: Tensor) -> Prediction:
        """steps: (batch, steps, width), as the convolutions give them."""
        steps = steps + self.positions[:, : steps.shape[1]]
        # Slots and steps share the blocks, which saves a separate decoder's operators.
        joint = torch.cat([self.slots.expand(steps.shape[0], -1, -1), steps], dim=1)
        joint = self.norm(self.blocks(joint))
        slots, states = joint[:, : self.shape.slots], joint[:, self.shape.slots :]
        slots = slots.reshape(steps.shape[0], *self.slots.shape[1:])  # tells ONNX that it is fixed
        embedding = states.mean(dim=1)
        step_logits, clip_logits = self.sound_head(states, embedding)
        token_logits = self.token_head(slots, clip_logits)
        return Prediction(token_logits, step_logits, clip_logits, states, embedding)


def count_slots(vocabulary: Vocabulary) -> int:
    return max(_MIN_SLOTS, 8 * math.ceil(_SLOTS_A_TOKEN * vocabulary.length / 8))


def read_captions(prediction: Prediction, lexicon: Lexicon) -> list[str]:
    """The captions of a batch, by the runtime's own search."""
    parts = *best_tokens(prediction.token_logits), prediction.clip_logits.sigmoid()
    clips = zip(*(part.detach().cpu().numpy() for part in parts), strict=True)
    return [lexicon.text(lexicon.decode(*clip)[0]) for clip in clips]


def best_tokens(token_logits: Tensor) -> tuple[Tensor, Tensor]:
    """(batch, slots, 1 + CANDIDATES) ids and log-probabilities."""
    log_probs = token_logits.log_softmax(dim=2)
    blank = log_probs[:, :, :1]
    best, ids = log_probs[:, :, 1:].topk(CANDIDATES, dim=2)
    ids = torch.cat([ids[:, :, :1] * 0, ids + 1], dim=2)
    return ids.int(), torch.cat([blank, best], dim=2)
