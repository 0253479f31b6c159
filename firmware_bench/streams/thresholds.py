"""Sharing a budget of false alerts between the alerts."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from edge_aac.logistic import logit, sigmoid

_LOGITS = np.arange(0, 9, 0.05)  # the thresholds tried: scores from 0.5 to 0.9999
_TAIL = 12  # highest false scores, which the tail is fitted to
_MIN_RECALL = 0.5  # an alert that mostly stays silent is worse than one that is sometimes wrong
# In recall, for one false alert an hour. Without a cap, a budget that cannot be met would cost the
# smoke alarm half of its recall, to save next to nothing.
_MAX_PRICE = 1.0


def choose_thresholds(
    true: Mapping[str, Sequence[float]],
    false: Mapping[str, Sequence[float]],
    hours: float,
    false_an_hour: float,
) -> dict[str, float]:
    """The thresholds of the best mean recall within the budget, or as near it as is worthwhile.

    Each alert has the peak scores of episodes with its sound, and of `hours` of those without.
    One that has no episode of its own is taken to score like the others.
    """
    pooled = [peak for peaks in true.values() for peak in peaks]
    recalls = np.array([_recall(list(own) or pooled) for own in true.values()])  # (alerts, tried)
    rates = np.array([_false_count(false[alert]) / hours for alert in true])
    allowed = recalls >= np.minimum(_MIN_RECALL, recalls[:, :1])
    for price in np.geomspace(1e-3, _MAX_PRICE, 100):
        chosen = np.where(allowed, recalls - price * rates, -np.inf).argmax(axis=1)
        if rates[np.arange(len(chosen)), chosen].sum() <= false_an_hour:
            break
    return dict(zip(true, sigmoid(_LOGITS[chosen]).round(5).tolist(), strict=True))


def _recall(peaks: Sequence[float]) -> NDArray[np.float64]:
    """Smoothed, so that no threshold is fitted to a single episode."""
    recall: NDArray[np.float64] = sigmoid(2 * (logit(peaks)[:, None] - _LOGITS)).mean(axis=0)
    return recall


def _false_count(peaks: Sequence[float]) -> NDArray[np.float64]:
    """By an exponential tail, since the rate wanted is too low to count in a few hours."""
    ranked = np.sort(logit(peaks))[::-1]
    base, *tail = ranked[: _TAIL + 1][::-1]
    scale = max(float(np.mean(tail) - base), 0.2) if tail else 1.0
    fitted = len(tail) * np.exp(-np.maximum(_LOGITS - base, 0) / scale)
    count: NDArray[np.float64] = np.where(
        base > _LOGITS, (ranked[:, None] >= _LOGITS).sum(axis=0), fitted
    )
    return count
