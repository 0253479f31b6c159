"""The network's view of a stream: a sliding window, heard again at every hop."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edge_aac.audio import LiveConverter
from edge_aac.backends import Outputs
from edge_aac.captioner import Captioner
from edge_aac.frontend import MIN_STEPS, STEP_SAMPLES, Floats, level_db
from edge_aac.silence import is_silent
from edge_aac.windows import Window

HOP = 2 * STEP_SAMPLES  # 0.32 s
WINDOW_HOPS = 8  # 2.56 s
WINDOW = WINDOW_HOPS * HOP

_STEADY_DB = 3.0  # a window whose hops are all this close in level has no event in it


@dataclass(frozen=True)
class Moment:
    window: Window  # it ends now
    steady: bool
    scores: Floats  # (labels,)
    outputs: Outputs | None  # None where the window is silent


class Ear:
    def __init__(self, captioner: Captioner, sample_rate: float) -> None:
        self._captioner = captioner
        self._converter = LiveConverter(sample_rate, HOP)
        self._hops: deque[Floats] = deque(maxlen=WINDOW_HOPS)
        self._levels: deque[float] = deque(maxlen=WINDOW_HOPS)
        self._unheard = False
        self.position = 0  # samples at 16 kHz

    def push(self, chunk: ArrayLike) -> Iterator[Moment]:
        return self._follow(self._converter.push(chunk))

    def flush(self) -> Iterator[Moment]:
        """Hear what is left, however short, and forget it."""
        yield from self._follow(self._converter.flush())
        if self._unheard:
            yield self._hear()
        self._hops.clear()
        self._levels.clear()

    def _follow(self, hops: Iterator[Floats]) -> Iterator[Moment]:
        for hop in hops:
            self._hops.append(hop)
            self._levels.append(level_db(hop))
            self.position += len(hop)
            self._unheard = True
            # A shorter window would be padded with silence, which turns any hum into a burst.
            if len(self._hops) * HOP >= MIN_STEPS * STEP_SAMPLES:
                yield self._hear()

    def _hear(self) -> Moment:
        self._unheard = False
        captioner, samples = self._captioner, np.concatenate(self._hops)
        window = Window(self.position - len(samples), samples)
        steady = max(self._levels) - min(self._levels) < _STEADY_DB
        if is_silent(self._levels):
            nothing = np.zeros(len(captioner.model.info.labels), np.float32)
            return Moment(window, steady, nothing, None)
        outputs = captioner.backend.run(captioner.frontend(samples))
        return Moment(window, steady, outputs.clip_scores, outputs)
