"""The small bidirectional LSTM under both the parser and the fluency detector, in numpy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Sized

import numpy as np

from edge_aac.firmware_bench.metrics.stored import load_table
from edge_aac.frontend import Floats
from edge_aac.logistic import sigmoid

Features = Sequence[Sequence[str]]
"""A caption as the names of each word's features; every word has equally many."""

LAYERS = 2
_BATCH = 256  # captions; bounds memory however many are scored


class Network:
    """Weights under torch's parameter names, stored as small integers and a scale a row."""

    def __init__(self, name: str) -> None:
        table = load_table(name)
        self.classes: dict[str, list[str]] = table["classes"]
        self._feature_ids = {feature: row for row, feature in enumerate(table["features"], 1)}
        self.weights: dict[str, Floats] = {
            key: np.array(steps, np.float32) * np.array(scales, np.float32)
            for key, (steps, scales) in table["weights"].items()
        }

    def encode(self, captions: Sequence[Features]) -> Iterator[tuple[list[int], Floats]]:
        """Batches of caption indices and their states (captions, words, width); none is empty."""
        for indices in equal_length_batches(captions, _BATCH):
            ids = [
                [[self._feature_ids.get(feature, 0) for feature in word] for word in captions[i]]
                for i in indices
            ]
            states = self.weights["embedding.weight"][np.array(ids)].sum(axis=2)
            for layer in range(LAYERS):
                forward = self._lstm(f"l{layer}", states)
                backward = self._lstm(f"l{layer}_reverse", states[:, ::-1])[:, ::-1]
                states = np.concatenate([forward, backward], axis=-1)
            yield indices, states

    def linear(self, name: str, inputs: Floats) -> Floats:
        return _affine(inputs, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _lstm(self, name: str, inputs: Floats) -> Floats:
        from_input, from_state, input_bias, state_bias = (
            self.weights[f"lstm.{part}_{name}"]
            for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        driven = _affine(inputs, from_input, input_bias + state_bias)
        state = cell = np.zeros((len(inputs), from_state.shape[1]), np.float32)
        states = []
        for word in range(inputs.shape[1]):
            write, keep, new, read = np.split(driven[:, word] + state @ from_state.T, 4, axis=1)
            cell = sigmoid(keep) * cell + sigmoid(write) * np.tanh(new)
            state = sigmoid(read) * np.tanh(cell)
            states.append(state)
        return np.stack(states, axis=1)


def equal_length_batches(captions: Sequence[Sized], size: int) -> list[list[int]]:
    """Indices of the captions that have words, grouped so that no batch needs padding."""
    by_length = defaultdict(list)
    for index, caption in enumerate(captions):
        if caption:
            by_length[len(caption)].append(index)
    return [
        indices[start : start + size]
        for indices in by_length.values()
        for start in range(0, len(indices), size)
    ]


def spelling_features(word: str) -> list[str]:
    """The endings carry words that training never saw."""
    return [f"word {word}", f"ends {word[-3:]}", f"last {word[-1]}"]


def _affine(inputs: Floats, weight: Floats, bias: Floats) -> Floats:
    outputs: Floats = np.tensordot(inputs, weight.T, axes=1) + bias
    return outputs
