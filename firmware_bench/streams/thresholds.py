"""Sharing a budget of false alerts between the alerts, and choosing how long each may hesitate."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_aac.frontend import Floats
from edge_aac.live.scene import CONFIRM_HOPS, logit, sigmoid

Courses = Sequence[Floats]  # one alert's score at each hop, for each episode
Curve = NDArray[np.float64]

_LOGITS = np.arange(0, 9, 0.05)  # the values of `confirm_at` tried: scores from 0.5 to 0.9999
_MARGINS = (0.0, 1.0, 2.0, 3.0)  # the logits by which `raise_at` is higher
_DEADLINE_HOPS = (2, 5, None)  # an alert earns a third for each that it meets: 0.6 s, 1.6 s, ever
_TAIL = 12  # highest false scores, which the tail is fitted to
_MIN_RECALL = 0.5  # an alert that mostly stays silent is worse than one that is sometimes wrong
# In recall, for one false alert an hour. Without a cap, a budget that cannot be met would cost the
# smoke alarm half of its recall, to save next to nothing.
_MAX_PRICE = 1.0


def choose_thresholds(
    true: Mapping[str, Courses], false: Mapping[str, Courses], hours: float, false_an_hour: float
) -> tuple[dict[str, float], dict[str, float]]:
    """`raise_at` and `confirm_at` for the most and earliest alerts within the budget, or near it.

    Each alert has its courses from the onset of its sound, and those of `hours` without it. One
    that has no episode of its own is taken to score like the others.
    """
    pooled = [course for courses in true.values() for course in courses]
    # Each is (alerts, margins * logits).
    worths = np.array([_worth(list(own) or pooled) for own in true.values()])
    rates = np.array([_false_counts(false[alert]) / hours for alert in true])
    for price in np.geomspace(1e-3, _MAX_PRICE, 100):
        chosen = (worths - price * rates).argmax(axis=1)
        if rates[np.arange(len(chosen)), chosen].sum() <= false_an_hour:
            break
    margins, levels = np.take(_MARGINS, chosen // len(_LOGITS)), _LOGITS[chosen % len(_LOGITS)]
    raise_at, confirm_at = sigmoid([levels + margins, levels]).round(5).tolist()
    return dict(zip(true, raise_at, strict=True)), dict(zip(true, confirm_at, strict=True))


def _peaks(courses: Courses, margin: float, hops: int | None = None) -> Curve:
    """The highest logit of `confirm_at` at which each course raises its alert within `hops`."""
    peaks = []
    for course in courses:
        logits = logit(np.pad(course[:hops], (CONFIRM_HOPS, 0)))
        held = sliding_window_view(logits, CONFIRM_HOPS).min(axis=1)
        peaks.append(max(held.max(), logits.max() - margin))
    return np.array(peaks)


def _worth(courses: Courses) -> Curve:
    """Recall at the deadlines, or minus infinity where too few are found at all."""
    recalls = np.array(
        [
            np.concatenate([_recall(_peaks(courses, margin, hops)) for margin in _MARGINS])
            for hops in _DEADLINE_HOPS
        ]
    )
    ever = recalls[-1]
    return np.where(ever >= min(_MIN_RECALL, ever[0]), recalls.mean(axis=0), -np.inf)


def _recall(peaks: Curve) -> Curve:
    """Smoothed, so that no threshold is fitted to a single episode."""
    recall: Curve = sigmoid(2 * (peaks[:, None] - _LOGITS)).mean(axis=0)
    return recall


def _false_counts(courses: Courses) -> Curve:
    return np.concatenate([_false_count(_peaks(courses, margin)) for margin in _MARGINS])


def _false_count(peaks: Curve) -> Curve:
    """By an exponential tail, since the rate wanted is too low to count in a few hours."""
    ranked = np.sort(peaks)[::-1]
    base, *tail = ranked[: _TAIL + 1][::-1]
    scale = max(float(np.mean(tail) - base), 0.2) if tail else 1.0
    fitted = len(tail) * np.exp(-np.maximum(_LOGITS - base, 0) / scale)
    count: Curve = np.where(base > _LOGITS, (ranked[:, None] >= _LOGITS).sum(axis=0), fitted)
    return count
