"""Between probabilities and their logits."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def logit(scores: ArrayLike) -> NDArray[np.float64]:
    bounded = np.clip(np.asarray(scores, float), 1e-6, 1 - 1e-6)
    logits: NDArray[np.float64] = np.log(bounded / (1 - bounded))
    return logits


def sigmoid(logits: ArrayLike) -> NDArray[Any]:
    """In the precision of `logits`."""
    scores: NDArray[Any] = (1 + np.tanh(np.asarray(logits) / 2)) / 2
    return scores
