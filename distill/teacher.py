"""The teacher's trained part: a Transformer over frozen layers, and an autoregressive decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edge_aac.distill.decoder import Decoder, Hearing
from edge_aac.distill.layers import Block, SoundHead, step_positions
from edge_aac.distill.settings import TeacherShape
from edge_aac.distill.tokenizer import Vocabulary


class Teacher(nn.Module):
    feature_mean: Tensor
    feature_std: Tensor

    def __init__(
        self, shape: TeacherShape, vocabulary: Vocabulary, labels: list[str], feature_width: int
    ) -> None:
        super().__init__()
        self.shape, self.lexicon, self.labels = shape, vocabulary.lexicon, labels
        width, heads, layers = shape.width, shape.heads, len(shape.layers)
        self.register_buffer("feature_mean", torch.zeros(layers, feature_width))
        self.register_buffer("feature_std", torch.ones(layers, feature_width))
        self.layer_mix = nn.Parameter(torch.zeros(layers, feature_width))
        self.project = nn.Linear(feature_width, width)
        self.positions = step_positions(width)
        self.encoder = nn.Sequential(
            *(Block(width, heads, 3 * width, shape.dropout) for _ in range(shape.encoder_blocks)),
            nn.LayerNorm(width),
        )
        self.sound_head = SoundHead(width, len(labels))
        self.decoder = Decoder(vocabulary, width, heads, shape.decoder_blocks, shape.dropout)

    def hear(self, features: Tensor) -> Hearing:
        """features: (batch, steps, layers, feature width), from the frozen encoder."""
        weights = self.layer_mix.softmax(dim=0) / self.feature_std
        mixed = (features * weights).sum(dim=2) - (self.feature_mean * weights).sum(dim=0)
        mixed = F.dropout1d(mixed.mT, 2 * self.shape.dropout, self.training).mT
        states = self.encoder(self.project(mixed) + self.positions[:, : mixed.shape[1]])
        return Hearing(states, *self.sound_head(states, states.mean(dim=1)))

    def search(self, hearing: Hearing) -> list[str]:
        return self.decoder.search(hearing, self.lexicon)
