"""The synthesisers by the name of their sound, and where their settings come from."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from edge_aac.frontend import Floats

# Each takes the most samples that it may fill, and may give fewer.
SYNTHESISERS: dict[str, Callable[[Generator, int], Floats]] = {}

_HELD_OUT = 0.04  # of a setting's range, at each end


def synthesiser(function: Callable[[Generator, int], Floats]) -> None:
    SYNTHESISERS[function.__name__] = function


class Dials(Generator):
    """Draws settings from the middle of their ranges for training, and otherwise from the ends.

    Validation and test then hear pitches and rhythms that training never did.
    """

    def __init__(self, rng: Generator, held_out: bool) -> None:
        super().__init__(rng.bit_generator)
        self._held_out = held_out

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        share = self.random(size or np.shape(low) or None)
        if self._held_out:
            share = (2 * share - 1) * _HELD_OUT % 1
        else:
            share = _HELD_OUT + share * (1 - 2 * _HELD_OUT)
        value = low + share * np.subtract(high, low)
        return value if np.ndim(value) else float(value)
