"""Train `data/fluency.json.gz` on spoiled captions and on the official detector's verdicts."""

import random
from pathlib import Path

import torch
import typer
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from edge_aac.firmware_bench.metrics.fluency import THRESHOLD, caption_features, error_probabilities
from edge_aac.firmware_bench.metrics.parser import parse
from edge_aac.firmware_bench.metrics.training import sources
from edge_aac.firmware_bench.metrics.training.encoder import Encoder
from edge_aac.firmware_bench.metrics.training.faults import FAULTS
from edge_aac.firmware_bench.metrics.wordnet import wordnet
from edge_aac.firmware_bench.metrics.words import Words, split_words
from edge_aac.tables import read_rows

_WIDTH = 128
_EPOCHS = 3
_OFFICIAL_COPIES = 5  # real systems' errors are few, and worth more than made-up ones


def main(data: Path) -> None:
    random.seed(0)
    torch.manual_seed(0)
    rng = random.Random(0)
    unseen = {words for words, _ in sources.human_fluency_labels(data)} | {
        split_words(clip.candidate)
        for name in sources.OFFICIAL_FILES
        for clip in sources.official_clips(data, name)
    }
    rows = read_rows(data / "metrics" / "echecker_probs.csv", ["caption", "error_prob"])
    verdicts = {split_words(row["caption"]): float(row["error_prob"]) > THRESHOLD for row in rows}
    official = [(words, error) for words, error in verdicts.items() if words not in unseen]
    rng.shuffle(official)
    held_out = dict(official[: len(official) // 5])
    unseen.update(held_out)

    examples = _made_up_examples(data, rng) + official * _OFFICIAL_COPIES
    _train([(words, error) for words, error in examples if words not in unseen])

    probabilities = error_probabilities(list(held_out))
    for threshold in (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9):
        f1 = sources.f1([p > threshold for p in probabilities], list(held_out.values()))
        print(f"threshold {threshold}: F1 {f1:.3f} against held-out official verdicts")


def _made_up_examples(data: Path, rng: random.Random) -> list[tuple[Words, bool]]:
    sound = sources.training_captions(data)
    sound += [words for words in sources.joined_captions(sound, 20_000, rng) if _varied(words)]
    spoiled = [
        fault(tokens, rng)
        for tokens in parse(sound)
        for fault in rng.choices(list(FAULTS), list(FAULTS.values()), k=2)
    ]
    known = set(sound)
    return [(words, False) for words in sound] + [
        (words, True) for words in spoiled if words and words not in known
    ]


def _varied(words: Words) -> bool:
    """Whether joining two captions repeated nothing by chance."""
    lemmas = [
        wordnet().lemma(word) for word in words if word not in ("a", "the", "is", "are", "and")
    ]
    return len(set(lemmas)) == len(lemmas)


def _train(examples: list[tuple[Words, bool]]) -> None:
    captions = [caption_features(words) for words, _ in examples]
    targets = torch.tensor([[float(error)] for _, error in examples])
    model = Encoder(captions, _WIDTH)
    model.error = error = nn.Linear(_WIDTH, 1)

    def loss_of(batch: list[int]) -> Tensor:
        states = model([captions[index] for index in batch])
        return binary_cross_entropy_with_logits(error(states.amax(dim=1)), targets[batch])

    model.fit(captions, loss_of, _EPOCHS)
    model.save("fluency")


if __name__ == "__main__":
    typer.run(main)
