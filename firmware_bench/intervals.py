"""95% confidence intervals. They are seeded, so the same scores give the same report."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from edge_aac.firmware_bench.report import Interval

_BATCHES, _RESAMPLES_A_BATCH = 20, 100
_Z = 1.96


def bootstrap(values: Sequence[float], statistic: Callable[..., Any] = np.mean) -> Interval:
    """The percentile interval of a statistic, over resamples of the values."""
    rng, array = np.random.default_rng(0), np.asarray(values, float)
    shape = _RESAMPLES_A_BATCH, len(array)
    estimates = [statistic(rng.choice(array, shape), axis=1) for _ in range(_BATCHES)]
    low, high = np.percentile(estimates, [2.5, 97.5])
    return round(float(low), 5), round(float(high), 5)


def paired_difference(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, Interval]:
    differences = [a - b for a, b in zip(ours, theirs, strict=True)]
    return round(float(np.mean(differences)), 5), bootstrap(differences)


def wilson(count: int, total: int) -> Interval:
    """For a share. Unlike the bootstrap, it keeps a width at none and at all."""
    centre = count + _Z**2 / 2
    reach = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
    low, high = (abs(round((centre + side * reach) / (total + _Z**2), 5)) for side in (-1, 1))
    return low, high


def poisson(count: int) -> Interval:
    """For a count of rare events, by Byar's approximation."""

    def bound(events: int, side: int) -> float:
        return events * (1 - 1 / (9 * events) + side * _Z / (3 * math.sqrt(events))) ** 3

    return round(bound(count, -1), 5) if count else 0.0, round(bound(count + 1, 1), 5)


def fisher(correlation: float, pairs: int) -> Interval:
    """For a correlation, by Fisher's transformation."""
    centre, reach = math.atanh(correlation), _Z / math.sqrt(pairs - 3)
    return round(math.tanh(centre - reach), 5), round(math.tanh(centre + reach), 5)
