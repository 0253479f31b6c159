"""effb2-trm at its best: two ONNX graphs that repeat no work.

The encoder's graph also makes every layer's cross-attention keys and values, once for all beams.
The step's graph takes one word a beam, keeps a key-value cache, and does the beam bookkeeping.
"""

import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from edge_aac.export.counting import count_macs, count_parameters
from edge_aac.firmware_bench.rival_shapes import WIDTH, Rival
from edge_aac.firmware_bench.rivals import (
    BEAMS,
    EFFB2_MELS,
    ENCODER_FILE,
    STEP_FILE,
    STEPS,
    count_frames,
)
from edge_aac.firmware_bench.subjects import Facts


def export_rival(rival: Rival, seconds: float, folder: Path) -> Facts:
    """Write both graphs, with shapes fixed to that length of audio."""
    network: Any = rival.encoder.body
    network.set_swish(memory_efficient=False)  # the other form is for training, and cannot export
    encoder, step = _Encoder(rival).eval(), _Step(rival).eval()
    heads = step.layers[0].self_attn.num_heads
    cache = [torch.zeros(BEAMS, heads, 1, WIDTH // heads) for _ in range(2 * len(step.layers))]
    state = torch.zeros(BEAMS, dtype=torch.long), torch.zeros(BEAMS), torch.tensor(0)
    mel = torch.zeros(1, 1, count_frames(seconds), EFFB2_MELS)
    crossed = [f"cross_{index}" for index in range(len(cache))]
    cached = [f"cache_{index}" for index in range(len(cache))]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the exporter's age, and the shapes that it fixes
        torch.onnx.export(encoder, (mel,), folder / ENCODER_FILE, input_names=["mel"], dynamo=False)
        torch.onnx.export(
            step,
            (*state, *encoder(mel), *cache),
            folder / STEP_FILE,
            input_names=["words", "scores", "position", *crossed, *cached],
            dynamic_axes={name: {2: "length"} for name in cached},
            dynamo=False,
        )

    def caption_ten_seconds() -> None:
        cross = encoder(torch.zeros(1, 1, count_frames(10), EFFB2_MELS))
        past = [tensor[:, :, :0] for tensor in cache]
        for _ in range(STEPS):
            past = step(*state, *cross, *past)[3:]

    size = sum((folder / name).stat().st_size for name in (ENCODER_FILE, STEP_FILE))
    return Facts("cpu", size, count_parameters(rival), count_macs(caption_ten_seconds))


class _Encoder(nn.Module):
    def __init__(self, rival: Rival) -> None:
        super().__init__()
        self.rival = rival
        self.layers: list[Any] = list(rival.decoder.layers)

    def forward(self, mel: Tensor) -> tuple[Tensor, ...]:
        """For each layer, keys (heads, depth, steps) and values (heads, steps, depth)."""
        memory, cross = self.rival.encoder(mel)[0], []
        for attention in (layer.multihead_attn for layer in self.layers):
            both = linear(memory, attention.in_proj_weight[WIDTH:], attention.in_proj_bias[WIDTH:])
            keys, values = both.view(-1, 2, attention.num_heads, attention.head_dim).unbind(1)
            cross += [keys.permute(1, 2, 0) * attention.head_dim**-0.5, values.transpose(0, 1)]
        return tuple(cross)


class _Step(nn.Module):
    def __init__(self, rival: Rival) -> None:
        super().__init__()
        self.rival = rival
        self.layers: list[Any] = list(rival.decoder.layers)

    def forward(
        self, words: Tensor, scores: Tensor, position: Tensor, *tensors: Tensor
    ) -> tuple[Tensor, ...]:
        """`tensors` are the encoder's, then the cache: (BEAMS, heads, length, depth) each."""
        cross, past = tensors[: len(tensors) // 2], tensors[len(tensors) // 2 :]
        states, cache = self.rival.words(words) + self.rival.positions[position], []
        for index, layer in enumerate(self.layers):
            own, other = layer.self_attn, layer.multihead_attn
            heads, depth = own.num_heads, own.head_dim
            projected = linear(states, own.in_proj_weight, own.in_proj_bias)
            query, key, value = torch.split(projected.view(BEAMS, -1, 1, depth), heads, dim=1)
            keys = torch.cat([past[2 * index], key], dim=2)
            values = torch.cat([past[2 * index + 1], value], dim=2)
            cache += [keys, values]
            weights = (query @ keys.transpose(2, 3) * depth**-0.5).softmax(dim=-1)
            states = layer.norm1(states + own.out_proj((weights @ values).view(BEAMS, WIDTH)))

            query = linear(states, other.in_proj_weight[:WIDTH], other.in_proj_bias[:WIDTH])
            query = query.view(BEAMS, heads, depth).transpose(0, 1)
            heard = (query @ cross[2 * index]).softmax(dim=-1) @ cross[2 * index + 1]
            states = layer.norm2(states + other.out_proj(heard.transpose(0, 1).flatten(1)))
            states = layer.norm3(states + layer.linear2(layer.activation(layer.linear1(states))))
        scores, beams, words = self.rival.extend(self.rival.output(states), scores)
        return words, scores, beams, *(tensor[beams] for tensor in cache)
