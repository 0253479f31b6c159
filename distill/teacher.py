"""The teacher's trained part: a Transformer over each encoder, and an autoregressive decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edge_aac.distill.decoder import Decoder, Hearing
from edge_aac.distill.encoders.resnet import ResNet
from edge_aac.distill.layers import Block, SoundHead, step_positions
from edge_aac.distill.settings import TeacherShape
from edge_aac.distill.tokenizer import Vocabulary


class LayerMix(nn.Module):
    """A learned mix of the frozen encoder's layers, channel by channel."""

    mean: Tensor
    std: Tensor

    def __init__(self, shape: TeacherShape, feature_width: int) -> None:
        super().__init__()
        size, self._dropout = (len(shape.layers), feature_width), 2 * shape.dropout
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("std", torch.ones(size))
        self.shares = nn.Parameter(torch.zeros(size))
        self.project = nn.Linear(feature_width, shape.width)

    def forward(self, features: Tensor) -> Tensor:
        """(batch, steps, layers, feature width) -> (batch, steps, width)"""
        weights = self.shares.softmax(dim=0) / self.std
        mixed = (features * weights).sum(dim=2) - (self.mean * weights).sum(dim=0)
        steps: Tensor = self.project(F.dropout1d(mixed.mT, self._dropout, self.training).mT)
        return steps


class Branch(nn.Module):
    """From one encoder's steps to an opinion of its own."""

    def __init__(self, shape: TeacherShape, sounds: int) -> None:
        super().__init__()
        width, heads = shape.width, shape.heads
        self.positions = step_positions(width)
        self.blocks = nn.Sequential(
            *(Block(width, heads, 3 * width, shape.dropout) for _ in range(shape.encoder_blocks)),
            nn.LayerNorm(width),
        )
        self.sound_head = SoundHead(width, sounds)

    def forward(self, steps: Tensor) -> Hearing:
        states = self.blocks(steps + self.positions[:, : steps.shape[1]])
        return Hearing(states, *self.sound_head(states, states.mean(dim=1)))


class Teacher(nn.Module):
    def __init__(
        self, shape: TeacherShape, vocabulary: Vocabulary, labels: list[str], feature_width: int
    ) -> None:
        super().__init__()
        self.shape, self.lexicon, self.labels = shape, vocabulary.lexicon, labels
        self.layer_mix = LayerMix(shape, feature_width)
        self.resnet = ResNet(shape.resnet, shape.width) if shape.resnet else None
        count = 2 if self.resnet else 1
        self.branches = nn.ModuleList(Branch(shape, len(labels)) for _ in range(count))
        self.decoder = Decoder(
            vocabulary, shape.width, shape.heads, shape.decoder_blocks, shape.dropout
        )

    def opinions(self, features: Tensor, mel: Tensor) -> list[Hearing]:
        """Each branch's. `features` are the frozen encoder's, and `mel` the usual front end's."""
        inputs = [self.layer_mix(features), *([self.resnet(mel)] if self.resnet else [])]
        return [branch(steps) for branch, steps in zip(self.branches, inputs, strict=True)]

    def hear(self, features: Tensor, mel: Tensor) -> Hearing:
        return consensus(self.opinions(features, mel))

    def search(self, hearing: Hearing) -> list[str]:
        return self.decoder.search(hearing, self.lexicon)


def consensus(opinions: list[Hearing]) -> Hearing:
    return Hearing(*(torch.stack(parts).mean(dim=0) for parts in zip(*opinions, strict=True)))
