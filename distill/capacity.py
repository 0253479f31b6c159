"""Can the one-pass decoder hold free wording? `python -m edge_aac.distill.capacity TABLE`.

The table needs no audio: a student's blocks read features that are made from each caption's own
words. That tests the vocabulary, the slots and the search. It says nothing of caption quality.
"""

import tempfile
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import Annotated

import numpy as np
import torch
import typer
from numpy.random import Generator
from torch import Tensor

from edge_aac.distill.distillation import ctc_loss
from edge_aac.distill.recipe import read_recipe
from edge_aac.distill.settings import Schedule, StudentShape
from edge_aac.distill.sounds import load_sounds
from edge_aac.distill.student import Student, best_tokens, count_slots
from edge_aac.distill.tokenizer import Encoder, build_vocabulary, plain_caption
from edge_aac.distill.training import Losses, device, train
from edge_aac.distill.wording import Glossary
from edge_aac.distill.workspace import Workspace
from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.metrics import score
from edge_aac.frontend import MAX_STEPS
from edge_aac.lexicon import BLANK, Lexicon
from edge_aac.tables import CAPTION_OR_TEXT, read_rows

_HELD_OUT = 1_000  # captions; or a fifth of a small table
_MIN_CAPTIONS = 10
_LONGEST_WORD = 3  # steps
_WORD_LEVEL, _NOISE_LEVEL = 0.4, 0.1


class Features:
    """Each word is a fixed random vector, held for a random one to three steps, in noise."""

    def __init__(self, captions: Sequence[str], steps: int, width: int) -> None:
        words = sorted({word for caption in captions for word in caption.split()})
        self._ids, self._steps = {word: at for at, word in enumerate(["", *words])}, steps
        self._vectors = _WORD_LEVEL * torch.randn(len(self._ids), width)

    def __call__(self, rng: Generator, captions: Sequence[str]) -> Tensor:
        """(batch, steps, width)."""
        ids = np.zeros((len(captions), self._steps), np.int64)
        for row, caption in zip(ids, captions, strict=True):
            words = [self._ids[word] for word in caption.split()[: self._steps]]
            longest = min(_LONGEST_WORD, self._steps // len(words))
            held = np.repeat(words, rng.integers(1, longest + 1, len(words)))
            row[: len(held)] = held
        clean = self._vectors[ids]
        return (clean + _NOISE_LEVEL * torch.randn_like(clean)).to(device())


def fitting_shares(captions: Sequence[str], lexicon: Lexicon, slots: int) -> tuple[float, float]:
    """Of captions that the tokens and slots can hold, and of those that the search allows too."""
    fits, allowed = [], []
    for caption, tokens in zip(captions, Encoder(lexicon)(captions), strict=True):
        repeats = sum(first == second for first, second in pairwise(tokens))  # each needs a blank
        fits.append(lexicon.text((*tokens,)) == caption and len(tokens) + repeats <= slots)
        pairs = (
            lexicon.allows((*tokens[:at],), next_) for at, next_ in enumerate([*tokens, BLANK])
        )
        allowed.append(fits[-1] and not repeats and all(pairs))
    return fmean(fits), fmean(allowed)


def measure(captions: Sequence[str], shape: StudentShape, steps: int) -> dict[str, float]:
    """No held-out caption has a copy among the training ones."""
    distinct = sorted(set(captions))
    if len(distinct) < _MIN_CAPTIONS:
        raise EdgeAacError(f"the test needs {_MIN_CAPTIONS} or more different captions")
    chosen = np.random.default_rng(0).permutation(len(distinct))
    held_out = [distinct[at] for at in chosen[: min(_HELD_OUT, len(distinct) // 5)]]
    unseen = set(held_out)
    training = [caption for caption in captions if caption not in unseen]
    glossary = Glossary.of(load_sounds(), taught=())
    vocabulary = build_vocabulary(training, glossary.phrases)
    lexicon, slots = vocabulary.lexicon, count_slots(vocabulary)
    torch.manual_seed(0)
    student = Student(shape.model_copy(update={"slots": slots}), lexicon, glossary.labels)
    features, encode = Features(distinct, min(slots, MAX_STEPS), shape.width), Encoder(lexicon)
    schedule = Schedule(steps=steps, batch_size=32, learning_rate=5e-3, weight_decay=0.01)

    def losses(rng: Generator) -> Losses:
        batch = [training[at] for at in rng.integers(len(training), size=schedule.batch_size)]
        prediction = student.predict(features(rng, batch))
        return {"words": ctc_loss(prediction.token_logits, encode(batch))}

    with tempfile.TemporaryDirectory() as folder:
        train(student, losses, list, schedule, Workspace(Path(folder)).job("capacity"))
    said, seconds = _read_back(student, features, held_out)
    fit, allowed = fitting_shares(training, lexicon, slots)
    held_out_fit, held_out_allowed = fitting_shares(held_out, lexicon, slots)
    return {
        "training captions": len(training),
        "tokens": len(lexicon.tokens),
        "slots": slots,
        "training: fit": fit,
        "training: allowed by the search": allowed,
        "held-out captions": len(held_out),
        "held out: fit": held_out_fit,
        "held out: allowed by the search": held_out_allowed,
        "held out: exact match": fmean(map(str.__eq__, said, held_out)),
        "held out: CIDEr-D": score(said, [[text] for text in held_out]).corpus["cider_d"],
        "search, median CPU ms": 1000 * median(seconds),
        "search, longest CPU ms": 1000 * max(seconds),
    }


@torch.inference_mode()
def _read_back(
    student: Student, features: Features, captions: Sequence[str]
) -> tuple[list[str], list[float]]:
    """By the runtime's search, with the CPU seconds that each took."""
    rng, said, seconds = np.random.default_rng(0), [], []
    for caption in captions:
        prediction = student.predict(features(rng, [caption]))
        outputs = *best_tokens(prediction.token_logits), prediction.clip_logits.sigmoid()
        arrays = [part[0].cpu().numpy() for part in outputs]
        started = time.thread_time()
        tokens, _ = student.lexicon.decode(*arrays)
        seconds.append(time.thread_time() - started)
        said.append(student.lexicon.text(tokens))
    return said, seconds


def main(
    table: Annotated[Path, typer.Argument(help="A CSV or JSONL table with captions.")],
    steps: Annotated[int, typer.Option(min=1, help="Of training, 32 captions each.")] = 1_500,
) -> None:
    """Train the blocks and decoder of `nano` to read captions back from made-up features."""
    shape = read_recipe("sounds").students["nano"].shape
    assert shape, "it is trained from nothing"
    try:
        texts = (text for row in read_rows(table, [CAPTION_OR_TEXT]) for text in row.captions())
        results = measure([*filter(None, map(plain_caption, texts))], shape, steps)
    except EdgeAacError as error:
        raise SystemExit(f"edge-aac: {error}") from error
    for name, value in results.items():
        print(f"{name}: {round(value, 4):,}")


if __name__ == "__main__":
    typer.run(main)
