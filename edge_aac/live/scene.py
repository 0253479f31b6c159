"""From scores that waver, to sounds and alerts that hold still."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_aac.frontend import Floats
from edge_aac.logistic import logit, sigmoid
from edge_aac.model import LiveTuning

RAISE_AT, CLEAR_AT = 0.9, 0.3  # for an alert that has not been calibrated
HOLD_HOPS = 6  # with the window, this bridges pauses of over 4 s, as in a telephone's ring

_NAME_HOPS = 3  # passes in a row that must agree before a caption names a sound
_SURE_AT = 0.9  # under this, an alert must agree as long: many sounds begin like a beep
_NEVER_WAIT = ("smoke_alarm", "co_alarm")
_DROP_AT = 0.25
_STEADY_NAME_AT = 0.95  # a fan, rain and an engine are easily taken for each other
_DWELL_HOPS = 5  # a caption stays this long, so that it can be read; alerts do not wait
_MAX_NAMED = 3


@dataclass(frozen=True)
class Change:
    named: tuple[int, ...]  # label indices; alerts first
    alerts: frozenset[int]


class _Latches:
    """One for each label: set at once, and released after HOLD_HOPS under a lower score."""

    def __init__(self, count: int) -> None:
        self._hops_left = np.zeros(count, int)

    def update(self, rises: NDArray[np.bool_], lasts: NDArray[np.bool_]) -> list[int]:
        self._hops_left[rises | (lasts & (self._hops_left > 0))] = HOLD_HOPS + 1
        self._hops_left -= self._hops_left > 0
        return [int(label) for label in self._hops_left.nonzero()[0]]


class Scene:
    def __init__(self, labels: Sequence[str], alerts: Collection[str], tuning: LiveTuning) -> None:
        self._name_at = tuning.name_at
        self._raise_at = np.array(
            [tuning.raise_at.get(name, RAISE_AT) if name in alerts else np.inf for name in labels]
        )
        self._sure_at = np.array([0 if name in _NEVER_WAIT else _SURE_AT for name in labels])
        self._clear_at = np.array([tuning.clear_at.get(name, CLEAR_AT) for name in labels])
        self._recent = np.zeros((_NAME_HOPS, len(labels)), np.float32)
        self._alerts, self._sounds = _Latches(len(labels)), _Latches(len(labels))
        self._hops = 0
        self._next_caption = 0  # the hop from which the words may change again
        self.peaks = np.zeros(len(labels), np.float32)  # of each present sound, since it came
        self.current = Change((), frozenset())

    def update(self, scores: Floats, steady: bool, last: bool = False) -> Change | None:
        """Take one hop's scores. The `last` of a stream cannot wait to be confirmed."""
        self._recent[self._hops % _NAME_HOPS] = scores
        self._hops += 1
        agreed = scores if last and self._hops < _NAME_HOPS else self._recent.min(axis=0)
        name_at = max(self._name_at, _STEADY_NAME_AT) if steady else self._name_at
        sounds = self._sounds.update(agreed >= name_at, scores >= _DROP_AT)
        evidence = np.where(scores >= self._sure_at, scores, agreed)
        alerts = self._alerts.update(evidence >= self._raise_at, scores >= self._clear_at)
        present, peaks = [*alerts, *sounds], np.zeros_like(self.peaks)
        peaks[present] = np.maximum(self.peaks, scores)[present]
        self.peaks = peaks

        # What is named keeps its place, so that a crowded scene does not take turns.
        newcomers = sorted(sounds, key=scores.item, reverse=True)
        kept = (sound for sound in self.current.named if sound in sounds)
        named = tuple(dict.fromkeys([*alerts, *kept, *newcomers]))[: max(_MAX_NAMED, len(alerts))]
        is_news = set(named) != set(self.current.named) and (
            last or self._hops >= self._next_caption
        )
        if not is_news and self.current.alerts == set(alerts):
            return None
        self._next_caption = self._hops + (_DWELL_HOPS if named else 0)
        self.current = Change(named, frozenset(alerts))
        return self.current

    def weakest_score(self) -> float:
        """Of the named sounds: what a caption's confidence is worked out from."""
        return float(self.peaks[list(self.current.named)].min())


def confidence(score: float, tuning: LiveTuning) -> float:
    """The chance that every sound that a caption names is really there."""
    return float(sigmoid(tuning.confidence_slope * logit(score) + tuning.confidence_offset))
