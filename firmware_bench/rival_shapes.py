"""Two published captioners' networks, with random weights: right for timing, and nothing else.

effb2-trm is from Xu et al. 2024 (arXiv 2407.14329). The other is the DCASE 2024 task 6 baseline.
"""

import torch
from efficientnet_pytorch import EfficientNet
from torch import Tensor, nn

from edge_aac.firmware_bench.rivals import BEAMS, STEPS

WIDTH = 256


class Rival(nn.Module):
    """As published: eager torch, and a search that runs the decoder on each whole prefix."""

    def __init__(
        self, encoder: nn.Module, layer: nn.TransformerDecoderLayer, depth: int, output: nn.Linear
    ) -> None:
        super().__init__()
        self.encoder = encoder  # (1, 1, frames, mels) -> (1, steps, WIDTH)
        self.words = nn.Embedding(output.out_features, WIDTH)
        self.decoder = nn.TransformerDecoder(layer, depth)
        self.output = output
        self.positions: Tensor
        self.register_buffer("positions", torch.randn(STEPS, WIDTH))

    def search(self, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The beams' words (BEAMS, STEPS) and scores. Random weights never stop by themselves."""
        memory = memory.expand(BEAMS, -1, -1)
        words = torch.zeros(BEAMS, 1, dtype=torch.long)
        scores = torch.tensor([0.0] + [-torch.inf] * (BEAMS - 1))
        for length in range(1, STEPS + 1):
            mask = nn.Transformer.generate_square_subsequent_mask(length)
            states = self.words(words) + self.positions[:length]
            states = self.decoder(states, memory, tgt_mask=mask, tgt_is_causal=True)
            scores, beams, chosen = self.extend(self.output(states)[:, -1], scores)
            words = torch.cat([words[beams], chosen[:, None]], dim=1)
        return words[:, 1:], scores

    def extend(self, logits: Tensor, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The best continuations: their scores, the beams that they extend, and their words."""
        totals = scores[:, None] + logits.log_softmax(dim=-1)
        best, index = totals.flatten().topk(BEAMS)
        return best, index // self.output.out_features, index % self.output.out_features


def effb2_trm() -> Rival:
    torch.manual_seed(0)
    layer = nn.TransformerDecoderLayer(WIDTH, 4, 1024, batch_first=True)
    rival = Rival(_EfficientNetEncoder(), layer, 2, nn.Linear(WIDTH, 4981, bias=False))
    rival.words.weight = rival.output.weight
    return rival.eval().requires_grad_(False)


def dcase_2024() -> Rival:
    torch.manual_seed(0)
    layer = nn.TransformerDecoderLayer(WIDTH, 8, 2048, activation="gelu", batch_first=True)
    return Rival(_ConvNeXtEncoder(), layer, 6, nn.Linear(WIDTH, 4371)).eval().requires_grad_(False)


class _EfficientNetEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = EfficientNet.from_name("efficientnet-b2", in_channels=1, include_top=False)
        self.project = nn.Sequential(nn.Linear(1408, WIDTH), nn.ReLU(), nn.LayerNorm(WIDTH))
        # With torch's initial statistics the signal fades to almost nothing, layer by layer.
        # Those of a real batch keep it at the scale of a trained network's.
        for norm in self.body.modules():
            if isinstance(norm, nn.BatchNorm2d):
                norm.momentum = 1.0
        with torch.no_grad():
            self.body.extract_features(torch.randn(2, 1, 64, 200))

    def forward(self, mel: Tensor) -> Tensor:
        features = self.body.extract_features(mel.transpose(2, 3))
        memory: Tensor = self.project(features.mean(dim=2).transpose(1, 2))
        return memory


class _ConvNeXtEncoder(nn.Module):
    """ConvNeXt-tiny."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(1, 96, 4, 4, padding=(4, 0)), _ChannelNorm(96)]
        for width, depth in ((96, 3), (192, 3), (384, 9), (768, 3)):
            if width > 96:
                layers += [_ChannelNorm(width // 2), nn.Conv2d(width // 2, width, 2, 2)]
            layers += [_ConvNeXtBlock(width) for _ in range(depth)]
        self.body = nn.Sequential(*layers)
        self.project = nn.Sequential(nn.Linear(768, WIDTH), nn.ReLU())

    def forward(self, mel: Tensor) -> Tensor:
        memory: Tensor = self.project(self.body(mel).mean(dim=3).transpose(1, 2))
        return memory


class _ConvNeXtBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.scale = nn.Parameter(torch.full((width,), 0.1))

    def forward(self, maps: Tensor) -> Tensor:
        mixed: Tensor = self.mix(self.spatial(maps).permute(0, 2, 3, 1))
        return maps + (self.scale * mixed).permute(0, 3, 1, 2)


class _ChannelNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
