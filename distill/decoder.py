"""An autoregressive caption decoder, with its loss and its beam search."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from edge_aac.distill.layers import Block, CrossAttention, TokenHead
from edge_aac.distill.tokenizer import Vocabulary
from edge_aac.lexicon import BLANK, DOUBT, Lexicon

BEAM = 3

_PADDING = -100


class Hearing(NamedTuple):
    states: Tensor  # (batch, steps, width)
    step_logits: Tensor  # (batch, steps, sounds)
    clip_logits: Tensor  # (batch, sounds)


class Decoder(nn.Module):
    def __init__(
        self, vocabulary: Vocabulary, width: int, heads: int, blocks: int, dropout: float
    ) -> None:
        super().__init__()
        self._follows = vocabulary.lexicon.follows
        self.embed = nn.Embedding(len(self._follows), width)
        self.positions = nn.Parameter(torch.randn(vocabulary.length + 1, width))
        self.cross = nn.ModuleList(CrossAttention(width, heads) for _ in range(blocks))
        self.blocks = nn.ModuleList(Block(width, heads, 3 * width, dropout) for _ in range(blocks))
        self.norm = nn.LayerNorm(width)
        self.token_head = TokenHead(width, vocabulary.lexicon)

    def loss(self, hearing: Hearing, captions: list[list[int]]) -> Tensor:
        """Cross-entropy of each next token. A caption that is too long teaches its start."""
        wrapped = [torch.tensor([BLANK, *tokens, BLANK]) for tokens in captions]
        tokens = pad_sequence(wrapped, batch_first=True, padding_value=_PADDING)
        tokens = tokens[:, : len(self.positions) + 1].to(hearing.states.device)
        states = self._decode(tokens[:, :-1].clamp(min=BLANK), self._memories(hearing))
        logits = self.token_head(states, hearing.clip_logits)
        return F.cross_entropy(logits.mT, tokens[:, 1:], ignore_index=_PADDING)

    def search(self, hearing: Hearing, lexicon: Lexicon) -> list[str]:
        """Each clip's caption, under the rules and with the bonuses of `Lexicon.decode`."""
        clips, size, device = len(hearing.states), len(lexicon.tokens), hearing.states.device
        sounds, names_sound = self.token_head.sounds, self.token_head.names_sound.bool()
        is_word = torch.arange(size, device=device) != BLANK
        memories = self._memories(hearing)
        clip_logits = hearing.clip_logits.repeat_interleave(BEAM, dim=0)
        odds = clip_logits.sigmoid().logit(DOUBT)[:, sounds] * names_sound
        bonus = lexicon.token_bonus * is_word + lexicon.sound_weight * odds  # (beams, tokens)

        tokens = torch.full((clips * BEAM, 1), BLANK, device=device)
        ended = torch.zeros(clips * BEAM, 1, dtype=torch.bool, device=device)
        scores = torch.full((clips, BEAM), -torch.inf, device=device)
        scores[:, 0] = 0
        while tokens.shape[1] <= len(self.positions) and not ended.all():
            last = self._decode(tokens, memories)[:, -1:]
            gains = self.token_head(last, clip_logits)[:, 0].log_softmax(dim=1) + bonus
            said = (sounds[tokens, None] == sounds) & names_sound[tokens, None] & names_sound
            gains = gains.masked_fill(self._unseen[tokens[:, -1]] | said.any(dim=1), -torch.inf)
            gains = torch.where(ended, torch.where(is_word, -torch.inf, 0.0), gains)
            scores, best = (scores.reshape(-1, 1) + gains).reshape(clips, -1).topk(BEAM)
            parents = (best // size + BEAM * torch.arange(clips, device=device)[:, None]).flatten()
            tokens = torch.cat([tokens[parents], (best % size).reshape(-1, 1)], dim=1)
            ended = tokens[:, -1:] == BLANK
        return [_whole(lexicon, row) for row in tokens[::BEAM].tolist()]

    @cached_property
    def _unseen(self) -> Tensor:
        """(tokens, tokens): the pairs that no training caption has."""
        unseen = torch.ones(len(self._follows), len(self._follows), dtype=torch.bool)
        for token, following in enumerate(self._follows):
            unseen[token, following] = False
        return unseen.to(self.positions.device)

    def _memories(self, hearing: Hearing) -> list[Tensor]:
        return [cross.get_submodule("key_value")(hearing.states) for cross in self.cross]

    def _decode(self, tokens: Tensor, memories: list[Tensor]) -> Tensor:
        states = self.embed(tokens) + self.positions[: tokens.shape[1]]
        for cross, block, memory in zip(self.cross, self.blocks, memories, strict=True):
            states = block(cross(states, memory), causal=True)
        decoded: Tensor = self.norm(states)
        return decoded


def _whole(lexicon: Lexicon, row: list[int]) -> str:
    """A beam that ran out of room is cut back to where a caption may end."""
    tokens = tuple(filter(None, row))
    while not lexicon.is_whole(tokens):
        tokens = tokens[:-1]
    return lexicon.text(tokens)
